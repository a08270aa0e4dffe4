//! Signals, terminals, limits and temporary directories.

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal};

use crate::support::*;

/// `T` for a stopped process, `Z` for a dead one that its parent has not collected yet.
fn state(id: &str) -> Option<char> {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).ok()?;
    status.rsplit_once(") ")?.1.chars().next()
}

fn in_shell(project: &Project, before: &str, args: &str) -> Ran {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &format!("{before} \"$0\" {args}"), env!("CARGO_BIN_EXE_testtool")]);
    let piped = std::process::Stdio::piped;
    Ran::of(command.current_dir(&project.root).stdout(piped()).stderr(piped()).spawn().unwrap())
}

#[test]
fn no_child_outlives_a_kill_of_the_runners_whole_group() {
    let source = "sleep 600 & echo $! > ../child\nsetsid sleep 600 & echo $! > ../daemon\necho $$ > ../id; mv ../id ../own; wait";
    let project = Project::with(&[("a.sh", source)]).configured(SHELL);
    let mut runner = project.command(&["--timeout=0"]).process_group(0).spawn().unwrap();
    wait_until("the test runs", || project.has("own"));
    rustix::process::kill_process_group(Pid::from_child(&runner), Signal::KILL).unwrap();
    runner.wait().unwrap();
    for name in ["own", "child", "daemon"] {
        wait_until(&format!("{name} has ended"), || {
            matches!(state(&project.read(name)), None | Some('Z'))
        });
    }
}

#[test]
fn suspending_the_runner_stops_the_children_and_their_clocks() {
    let source = "# %TIMEOUT=5\necho $$ > ../id; mv ../id ../own; until [ -e ../go ]; do :; done";
    let project = Project::with(&[("a.sh", source)]).configured(SHELL);
    let mut command = std::process::Command::new("env");
    command.args(["--default-signal", env!("CARGO_BIN_EXE_testtool")]).current_dir(&project.root);
    let runner = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("the test runs", || project.has("own"));
    signal(&runner, Signal::TSTP);
    for id in [project.read("own"), runner.id().to_string()] {
        wait_until("it is stopped", || state(&id) == Some('T'));
    }
    std::thread::sleep(std::time::Duration::from_millis(5100));
    project.write("go", "");
    signal(&runner, Signal::CONT);
    Ran::of(runner).exits(0);
}

#[test]
fn children_start_with_default_signals_and_no_terminal() {
    let project = Project::with(&[]).configured(SHELL);
    project.test("signals.sh", "# CHECK: SigBlk: 0000000000000000\n# CHECK: SigIgn: {{.*}}0000000{{$}}\nexec cat /proc/self/status");
    project.test("session.sh", "test $(cut -d' ' -f6 /proc/$$/stat) = $$");
    in_shell(&project, "trap '' HUP USR1 TTOU; exec", "").exits(0);
}

#[test]
fn a_named_pipe_as_an_input_is_refused() {
    let project = Project::with(&[]);
    project.tool("mkfifo", &["testfiles/pipe"]);
    let cases = [
        ("in.pp", "{ %STDIN=pipe } begin end.", "FAIL header"),
        ("copy.pp", "{ %FILES=pipe } begin end.", "FAIL header"),
    ];
    project.expect(&[], &cases).says("not a regular file");
}

#[test]
fn a_low_soft_limit_of_open_files_is_raised() {
    let project = Project::with(&[]).configured(SHELL);
    let waits_for_all = "touch ../on.$$; until set -- ../on.*; [ $# = 40 ]; do sleep 0.05; done";
    (0..40).for_each(|n| project.test(&format!("{n}.sh"), waits_for_all));
    in_shell(&project, "ulimit -Sn 32; exec", "-j40").exits(0);
    in_shell(&project, "rm on.*; ulimit -n 32; exec", "-j40 --timeout=1")
        .exits(1)
        .says("could not be judged");
}

/// Threads cannot start when their stacks do not fit in the address space.
#[test]
fn few_threads_are_no_panic() {
    let project = Project::with(&[("a.sh", "")]).configured(SHELL);
    let without_threads = "ulimit -v 1000000; RUST_MIN_STACK=2000000000 exec";
    in_shell(&project, without_threads, "--list").exits(0).says("a.sh");
    in_shell(&project, without_threads, "").exits(2).says("cannot start");
}

#[test]
fn only_directories_that_a_run_made_are_removed() {
    let project = Project::with(&[("a.sh", "")]).configured(SHELL);
    project.write("ram/testtool-mine/running", "");
    project.tool("sh", &["-c", "mkdir empty ram/testtool-empty; ln -s empty .tmp"]);
    project.run(&[]).exits(0);
    project.run(&["--temp-dir=ram"]).exits(0);
    assert!(
        ["empty", "ram/testtool-empty", "ram/testtool-mine/running"]
            .iter()
            .all(|name| project.has(name))
    );
}

#[test]
fn slurms_clients_get_the_jobs_cluster_and_no_filter() {
    let project = Project::with(&[("a.pp", PASSES)]);
    project.script("bin/sbatch", "echo '7;far'");
    project.script(
        "bin/squeue",
        "echo \"squeue $* $SQUEUE_USERS.\" >> calls; echo 'CLUSTER: far'; echo 7 1 PENDING",
    );
    project.script("bin/scancel", "echo \"scancel $*\" >> calls");
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    let runner = project
        .command(&["--slurm=1"])
        .env("PATH", path)
        .env("SQUEUE_USERS", "other")
        .spawn()
        .unwrap();
    wait_until("squeue was asked", || project.has("calls"));
    signal(&runner, Signal::TERM);
    Ran::of(runner).exits(130);
    let calls = project.read("calls");
    assert!(calls.starts_with("squeue --clusters=far ") && !calls.contains("other"), "{calls}");
    assert!(calls.ends_with("scancel --clusters=far --quiet 7\n"), "{calls}");
}
