//! Two runs with their differences.

use serde::{Deserialize, Serialize};

use super::{Difference, Kind, Outlier, pair};
use crate::model::{TestId, Verdict};
use crate::record::{Record, SpillableText, TestResult};

/// The outcome of `testtool compare`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Comparison {
    pub old: Record,
    pub new: Record,
    /// Sorted by id.
    pub differences: Vec<Difference>,
    /// Tests whose compile time differs between the sides, also in reruns.
    pub time_outliers: Vec<Outlier>,
    /// Both sides ran in this comparison, interleaved test by test, so their times are comparable.
    pub side_by_side: bool,
}

impl Comparison {
    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.differences.iter().filter(|difference| difference.kind == kind).count()
    }

    pub(crate) fn tests(&self) -> usize {
        self.new.results.len() + self.count(Kind::OnlyOld)
    }

    pub(crate) fn difference_of(&self, id: &TestId) -> Option<&Difference> {
        let index = self.differences.binary_search_by(|difference| difference.id.cmp(id)).ok()?;
        Some(&self.differences[index])
    }

    /// A result for each test: the new side's, where there is one.
    pub(crate) fn results(&self) -> impl Iterator<Item = &TestResult> {
        let pairs = pair(&self.old.results, &self.new.results);
        pairs
            .into_values()
            .filter_map(|samples| samples.new.first().or(samples.old.first()).copied())
    }

    /// The comparison as a run in which only the differences that count are failures.
    pub(crate) fn as_record(&self, strict: bool) -> Record {
        let results = self.results().map(|result| match self.difference_of(&result.id) {
            Some(difference) if difference.fails(strict) => TestResult {
                verdict: Verdict::Fail,
                cause: format!("{}: {}", difference.kind, difference.summary),
                details: difference.details.clone(),
                signature: match difference.kind {
                    Kind::Regressed if result.verdict == Verdict::Fail => result.signature().into(),
                    Kind::Regressed => "fails only sometimes".into(),
                    kind if difference.fails_without_old_verdict || kind == Kind::Unjudged => {
                        format!("[{kind}] {}", result.signature())
                    }
                    kind => format!("[{kind}]"),
                },
                compiler_output: SpillableText::default(),
                output: SpillableText::default(),
                known: false,
                ..result.clone()
            },
            _ => TestResult { known: result.verdict == Verdict::Fail, ..result.clone() },
        });
        let (suite, started) = (self.new.suite.clone(), self.new.started.clone());
        Record {
            suite,
            started,
            duration_ms: self.new.duration_ms,
            state: self.new.state,
            results: results.collect(),
            ..Record::default()
        }
    }
}
