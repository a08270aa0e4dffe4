//! Many failures, and few causes.

use crate::support::*;

/// With `-dBUG`, 40 tests in two directories are rejected, and two others exit with their own
/// codes.
fn suite() -> Project {
    let project = Project::with(&[]);
    for n in 0..40 {
        let source = format!("begin {{$ifdef BUG}} name{n} {{$endif}} end.{}", " ".repeat(50 - n));
        project.test(&format!("{}/t{n}.pp", if n < 30 { "big" } else { "small" }), source);
    }
    for code in [3, 5] {
        project.test(&format!("sums/t{code}.pp"), format!("// Halt({code})\nbegin\n  if False then Halt({code}0);\n  {{$ifdef BUG}} Halt({code}) {{$endif}}\nend."));
    }
    project
}

#[test]
fn the_last_screen_and_every_report_have_the_same_causes() {
    let project = suite();
    let mut command = project.command(&["--opt=-dBUG", "-q"]);
    let ran = Ran::of(
        command
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_STEP_SUMMARY", "summary.md")
            .spawn()
            .unwrap(),
    );
    let tally = "42 new, 0 known; 2 causes:\n   40  compile: Identifier not found …\n       in big (30), small (10)\n    2  run: wrong exit code in sums: {$ifdef BUG} Halt(3) {$endif}\n";
    let ran = ran
        .exits(1)
        .says(tally)
        .says("the smallest is small/t39.pp")
        .says("4 | {$ifdef BUG} Halt(3)");
    assert_eq!(ran.stdout.matches("rerun: ").count(), 2);
    assert_eq!(ran.stdout.matches("::error ").count(), 10);
    assert_eq!(project.read("logs/fail.log").matches("[FAIL]").count(), 42);
    assert_eq!(project.record()["causes"][0]["tests"].as_array().unwrap().len(), 40);
    assert!(project.read("summary.md").contains("| 40 | compile |"));
    project
        .run(&["compare", "fpc", "fpc", "--new-opt=-dBUG"])
        .exits(1)
        .says(tally)
        .says("[REGRESSED] 40 tests with one cause");
}

#[test]
fn crashes_go_by_their_number_or_their_top_frame() {
    let project = Project::with(&[]);
    let crashes = [
        "'t.pp(1,1) Fatal: Internal error 11'",
        "'t.pp(2,2) Fatal: Internal error 11'",
        "'t.pp(1,1) Fatal: Internal error 12'",
    ];
    let frames = ["AA", "AA", "BB"]
        .map(|frame| format!("An unhandled exception occurred; echo '  $000000{frame}  PASS1'"));
    for (n, printed) in crashes.into_iter().chain(frames.iter().map(String::as_str)).enumerate() {
        project.test(&format!("t{n}.pp"), format!("//fake echo {printed}; exit 1"));
    }
    project
        .run(&[project.fake_fpc()])
        .exits(1)
        .says("6 new, 0 known; 4 causes")
        .says("2  compile-crash: the compiler crashed: Internal error 11");
}

#[test]
fn the_tally_fits_one_screen_however_many_causes_there_are() {
    let project = Project::with(&[]).configured(SCRIPTS);
    (0..40).for_each(|n| project.test(&format!("d{n}/a.sh"), "! :"));
    let ran = project.run(&[]).exits(1).says("and 26 smaller causes: 26 in phase run");
    assert!(
        ran.lines()
            .iter()
            .rev()
            .take(22)
            .any(|line| line.starts_with("40 new, 0 known; 40 causes"))
    );
}

#[test]
fn the_rerun_command_selects_exactly_its_test() {
    let project =
        Project::with(&[("t1.sh", "exit 1"), ("test1.sh", ""), ("d/t1.sh", ""), ("t1.sh.sh", "")])
            .configured(SCRIPTS);
    let ran = project.run(&["--variant=-a", "--variant=-b"]).exits(1);
    project
        .shell(ran.lines().iter().find_map(|line| line.strip_prefix("    rerun: ")).unwrap())
        .exits(1);
    assert_eq!(project.verdicts(), ["t1.sh [-a] FAIL run"]);
    project.run(&["--id=t1"]).exits(2);
}
