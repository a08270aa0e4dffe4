//! The verdict on a test, and why. A failing test is a value, never an `Err`.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::{Diagnostic, Severity};
use crate::process::Ending;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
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
pub enum Phase {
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
    /// A compile alone never gets this far.
    pub fn follows_build(self) -> bool {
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
pub struct Outcome {
    pub verdict: Verdict,
    pub phase: Phase,
    pub exit: i32,
    /// The most telling one first.
    pub reasons: Vec<Reason>,
}

impl Outcome {
    pub fn pass(phase: Phase, exit: i32) -> Outcome {
        Outcome { verdict: Verdict::Pass, phase, exit, reasons: Vec::new() }
    }

    pub fn fail(phase: Phase, exit: i32, reason: Reason) -> Outcome {
        Outcome { verdict: Verdict::Fail, phase, exit, reasons: vec![reason] }
    }

    /// A failure, if there is a reason for one.
    pub fn fail_if(phase: Phase, exit: i32, reasons: Vec<Reason>) -> Option<Outcome> {
        (!reasons.is_empty()).then_some(Outcome { verdict: Verdict::Fail, phase, exit, reasons })
    }

    pub fn environment(exit: i32, cause: String) -> Outcome {
        Outcome::fail(Phase::Environment, exit, Reason::Environment(cause))
    }

    /// The failure says nothing about the test, so nothing may excuse it.
    pub fn is_unjudged(&self) -> bool {
        matches!(self.reasons.first(), Some(Reason::Environment(_) | Reason::RefusedRunOption(_)))
    }

    pub fn skip(why: String) -> Outcome {
        let reasons = vec![Reason::Said(why)];
        Outcome { verdict: Verdict::Skip, phase: Phase::Skip, exit: 0, reasons }
    }
}

/// Each displays as one line without a position, so that equal causes read the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("{message}")]
    Header { line: u32, message: String },
    /// In the words of a tool or of the test's author.
    #[error("{0}")]
    Said(String),
    #[error("could not be judged: {0}")]
    Environment(String),
    #[error("the compiler {0}")]
    CompilerEnded(Ending),
    #[error("the compiler crashed: {0}")]
    CompilerCrashed(String),
    #[error("the compiler refused its options: {0}")]
    Refused(String),
    #[error("the compiler refused an option of the run: {0}")]
    RefusedRunOption(String),
    #[error("the only error may not be about the source; if it is the one meant, name it with %ERROR: {}", .0.message)]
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
    #[error("the program {ending}{}{}", expected_code(*expected), after_colon(last_words))]
    ProgramEnded { ending: Ending, expected: i32, last_words: String },
    #[error("{flag} missed: `{text}`")]
    Lacks { flag: &'static str, text: String },
    #[error("{flag} hit: `{text}`")]
    Has { flag: &'static str, text: String },
    #[error("{stream} differs from {expected}{}", white_space_note(diff))]
    Differs { stream: &'static str, expected: String, diff: String },
    #[error("{problem}: {text}")]
    CheckFailed { line: u32, text: String, problem: String },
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

/// Such a difference is real, but hard to see, and often an editor's doing.
fn white_space_note(diff: &str) -> &'static str {
    let visible = |side: char| -> String {
        let lines = diff.lines().filter_map(|line| line.strip_prefix([side, ' ']));
        lines.collect::<String>().replace("\\x0D", "").split_whitespace().collect()
    };
    if visible('-') == visible('+') {
        ", here only in spaces, blank lines or line ends"
    } else {
        ""
    }
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

impl Reason {
    /// The line that it is about, in the test's own source, whose path is given.
    pub fn line(&self, source: &str) -> Option<u32> {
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

/// What a test harness said of the functions that it ran.
#[derive(Debug, Default)]
pub struct HarnessReport {
    pub parts: Vec<PartReport>,
    /// It printed its closing line.
    pub completed: bool,
    /// Its output as plain text, when that is not what the process printed.
    pub transcript: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartReport {
    pub name: String,
    pub status: PartStatus,
    /// Why it failed or was skipped, or a benchmark's figures.
    pub message: String,
    pub line: Option<u32>,
    pub output: Vec<u8>,
    /// The size and line of each allocation that was never freed.
    pub leaks: Vec<(u64, Option<u32>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartStatus {
    /// It began and never reported.
    #[default]
    Started,
    Passed,
    Failed,
    Skipped,
}

impl PartReport {
    /// Keeps the first few lines, since thousands of parts may each print without end.
    pub fn add_output(&mut self, line: &[u8]) {
        const MOST: usize = 4096;
        if self.output.len() < MOST {
            self.output.extend(line.iter().take(MOST).chain(b"\n"));
            if self.output.len() >= MOST {
                self.output.extend(b"[... the rest was cut ...]\n");
            }
        }
    }
}
