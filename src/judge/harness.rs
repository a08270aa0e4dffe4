//! The verdicts on test functions that one process ran.

use std::collections::{BTreeMap, HashSet};

use super::run::{not_started, phase_of};
use crate::model::{
    HarnessReport, NestedFilter, Outcome, Phase, Reason, SubtestReport, SubtestStatus, Verdict,
};
use crate::process::ExitStatus;

pub(crate) struct Subtest {
    pub report: SubtestReport,
    pub outcome: Outcome,
}

/// `expected` are the functions found in the source. The harness process also compiles them, and
/// `build` is the verdict on that compile.
pub(crate) fn harness(
    expected: &[String],
    report: HarnessReport,
    exit_status: &ExitStatus,
    build: Option<Outcome>,
    deny_leaks: bool,
) -> Vec<Subtest> {
    let HarnessReport { subtests, completed, .. } = report;
    let any_failed = subtests.iter().any(|subtest| subtest.status == SubtestStatus::Failed);
    let whole_failure = build.filter(|build| subtests.is_empty() || build.phase == Phase::Verify);
    let ended_well = completed && *exit_status == ExitStatus::Exited(i32::from(any_failed));
    let died = |what: &str| {
        if matches!(exit_status, ExitStatus::NotStarted(_)) {
            return not_started(exit_status);
        }
        Outcome::fail(
            phase_of(exit_status),
            exit_status.shell_code(),
            Reason::Other(format!("{what}: the test process {exit_status}")),
        )
    };

    let reported: HashSet<_> = subtests.iter().map(|subtest| subtest.name.clone()).collect();
    let unreported = expected.iter().filter(|name| !reported.contains(*name));
    let unreported = unreported
        .map(|name| (SubtestReport { name: name.clone(), ..SubtestReport::default() }, false));
    let mut judged: BTreeMap<String, Subtest> = BTreeMap::new();
    for (report, began) in subtests.into_iter().map(|subtest| (subtest, true)).chain(unreported) {
        let message = |default: &str| {
            if report.message.is_empty() { default.into() } else { report.message.clone() }
        };
        let leaks =
            || report.leaks.iter().map(|&(bytes, line)| Reason::Leaked { bytes, line }).collect();
        let outcome = whole_failure.clone().unwrap_or_else(|| match report.status {
            SubtestStatus::Passed => Outcome::fail_if(Phase::Leak, 0, leaks())
                .filter(|_| deny_leaks)
                .unwrap_or(Outcome::pass(Phase::Run, 0)),
            SubtestStatus::Failed => Outcome::fail(
                Phase::Run,
                exit_status.shell_code(),
                Reason::Other(message("it failed")),
            ),
            SubtestStatus::Skipped => Outcome::skip(message("it skipped itself")),
            SubtestStatus::Started if began => died("it never finished"),
            // Left out by a build constraint, or by the user's own arguments.
            SubtestStatus::Started if ended_well => {
                Outcome::skip("the harness did not run it".into())
            }
            SubtestStatus::Started => died("it never ran"),
        });
        // If two functions have the same name, keep the result that is a failure.
        if judged.get(&report.name).is_none_or(|earlier| earlier.outcome.verdict != Verdict::Fail) {
            judged.insert(report.name.clone(), Subtest { report, outcome });
        }
    }
    let mut judged: Vec<_> = judged.into_values().collect();
    if !ended_well && judged.iter().all(|subtest| subtest.outcome.verdict != Verdict::Fail) {
        judged.iter_mut().for_each(|subtest| subtest.outcome = died("no test reported a failure"));
    }
    judged
}

/// Keeps the subtests that were asked for. Their parent function ran only in part, so its result is
/// kept only if it failed and none of them did.
pub(crate) fn narrow(nested: &NestedFilter, subtests: &mut Vec<Subtest>) {
    let is_wanted = |subtest: &Subtest| nested.matches(&subtest.report.name);
    let has_failed =
        |subtest: &Subtest| matches!(subtest.outcome.verdict, Verdict::Fail | Verdict::Xfail);
    if subtests.iter().any(is_wanted) {
        let is_explained = subtests.iter().any(|subtest| is_wanted(subtest) && has_failed(subtest));
        subtests.retain(|subtest| is_wanted(subtest) || (has_failed(subtest) && !is_explained));
    } else {
        let passed = subtests.iter_mut().filter(|subtest| subtest.outcome.verdict == Verdict::Pass);
        passed.for_each(|subtest| {
            subtest.outcome = Outcome::environment(0, "it has no subtest of that name".into())
        });
    }
}
