//! A temporary project, and the real binary run in it.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

pub const PASSES: &str = "begin end.";
pub const FAILS: &str = "begin Halt(1) end.";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn fake_fpc() -> String {
    format!("--fpc={}", repository("fixtures/fake-fpc").display())
}

pub struct Project {
    _directory: tempfile::TempDir,
    pub root: PathBuf,
}

impl Project {
    /// With these files in `testfiles/`. Every project's path has a space and an accent in it.
    pub fn with(tests: &[(&str, &str)]) -> Project {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap().join("my projét");
        fs::create_dir_all(root.join("testfiles")).unwrap();
        let project = Project { _directory: directory, root };
        tests.iter().for_each(|(name, source)| project.test(name, source));
        project
    }

    pub fn configured(self, toml: &str) -> Project {
        self.write("testtool.toml", toml);
        self
    }

    pub fn test(&self, name: &str, source: impl AsRef<[u8]>) {
        self.write(&format!("testfiles/{name}"), source);
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Changes a file so that only its contents tell.
    pub fn tamper(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        let before = fs::metadata(&path).unwrap();
        assert_eq!(before.len(), contents.as_ref().len() as u64, "{name} must keep its size");
        fs::write(&path, contents).unwrap();
        fs::File::open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_testtool"));
        command.args(args).current_dir(&self.root);
        for variable in ["GITHUB_ACTIONS", "CLICOLOR_FORCE", "NO_COLOR"] {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args).spawn().unwrap())
    }

    /// Runs another program in the project, and needs it to succeed.
    pub fn tool(&self, program: &str, args: &[&str]) {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ran::of(command.spawn().unwrap()).exits(0);
    }

    pub fn record(&self) -> serde_json::Value {
        serde_json::from_str(&self.read("logs/results.json")).unwrap()
    }

    pub fn result(&self, id: &str) -> serde_json::Value {
        let record = self.record();
        let found = record["results"].as_array().unwrap().iter().find(|result| result["id"] == id);
        found.unwrap_or_else(|| panic!("no result for {id}")).clone()
    }

    /// `id VERDICT phase` for each result of the last run.
    pub fn verdicts(&self) -> Vec<String> {
        let line = |r: &serde_json::Value| {
            ["id", "verdict", "phase"].map(|key| r[key].as_str().unwrap()).join(" ")
        };
        self.record()["results"].as_array().unwrap().iter().map(line).collect()
    }

    /// Runs tests that are each given as name, source, and `VERDICT phase`.
    #[track_caller]
    pub fn expect(&self, args: &[&str], cases: &[(&str, &str, &str)]) -> Ran {
        cases.iter().for_each(|(name, source, _)| self.test(name, source));
        let ran = self.run(args);
        let expected: BTreeMap<_, _> =
            cases.iter().map(|(name, _, verdict)| (name, verdict)).collect();
        let expected: Vec<_> =
            expected.iter().map(|(name, verdict)| format!("{name} {verdict}")).collect();
        assert!(self.has("logs/results.json"), "{}", ran.all());
        assert_eq!(self.verdicts(), expected, "{}", ran.all());
        ran
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).expect("the console is always UTF-8");
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.all().contains(text), "no `{text}` in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Ran {
        assert!(!self.all().contains(text), "`{text}` in:\n{}", self.all());
        self
    }

    pub fn lines(&self) -> Vec<&str> {
        self.stdout.lines().collect()
    }
}

/// The limit is only there so that a broken test ends.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, signal: Signal) {
    rustix::process::kill_process(Pid::from_child(child), signal).unwrap();
}

/// Whether the process whose id is in this text still exists.
pub fn is_alive(id: &str) -> bool {
    rustix::process::test_kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap()).is_ok()
}

/// A toolchain for tests that are about the runner, and have to do awkward things.
pub const SHELL: &str =
    "[toolchain.sh]\nextensions = ['sh']\nline_comment = '#'\nrun = ['sh', '{opts}', '{source}']\n";
