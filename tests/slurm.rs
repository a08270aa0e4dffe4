//! `--slurm` on a real two-node cluster, which `make test-slurm` starts for these tests. The
//! test that kills a node gets a cluster of its own.
#![cfg(target_os = "linux")]

mod support;

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal};
use support::*;

fn cluster() -> std::path::PathBuf {
    std::env::var_os("CLUSTER").expect("run these with `make test-slurm`").into()
}

fn queue() -> String {
    let squeue =
        Command::new("squeue").args(["--noheader", "--states=PENDING,RUNNING"]).output().unwrap();
    assert!(squeue.status.success());
    String::from_utf8(squeue.stdout).unwrap()
}

fn bundled_suite() -> Project {
    let project = Project::with(&[]);
    project.tool(
        "cp",
        &[
            "-R",
            repository("testfiles").to_str().unwrap(),
            repository("testtool.toml").to_str().unwrap(),
            ".",
        ],
    );
    project
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn a_run_has_the_verdicts_of_a_local_one() {
    cluster();
    let project = bundled_suite();
    project.test("broken.pp", FAILS);
    project.run(&["--fpc=fpc", "--no-cache"]).exits(1);
    let local = project.verdicts();
    project
        .run(&["--fpc=fpc", "--slurm=4", "--slurm-arg=--time=10", "--junit=j.xml"])
        .exits(1)
        .says("broken.pp ... FAIL");
    assert_eq!(project.verdicts(), local);
    assert!(project.has("j.xml") && !project.has(".tmp"));
    let commands = project.result("broken.pp")["commands"].as_str().unwrap().to_owned();
    assert!(
        !commands.contains("/.tmp/"),
        "a shard builds in its node's own temporary space: {commands}"
    );

    project.test("broken.pp", PASSES);
    project.run(&["--slurm=2", "--only-failed"]).exits(0).says("1 tests, 1 passed");
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn comparing_works_the_same_way() {
    let project = Project::with(&[
        ("a.pp", PASSES),
        ("b.pp", "begin {$ifdef NEW} Halt(1) {$endif} end."),
        ("c.pp", FAILS),
    ]);
    project.run(&["compare", "fpc", "fpc", "--new-opt=-dNEW"]).exits(1);
    let local = project.read("logs/compare.log");
    project
        .run(&["compare", "fpc", "fpc", "--new-opt=-dNEW", "--slurm=2"])
        .exits(1)
        .says("3 tests compared, 1 regressed");
    assert_eq!(project.read("logs/compare.log"), local);
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn an_interrupt_cancels_the_job() {
    let project =
        Project::with(&[("a.sh", "echo $$ > ../id; mv ../id ../endless; exec sleep 600")])
            .configured(SHELL);
    let child = project.command(&["--slurm=3", "--timeout=0"]).spawn().unwrap();
    wait_until("the endless test runs", || project.has("endless"));
    signal(&child, Signal::INT);
    Ran::of(child).exits(130);
    wait_until("the job is gone", || queue().is_empty() && !is_alive(&project.read("endless")));
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn a_shard_that_never_reports_is_no_pass() {
    let project =
        Project::with(&[("a.sh", "echo >> ../tries; kill -KILL $PPID")]).configured(SHELL);
    project
        .run(&["--slurm=1", "--temp-dir=node"])
        .exits(2)
        .says("shard 1/1 gave no results in 3 tries");
    assert_eq!(project.read("tries").len(), 3);
    project.run(&["--slurm=1", "--slurm-arg=--partition=nosuch"]).exits(2).says("nosuch");
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn a_node_is_killed_half_way() {
    let project = bundled_suite();
    // Under this runner, the second program to start on n2 says who its ancestors are and waits.
    let stalls = format!(
        "if [ \"$SLURMD_NODENAME\" = n2 ] && ! mkdir '{0}/first' 2>/dev/null; then echo $$ > '{0}/id'; mv '{0}/id' '{0}/stalled'; exec sleep 600; fi\nexec \"$@\"",
        project.root.display()
    );
    project.script("runner", &stalls);
    let args = ["--fpc=fpc", "--runner=./runner", "--timeout=0", "--temp-dir=node"];
    project.run(&args).exits(0);
    let local = project.verdicts();

    let child = project.command(&[&args[..], &["--slurm=2"]].concat()).spawn().unwrap();
    wait_until("a test is under way on n2", || project.has("stalled"));
    let number = |text: &str| text.trim().parse::<i32>().unwrap();
    let parent = |id: i32| {
        number(
            fs::read_to_string(format!("/proc/{id}/stat"))
                .unwrap()
                .rsplit(") ")
                .next()
                .unwrap()
                .split(' ')
                .nth(1)
                .unwrap(),
        )
    };
    let test = number(&project.read("stalled"));
    let (shard, slurmd) =
        (parent(test), number(&fs::read_to_string(cluster().join("n2.pid")).unwrap()));
    // The node's daemon and the job's first, so that nothing tells the controller.
    for id in [slurmd, parent(shard), shard, test] {
        rustix::process::kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
    }
    Ran::of(child).exits(0).says("was lost; submitting it again");
    assert_eq!(project.verdicts(), local);
}
