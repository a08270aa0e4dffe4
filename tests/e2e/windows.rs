//! What only Windows does. Every project here has an accent in its path.

use std::fs;
use std::os::windows::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::support::*;

fn installed(program: &str) -> PathBuf {
    which::which(program).unwrap()
}

/// Opens a file as a viewer does that lets others only read it (1), or also write it (3).
fn hold(project: &Project, name: &str, share_mode: u32) -> fs::File {
    fs::File::options().read(true).share_mode(share_mode).open(project.root.join(name)).unwrap()
}

#[test]
fn the_compiler_behind_the_driver_is_found_in_a_directory_with_an_accent() {
    let project = Project::with(&[("a.pp", PASSES)]);
    for name in ["fpc.exe", "ppcx64.exe"] {
        project.write(&format!("José/{name}"), fs::read(installed(name)).unwrap());
    }
    project.run(&["--fpc=José\\fpc.exe", "--dry-run"]).exits(0).says("José\\ppcx64.exe");
}

#[test]
fn a_source_with_an_accent_meets_its_annotations() {
    let cases = [
        ("erré.pp", "begin\n x; //~ ERROR not found\nend.", "PASS expected-fail"),
        ("ligné.pp", "begin\n x;\nend. //~ ERROR not found", "FAIL diagnostics"),
    ];
    Project::with(&[]).expect(&[], &cases).says("ligné.pp(2,2)");
}

#[test]
fn paths_with_an_accent_are_replaced_in_output() {
    let project = Project::with(&[("né.stdout", "$TMP\\né.exe\n$ROOT\\testfiles\n")]);
    let source =
        "program p; var s: string; begin WriteLn(ParamStr(0)); GetDir(0, s); WriteLn(s) end.";
    project.expect(&[], &[("né.pp", source, "PASS run")]);
}

#[test]
fn a_bare_name_is_looked_for_in_the_current_directory_first() {
    let project = Project::with(&[("a.pp", "begin {$ifdef WRAPPED} Halt(7) {$endif} end.")]);
    project.write("ppcx64.exe", fs::read(installed("ppcx64")).unwrap());
    project.run(&["--fpc=ppcx64.exe", "--dry-run"]).exits(0).says("projét\\ppcx64.exe");
    fs::remove_file(project.root.join("ppcx64.exe")).unwrap();
    project.write("wrap.bat", "@fpc -dWRAPPED %*\r\n");
    project.run(&["--fpc=wrap.bat"]).exits(1).says("code 7");
    project.run(&["compare", "fpc", "wrap.bat"]).exits(1).says("[REGRESSED] a.pp");
}

#[test]
fn a_path_may_be_typed_in_any_letter_case() {
    let project = Project::with(&[("Sub/Bad.pp", FAILS), ("good.pp", PASSES)]);
    for path in ["TESTFILES\\sub\\bad.PP", "testfiles/SUB"] {
        project.run(&[path, "testfiles\\good.pp"]).exits(1);
        assert_eq!(project.verdicts(), ["Sub/Bad.pp FAIL run", "good.pp PASS run"]);
    }
}

#[test]
fn a_snapshot_may_be_named_in_another_letter_case() {
    let project = Project::with(&[("up.stdout", "right\n")]);
    project
        .expect(&["testfiles\\Up.pp"], &[("Up.pp", "begin WriteLn('wrong') end.", "FAIL output")]);
    project.expect(&[], &[("Up.pp", "begin WriteLn('right') end.", "PASS run")]);
}

#[test]
fn an_exception_is_a_crash_that_no_result_matches() {
    let cases = [
        ("matches.sh", "# %RESULT=-1073741819\ncrash", "FAIL run"),
        ("negative.sh", "# %RESULT=-1\nexit -1", "PASS run"),
        ("no_dll.sh", "# %XFAIL\nexit 3221225781", "FAIL environment"),
    ];
    Project::with(&[])
        .configured(SCRIPTS)
        .expect(&[], &cases)
        .says("STATUS_ACCESS_VIOLATION")
        .says("STATUS_DLL_NOT_FOUND");
}

#[test]
fn a_log_that_a_viewer_holds_open_loses_no_result() {
    let project = Project::with(&[("a.sh", "exit 1")]).configured(SCRIPTS);
    project.run(&[]).exits(1);
    project.test("a.sh", "");
    let held = [
        hold(&project, "logs/tests.log", 1),
        hold(&project, "logs/results.json", 3),
        hold(&project, "logs/fail.log", 3),
    ];
    project.run(&[]).exits(0).says("logs/tests.log is in use");
    assert!(project.read("logs/tests.log.new").contains("[PASS] a.sh"));
    assert_eq!(project.verdicts(), ["a.sh PASS run"]);
    assert_eq!(project.read("logs/fail.log"), "");
    drop(held);
    project.run(&[]).exits(0);
    assert_eq!(fs::read_dir(project.root.join("logs")).unwrap().count(), 2);
}

#[test]
fn a_timeout_ends_the_children_of_a_test_too() {
    let project = Project::with(&[]).configured(SCRIPTS);
    project.write("child", "echo >> ../started; wait-for ../go; echo >> ../survived");
    project.expect(&[], &[("a.sh", "# %TIMEOUT=3\nexec fake ../child", "FAIL run-timeout")]);
    project.write("go", "");
    project.run(&["--list"]);
    assert!(!project.has("survived") && !project.has(".tmp"));
}

#[test]
fn what_a_killed_runs_compiler_still_holds_is_cleared_by_a_later_run() {
    let project = Project::with(&[("a.pp", PASSES)]);
    let left = project.root.join(".tmp/testtool-killed");
    fs::create_dir_all(left.join("work")).unwrap();
    fs::write(left.join("testtool.lock"), "").unwrap();
    let held = fs::File::options()
        .write(true)
        .create_new(true)
        .share_mode(0)
        .open(left.join("work/a.o"))
        .unwrap();
    project.run(&[]).exits(0);
    drop(held);
    project.run(&[]).exits(0);
    assert!(!left.exists());
}
