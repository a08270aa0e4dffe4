//! `init`, `doctor`, `--watch`, completions and the manual page.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;

use crate::support::*;

#[test]
fn init_gives_a_passing_suite_and_overwrites_nothing() {
    let project = Project::with(&[("pascal/hello.pp", "{ mine } begin end.")]);
    project
        .run(&["init"])
        .exits(0)
        .says("wrote testtool.toml")
        .says("kept testfiles/pascal/hello.pp");
    project
        .run(&["--strict", "--timeout=120"])
        .exits(0)
        .says("rejected.pp")
        .says("hello.c")
        .says("hello.rs")
        .says("hello.go");
    project.write("testtool.toml", "# mine");
    project.run(&["init"]).exits(0).says("kept testtool.toml").omits("wrote");
    assert_eq!(
        project.read("testtool.toml") + &project.read("testfiles/pascal/hello.pp"),
        "# mine{ mine } begin end."
    );
}

#[test]
fn doctor_tries_each_toolchain_and_says_how_to_mend_it() {
    let project = Project::with(&[("a.pp", PASSES)])
        .configured("[toolchain.cc]\n[toolchain.mettle]\nprogram = 'nosuch'");
    project
        .run(&["doctor"])
        .exits(0)
        .says("/ppc")
        .says("ok: it built and ran")
        .says("nosuch was not found; build it");
    project
        .run(&["doctor", "--opt=-n"])
        .exits(1)
        .says("Can't find unit system")
        .says("fp-units-rtl");
    project.run(&["doctor", "--fpc=nosuch"]).exits(1).says("cannot run without it");
}

#[test]
fn completions_and_the_manual_know_the_options() {
    let project = Project::with(&[]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.run(&["completions", shell]).exits(0).says("only-failed");
    }
    project.run(&["man"]).exits(0).says(".TH testtool 1").says(r"only\-failed");
}

#[test]
fn watching_reruns_on_changes_and_drops_a_stale_run() {
    let project = Project::with(&[("a.pp", "begin Halt({$I code.inc}) end."), ("code.inc", "0")]);
    project.script("wrap", "exec fpc \"$@\"");
    let mut child = project.command(&["--watch", "--fpc=./wrap", "--timeout=0"]).spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || {
        stdout.lines().map_while(Result::ok).for_each(|line| _ = sender.send(line))
    });
    let runner = rustix::process::Pid::from_child(&child);
    let wait_for = |text: &str| loop {
        match lines.recv_timeout(std::time::Duration::from_secs(120)) {
            Ok(line) if line.contains(text) => break,
            Ok(_) => {}
            Err(_) => {
                _ = rustix::process::kill_process(runner, Signal::TERM);
                panic!("never saw `{text}`");
            }
        }
    };
    wait_for("1 passed");
    project.test("code.inc", "7");
    wait_for("code 7");
    wait_for("watching");

    project.script("wrap", "exit 126");
    wait_for("watching");
    project.script("wrap", "exec fpc -dREBUILT \"$@\"");
    wait_for("code 7");

    project.test("a.pp", "uses BaseUnix; begin MkDir('../hangs'); FpPause end.");
    wait_until("the endless test runs", || project.has("hangs"));
    project.test("a.pp", "begin {$ifndef REBUILT} Halt(1) {$endif} end.");
    wait_for("1 tests, 1 passed");
    signal(&child, Signal::INT);
    Ran::of(child).exits(130).says("does not work");
}
