//! `testtool`: one run of the suite.

use crate::cache::{Input, Recurrence};
use crate::cluster::{self, ShardReport};
use crate::execute::{Blessings, Executor};
use crate::model::Job;
use crate::options::{RawArgs, RunArgs};
use crate::pool::{Pool, Task};
use crate::process::Cancel;
use crate::project::Project;
use crate::record::{Baseline, Record, State};
use crate::report::{self, Progress, summary};
use crate::session::{self, Publisher, SelectedJobs, Session, Status, selected};
use crate::text;

/// What `--watch` gives to a run, and gets back from it.
pub(super) struct Watched {
    pub recurrence: Recurrence,
    pub inputs: Vec<Input>,
}

pub(super) fn run(
    args: &RunArgs,
    raw_args: &RawArgs,
    cancel: &Cancel,
    watched: Option<&mut Watched>,
) -> anyhow::Result<Status> {
    let project = Project::of(&args.session)?;
    let suite = project.suite(&args.session)?;
    if let Some(dialect) = suite.dialect.as_ref().filter(|_| args.pin_errors) {
        anyhow::bail!(
            "--pin-errors does not work in the dialect {}, which reads no files beside a test",
            dialect.name()
        );
    }
    let mut session = Session::start(&project, &suite, &args.session, cancel)?;
    let Some(mut selected) = SelectedJobs::choose(&project, &suite, &args.session)? else {
        report::print(selected::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let publisher = Publisher::new(&project, &args.gate, &args.session.report, raw_args)?;
    let shard_report = ShardReport::open(&args.session.cluster)?;
    if shard_report.is_none() {
        publisher.check_outputs()?;
    }

    let (record, finished) = if args.session.cluster.slurm.is_some() {
        (cluster::run(&session, &selected, raw_args)?, Vec::new())
    } else {
        session.open_cache(watched.as_ref().map(|watched| watched.recurrence));
        selected::history(&project, &suite).order(&mut selected.jobs);
        locally(args, &session, &selected, publisher.baseline(), shard_report.as_ref())?
    };
    if let Some((watched, cache)) = watched.zip(session.cache.as_ref()) {
        watched.inputs = cache.inputs_met();
    }
    match shard_report {
        Some(report) => report.finish(&record),
        None => publisher.publish(record, &finished),
    }
}

/// Also gives the jobs that finished.
fn locally<'a>(
    args: &RunArgs,
    session: &Session,
    selected: &'a SelectedJobs,
    baseline: Option<&Baseline>,
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<(Record, Vec<&'a Job>)> {
    let toolchains = session.toolchains(&session.settings, &selected.languages(), "shared")?;
    let (total, workers) =
        (selected.results_expected(), session.workers().min(selected.jobs.len()));
    session.print_opening(
        toolchains.identities().iter().map(summary::identity),
        total,
        text::count(workers, "worker"),
    );

    let blessings =
        Blessings { rewrites: args.bless, pins_errors: args.pin_errors, ..Blessings::default() };
    let executor = Executor { blessings: Some(&blessings), ..session.executor(&toolchains) };
    executor.set_up()?;
    let tasks: Vec<_> = selected.jobs.iter().map(|job| Task { job, executor: &executor }).collect();
    let max_failures = args.fail_fast.then_some(1).or(args.max_failures.map(usize::from));
    let (mut results, mut finished) = (Vec::with_capacity(total), Vec::new());
    let progress = Progress::new(total, args.session.report.verbosity());
    session::run_tasks(
        Pool { max_failures, baseline, ..session.pool() },
        &tasks,
        progress,
        |task, more| {
            shard_report.inspect(|report| report.progress(&more));
            finished.push(&selected.jobs[task]);
            results.extend(more);
        },
    )?;
    let blessed = blessings.changed();
    blessed.iter().for_each(|path| report::print(format!("blessed {}", report::shown(path))));
    session.invalidate_changed(selected, &toolchains, &blessed, &mut results);

    let state = match finished.len() {
        _ if session.cancel.is_triggered() => State::Interrupted,
        count if count < selected.jobs.len() => State::Stopped,
        _ => State::Complete,
    };
    let mut record =
        Record { results, state, ..session.record(selected, &session.settings, Some(&toolchains)) };
    record.sort();
    Ok((record, finished))
}
