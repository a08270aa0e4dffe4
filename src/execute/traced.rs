//! Runs a job while its coverage is recorded.

use std::sync::Mutex;

use anyhow::bail;

use super::Executor;
use super::executor::Cancelled;
use super::once::{Mode, run_once};
use crate::coverage::{Recorder, Trace};
use crate::model::{Job, Verdict};
use crate::record::TestResult;
use crate::scratch::Workspace;

/// Tracing must not change a verdict, so the job runs again without it unless it passed or was
/// skipped, and tracing cannot have affected that.
pub(super) fn run_with_coverage(
    executor: &Executor,
    recorder: &Recorder,
    job: &Job,
    workspace: &mut Workspace,
) -> Result<Vec<TestResult>, Cancelled> {
    let (mut results, mut trace) = run_traced(executor, recorder, job, workspace)?;
    let is_fine = |result: &TestResult| matches!(result.verdict, Verdict::Pass | Verdict::Skip);
    if !(trace.proves_pass() && results.iter().all(is_fine)) {
        let plain = run_once(executor, job, workspace, Mode::Plain)?;
        let ending = |result: &TestResult| (result.verdict, result.phase, result.exit);
        trace.is_disturbed |= !plain.iter().map(ending).eq(results.iter().map(ending));
        results = plain;
    }
    recorder.add(job, trace, &results);
    Ok(results)
}

fn run_traced(
    executor: &Executor,
    recorder: &Recorder,
    job: &Job,
    workspace: &mut Workspace,
) -> Result<(Vec<TestResult>, Trace), Cancelled> {
    let trace = Mutex::new(recorder.trace());
    let results = run_once(executor, job, workspace, Mode::Traced(&trace))?;
    Ok((results, trace.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner)))
}

/// Fails at once unless some program that the jobs start has debug information.
pub(crate) fn find_compiler(
    executor: &Executor,
    recorder: &Recorder,
    jobs: &[Job],
    workspace: &mut Workspace,
) -> anyhow::Result<()> {
    const TRIALS: usize = 8;
    let tools: Vec<_> = executor.toolchains.ready().map(|toolchain| toolchain.tool()).collect();
    let unusable = tools.iter().filter_map(|tool| {
        Some(format!("{} {}", tool.identity.path, recorder.include(&tool.real_path).err()?))
    });
    let unusable: Vec<_> = unusable.collect();
    if unusable.len() < tools.len() {
        return Ok(());
    }
    // A script or a driver may start the real compiler.
    for tool in &tools {
        let is_own = |job: &&Job| {
            let toolchain = executor.toolchains.of(&job.case.language);
            job.case.spec.is_some() && toolchain.is_ok_and(|own| std::ptr::eq(own.tool(), *tool))
        };
        for job in jobs.iter().filter(is_own).take(TRIALS) {
            let Ok((_, trace)) = run_traced(executor, recorder, job, workspace) else {
                bail!("interrupted")
            };
            if trace.programs().filter(|path| recorder.include(path).is_ok()).count() > 0 {
                return Ok(());
            }
        }
    }
    bail!(
        "there is no compiler to record: {}\nbuild it on this machine with debug information (`fpc -gw2`, `cc -g`, \
         `debug = true` for Cargo), and do not strip it",
        if tools.is_empty() {
            "no selected test has a usable header".into()
        } else {
            unusable.join("; ")
        }
    )
}
