//! Turns two runs into their differences.

mod behaviour;
mod measures;

use std::collections::BTreeMap;
use std::fmt;

pub use measures::{Measures, Mover, Ratio, time_mover};
use serde::{Deserialize, Serialize};

use crate::model::{Phase, TestId, Verdict};
use crate::record::{Bulk, Record, TestResult};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    pub old: Record,
    pub new: Record,
    /// Sorted by id.
    pub differences: Vec<Difference>,
    /// Tests whose compile time moved, and did so again when they were rerun.
    pub time_movers: Vec<Mover>,
    /// Both sides ran here, taking turns.
    pub side_by_side: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub id: TestId,
    pub kind: Kind,
    pub summary: String,
    pub details: Bulk,
    /// The new side fails it, and the old side has no verdict to set against that.
    pub fails_alone: bool,
}

impl Difference {
    /// Whether it makes the comparison exit 1.
    pub fn fails(&self, strict: bool) -> bool {
        self.fails_alone
            || matches!(self.kind, Kind::Regressed | Kind::Unjudged)
            || (strict && matches!(self.kind, Kind::Changed | Kind::OnlyOld | Kind::Skipped))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Kind {
    Regressed,
    Fixed,
    Changed,
    /// A side could not be judged, so a regression may be hidden.
    Unjudged,
    Flaky,
    OnlyOld,
    OnlyNew,
    /// The new side skips what the old one ran.
    Skipped,
    /// The new side runs what the old one skipped.
    Unskipped,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Every result that each side has for one test: the first, then those of reruns.
#[derive(Default)]
pub struct Samples<'a> {
    pub old: Vec<&'a TestResult>,
    pub new: Vec<&'a TestResult>,
}

pub fn pair<'a>(
    old: impl IntoIterator<Item = &'a TestResult>,
    new: impl IntoIterator<Item = &'a TestResult>,
) -> BTreeMap<&'a TestId, Samples<'a>> {
    let mut pairs: BTreeMap<_, Samples> = BTreeMap::new();
    old.into_iter().for_each(|result| pairs.entry(&result.id).or_default().old.push(result));
    new.into_iter().for_each(|result| pairs.entry(&result.id).or_default().new.push(result));
    pairs
}

/// Whether the compiler gets the test right, whatever `%XFAIL` makes of that.
fn works(result: &TestResult) -> bool {
    result.verdict == Verdict::Pass || result.phase == Phase::UnexpectedPass
}

fn status(result: &TestResult) -> String {
    format!("{} {}", result.verdict, result.phase)
}

fn with_cause(text: String, result: &TestResult) -> String {
    if result.cause.is_empty() { text } else { format!("{text}: {}", result.cause) }
}

impl Samples<'_> {
    pub fn difference(&self) -> Option<Difference> {
        let wavers =
            |side: &[&TestResult]| side.iter().any(|r| r.flaky || works(r) != works(side[0]));
        let (kind, summary, details) = match (self.old.first(), self.new.first()) {
            (None, None) => return None,
            (Some(old), None) => (Kind::OnlyOld, status(old), String::new()),
            (None, Some(new)) => (Kind::OnlyNew, with_cause(status(new), new), String::new()),
            (Some(old), Some(new)) => {
                let moved = format!("{} -> {}", status(old), status(new));
                match (old.verdict, new.verdict) {
                    (Verdict::Skip, Verdict::Skip) => return None,
                    (_, Verdict::Skip) => (Kind::Skipped, new.cause.clone(), String::new()),
                    (Verdict::Skip, _) => {
                        (Kind::Unskipped, with_cause(status(new), new), String::new())
                    }
                    _ if let Some(unjudged) =
                        [new, old].into_iter().find(|side| side.untried && !works(new)) =>
                    {
                        (Kind::Unjudged, with_cause(moved, unjudged), unjudged.notes())
                    }
                    _ if wavers(&self.new)
                        && !wavers(&self.old)
                        && works(old)
                        && !self.are_one_program() =>
                    {
                        let failure = self.new.iter().find(|result| !works(result)).unwrap_or(new);
                        let failures =
                            self.new.iter().filter(|result| !works(result)).count().max(1);
                        let summary = format!(
                            "{} -> FAIL {} in {failures} of {} runs",
                            status(old),
                            failure.phase,
                            self.new.len()
                        );
                        (Kind::Regressed, with_cause(summary, failure), failure.notes())
                    }
                    _ if wavers(&self.old) || wavers(&self.new) => {
                        let tally = |side: &[&TestResult]| {
                            format!(
                                "{} of {}",
                                side.iter().filter(|r| works(r)).count(),
                                side.len()
                            )
                        };
                        (
                            Kind::Flaky,
                            format!("old passed {}, new {}", tally(&self.old), tally(&self.new)),
                            String::new(),
                        )
                    }
                    _ if works(old) && !works(new) => {
                        (Kind::Regressed, with_cause(moved, new), new.notes())
                    }
                    _ if works(new) && !works(old) => (Kind::Fixed, moved, String::new()),
                    _ => (
                        Kind::Changed,
                        if old.phase == new.phase { status(new) } else { moved },
                        behaviour::diff(self)?,
                    ),
                }
            }
        };
        let id = self.old.iter().chain(&self.new).next()?.id.clone();
        let failure = self.new.first().filter(|new| new.verdict == Verdict::Fail);
        let failure = failure.filter(|_| matches!(kind, Kind::OnlyNew | Kind::Unskipped));
        let details = failure.map_or(details, |failure| failure.notes()).into();
        Some(Difference { id, kind, summary, details, fails_alone: failure.is_some() })
    }

