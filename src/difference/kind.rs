//! Says how the two sides differ on one test.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Samples, behaviour};
use crate::model::{Phase, TestId, Verdict};
use crate::record::{SpillableText, TestResult};

/// One test on which the sides differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub id: TestId,
    pub kind: Kind,
    pub summary: String,
    pub details: SpillableText,
    /// The test fails on the new side, and is missing or skipped on the old side.
    #[serde(rename = "fails_alone")]
    pub fails_without_old_verdict: bool,
}

impl Difference {
    /// Whether it makes the comparison exit 1.
    pub(crate) fn fails(&self, strict: bool) -> bool {
        self.fails_without_old_verdict
            || matches!(self.kind, Kind::Regressed | Kind::Unjudged)
            || (strict && matches!(self.kind, Kind::Changed | Kind::OnlyOld | Kind::Skipped))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub(crate) enum Kind {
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

/// Whether the test passed, or would have passed without `%XFAIL`.
fn works(result: &TestResult) -> bool {
    result.verdict == Verdict::Pass || result.phase == Phase::UnexpectedPass
}

fn status(result: &TestResult) -> String {
    format!("{} {}", result.verdict, result.phase)
}

fn with_cause(text: String, result: &TestResult) -> String {
    if result.cause.is_empty() { text } else { format!("{text}: {}", result.cause) }
}

pub(crate) fn difference(samples: &Samples) -> Option<Difference> {
    let is_inconsistent =
        |side: &[&TestResult]| side.iter().any(|r| r.flaky || works(r) != works(side[0]));
    let (kind, summary, details) = match (samples.old.first(), samples.new.first()) {
        (None, None) => return None,
        (Some(old), None) => (Kind::OnlyOld, status(old), String::new()),
        (None, Some(new)) => (Kind::OnlyNew, with_cause(status(new), new), String::new()),
        (Some(old), Some(new)) => {
            let status_change = format!("{} -> {}", status(old), status(new));
            match (old.verdict, new.verdict) {
                (Verdict::Skip, Verdict::Skip) => return None,
                (_, Verdict::Skip) => (Kind::Skipped, new.cause.clone(), String::new()),
                (Verdict::Skip, _) => {
                    (Kind::Unskipped, with_cause(status(new), new), String::new())
                }
                _ if let Some(unjudged) =
                    [new, old].into_iter().find(|side| side.unjudged && !works(new)) =>
                {
                    (Kind::Unjudged, with_cause(status_change, unjudged), unjudged.notes())
                }
                _ if is_inconsistent(&samples.new)
                    && !is_inconsistent(&samples.old)
                    && works(old)
                    && !binaries_are_identical(samples) =>
                {
                    let failure = samples.new.iter().find(|result| !works(result)).unwrap_or(new);
                    let failures =
                        samples.new.iter().filter(|result| !works(result)).count().max(1);
                    let summary = format!(
                        "{} -> FAIL {} in {failures} of {} runs",
                        status(old),
                        failure.phase,
                        samples.new.len()
                    );
                    (Kind::Regressed, with_cause(summary, failure), failure.notes())
                }
                _ if is_inconsistent(&samples.old) || is_inconsistent(&samples.new) => {
                    let tally = |side: &[&TestResult]| {
                        format!("{} of {}", side.iter().filter(|r| works(r)).count(), side.len())
                    };
                    (
                        Kind::Flaky,
                        format!("old passed {}, new {}", tally(&samples.old), tally(&samples.new)),
                        String::new(),
                    )
                }
                _ if works(old) && !works(new) => {
                    (Kind::Regressed, with_cause(status_change, new), new.notes())
                }
                _ if works(new) && !works(old) => (Kind::Fixed, status_change, String::new()),
                _ => (
                    Kind::Changed,
                    if old.phase == new.phase { status(new) } else { status_change },
                    behaviour::diff(samples)?,
                ),
            }
        }
    };
    let id = samples.old.iter().chain(&samples.new).next()?.id.clone();
    let failure = samples.new.first().filter(|new| new.verdict == Verdict::Fail);
    let failure = failure.filter(|_| matches!(kind, Kind::OnlyNew | Kind::Unskipped));
    let details = failure.map_or(details, |failure| failure.notes()).into();
    Some(Difference { id, kind, summary, details, fails_without_old_verdict: failure.is_some() })
}

/// Whether both compilers built the same bytes. Any difference in the program's behaviour is then
/// not caused by the compiler.
fn binaries_are_identical(samples: &Samples) -> bool {
    let mut binaries = samples.old.iter().chain(&samples.new).map(|result| result.binary.as_ref());
    binaries.next().flatten().is_some_and(|first| binaries.all(|other| other == Some(first)))
}

/// How many reruns must show the same difference. One is enough for a build, since a compiler is
/// nearly always deterministic. A program that fails at random needs more: a single rerun repeats
/// its difference up to a quarter of the time.
pub(crate) fn reruns_needed(samples: &Samples) -> usize {
    let (Some(old), Some(new)) = (samples.old.first(), samples.new.first()) else { return 0 };
    let decided_by_build = |result: &TestResult| {
        matches!(result.phase, Phase::Compile | Phase::ExpectedFail | Phase::Header)
    };
    match difference(samples).map(|difference| difference.kind) {
        Some(Kind::Regressed | Kind::Fixed | Kind::Changed) => match () {
            () if decided_by_build(old) || decided_by_build(new) => 1,
            () if binaries_are_identical(samples) => 8,
            () => 3,
        },
        _ => 0,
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
        difference(&Samples { old: old.iter().collect(), new: new.iter().collect() })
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
