//! What a test's author expects, whatever dialect or language it was written in.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;

use super::{Check, Severity, Target, Version};

#[derive(Clone, Debug, Default)]
pub(crate) struct Spec {
    pub goal: Goal,
    pub conditions: Vec<Condition>,
    pub options: Vec<CompilerOption>,
    pub timeout: Option<Timeout>,
    /// Units to compile first, relative to the test.
    pub precompile: Vec<PathBuf>,
    pub diagnostics: Vec<ExpectedDiagnostic>,
    /// No error may go without an annotation.
    pub all_errors_annotated: bool,
    /// The file that `--pin-errors` wrote. The errors must be those in it.
    pub pinned_errors: Option<PathBuf>,
    pub binary: Substrings,
    pub assembly: Vec<Check>,
    pub trace: Option<Box<Trace>>,
    pub known_bugs: Vec<KnownBug>,
    pub serial: bool,
    /// Only part of the test runs, because of `--norun` or a subtest filter. A pass then does not
    /// show that the whole test passes.
    pub is_partial: bool,
    /// The flags that apply, from the header and from rules, in the order in which logs echo them.
    pub flags: Vec<ActiveFlag>,
    pub named_files: Vec<NamedFile>,
}

/// A flag with its value.
#[derive(Clone, Debug)]
pub(crate) struct ActiveFlag {
    pub name: &'static str,
    pub value: Vec<u8>,
}

/// A file that a flag names.
#[derive(Clone, Debug)]
pub(crate) struct NamedFile {
    pub path: PathBuf,
    pub flag: &'static str,
    pub line: u32,
}

impl Spec {
    pub(crate) fn flag(&self, name: &str) -> Option<&ActiveFlag> {
        self.flags.iter().find(|flag| flag.name == name)
    }

    /// `(%FAIL) (%OPT=-O2)`, for the logs.
    pub(crate) fn tags(&self) -> String {
        let tag = |ActiveFlag { name, value }: &ActiveFlag| match crate::text::brief(value) {
            value if value.is_empty() => format!("(%{name})"),
            value => format!("(%{name}={value})"),
        };
        self.flags.iter().map(tag).collect::<Vec<_>>().join(" ")
    }
    pub(crate) fn run(&self) -> Option<&RunSpec> {
        if let Goal::Run(run) = &self.goal { Some(run) } else { None }
    }

    /// The test's own options for a target.
    pub(crate) fn options_for<'a>(
        &'a self,
        target: &'a Target,
    ) -> impl Iterator<Item = &'a OsString> {
        let applies = |os: &[String]| os.is_empty() || os.contains(&target.os);
        self.options.iter().filter(move |option| applies(&option.only_on)).map(|o| &o.text)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Goal {
    /// The compiler must reject the source.
    Reject,
    /// As `Reject`, but a refused option or a link error will do.
    AnyFailure,
    #[default]
    Build,
    /// The test must build, and is then skipped for this reason: its run is a known bug, or it has
    /// no test functions.
    BuildThenSkip(String),
    Run(Box<RunSpec>),
}

impl Goal {
    pub(crate) fn wants_rejection(&self) -> bool {
        matches!(self, Goal::Reject | Goal::AnyFailure)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RunSpec {
    pub args: Vec<OsString>,
    pub stdin: Option<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    /// Files to copy to where the program runs, each as its source path and the name of the copy.
    pub files: Vec<(PathBuf, PathBuf)>,
    pub expected_exit: ExpectedExit,
    pub stdout: Option<ExpectedText>,
    pub stderr: Option<ExpectedText>,
    pub stdout_substrings: Substrings,
    pub stderr_substrings: Substrings,
    pub checks: Vec<Check>,
    /// Standard error counts as standard output.
    pub merges_stderr: bool,
    pub normalizers: Vec<Normalizer>,
}

impl RunSpec {
    pub(crate) fn checks_output(&self) -> bool {
        self.stdout.is_some()
            || !self.stdout_substrings.is_empty()
            || !self.checks.is_empty()
            || self.stderr.is_some()
            || !self.stderr_substrings.is_empty()
            || matches!(self.expected_exit, ExpectedExit::Error(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExpectedExit {
    Code(i32),
    /// `%RESULT=any`. A crash is still a failure.
    AnyCode,
    /// An `Error:` comment: the build or the run fails, and says this.
    Error(Vec<u8>),
}

impl FromStr for ExpectedExit {
    type Err = std::num::ParseIntError;

    fn from_str(code: &str) -> Result<ExpectedExit, Self::Err> {
        if code.eq_ignore_ascii_case("any") {
            Ok(ExpectedExit::AnyCode)
        } else {
            code.parse().map(ExpectedExit::Code)
        }
    }
}

impl Default for ExpectedExit {
    fn default() -> ExpectedExit {
        ExpectedExit::Code(0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExpectedText {
    /// Compared after normalising line ends and temporary paths.
    File(PathBuf),
    /// Given by directives in the source, and compared as a file is.
    Lines(Vec<u8>),
    /// Compared byte for byte.
    Exact(Vec<u8>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Substrings {
    pub has: Vec<Vec<u8>>,
    pub lacks: Vec<Vec<u8>>,
}

impl Substrings {
    pub(crate) fn is_empty(&self) -> bool {
        self.has.is_empty() && self.lacks.is_empty()
    }
}

/// A regular expression, and what replaces its matches in checked output.
#[derive(Clone, Debug)]
pub(crate) struct Normalizer {
    /// It may have placeholders such as `{dir}`.
    pub pattern: String,
    pub replacement: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ExpectedDiagnostic {
    /// `None` matches any severity.
    pub severity: Option<Severity>,
    pub place: Place,
    /// Part of the message or the code. Without a severity, the whole code.
    pub text: String,
}

/// Where a diagnostic is expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// `%ERROR`.
    Anywhere,
    /// On this line of the test's own source.
    Line(u32),
    /// As `Line`, but this one expectation matches every diagnostic of its severity on the line.
    WholeLine(u32),
    /// `//~?`: in another file, or with no line.
    Elsewhere,
}

impl Place {
    pub(crate) fn line(self) -> Option<u32> {
        if let Place::Line(line) | Place::WholeLine(line) = self { Some(line) } else { None }
    }
}

/// `%XFAIL`: the test is expected to fail for now.
#[derive(Clone, Debug)]
pub(crate) struct KnownBug {
    pub reason: String,
    /// The test functions that it covers; `None` for the whole test.
    pub functions: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct CompilerOption {
    /// Operating systems; none means all.
    pub only_on: Vec<String>,
    pub text: OsString,
}

#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub function: String,
    pub args: Vec<String>,
    pub returns: Option<String>,
}

/// When a test applies. Names are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Never(String),
    Cpu(Vec<String>),
    NotCpu(Vec<String>),
    Os(Vec<String>),
    NotOs(Vec<String>),
    NotEmulator(Vec<String>),
    AtLeast(Version),
    AtMost(Version),
}

/// Seconds for each step; 0 means no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timeout(pub Option<Duration>);

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Timeout, &'static str> {
        let seconds = text.parse().unwrap_or(f64::NAN);
        let limit =
            Duration::try_from_secs_f64(seconds).map_err(|_| "expected seconds, 0 or more")?;
        Ok(Timeout((seconds > 0.0).then_some(limit)))
    }
}

impl Serialize for Timeout {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0.unwrap_or_default().as_secs_f64())
    }
}
