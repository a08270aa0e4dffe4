//! Runs the selected jobs on this machine, and makes a record of them.

use super::{SelectedJobs, Session, run_tasks};
use crate::execute::{Blessings, Executor};
use crate::model::Job;
use crate::pool::{Pool, Task};
use crate::record::{Record, State, TestResult};
use crate::report::{self, Progress, summary};
use crate::text;

/// Also gives the jobs that finished. `on_results` gets the position of each job, with its results.
pub(crate) fn run_locally<'a>(
    session: &Session,
    selected: &'a SelectedJobs,
    executor: &Executor,
    pool: Pool,
    mut on_results: impl FnMut(usize, &[TestResult], &Progress),
) -> anyhow::Result<(Record, Vec<&'a Job>)> {
    let (total, toolchains) = (selected.results_expected(), executor.toolchains);
    session.print_opening(
        toolchains.identities().iter().map(summary::identity),
        total,
        text::count(pool.workers.min(selected.jobs.len()), "worker"),
    );
    executor.set_up()?;
    let tasks: Vec<_> = selected.jobs.iter().map(|job| Task { job, executor }).collect();
    let (mut results, mut finished) = (Vec::with_capacity(total), Vec::new());
    let progress = Progress::new(total, session.args.report.verbosity());
    run_tasks(pool, &tasks, progress, |task, more, progress| {
        on_results(task, &more, progress);
        finished.push(&selected.jobs[task]);
        results.extend(more);
    })?;
    let blessed = executor.blessings.map(Blessings::changed).unwrap_or_default();
    blessed.iter().for_each(|path| report::print(format!("blessed {}", report::shown(path))));
    session.invalidate_changed(selected, toolchains, &blessed, &mut results);

    let state = match finished.len() {
        _ if session.cancel.is_triggered() => State::Interrupted,
        count if count < selected.jobs.len() => State::Stopped,
        _ => State::Complete,
    };
    let mut record =
        Record { results, state, ..session.record(selected, &session.settings, Some(toolchains)) };
    record.sort();
    Ok((record, finished))
}
