//! What a test's author expects, whatever dialect or language it was written in.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Severity;

#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub goal: Goal,
    pub conditions: Vec<Condition>,
    pub options: Vec<CompilerOption>,
    pub timeout: Option<Timeout>,
    /// Units to compile first, relative to the test.
    pub precompile: Vec<PathBuf>,
    pub passes: Option<Box<Passes>>,
    pub diagnostics: Vec<ExpectedDiagnostic>,
    /// No error may go without an annotation.
    pub all_errors_annotated: bool,
    pub binary: Substrings,
    pub assembly: Vec<Check>,
    pub trace: Option<Box<Trace>>,
    pub known_bugs: Vec<KnownBug>,
    pub serial: bool,
    /// `--norun` took its run away, so a pass says nothing about that.
    pub cut_short: bool,
    /// The active flags, as the logs echo them.
    pub tags: String,
}

impl Spec {
    pub fn run(&self) -> Option<&RunSpec> {
        if let Goal::Run(run) = &self.goal { Some(run) } else { None }
    }

    /// The test's own options for a target.
    pub fn options_for<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a OsString> {
        let applies = |os: &[String]| os.is_empty() || os.contains(&target.os);
        self.options.iter().filter(move |option| applies(&option.only_on)).map(|o| &o.text)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Goal {
    /// The compiler must reject the source.
    Reject,
    /// As `Reject`, but a refused option or a link error will do.
    FailAnyhow,
    #[default]
    Build,
    /// It must build, and its run is a known bug.
    BuildThenSkip(String),
    Run(Box<RunSpec>),
}

impl Goal {
    pub fn wants_rejection(&self) -> bool {
        matches!(self, Goal::Reject | Goal::FailAnyhow)
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunSpec {
    pub args: Vec<OsString>,
    pub stdin: Option<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    /// Files to copy to where the program runs: from, and the name there.
    pub files: Vec<(PathBuf, PathBuf)>,
    pub ends: Ends,
    pub stdout: Option<ExpectedText>,
    pub stderr: Option<ExpectedText>,
    pub stdout_substrings: Substrings,
    pub checks: Vec<Check>,
}

impl RunSpec {
    pub fn checks_output(&self) -> bool {
        self.stdout.is_some()
            || !self.stdout_substrings.is_empty()
            || !self.checks.is_empty()
            || self.stderr.is_some()
            || matches!(self.ends, Ends::WithError(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ends {
    WithCode(i32),
    /// Go's `Error:` comment: the build or the run fails, and says this.
    WithError(Vec<u8>),
}

impl Default for Ends {
    fn default() -> Ends {
        Ends::WithCode(0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExpectedText {
    /// Compared after normalising line ends and temporary paths.
    File(PathBuf),
    /// Compared byte for byte.
    Exact(Vec<u8>),
}

#[derive(Clone, Debug, Default)]
pub struct Substrings {
    pub has: Vec<Vec<u8>>,
    pub lacks: Vec<Vec<u8>>,
}

impl Substrings {
    pub fn is_empty(&self) -> bool {
        self.has.is_empty() && self.lacks.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Check {
    pub kind: CheckKind,
    pub pattern: regex::bytes::Regex,
    pub text: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    Somewhere,
    Next,
    Not,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedDiagnostic {
    /// `None` matches any severity.
    pub severity: Option<Severity>,
    pub place: Place,
    /// Part of the message or the code. Without a severity, the whole code.
    pub text: String,
}

/// Where a diagnostic is expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `%ERROR`.
    Anywhere,
    /// On this line of the test's own source.
    Line(u32),
    /// `//~?`: in another file, or with no line.
    Elsewhere,
}

impl Place {
    pub fn line(self) -> Option<u32> {
        if let Place::Line(line) = self { Some(line) } else { None }
    }
}

/// `%XFAIL`: the test is expected to fail for now.
#[derive(Clone, Debug)]
pub struct KnownBug {
    pub reason: String,
    /// The test functions that it covers; `None` for the whole test.
    pub functions: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct CompilerOption {
    /// Operating systems; none means all.
    pub only_on: Vec<String>,
    pub text: OsString,
}

/// How Free Pascal's own suite varies the compile.
#[derive(Clone, Debug, Default)]
pub struct Passes {
    /// Compile again with these options.
    pub recompile: Option<Vec<OsString>>,
    pub whole_program_passes: u8,
    pub whole_program_options: String,
    /// Run-wide options to leave out; a final `*` matches any rest.
    pub without: Vec<String>,
    pub needs_library: bool,
    pub needed_after: bool,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub function: String,
    pub args: Vec<String>,
    pub returns: Option<String>,
}

/// When a test applies. Names are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Never(String),
    Cpu(Vec<String>),
    NotCpu(Vec<String>),
    Os(Vec<String>),
    NotOs(Vec<String>),
    NotEmulator(Vec<String>),
    AtLeast(Version),
    AtMost(Version),
}

/// What a compiler builds for, and its version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub os: String,
    pub cpu: String,
    pub version: String,
}

/// Dotted numbers; `3.2` equals `3.2.0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u32; 4]);

impl Version {
    /// The first version number in a tool's answer.
    pub fn find(text: &str) -> Option<Version> {
        let found = crate::pattern!(r"\d+(\.\d+){1,3}").find(text.as_bytes())?;
        text[found.range()].parse().ok()
    }
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Version, ()> {
        let mut numbers = [0; 4];
        for (index, number) in text.split('.').enumerate() {
            *numbers.get_mut(index).ok_or(())? = number.parse().map_err(drop)?;
        }
        Ok(Version(numbers))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch, build] = self.0;
        write!(f, "{major}.{minor}.{patch}")?;
        if build > 0 { write!(f, ".{build}") } else { Ok(()) }
    }
}

/// Seconds for each step; 0 means no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(pub Option<Duration>);

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Timeout, &'static str> {
        let limit =
            Duration::try_from_secs_f64(seconds).map_err(|_| "expected seconds, 0 or more")?;
        Ok(Timeout((seconds > 0.0).then_some(limit)))
    }
}

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Timeout, &'static str> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}
