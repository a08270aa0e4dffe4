//! What users see. After a deliberate change, `cargo insta review` updates the snapshots.

use crate::support::*;

const MASKS: [(&str, &str); 8] = [
    // Wine reports no processor time, by which builds are counted.
    (r"reused 0 of .*\n", ""),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "[time]"),
    (r"\(\d+ ms\)", "([n] ms)"),
    (r"fpc \S+ for .*\)", "fpc [version]"),
    (r"rerun: .*testtool(\.exe)?.? ", "rerun: testtool "),
    (r"testtool\.exe", "testtool"),
    (r"(?m)^compile time: .*\n(  \d.*\n)*", ""),
    (r"(?m)^binar(y size|ies): .*\n(  \d.*\n)*", ""),
];

#[track_caller]
fn snapshot(name: &str, text: &str) {
    insta::with_settings!({ filters => MASKS.to_vec(), omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

fn suite() -> Project {
    Project::with(&[
        ("bug.pp", "{ %XFAIL=\"wrong sum\" } begin Halt(1) end."),
        ("exit.pp", "begin WriteLn('giving up'); Halt(3) end."),
        ("old.pp", "{ %OPT=-O1 } begin {$ifdef NEW} Halt(2) {$endif} end."),
        ("output.pp", "begin WriteLn('one'); WriteLn('three') end."),
        ("output.stdout", "one\ntwo\n"),
        ("skip.pp", "{ %SKIP=\"not today\" } begin end."),
        ("typo.pp", "{ %FIAL } begin end."),
    ])
}

#[test]
fn a_run_and_its_logs() {
    let project = suite();
    snapshot("run", &project.run(&["-j1", "--timeout=60"]).exits(1).all());
    snapshot("tests_log", &project.read("logs/tests.log"));
    snapshot("fail_log", &project.read("logs/fail.log"));
    snapshot("lint", &project.run(&["lint"]).exits(1).all());
}

#[test]
fn a_comparison() {
    let args = ["compare", "fpc", "fpc", "--new-opt=-dNEW", "-q"];
    snapshot("compare", &suite().run(&args).exits(1).all());
}

#[test]
fn help() {
    let project = Project::with(&[]);
    snapshot("help", &project.run(&["--help"]).exits(0).all());
    snapshot("help_compare", &project.run(&["compare", "--help"]).exits(0).all());
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_progress_bar_that_names_the_running_test() {
    use std::io::Read;

    use rustix::{pty, termios};

    let project = Project::with(&[("a.pp", PASSES), ("b.pp", FAILS)]);
    project.test("waits.pp", "uses SysUtils; begin while not FileExists('go') do Sleep(10) end.");
    let screen = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let terminal = std::fs::File::options().write(true).open(name).unwrap();
    termios::tcsetwinsize(
        &terminal,
        termios::Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 },
    )
    .unwrap();
    let child = project
        .command(&["-j1", "--no-color"])
        .env("TERM", "xterm")
        .stdout(terminal)
        .spawn()
        .unwrap();

    let (mut screen, mut shown, mut buffer) =
        (std::fs::File::from(screen), String::new(), [0; 4096]);
    while let Ok(length @ 1..) = screen.read(&mut buffer) {
        shown += &String::from_utf8_lossy(&buffer[..length]);
        if shown
            .split_once("] 2/3  1 passed, 1 failed")
            .is_some_and(|(_, rest)| rest.contains("waits.pp"))
        {
            project.test("go", "");
        }
    }
    Ran::of(child).exits(1);
    assert!(shown.contains("b.pp ... FAIL") && !shown.contains("a.pp ... PASS"), "{shown}");
    assert!(
        shown.trim_end().lines().last().unwrap().starts_with("3 tests, 2 passed, 1 failed"),
        "{shown}"
    );
}
