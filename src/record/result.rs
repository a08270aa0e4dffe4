//! One test's line in the record.

use serde::{Deserialize, Serialize};

use super::SpillableText;
use crate::model::{Binary, Phase, TestId, Verdict};
use crate::text;

/// All text in it is printable.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub id: TestId,
    pub verdict: Verdict,
    pub phase: Phase,
    pub exit: i32,
    /// The source, below the test directory.
    #[serde(deserialize_with = "one_line")]
    pub file: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: Option<u32>,
    /// For a wrong exit code: the text of `line`, at which the program exited.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "one_line")]
    pub exit_line: String,
    /// The header's flags, as the logs show them.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "one_line")]
    pub flags: String,
    /// Why it failed or was skipped. For a pass, a remark such as a benchmark's figures.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "one_line")]
    pub cause: String,
    #[serde(default, skip_serializing_if = "SpillableText::is_empty")]
    pub details: SpillableText,
    #[serde(default, skip_serializing_if = "SpillableText::is_empty")]
    pub diagnostics: SpillableText,
    /// Kept when the build decided a failure, or under `-v`.
    #[serde(default, skip_serializing_if = "SpillableText::is_empty")]
    pub compiler_output: SpillableText,
    #[serde(default, skip_serializing_if = "SpillableText::is_empty")]
    pub output: SpillableText,
    /// The commands that ran, one shell command on each line.
    #[serde(default, skip_serializing_if = "SpillableText::is_empty")]
    pub commands: SpillableText,
    #[serde(deserialize_with = "one_line")]
    pub started: String,
    pub worker: usize,
    /// From the start of the run.
    pub start_ms: f64,
    pub duration_ms: f64,
    /// The processor time of the build. For a cached build, it is that of the original build.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compile_ms: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused: Reuse,
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: Option<Binary>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaks: usize,
    /// `--norun` kept it from running.
    #[serde(default, skip_serializing_if = "is_default", rename = "cut_short")]
    pub is_partial: bool,
    /// It could not be judged, because of the environment or an option of the run.
    #[serde(default, skip_serializing_if = "is_default", rename = "untried")]
    pub unjudged: bool,
    /// It both passed and failed in this run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flaky: bool,
    /// The baseline lists this failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
    /// Where `--keep-temp` left its build products.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "one_line")]
    pub kept: String,
    /// Tells whether the source has been edited since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source_digest: u64,
    /// The size of a failing test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source_bytes: u64,
    /// What failures with the same cause have in common, where that is not `cause`.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "one_line")]
    pub signature: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reuse {
    #[default]
    Nothing,
    Link,
    Build,
}

impl TestResult {
    pub(crate) fn signature(&self) -> &str {
        if self.signature.is_empty() { &self.cause } else { &self.signature }
    }

    /// The source's directory, relative to the test directory. It is `.` for the test directory
    /// itself.
    pub(crate) fn directory(&self) -> &str {
        self.file.rsplit_once('/').map_or(".", |(directory, _)| directory)
    }
    /// A failure that fails the run.
    pub(crate) fn is_new_failure(&self) -> bool {
        self.verdict == Verdict::Fail && !self.known
    }

    /// Turns the result into an unjudged failure, because the compiler or a source changed during
    /// the run.
    pub(crate) fn invalidate(&mut self, why: &str) {
        if self.verdict != Verdict::Skip && self.phase != Phase::Header {
            (self.verdict, self.phase, self.unjudged) = (Verdict::Fail, Phase::Environment, true);
            self.cause = crate::model::Reason::Environment(why.into()).to_string();
            self.signature.clear();
            self.exit_line.clear();
        }
    }

    /// Whether it shows that an earlier failure in `phase` is gone.
    pub(crate) fn fixes(&self, phase: Phase) -> bool {
        let reached_phase = !(self.is_partial && phase.follows_build());
        matches!(self.verdict, Verdict::Pass | Verdict::Xfail) && reached_phase
    }

    /// The details, the compiler's output and the program's output, to show below the cause.
    pub(crate) fn notes(&self) -> String {
        let texts = [&self.details, &self.compiler_output, &self.output].map(SpillableText::load);
        let mut notes = texts[0].trim_end().to_owned();
        for (text, title) in texts[1..].iter().zip(["compiler output:", "output:"]) {
            match (notes.is_empty(), text.trim_end()) {
                (_, "") => {}
                (true, text) => notes = text.into(),
                (false, text) => notes = format!("{notes}\n{title}\n{text}"),
            }
        }
        notes
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Makes the text one printable line again, since a saved record may have been edited.
fn one_line<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map(text::one_line)
}