    /// Both compilers built the same bytes, so chance alone can tell the two sides apart.
    fn are_one_program(&self) -> bool {
        let mut binaries = self.old.iter().chain(&self.new).map(|result| result.binary.as_ref());
        binaries.next().flatten().is_some_and(|first| binaries.all(|other| other == Some(first)))
    }

    /// How many reruns a difference must survive. A compiler nearly always repeats itself; a
    /// program that flips a coin survives one rerun a quarter of the time.
    pub fn reruns_needed(&self) -> usize {
        let (Some(old), Some(new)) = (self.old.first(), self.new.first()) else { return 0 };
        let decided_by_build = |result: &TestResult| {
            matches!(result.phase, Phase::Compile | Phase::ExpectedFail | Phase::Header)
        };
        match self.difference().map(|difference| difference.kind) {
            Some(Kind::Regressed | Kind::Fixed | Kind::Changed) => match () {
                () if decided_by_build(old) || decided_by_build(new) => 1,
                () if self.are_one_program() => 8,
                () => 3,
            },
            _ => 0,
        }
    }
}

impl Comparison {
    pub fn count(&self, kind: Kind) -> usize {
        self.differences.iter().filter(|difference| difference.kind == kind).count()
    }

    pub fn tests(&self) -> usize {
        self.new.results.len() + self.count(Kind::OnlyOld)
    }

    pub fn difference_of(&self, id: &TestId) -> Option<&Difference> {
        let index = self.differences.binary_search_by(|difference| difference.id.cmp(id)).ok()?;
        Some(&self.differences[index])
    }

    /// A result for each test: the new side's, where there is one.
    pub fn results(&self) -> impl Iterator<Item = &TestResult> {
        let pairs = pair(&self.old.results, &self.new.results);
        pairs
            .into_values()
            .filter_map(|samples| samples.new.first().or(samples.old.first()).copied())
    }

    /// The comparison as a run in which only the differences that count are failures.
    pub fn as_gate(&self, strict: bool) -> Record {
        let gated = self.results().map(|result| match self.difference_of(&result.id) {
            Some(difference) if difference.fails(strict) => TestResult {
                verdict: Verdict::Fail,
                cause: format!("{}: {}", difference.kind, difference.summary),
                details: difference.details.clone(),
                compiler_output: Bulk::default(),
                output: Bulk::default(),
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
            results: gated.collect(),
            ..Record::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is one run: a verdict's first letter, then what the program printed.
    fn kind(old: &str, new: &str) -> Option<Kind> {
        let runs = |words: &str| -> Vec<_> {
            let run = |word: &str| {
                let (verdict, phase) = match &word[..1] {
                    "P" => (Verdict::Pass, Phase::Run),
                    "X" => (Verdict::Xfail, Phase::Run),
                    "U" => (Verdict::Fail, Phase::UnexpectedPass),
                    "S" => (Verdict::Skip, Phase::Skip),
                    _ => (Verdict::Fail, Phase::Run),
                };
                TestResult {
                    verdict,
                    phase,
                    output: word[1..].replace('/', "\n").into(),
                    ..TestResult::default()
                }
            };
            words.split_whitespace().map(run).collect()
        };
        let (old, new) = (runs(old), runs(new));
        Samples { old: old.iter().collect(), new: new.iter().collect() }
            .difference()
            .map(|d| d.kind)
    }

    #[test]
    fn only_a_difference_that_repeats_is_one() {
        let table = [
            ("P", "P", None),
            ("P P", "F F", Some(Kind::Regressed)),
            ("F F", "P P", Some(Kind::Fixed)),
            ("X", "U", Some(Kind::Fixed)),
            ("P P", "F P", Some(Kind::Regressed)),
            ("P F", "F P", Some(Kind::Flaky)),
            ("F F", "F P", Some(Kind::Flaky)),
            ("Pa Pa", "Pb Pb", Some(Kind::Changed)),
            ("Pa/1 Pa/2", "Pa/3 Pa/3", None),
            ("Pa/1 Pa/2", "Pb/3 Pb/4", Some(Kind::Changed)),
            ("Pa Pa/a", "Pb Pb", None),
            ("P", "", Some(Kind::OnlyOld)),
            ("", "F", Some(Kind::OnlyNew)),
            ("P", "S", Some(Kind::Skipped)),
            ("S", "F", Some(Kind::Unskipped)),
        ];
        for (old, new, expected) in table {
            assert_eq!(kind(old, new), expected, "{old} against {new}");
        }
    }
}
