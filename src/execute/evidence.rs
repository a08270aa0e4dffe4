//! Gathers the evidence that a verdict needs when the compiler's exit status is not enough.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Cancelled, Planned, build};
use crate::cache::Stamp;
use crate::judge::Part;
use crate::model::{
    BuildReport, BuildStatus, Job, Outcome, Phase, Placement, Reason, Spec, TestCase, Verdict,
};
use crate::{files, scratch, text};

/// Invalid in any language that testtool is likely to meet, also for a preprocessor.
const NONSENSE: &str = "#error This is not a program.\n)( ][ }{ @@ \\ \"\n";

impl Planned<'_> {
    /// The file that this build made. One that an earlier build left outside the worker's folder
    /// does not count.
    pub(super) fn product(&self) -> Option<&PathBuf> {
        let is_left_over = |product: &PathBuf| {
            self.left_over
                .iter()
                .any(|(path, stamp)| path == product && Stamp::of(path) == Some(*stamp))
        };
        self.plan.products.iter().find(|product| product.is_file() && !is_left_over(product))
    }

    /// For a test that only has to build, and whose compiler exited 0.
    pub(super) fn missing_evidence_of_build(&self) -> Result<Option<Outcome>, Cancelled> {
        let reason = match self.plan.products.first() {
            Some(_) if self.product().is_some_and(|file| file.metadata().is_ok_and(|m| m.len() > 0)) => None,
            Some(expected) => Some(Reason::NoProduct(text::path(expected.file_name().unwrap_or_default().as_ref()))),
            None if self.rejects_nonsense()? => None,
            None => Some(Reason::Said(
                "the compiler's success shows nothing: it makes no {exe}, and it also accepts a file of nonsense".into(),
            )),
        };
        Ok(reason.map(|reason| Outcome::fail(Phase::Compile, 0, reason)))
    }

    /// A command that only checks a source leaves no file. Its success is evidence if it can fail.
    fn rejects_nonsense(&self) -> Result<bool, Cancelled> {
        let case = &self.job.case;
        let answer = self
            .executor
            .rejects_nonsense
            .get(&(case.language.name.clone(), case.path.is_dir()), || {
                Some(self.compile_nonsense()?.status != BuildStatus::Accepted)
            });
        if self.executor.cancel.is_triggered() { Err(Cancelled) } else { Ok(answer == Some(true)) }
    }

    /// Compiles a file of nonsense in place of the test, with only the options of the run.
    fn compile_nonsense(&self) -> Option<BuildReport> {
        let case = &self.job.case;
        let path = self.work.join("nonsense").join(case.path.file_name().unwrap_or_default());
        let targets = if case.path.is_dir() {
            let sources = files::entries(&case.path)
                .filter(|file| case.language.extensions.contains(&files::extension(file)));
            sources.filter_map(|file| Some(path.join(file.file_name()?))).collect()
        } else {
            vec![path.clone()]
        };
        let write = |to| Placement::Write { to, contents: NONSENSE.into() };
        build::place(&targets.into_iter().map(write).collect::<Vec<_>>()).ok()?;
        let job =
            self.variation(TestCase { path, spec: Some(Spec::default()), ..TestCase::clone(case) });
        let planned = self.executor.plan(&job, self.work).ok()?;
        Some(planned.build(planned.plan.phases().0, None).ok()?.report)
    }

    /// Turns the failures that are not about this test into ones that nothing can excuse.
    pub(super) fn assign_blame(&self, parts: &mut [Part]) -> Result<(), Cancelled> {
        let is_refusal =
            |part: &Part| matches!(part.outcome.reasons.first(), Some(Reason::Refused(_)));
        let run_is_at_fault =
            parts.iter().any(is_refusal) && self.is_refused_without_own_options()?;
        for Part { outcome, .. } in parts {
            let went_wrong =
                outcome.verdict == Verdict::Fail || outcome.phase == Phase::ExpectedFail;
            match outcome.reasons.first_mut() {
                _ if went_wrong && scratch::is_full(self.work) => {
                    *outcome = Outcome::environment(
                        outcome.exit,
                        "no space is left for temporary files".into(),
                    );
                }
                Some(Reason::Refused(why)) if run_is_at_fault => {
                    outcome.reasons[0] = Reason::RefusedRunOption(std::mem::take(why));
                }
                // An error without a position that another source gets too is about the options.
                Some(Reason::Rejected(error) | Reason::UnnamedError(error))
                    if error.line.is_none()
                        && self.toolchain.tool().has_run_options(self.job)
                        && self
                            .compile_nonsense()
                            .is_some_and(|other| other.errors().any(|same| same == error)) =>
                {
                    outcome.reasons[0] =
                        Reason::RefusedRunOption(std::mem::take(&mut error.message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A compiler's message need not name the option that it refuses, so this compiles again.
    fn is_refused_without_own_options(&self) -> Result<bool, Cancelled> {
        if self.spec.options.is_empty() {
            return Ok(true);
        }
        let spec = Spec { options: Vec::new(), conditions: Vec::new(), ..self.spec.clone() };
        let job = self.variation(TestCase { spec: Some(spec), ..TestCase::clone(&self.job.case) });
        let Ok(planned) = self.executor.plan(&job, self.work) else { return Ok(false) };
        let first = &planned.plan.steps[..planned.plan.steps.len().min(1)];
        Ok(matches!(planned.build(first, None)?.report.status, BuildStatus::Refused(_)))
    }

    fn variation(&self, case: TestCase) -> Job {
        Job { case: Arc::new(case), ..self.job.clone() }
    }
}
