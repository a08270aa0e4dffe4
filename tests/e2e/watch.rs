//! `--watch`.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::support::*;

pub struct Watching {
    runner: Child,
    lines: Receiver<String>,
}

impl Watching {
    pub fn start(project: &Project, args: &[&str]) -> Watching {
        let mut runner =
            project.command(&[&["--watch", "--timeout=0"], args].concat()).spawn().unwrap();
        let (sender, lines) = std::sync::mpsc::channel();
        let stdout = BufReader::new(runner.stdout.take().unwrap());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Watching { runner, lines }
    }

    /// The output up to the next line with this text.
    #[track_caller]
    pub fn until(&self, text: &str) -> String {
        let mut seen = String::new();
        while !seen.contains(text) {
            let line = self.lines.recv_timeout(Duration::from_secs(120));
            assert!(line.is_ok() && seen.len() < 20_000, "never saw `{text}` in:\n{seen}");
            seen += &(line.unwrap() + "\n");
        }
        seen
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        #[cfg(unix)]
        signal(&self.runner, rustix::process::Signal::INT);
        // Windows cannot send Ctrl-C to one process of a console.
        #[cfg(windows)]
        self.runner.kill().unwrap();
        let status = self.runner.wait().unwrap();
        assert!(std::thread::panicking() || cfg!(windows) || status.code() == Some(130));
    }
}

#[test]
fn a_change_starts_a_run_and_drops_a_stale_one() {
    let project = Project::with(&[("a.pp", "begin Halt({$I code.inc}) end."), ("code.inc", "0")]);
    project.fake("wrap", "exec fpc $@");
    let watching = Watching::start(&project, &["--fpc=./wrap"]);
    watching.until("1 passed");
    project.test("code.inc", "7");
    watching.until("code 7");
    watching.until("watching");

    project.fake("wrap", "exit 126");
    watching.until("watching");
    project.fake("wrap", "exec fpc -dREBUILT $@");
    watching.until("code 7");

    project.test("a.pp", "uses SysUtils; begin MkDir('../hangs'); Sleep(600000) end.");
    wait_until("the endless test runs", || project.has("hangs"));
    project.test("a.pp", "begin {$ifndef REBUILT} Halt(1) {$endif} end.");
    watching.until("1 tests, 1 passed");
}

#[test]
fn scratch_files_do_not_keep_it_running() {
    let source = "procedure Put(name: string; n: Int64); var f: Text; begin Assign(f, name); Rewrite(f); Write(f, n); Close(f) end; \
    begin Put('gone.inc', 0); Sleep(200); DeleteFile('gone.inc'); Put('same.cfg', 0); Put('varies.txt', GetTickCount64) end.";
    let project = Project::with(&[("a.pp", &format!("uses SysUtils; {source}"))]);
    let watching = Watching::start(&project, &[]);
    let seen = watching.until("watching");
    assert_eq!(seen.matches("1 passed").count(), 2, "{seen}");
    assert!(seen.contains("varies.txt changes in every run"), "{seen}");
}

#[test]
fn an_edit_of_a_data_file_during_a_run_is_not_missed() {
    let source = "echo >> ../started; wait-for ../edited; exit 5";
    let project = Project::with(&[("a.sh", &format!("obey data.txt; {source}")), ("data.txt", "")])
        .configured(SCRIPTS);
    let watching = Watching::start(&project, &[]);
    wait_until("the test has read the file", || project.has("started"));
    project.test("data.txt", "//fake exit 6");
    project.write("edited", "");
    watching.until("code 6");
}

#[test]
fn it_follows_a_replaced_directory_and_a_newly_configured_compiler() {
    let project = Project::with(&[("a.sh", "")]).configured(SCRIPTS);
    let watching = Watching::start(&project, &[]);
    watching.until("watching");
    std::fs::remove_dir_all(project.root.join("testfiles")).unwrap();
    project.test("a.sh", "exit 3");
    watching.until("code 3");
    project.test("a.sh", "exit 4");
    watching.until("code 4");

    project.fake("shell", "exit 5");
    project.write("testtool.toml", format!("{SCRIPTS}program = './shell'"));
    watching.until("code 5");
    project.fake("shell", "exit 6");
    watching.until("code 6");
}

#[cfg(target_os = "linux")]
#[test]
fn every_file_and_listing_that_a_build_read_is_watched() {
    let source = "#include \"../inc/a.h\"\n#include \".gen/b.h\"\nint main(void) { return A + B; }";
    let project = Project::with(&[("a.c", source), (".gen/b.h", "#define B 0"), ("b.sh", "cat parts/* > \"$1\"")])
        .configured("[toolchain.cc]\n[toolchain.sh]\nextensions = ['sh']\ncompile = ['sh', '{source}', '{exe}']\nrun = ['sh', '{exe}']");
    project.write("inc/a.h", "#define A 0");
    project.write("parts/a", ":\n");
    let watching = Watching::start(&project, &[]);
    for (file, contents, code) in [
        ("inc/a.h", "#define A 3", 3),
        ("testfiles/.gen/b.h", "#define B 2", 5),
        ("parts/b", "exit 9", 9),
    ] {
        watching.until("watching");
        project.write(file, contents);
        watching.until(&format!("code {code}"));
    }
}
