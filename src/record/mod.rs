//! What outlives a run: `results.json`, the history and the baseline.

mod baseline;
mod bulk;
mod history;
mod merge;
mod result;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::str::FromStr;

use anyhow::Context;
pub use baseline::Baseline;
pub use bulk::Bulk;
pub use history::History;
pub use merge::merge;
pub use result::{Reuse, TestResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::Verdict;
use crate::toolchain::Identity;
use crate::{files, limits, text};

/// One run. Every report is made from this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub format: Format,
    /// The version of testtool.
    pub testtool: String,
    /// The test root: from the project's root if it is inside, else absolute.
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
pub enum State {
    #[default]
    Complete,
    /// By `--fail-fast` or `--max-failures`, with tests left.
    Stopped,
    Interrupted,
}

/// Part `index` of `count`, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Shard, &'static str> {
        let numbers =
            written.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index @ 1.., count @ ..=100_000)) if index <= count => Ok(Shard { index, count }),
            _ => Err("expected I/N, with I from 1 to N and N at most 100000"),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Shard, &'static str> {
        written.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub total: usize,
    pub passed: usize,
    /// Known failures included.
    pub failed: usize,
    pub skipped: usize,
    pub expected_failures: usize,
    pub known: usize,
    pub flaky: usize,
    pub leaks: usize,
}

impl Counts {
    pub fn add(&mut self, result: &TestResult) {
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
        ];
        rest.iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, name)| write!(f, ", {count} {name}"))
    }
}

impl Record {
    pub fn load(path: &Path) -> anyhow::Result<Record> {
        let mut record: Record = load_json(path)?;
        record.sort();
        Ok(record)
    }

    /// Whether every test of the suite has a result in it.
    pub fn has_every_test(&self) -> bool {
        self.whole_suite && self.shard.is_none() && self.state == State::Complete
    }

    pub fn sort(&mut self) {
        self.results.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.results.iter().for_each(|result| counts.add(result));
        counts
    }
}

pub fn load_json<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let load = || -> anyhow::Result<T> {
        let mut reader =
            io::BufReader::with_capacity(1 << 16, files::open(path, limits::RECORD)?.0);
        let start = reader.fill_buf()?;
        anyhow::ensure!(!text::is_utf16(start), "it is saved as UTF-16; save it as UTF-8");
        text::skip_bom(&mut reader)?;
        Ok(serde_json::from_reader(reader)?)
    };
    load().with_context(|| format!("cannot read {} as the results of a run", path.display()))
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
