//! Runs a job as often as `--retries` and `--repeat` ask, and makes one set of results of that.

use super::{Cancelled, Executor, Options};
use crate::model::{Job, Phase, Verdict};
use crate::record::TestResult;
use crate::scratch::Workspace;

impl Executor<'_> {
    pub fn execute(
        &self,
        job: &Job,
        workspace: &mut Workspace,
    ) -> Result<Vec<TestResult>, Cancelled> {
        let Options { retries, repeat, .. } = self.options;
        let mut results = self.attempt(job, workspace, self.cache.filter(|_| repeat <= 1))?;
        if repeat > 1 {
            return self.repeated(job, workspace, results);
        }
        for attempt in 2..=retries.saturating_add(1) {
            if !results.iter().any(may_change) {
                break;
            }
            // What is known so far survives an interruption.
            let Ok(again) = self.attempt(job, workspace, None) else { break };
            for mut retry in again
                .into_iter()
                .filter(|retry| matches!(retry.verdict, Verdict::Pass | Verdict::Xfail))
            {
                let Some(first) =
                    results.iter_mut().find(|first| first.id == retry.id && may_change(first))
                else {
                    continue;
                };
                retry.flaky = true;
                retry.cause = format!("passed on attempt {attempt}; at first {}", first.cause);
                retry.details = first.notes().into();
                replace(first, retry);
            }
        }
        Ok(results)
    }

    /// A test fails if any of its runs does.
    fn repeated(
        &self,
        job: &Job,
        workspace: &mut Workspace,
        first: Vec<TestResult>,
    ) -> Result<Vec<TestResult>, Cancelled> {
        let failed = |result: &TestResult| u32::from(result.verdict == Verdict::Fail);
        let mut tallies: Vec<_> =
            first.into_iter().map(|result| (failed(&result), result)).collect();
        for _ in 1..self.options.repeat {
            for next in self.attempt(job, workspace, None)? {
                let Some((failures, shown)) =
                    tallies.iter_mut().find(|(_, shown)| shown.id == next.id)
                else {
                    tallies.push((failed(&next), next));
                    continue;
                };
                *failures += failed(&next);
                if failed(&next) > failed(shown) {
                    replace(shown, next);
                }
            }
        }
        let marked = tallies.into_iter().map(|(failures, mut result)| {
            result.flaky = (1..self.options.repeat).contains(&failures);
            if result.flaky {
                result.cause =
                    format!("failed {failures} of {} runs: {}", self.options.repeat, result.cause);
            }
            result
        });
        Ok(marked.collect())
    }
}

fn may_change(result: &TestResult) -> bool {
    result.verdict == Verdict::Fail && result.phase != Phase::Header
}

/// The later attempt's result, from the time of the first.
fn replace(first: &mut TestResult, later: TestResult) {
    let (started, start_ms) = (std::mem::take(&mut first.started), first.start_ms);
    let duration_ms = later.start_ms + later.duration_ms - start_ms;
    *first = TestResult { started, start_ms, duration_ms, ..later };
}
