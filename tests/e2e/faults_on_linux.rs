//! Faults that take Unix's signals, permissions and special files to provoke.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_missing_or_killed_linker_is_no_rejection() {
    let project = Project::with(&[]);
    for linker in ["killed-ld", "killed-ld.bfd"] {
        project.script(&format!("bin/{linker}"), "kill -KILL $$");
    }
    project.expect(
        &[],
        &[
            ("killed.pp", "{ %FAIL %OPT=\"-FDbin -XPkilled-\" } begin end.", "FAIL environment"),
            ("missing.pp", "{ %FAIL %OPT=-XPnosuch- } begin end.", "FAIL environment"),
        ],
    );
}

#[test]
fn whatever_a_test_started_ends_with_it() {
    let project = Project::with(&[]).configured(SHELL);
    let daemon = "setsid sh -c 'sleep 600 & echo $! > ../daemon; wait' &\nuntil [ -s ../daemon ]; do sleep 0.01; done";
    let stubborn = "# %TIMEOUT=2\ntrap '' TERM\nsleep 600 & echo $! > ../stubborn\nwait";
    project.expect(
        &[],
        &[
            ("sleeper.sh", "sleep 600 & echo $! > ../sleeper", "PASS run"),
            ("daemon.sh", daemon, "PASS run"),
            ("stubborn.sh", stubborn, "FAIL run-timeout"),
            ("chatty.sh", "setsid yes & sleep 0.1", "PASS run"),
            ("reads.sh", "cat", "PASS run"),
            ("kills_group.sh", "kill -TERM 0", "FAIL run"),
        ],
    );
    for left in ["sleeper", "daemon", "stubborn"] {
        assert!(!is_alive(&project.read(left)), "{left} survived");
    }
}

#[test]
fn a_daemon_lives_as_long_as_its_own_test() {
    let owner = "(setsid sleep 600 & echo $! > ../daemon)\nuntil [ -e ../later ]; do sleep 0.01; done\nkill -0 $(cat ../daemon) && ! grep -q zombie /proc/$(cat ../daemon)/status";
    Project::with(&[]).configured(SHELL).expect(
        &["-j2"],
        &[
            ("a_owner.sh", owner, "PASS run"),
            ("b_ends_first.sh", "until [ -s ../daemon ]; do sleep 0.01; done", "PASS run"),
            ("c_later.sh", "touch ../later", "PASS run"),
        ],
    );
}

#[test]
fn a_signal_ends_everything_and_keeps_the_results_so_far() {
    for kind in [Signal::INT, Signal::TERM, Signal::HUP] {
        let endless = "echo $$ > ../id; mv ../id ../endless; exec sleep 600";
        let project =
            Project::with(&[("a.sh", "exit 1"), ("b.sh", endless), ("c.sh", "")]).configured(SHELL);
        let mut command = std::process::Command::new("env");
        // Under `nohup` the runner would rightly ignore a hang-up.
        command.args(["--default-signal", env!("CARGO_BIN_EXE_testtool"), "-j1", "--timeout=0"]);
        let child = command
            .current_dir(&project.root)
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the endless test runs", || project.has("endless"));
        signal(&child, kind);
        Ran::of(child).exits(130).says("interrupted");
        assert!(!is_alive(&project.read("endless")) && !project.has(".tmp"));
        assert_eq!(project.verdicts(), ["a.sh FAIL run"]);
        assert_eq!(project.run(&["--list", "--only-failed"]).lines(), ["a.sh"]);
    }
}

