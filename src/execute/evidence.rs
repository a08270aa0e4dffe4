//! Gathers the evidence that a verdict needs when the compiler's exit status is not enough.

use std::sync::Arc;

use super::executor::Cancelled;
use super::{Planned, build, place};
use crate::judge::Subtest;
use crate::model::{
    BuildReport, BuildStatus, Job, Outcome, Phase, Placement, Reason, Spec, TestCase, Verdict,
};
use crate::{files, scratch, text};

/// Invalid in any language that testtool is likely to meet, also for a preprocessor.
const NONSENSE: &str = "#error This is not a program.\n)( ][ }{ @@ \\ \"\n";

/// Fails a build-only test whose compiler exited 0, if nothing shows that it compiled the source.
pub(super) fn missing_evidence_of_build(test: &Planned) -> Result<Option<Outcome>, Cancelled> {
    let reason = match test.plan.products.first() {
            Some(_) if test.product().is_some_and(|file| file.metadata().is_ok_and(|m| m.len() > 0)) => None,
            Some(expected) => Some(Reason::NoProduct(text::path(expected.file_name().unwrap_or_default().as_ref()))),
            None if rejects_nonsense(test, )? => None,
            None => Some(Reason::Other(
                "cannot tell whether the test compiled: the command makes no {exe}, and it also exits 0 for an invalid source".into(),
            )),
        };
    Ok(reason.map(|reason| Outcome::fail(Phase::Compile, 0, reason)))
}

/// A command that only checks a source leaves no file. Its success counts only if it also rejects
/// an invalid source.
fn rejects_nonsense(test: &Planned) -> Result<bool, Cancelled> {
    let case = &test.job.case;
    let answer = test
        .executor
        .rejects_nonsense
        .get(&(case.language.toolchains.clone(), case.path.is_dir()), || {
            Some(compile_nonsense(test)?.status != BuildStatus::Accepted)
        });
    if test.executor.cancel.is_triggered() { Err(Cancelled) } else { Ok(answer == Some(true)) }
}

/// Compiles a file of nonsense in place of the test, with only the options of the run.
fn compile_nonsense(test: &Planned) -> Option<BuildReport> {
    let case = &test.job.case;
    let path = test.work.join("nonsense").join(case.path.file_name().unwrap_or_default());
    let targets = if case.path.is_dir() {
        let sources = files::entries(&case.path)
            .filter(|file| case.language.extensions.contains(&files::extension(file)));
        sources.filter_map(|file| Some(path.join(file.file_name()?))).collect()
    } else {
        vec![path.clone()]
    };
    let write = |to| Placement::Write { to, contents: NONSENSE.into() };
    place(&targets.into_iter().map(write).collect::<Vec<_>>()).ok()?;
    let job =
        variation(test, TestCase { path, spec: Some(Spec::default()), ..TestCase::clone(case) });
    let planned = Planned::new(test.executor, &job, test.work).ok()?;
    Some(build::build(&planned, planned.plan.build_and_run_steps().0, None).ok()?.report)
}

/// Marks failures that a full disk or an option of the run caused as unjudged, so that neither
/// `%XFAIL` nor a baseline hides them.
pub(super) fn mark_unjudged(test: &Planned, subtests: &mut [Subtest]) -> Result<(), Cancelled> {
    let is_refusal =
        |subtest: &Subtest| matches!(subtest.outcome.reasons.first(), Some(Reason::Refused(_)));
    let run_is_at_fault = subtests.iter().any(is_refusal) && is_refused_without_own_options(test)?;
    for Subtest { outcome, .. } in subtests {
        let went_wrong = outcome.verdict == Verdict::Fail || outcome.phase == Phase::ExpectedFail;
        match outcome.reasons.first_mut() {
            _ if went_wrong && scratch::is_full(test.work) => {
                *outcome = Outcome::environment(
                    outcome.exit,
                    "no space is left for temporary files".into(),
                );
            }
            Some(Reason::Refused(why)) if run_is_at_fault => {
                outcome.reasons[0] = Reason::RefusedRunOption(std::mem::take(why));
            }
            // If an unrelated source gets the same error without a position, the run's options
            // caused it.
            Some(Reason::Rejected(error) | Reason::UnnamedError(error))
                if error.line.is_none()
                    && test.toolchain.tool().has_run_options(test.job)
                    && compile_nonsense(test)
                        .is_some_and(|other| other.errors().any(|same| same == error)) =>
            {
                outcome.reasons[0] = Reason::RefusedRunOption(std::mem::take(&mut error.message));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether the compiler still refuses its options when the test's own are left out. It compiles
/// again, since the message need not name the refused option.
fn is_refused_without_own_options(test: &Planned) -> Result<bool, Cancelled> {
    if test.spec.options.is_empty() {
        return Ok(true);
    }
    let spec = Spec { options: Vec::new(), conditions: Vec::new(), ..test.spec.clone() };
    let job = variation(test, TestCase { spec: Some(spec), ..TestCase::clone(&test.job.case) });
    let Ok(planned) = Planned::new(test.executor, &job, test.work) else { return Ok(false) };
    let first = &planned.plan.steps[..planned.plan.steps.len().min(1)];
    Ok(matches!(build::build(&planned, first, None)?.report.status, BuildStatus::Refused(_)))
}

fn variation(test: &Planned, case: TestCase) -> Job {
    Job { case: Arc::new(case), ..test.job.clone() }
}
