//! Runs a job as often as `--retries` and `--repeat` ask, and makes one set of results of that.

use super::executor::Cancelled;
use super::once::{Mode, run_once};
use super::{Executor, traced};
use crate::model::{Job, Phase, Verdict};
use crate::record::TestResult;
use crate::scratch::Workspace;

pub(crate) fn execute(
    executor: &Executor,
    job: &Job,
    workspace: &mut Workspace,
) -> Result<Vec<TestResult>, Cancelled> {
    let (retries, repeat) =
        (executor.settings.retries.unwrap_or(0), executor.settings.repeat.unwrap_or(1));
    let mut results = match (executor.coverage, executor.cache.filter(|_| repeat <= 1)) {
        (Some(recorder), _) => traced::run_with_coverage(executor, recorder, job, workspace)?,
        (None, cache) => {
            run_once(executor, job, workspace, cache.map_or(Mode::Plain, Mode::Cached))?
        }
    };
    if repeat > 1 {
        return repeated(executor, job, workspace, results);
    }
    for attempt in 2..=retries.saturating_add(1) {
        if !results.iter().any(is_retryable) {
            break;
        }
        // If the retry is interrupted, the results of the earlier attempts are kept.
        let Ok(again) = run_once(executor, job, workspace, Mode::Plain) else { break };
        for mut retry in again
            .into_iter()
            .filter(|retry| matches!(retry.verdict, Verdict::Pass | Verdict::Xfail))
        {
            let Some(first) =
                results.iter_mut().find(|first| first.id == retry.id && is_retryable(first))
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
    executor: &Executor,
    job: &Job,
    workspace: &mut Workspace,
    first: Vec<TestResult>,
) -> Result<Vec<TestResult>, Cancelled> {
    let repeat = executor.settings.repeat.unwrap_or(1);
    let failed = |result: &TestResult| u32::from(result.verdict == Verdict::Fail);
    let mut tallies: Vec<_> = first.into_iter().map(|result| (failed(&result), result)).collect();
    for _ in 1..repeat {
        for next in run_once(executor, job, workspace, Mode::Plain)? {
            let Some((failures, shown)) = tallies.iter_mut().find(|(_, shown)| shown.id == next.id)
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
        result.flaky = (1..repeat).contains(&failures);
        if result.flaky {
            result.cause = format!("failed {failures} of {} runs: {}", repeat, result.cause);
        }
        result
    });
    Ok(marked.collect())
}

fn is_retryable(result: &TestResult) -> bool {
    result.verdict == Verdict::Fail && result.phase != Phase::Header
}

/// Replaces the result with that of a later attempt, but keeps the first attempt's start time.
fn replace(first: &mut TestResult, later: TestResult) {
    let (started, start_ms) = (std::mem::take(&mut first.started), first.start_ms);
    let duration_ms = later.start_ms + later.duration_ms - start_ms;
    *first = TestResult { started, start_ms, duration_ms, ..later };
}
