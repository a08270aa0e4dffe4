//! The verdict on a test, and why. A failing test is a value, never an `Err`.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::{Diagnostic, Severity};
use crate::process::ExitStatus;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Verdict {
    Pass,
    #[default]
    Fail,
    Skip,
    /// It failed, as `%XFAIL` said it would.
    Xfail,
}

/// The step that decided the verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    #[default]
    Header,
    Skip,
    /// The test could not be judged, for a cause outside the test and the compiler.
    Environment,
    Precompile,
    CompileTimeout,
    CompileMemory,
    CompileCrash,
    Compile,
    ExpectedFail,
    Diagnostics,
    Verify,
    Checkasm,
    Trace,
    RunTimeout,
    RunMemory,
    Run,
    Output,
    Leak,
    Checkbin,
    UnexpectedPass,
}

impl Phase {
    /// Whether this phase needs the test to run, so that a test under `--norun` never reaches it.
    pub(crate) fn follows_build(self) -> bool {
        use Phase::*;
        matches!(self, Trace | RunTimeout | RunMemory | Run | Output | Leak | UnexpectedPass)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Phase {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Phase, Self::Err> {
        Phase::deserialize(name.into_deserializer())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub verdict: Verdict,
    pub phase: Phase,
    pub exit: i32,
    /// The most important one first.
    pub reasons: Vec<Reason>,
}

impl Outcome {
    pub(crate) fn pass(phase: Phase, exit: i32) -> Outcome {
        Outcome { verdict: Verdict::Pass, phase, exit, reasons: Vec::new() }
    }

    pub(crate) fn fail(phase: Phase, exit: i32, reason: Reason) -> Outcome {
        Outcome { verdict: Verdict::Fail, phase, exit, reasons: vec![reason] }
    }

    /// A failure, if there is a reason for one.
    pub(crate) fn fail_if(phase: Phase, exit: i32, reasons: Vec<Reason>) -> Option<Outcome> {
        (!reasons.is_empty()).then_some(Outcome { verdict: Verdict::Fail, phase, exit, reasons })
    }

    pub(crate) fn environment(exit: i32, cause: String) -> Outcome {
        Outcome::fail(Phase::Environment, exit, Reason::Environment(cause))
    }

    /// The failure was caused by the environment or by an option of the run, not by the test, so it
    /// must not count as a known failure.
    pub(crate) fn is_unjudged(&self) -> bool {
        matches!(self.reasons.first(), Some(Reason::Environment(_) | Reason::RefusedRunOption(_)))
    }

    pub(crate) fn skip(why: String) -> Outcome {
        let reasons = vec![Reason::Other(why)];
        Outcome { verdict: Verdict::Skip, phase: Phase::Skip, exit: 0, reasons }
    }
}

/// Each displays as one line without a position, so that equal causes read the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Reason {
    #[error("{message}")]
    Header { line: u32, message: String },
    /// A message of a tool or of the test's author.
    #[error("{0}")]
    Other(String),
    #[error("could not be judged: {0}")]
    Environment(String),
    #[error("the compiler {0}")]
    CompilerEnded(ExitStatus),
    #[error("the compiler crashed: {0}")]
    CompilerCrashed(String),
    #[error("the compiler refused its options: {0}")]
    Refused(String),
    #[error("the compiler refused an option that was given for all tests: {0}")]
    RefusedRunOption(String),
    #[error("the error may have a cause outside the source; if the test expects it, name it with %ERROR: {}", .0.message)]
    UnnamedError(Diagnostic),
    #[error("linking failed: {0}")]
    LinkFailed(String),
    #[error("the compiler failed without a recognised error: {0}")]
    Unexplained(String),
    #[error("{}", .0.message)]
    Rejected(Diagnostic),
    #[error("expected compilation to fail but it succeeded")]
    Accepted,
    #[error("the compiler reported success but left no {0}")]
    NoProduct(String),
    #[error("{0} was compiled again, not loaded")]
    Recompiled(String),
    #[error("expected {} \"{text}\" was not reported", severity.map_or("message".into(), |s| s.to_string()))]
    MissingDiagnostic { severity: Option<Severity>, line: Option<u32>, text: String },
    #[error("unexpected error: {}", .0.message)]
    UnexpectedError(Diagnostic),
    #[error("the program {exit_status}{}{}", expected_code(*expected), after_colon(failure_line))]
    ProgramEnded { exit_status: ExitStatus, expected: i32, failure_line: String },
    #[error("{flag} missed: `{text}`")]
    TextMissing { flag: &'static str, text: String },
    #[error("{flag} hit: `{text}`")]
    TextFound { flag: &'static str, text: String },
    #[error("{stream} differs from {expected}{}", if diff.is_white_space { "; the lines shown differ only in spaces, blank lines or line ends" } else { "" })]
    Differs { stream: &'static str, expected: String, diff: Diff },
    #[error("{problem}: {text}")]
    CheckFailed { line: u32, text: String, problem: String, context: String },
    #[error("cannot check {what}: {why}")]
    Unchecked { what: String, why: String },
    #[error("leaked {bytes} bytes{}", line.map(|line| format!(" at line {line}")).unwrap_or_default())]
    Leaked { bytes: u64, line: Option<u32> },
    #[error("it passes now; remove %XFAIL=\"{0}\"")]
    UnexpectedPass(String),
}

fn expected_code(code: i32) -> String {
    if code == 0 { String::new() } else { format!(" (expected {code})") }
}

/// How two texts differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Diff {
    pub unified: String,
    /// Only white space differs, which is hard to see and often an editor's doing.
    pub is_white_space: bool,
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

impl Reason {
    pub(crate) fn unchecked(what: &str, why: impl ToString) -> Reason {
        Reason::Unchecked { what: what.into(), why: why.to_string() }
    }
    /// The line that it is about, in the test's own source, whose path is given.
    pub(crate) fn line(&self, source: &str) -> Option<u32> {
        match self {
            Reason::Header { line, .. } | Reason::CheckFailed { line, .. } => Some(*line),
            Reason::MissingDiagnostic { line, .. } | Reason::Leaked { line, .. } => *line,
            Reason::Rejected(diagnostic)
            | Reason::UnexpectedError(diagnostic)
            | Reason::UnnamedError(diagnostic) => {
                diagnostic.line.filter(|_| diagnostic.is_in(source))
            }
            _ => None,
        }
    }
}
