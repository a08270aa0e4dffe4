//! The record of one run, which `results.json` holds.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Cause, StoredCause, TestResult, causes, load_json};
use crate::model::{Identity, Shard, Verdict};

/// One run. Every report is made from this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: Format,
    /// The version of testtool.
    pub testtool: String,
    /// The test directory: from the project's root if it is inside, else absolute.
    pub suite: String,
    pub started: String,
    pub duration_ms: u64,
    pub state: State,
    pub toolchains: Vec<Identity>,
    /// Optional toolchains that were not found.
    pub missing_toolchains: Vec<String>,
    /// The settings that bear on verdicts.
    pub options: BTreeMap<String, String>,
    /// A digest of the tests selected, their sources, and how they were divided into shards.
    pub selection: String,
    pub shard: Option<Shard>,
    /// The selection was the whole suite.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_suite: bool,
    /// How many of the selected tests `--changed` did not run.
    #[serde(default, skip_serializing_if = "super::result::is_default")]
    pub left_out: usize,
    /// The failures that fail the run, by their cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<StoredCause>,
    /// Sorted by id.
    pub results: Vec<TestResult>,
}

/// The version of the file's layout.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Format;

impl From<Format> for u32 {
    fn from(_: Format) -> u32 {
        1
    }
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(version: u32) -> Result<Format, String> {
        let known = version == u32::from(Format);
        known.then_some(Format).ok_or(format!("format {version} needs a newer testtool"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Every selected test has a result. The selection may be only a part of the suite.
    #[default]
    Complete,
    /// By `--fail-fast` or `--max-failures`, with tests left.
    Stopped,
    Interrupted,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub total: usize,
    pub passed: usize,
    /// Known failures included.
    pub failed: usize,
    pub skipped: usize,
    pub expected_failures: usize,
    pub known: usize,
    pub flaky: usize,
    pub leaks: usize,
    /// Not part of `total`.
    pub left_out: usize,
}

impl Counts {
    pub(crate) fn add(&mut self, result: &TestResult) {
        self.total += 1;
        *match result.verdict {
            Verdict::Pass => &mut self.passed,
            Verdict::Fail => &mut self.failed,
            Verdict::Skip => &mut self.skipped,
            Verdict::Xfail => &mut self.expected_failures,
        } += 1;
        self.known += usize::from(result.known);
        self.flaky += usize::from(result.flaky);
        self.leaks += result.leaks;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} tests, {} passed, {} failed", self.total, self.passed, self.failed)?;
        let rest = [
            (self.skipped, "skipped"),
            (self.expected_failures, "xfailed"),
            (self.known, "known"),
            (self.flaky, "flaky"),
            (self.leaks, if self.leaks == 1 { "leak" } else { "leaks" }),
            (self.left_out, "left out"),
        ];
        rest.iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, name)| write!(f, ", {count} {name}"))
    }
}

impl Record {
    pub(crate) fn load(path: &Path) -> anyhow::Result<Record> {
        let mut record: Record = load_json(path)?;
        record.sort();
        Ok(record)
    }

    /// Whether it has a result for every test of the suite.
    pub(crate) fn has_every_test(&self) -> bool {
        self.whole_suite && self.shard.is_none() && self.state == State::Complete
    }

    /// What every report says of a run under `--changed`.
    pub(crate) fn left_out_notice(&self) -> Option<String> {
        let tests = crate::text::count(self.left_out, "test");
        (self.left_out > 0).then(|| {
            format!(
                "--changed left out {tests} by a heuristic; run without --changed before you merge"
            )
        })
    }

    /// The causes of the failures that fail the run.
    pub(crate) fn new_failures(&self) -> Vec<Cause<'_>> {
        causes(self.results.iter().filter(|result| result.is_new_failure()))
    }

    pub(crate) fn sort(&mut self) {
        self.results.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    }

    pub(crate) fn counts(&self) -> Counts {
        let mut counts = Counts { left_out: self.left_out, ..Counts::default() };
        self.results.iter().for_each(|result| counts.add(result));
        counts
    }
}