#[test]
fn floods_keep_their_ends_and_cost_no_memory() {
    let project =
        Project::with(&[("endless.sh", "# %TIMEOUT=1\necho first; exec yes")]).configured(SHELL);
    for n in 0..400 {
        // NUL bytes, because each is four in the log.
        project.test(
            &format!("loud{n}.sh"),
            "echo first; head -c 1000000 /dev/zero; echo; echo last; exit 1",
        );
    }
    project.test("peak.sh", "# %SERIAL\ngrep VmHWM /proc/$PPID/status > ../peak");
    project.run(&["-q", "-j4"]).exits(1);
    let output = project.result("loud7.sh")["output"].as_str().unwrap().to_owned();
    assert!(
        output.starts_with("first\n")
            && output.ends_with("\nlast\n")
            && output.contains("983628 bytes cut")
    );
    assert_eq!(project.result("endless.sh")["phase"], "run-timeout");
    let kilobytes: u32 = project.read("peak").split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 40_000, "the runner took {kilobytes} kB");
}

#[test]
fn bytes_that_are_not_utf8_get_an_ordinary_verdict() {
    let project = Project::with(&[]);
    let odd = |name: &[u8]| project.root.join("testfiles").join(std::ffi::OsStr::from_bytes(name));
    fs::write(
        odd(b"caf\xe9.pp"),
        b"{ %CHECKBIN_HAS=na\xefve } program p; begin Write('na\xefve') end.",
    )
    .unwrap();
    fs::write(odd(b"caf\xe8.pp"), b"program p; begin Write(#255); Halt(1) end.").unwrap();
    project.run(&[]).exits(1).says("\\xFF");
    assert_eq!(project.verdicts(), ["caf\\xE8.pp FAIL run", "caf\\xE9.pp PASS run"]);
    assert_eq!(project.run(&["--list", "--only-failed"]).lines(), ["caf\\xE8.pp"]);
}

#[test]
fn odd_things_in_the_tree_are_reported() {
    let project = Project::with(&[("d/a.pp", PASSES), (".#lock.pp", "")]);
    symlink("..", project.root.join("testfiles/d/loop")).unwrap();
    symlink("nowhere", project.root.join("testfiles/dangling.pp")).unwrap();
    project.tool("mkfifo", &["testfiles/pipe.pp"]);
    project.run(&[]).exits(1).says("links back").says("not a regular file");
    assert_eq!(
        project.verdicts(),
        ["d/a.pp PASS run", "dangling.pp FAIL header", "pipe.pp FAIL header"]
    );
}

/// Root may read and remove anything, so as root this drops those rights first.
fn unprivileged(project: &Project) -> Ran {
    let mut command = std::process::Command::new("setpriv");
    if rustix::process::geteuid().is_root() {
        command.arg("--bounding-set=-dac_override,-dac_read_search");
    }
    command.args([env!("CARGO_BIN_EXE_testtool"), "-j1"]).current_dir(&project.root);
    Ran::of(
        command
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap(),
    )
}

#[test]
fn permissions_hide_no_test_and_leave_no_files() {
    let config = "[toolchain.sh]\nextensions = ['sh']\nrun = ['sh', '{source}']\ncwd = '{tmp}'";
    let project = Project::with(&[("closed/x.sh", "")]).configured(config);
    project.test("a.sh", "mkdir -p d/e && touch d/e/f && chmod 0 d/e/f d/e d && chmod 500 .");
    project.test("b.sh", "test -z \"$(ls -A)\" && here=$PWD && cd .. && rmdir \"$here\" && ln -s \"$(dirname \"$0\")\" \"$here\"");
    project.test("c.sh", "test -z \"$(ls -A)\"");
    project.tool("chmod", &["0", "testfiles/closed"]);
    unprivileged(&project).exits(1);
    project.tool("chmod", &["755", "testfiles/closed"]);
    assert_eq!(
        project.verdicts(),
        ["a.sh PASS run", "b.sh PASS run", "c.sh PASS run", "closed FAIL header"]
    );
    assert!(!project.has(".tmp") && project.has("testfiles/a.sh"));

    let before = project.read("logs/tests.log");
    project.tool("chmod", &["555", "logs"]);
    unprivileged(&project).exits(2).says("cannot write").omits("PASS");
    project.tool("chmod", &["755", "logs"]);
    assert_eq!(project.read("logs/tests.log"), before);
}
