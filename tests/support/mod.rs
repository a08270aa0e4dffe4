//! A temporary project, and the real binary run in it.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal};

pub const PASSES: &str = "begin end.";
pub const FAILS: &str = "begin Halt(1) end.";

pub fn repository(path: &str) -> PathBuf {
    // Under Wine this adds the drive.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The usual `PATH`, after the directory of the `fake` program.
fn path_with_fake() -> std::ffi::OsString {
    let examples =
        std::path::absolute(env!("CARGO_BIN_EXE_testtool")).unwrap().with_file_name("examples");
    let fake = examples.join("fake").with_extension(std::env::consts::EXE_EXTENSION);
    assert!(fake.is_file(), "run `cargo build --example fake` first");
    let usual = std::env::var_os("PATH").unwrap();
    std::env::join_paths([examples].into_iter().chain(std::env::split_paths(&usual))).unwrap()
}

pub struct Project {
    _directory: tempfile::TempDir,
    pub root: PathBuf,
}

impl Project {
    /// With these files in `testfiles/`. Every project's path has a space and an accent in it.
    pub fn with(tests: &[(&str, &str)]) -> Project {
        let directory = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(directory.path()).unwrap().join("my projét");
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

    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) {
        use std::os::unix::fs::PermissionsExt;
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A program that `./NAME` names, and that runs `script` in the language of `fake.rs`.
    pub fn fake(&self, name: &str, script: &str) {
        self.write(&format!("{name}.fake"), script);
        #[cfg(unix)]
        self.script(name, "exec fake \"$0.fake\" \"$@\"");
        #[cfg(windows)]
        self.write(&format!("{name}.bat"), "@fake \"%~dpn0.fake\" %*\r\n");
    }

    /// The option for an fpc that only runs a source's `//fake` lines, and makes nothing.
    pub fn fake_fpc(&self) -> &'static str {
        self.fake("fake-fpc", "on -i exec fpc $@\nobey $SOURCE");
        "--fpc=./fake-fpc"
    }

    /// Copies a directory of the repository into the project.
    pub fn copy(&self, from: &str, to: &str) {
        files_below(&repository(from))
            .into_iter()
            .for_each(|(name, contents)| self.write(&format!("{to}/{name}"), contents));
    }

    /// Runs a command line in this system's shell.
    pub fn shell(&self, line: &str) -> Ran {
        self.write("line.cmd", format!("{}{line}\n", if cfg!(windows) { "@" } else { "" }));
        let (shell, args) = if cfg!(windows) {
            ("cmd", &["/c", "line.cmd"][..])
        } else {
            ("sh", &["line.cmd"][..])
        };
        // The compiler's own output need not be UTF-8.
        let output = self.program(shell, args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { code: output.status.code(), stdout, stderr }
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
        self.program(std::path::absolute(env!("CARGO_BIN_EXE_testtool")).unwrap(), args)
    }

    fn program(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env("PATH", path_with_fake());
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
        Ran::of(self.program(program, args).spawn().unwrap()).exits(0);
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

    /// Runs tests that are each given as name, source, and `VERDICT phase`. Under Wine, which has
    /// no C compiler and no assembler, the cases that need one are left out.
    #[track_caller]
    pub fn expect(&self, args: &[&str], cases: &[(&str, &str, &str)]) -> Ran {
        let needs_tools =
            |name: &str, source: &str| name.ends_with(".c") || source.contains("%CHECKASM");
        let cases: Vec<_> = cases
            .iter()
            .filter(|(name, source, _)| !(cfg!(wine) && needs_tools(name, source)))
            .collect();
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

/// Each file's contents, by its path from `directory`.
pub fn files_below(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(directory)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|file| (file.relative_path().display().to_string(), fs::read(file.path()).unwrap()))
        .collect()
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: Signal) {
    rustix::process::kill_process(Pid::from_child(child), signal).unwrap();
}

/// Whether the process whose id is in this text still exists.
#[cfg(unix)]
pub fn is_alive(id: &str) -> bool {
    rustix::process::test_kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap()).is_ok()
}

/// A toolchain for tests that are about the runner. Its language is that of `fake.rs`.
pub const SCRIPTS: &str = "[toolchain.fake]\nextensions = ['sh']\nline_comment = '#'\nrun = ['fake', '{opts}', '{source}']\n";

/// The same with the real shell, for what only Unix has.
#[cfg(unix)]
pub const SHELL: &str =
    "[toolchain.sh]\nextensions = ['sh']\nline_comment = '#'\nrun = ['sh', '{opts}', '{source}']\n";
