//! Runs a job once, in a fresh directory.

use std::sync::Mutex;
use std::time::Duration;

use super::executor::Cancelled;
use super::log::ExecutionLog;
use super::{Executor, Planned, describe, steps};
use crate::cache::Cache;
use crate::coverage::Trace;
use crate::model::{Job, Outcome, Phase, Verdict};
use crate::record::TestResult;
use crate::scratch::Workspace;
use crate::{clock, text};

/// How the job's commands run.
#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    Plain,
    /// Its build may be reused or stored.
    Cached(&'a Cache),
    /// Its coverage is recorded.
    Traced(&'a Mutex<Trace>),
}

pub(super) fn run_once(
    executor: &Executor,
    job: &Job,
    workspace: &mut Workspace,
    mode: Mode,
) -> Result<Vec<TestResult>, Cancelled> {
    let (started, began) = (clock::now(), executor.run_began.elapsed());
    let mut log = ExecutionLog::default();
    let directory = workspace.fresh();
    let planned = match &directory {
        Ok(work) => Planned::new(executor, job, work),
        Err(error) => Err(Outcome::environment(0, error.to_string())),
    };
    let subtests = match planned {
        Ok(mut planned) => {
            let cache;
            (cache, planned.trace) = match mode {
                Mode::Plain => (None, None),
                Mode::Cached(cache) => (Some(cache), None),
                Mode::Traced(trace) => (None, Some(trace)),
            };
            steps::run_steps(&planned, cache, &mut log)?
        }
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
