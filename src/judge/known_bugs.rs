//! Applies `%XFAIL`.

use super::Subtest;
use crate::model::{KnownBug, Outcome, Phase, Reason, Spec, Verdict};

/// Applies `%XFAIL` to the outcomes of one job. If any function that it covers fails, the others
/// may pass without being reported as unexpected passes.
pub(crate) fn known_bugs(spec: &Spec, functions: &[String], subtests: &mut [Subtest]) {
    for KnownBug { reason, functions: covered } in &spec.known_bugs {
        let covered = covered.as_deref().unwrap_or(functions);
        let function = |subtest: &Subtest| {
            subtest.report.name.split('/').next().unwrap_or_default().to_owned()
        };
        let is_covered = |subtest: &&mut Subtest| {
            subtest.report.name.is_empty()
                || covered == functions
                || covered.contains(&function(subtest))
        };
        let mut own: Vec<_> = subtests.iter_mut().filter(is_covered).collect();
        let all_ran = own.iter().any(|subtest| subtest.report.name.is_empty())
            || covered.iter().all(|name| own.iter().any(|subtest| subtest.report.name == *name));
        let any_failed = own.iter().any(|subtest| subtest.outcome.verdict == Verdict::Fail);
        for Subtest { outcome, .. } in &mut own {
            match outcome.verdict {
                Verdict::Fail if may_be_known_bug(outcome) => outcome.verdict = Verdict::Xfail,
                Verdict::Pass if all_ran && !any_failed && !spec.is_partial => {
                    *outcome = Outcome::fail(
                        Phase::UnexpectedPass,
                        outcome.exit,
                        Reason::UnexpectedPass(reason.clone()),
                    );
                }
                _ => {}
            }
        }
    }
}

/// Whether `%XFAIL` can cover this failure. It cannot cover a faulty header, a broken environment,
/// a refused option or a check that could not be made.
fn may_be_known_bug(outcome: &Outcome) -> bool {
    outcome.phase != Phase::Header
        && !outcome.is_unjudged()
        && !matches!(outcome.reasons.first(), Some(Reason::Refused(_) | Reason::Unchecked { .. }))
}
