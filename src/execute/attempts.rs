//! Runs a job as often as `--retries` and `--repeat` ask, and makes one set of results of that.

use std::time::Duration;

use super::executor::Cancelled;
use super::log::ExecutionLog;
use super::{Executor, Planned, describe, steps};
use crate::cache::Cache;
use crate::model::{Job, Outcome, Phase, Verdict};
use crate::record::TestResult;
use crate::scratch::Workspace;
use crate::{clock, text};

pub(crate) fn execute(
    executor: &Executor,
    job: &Job,
    workspace: &mut Workspace,
) -> Result<Vec<TestResult>, Cancelled> {
    let (retries, repeat) =
        (executor.settings.retries.unwrap_or(0), executor.settings.repeat.unwrap_or(1));
    let mut results = run_once(executor, job, workspace, executor.cache.filter(|_| repeat <= 1))?;
    if repeat > 1 {
        return repeated(executor, job, workspace, results);
    }
    for attempt in 2..=retries.saturating_add(1) {
        if !results.iter().any(may_change) {
            break;
        }
        // What is known so far survives an interruption.
        let Ok(again) = run_once(executor, job, workspace, None) else { break };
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

/// One try at the job. Without a cache, it really compiles.
fn run_once(
    executor: &Executor,
    job: &Job,
    workspace: &mut Workspace,
    cache: Option<&Cache>,
) -> Result<Vec<TestResult>, Cancelled> {
    let (started, began) = (clock::now(), executor.run_began.elapsed());
    let mut log = ExecutionLog::default();
    let directory = workspace.fresh();
    let planned = match &directory {
        Ok(work) => Planned::new(executor, job, work),
        Err(error) => Err(Outcome::environment(0, error.to_string())),
    };
    let subtests = match planned {
        Ok(planned) => steps::run_steps(&planned, cache, &mut log)?,
        Err(outcome) => steps::same_for_all(job, outcome),
    };
    let shortener = describe::Shortener { work: directory.ok(), root: &executor.suite.root };
    let mut results = describe::results(job, subtests, log, &shortener, executor.keep);

    let milliseconds = |duration: Duration| duration.as_micros() as f64 / 1e3;
    let share = (executor.run_began.elapsed() - began) / results.len().max(1) as u32;
    let failed = results
        .iter()
        .any(|result| result.verdict == Verdict::Fail && result.phase != Phase::Header);
    let kept = (executor.keep.products && failed).then(|| text::path(&workspace.keep()));
    for (result, index) in results.iter_mut().zip(0..) {
        result.started.clone_from(&started);
        result.start_ms = milliseconds(began + share * index);
        result.duration_ms = milliseconds(share);
        result.kept = kept.clone().unwrap_or_default();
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
        for next in run_once(executor, job, workspace, None)? {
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

fn may_change(result: &TestResult) -> bool {
    result.verdict == Verdict::Fail && result.phase != Phase::Header
}

/// The later attempt's result, from the time of the first.
fn replace(first: &mut TestResult, later: TestResult) {
    let (started, start_ms) = (std::mem::take(&mut first.started), first.start_ms);
    let duration_ms = later.start_ms + later.duration_ms - start_ms;
    *first = TestResult { started, start_ms, duration_ms, ..later };
}
