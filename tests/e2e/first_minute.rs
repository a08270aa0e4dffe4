//! `init`, `doctor`, completions and the manual page.

use crate::support::*;

#[test]
fn init_gives_a_passing_suite_and_overwrites_nothing() {
    let project = Project::with(&[("pascal/hello.pp", "{ mine } begin end.")]);
    project
        .run(&["init"])
        .exits(0)
        .says("wrote testtool.toml")
        .says("kept testfiles/pascal/hello.pp");
    let mut ran = project.run(&["--strict", "--timeout=120"]).exits(0).says("rejected.pp");
    if !cfg!(wine) {
        ran = ran.says("hello.c").says("hello.rs").says("hello.go");
    }
    ran.says(" 0 failed");
    project.write("testtool.toml", "# mine");
    project.run(&["init"]).exits(0).says("kept testtool.toml").omits("wrote");
    assert_eq!(
        project.read("testtool.toml") + &project.read("testfiles/pascal/hello.pp"),
        "# mine{ mine } begin end."
    );
}

#[test]
fn doctor_tries_each_toolchain_and_says_how_to_fix_it() {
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
        .says("--opt=-FuDIR");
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
