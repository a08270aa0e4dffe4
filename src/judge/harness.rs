//! The verdicts on test functions that one process ran.

use std::collections::{BTreeMap, HashSet};

use super::run::{not_started, phase_of};
use crate::model::{HarnessReport, Outcome, PartReport, PartStatus, Phase, Reason, Verdict};
use crate::process::Ending;

pub struct Part {
    pub report: PartReport,
    pub outcome: Outcome,
}

/// `expected` are the functions found in the source. `build` is the verdict that the
/// process would get as a compiler.
pub fn harness(
    expected: &[String],
    report: HarnessReport,
    ending: &Ending,
    build: Option<Outcome>,
    deny_leaks: bool,
) -> Vec<Part> {
    let HarnessReport { parts, completed, .. } = report;
    let any_failed = parts.iter().any(|part| part.status == PartStatus::Failed);
    let whole_failure = build.filter(|build| parts.is_empty() || build.phase == Phase::Verify);
    let ended_well = completed && *ending == Ending::Exited(i32::from(any_failed));
    let died = |what: &str| {
        if matches!(ending, Ending::NotStarted(_)) {
            return not_started(ending);
        }
        Outcome::fail(
            phase_of(ending),
            ending.status(),
            Reason::Said(format!("{what}: the test process {ending}")),
        )
    };

    let reported: HashSet<_> = parts.iter().map(|part| part.name.clone()).collect();
    let unreported = expected.iter().filter(|name| !reported.contains(*name));
    let unreported =
        unreported.map(|name| (PartReport { name: name.clone(), ..PartReport::default() }, false));
    let mut judged: BTreeMap<String, Part> = BTreeMap::new();
    for (report, began) in parts.into_iter().map(|part| (part, true)).chain(unreported) {
        let message = |default: &str| {
            if report.message.is_empty() { default.into() } else { report.message.clone() }
        };
        let leaks =
            || report.leaks.iter().map(|&(bytes, line)| Reason::Leaked { bytes, line }).collect();
        let outcome = whole_failure.clone().unwrap_or_else(|| match report.status {
            PartStatus::Passed => Outcome::fail_if(Phase::Leak, 0, leaks())
                .filter(|_| deny_leaks)
                .unwrap_or(Outcome::pass(Phase::Run, 0)),
            PartStatus::Failed => {
                Outcome::fail(Phase::Run, ending.status(), Reason::Said(message("it failed")))
            }
            PartStatus::Skipped => Outcome::skip(message("it skipped itself")),
            PartStatus::Started if began => died("it never finished"),
            // Left out by a build constraint, or by the user's own arguments.
            PartStatus::Started if ended_well => Outcome::skip("the harness did not run it".into()),
            PartStatus::Started => died("it never ran"),
        });
        // Of two functions with one name, a failure counts.
        if judged.get(&report.name).is_none_or(|earlier| earlier.outcome.verdict != Verdict::Fail) {
            judged.insert(report.name.clone(), Part { report, outcome });
        }
    }
    let mut judged: Vec<_> = judged.into_values().collect();
    if !ended_well && judged.iter().all(|part| part.outcome.verdict != Verdict::Fail) {
        judged.iter_mut().for_each(|part| part.outcome = died("no test failed, and yet"));
    }
    judged
}
