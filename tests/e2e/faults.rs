//! A miscompiled program or a broken compiler can do anything. The runner has to outlive it.

use std::fs;
use std::io::Read;

use crate::support::*;

#[test]
fn a_compiler_that_dies_never_counts_as_rejecting() {
    let crash = "FAIL compile-crash";
    let project = Project::with(&[]);
    let cases = [
        ("dies.pp", "{ %FAIL }\n//fake crash", crash),
        ("status.pp", "{ %FAIL }\n//fake exit 127", crash),
        (
            "internal.pp",
            "{ %FAIL }\n//fake echo 'a.pp(1,1) Fatal: Internal error 2026'; exit 1",
            crash,
        ),
        (
            "buried.pp",
            "{ %FAIL }\n//fake count-to 99999; echo 'Internal error 7'; count-to 99999; exit 1",
            crash,
        ),
        ("disk.pp", "{ %FAIL }\n//fake echo 'Error: Disk Full'; exit 1", "FAIL environment"),
        ("hangs.pp", "{ %FAIL %TIMEOUT=0.3 }\n//fake sleep 600", "FAIL compile-timeout"),
        ("nothing.pp", "", "FAIL run"),
    ];
    project
        .expect(&[project.fake_fpc()], &cases)
        .says("left no executable nothing")
        .says(if cfg!(windows) { "STATUS_ACCESS_VIOLATION" } else { "SIGABRT" });
}

#[test]
fn logs_that_cannot_be_written_at_the_end_leave_the_old_ones() {
    let project = Project::with(&[("a.sh", "exit 1")]).configured(SCRIPTS);
    project.run(&[]).exits(1);
    let before =
        ["tests.log", "fail.log", "results.json"].map(|log| project.read(&format!("logs/{log}")));
    project.test("a.sh", "rmdir ../reports; echo >> ../reports");
    project.run(&["--junit=reports/junit.xml"]).exits(2).says("cannot write");
    assert_eq!(
        ["tests.log", "fail.log", "results.json"].map(|log| project.read(&format!("logs/{log}"))),
        before
    );
}

#[test]
fn a_closed_standard_output_stops_nothing() {
    let project = Project::with(&[]).configured(SCRIPTS);
    (0..600).for_each(|n| project.test(&format!("{n:0>150}.sh"), "# %SKIP"));
    for args in [&["--list"][..], &[]] {
        let mut child = project.command(args).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(Ran::of(child).exits(0).stderr, "");
    }
    assert_eq!(project.verdicts().len(), 600);
}

#[test]
fn runs_at_once_share_a_root_and_a_cache() {
    let project = Project::with(&[]);
    (0..12).for_each(|n| {
        project.test(&format!("d{n}/same.pp"), format!("{{ %RESULT={n} }} begin Halt({n}) end."))
    });
    // Another file system, where there is one, so that programs are written and not linked.
    let elsewhere = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let elsewhere = format!("--temp-dir={}", elsewhere.path().display());
    for _ in 0..4 {
        let runs = ["-q", "-v", &elsewhere]
            .map(|option| project.command(&["-j8", option]).spawn().unwrap());
        runs.into_iter().for_each(|run| _ = Ran::of(run).exits(0));
        assert_eq!(project.read("logs/tests.log").matches("[PASS]").count(), 12);
    }
    assert!(!project.has(".tmp"));
}

#[test]
fn a_kill_at_any_moment_leaves_whole_files_and_the_next_run_cleans_up() {
    let project = Project::with(&[("a.pp", PASSES), ("b.pp", FAILS), ("c.pp", "{ %FAIL } x")]);
    let began = std::time::Instant::now();
    project.run(&[]).exits(1);
    let (whole_run, expected) = (began.elapsed(), project.verdicts());
    let mut random = fastrand::Rng::with_seed(4);
    let kills = std::env::var("TESTTOOL_KILLS").map_or(20, |kills| kills.parse().unwrap());
    for round in 0..kills {
        project.test("a.pp", format!("begin WriteLn({}) end.", round / 2));
        let mut child = project.command(&[]).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(project.verdicts(), expected);
        assert_eq!(project.read("logs/tests.log").lines().count(), 3);
        assert_eq!(project.run(&["--list", "--only-failed", "--log-dir=none"]).lines(), ["b.pp"]);
    }
    // A compiler that the last killed run started may still be writing.
    wait_until("a run has cleared what was left", || {
        // A kill just after `.tmp` was made leaves it unmarked, and it then counts as the user's.
        project.run(&[]).code == Some(1)
            && fs::read_dir(project.root.join(".tmp")).map_or(0, Iterator::count) == 0
    });
    assert_eq!(project.verdicts(), expected);
    assert_eq!(fs::read_dir(project.root.join("logs")).unwrap().count(), 3);
}
