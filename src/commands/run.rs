//! `testtool`: one run of the suite.

use crate::cache::{Input, Observing};
use crate::cluster::{self, ShardReport};
use crate::execute::{Blessings, Executor};
use crate::model::Job;
use crate::options::{RawArgs, RunArgs, Verbosity};
use crate::pool::Pool;
use crate::process::Cancel;
use crate::project::Project;
use crate::record::{Baseline, Counts, Record, TestResult};
use crate::report::{self, Progress};
use crate::session::{self, Arrangement, Publisher, SelectedJobs, Session, Status, selected};

/// What `--watch` gives to a run, and gets back from it.
pub(super) struct Watched {
    pub observing: Observing,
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
    let publisher = Publisher::new(&project, &args.baseline, &args.session.report, raw_args)?;
    let shard_report = ShardReport::open(&args.session.cluster)?;
    if shard_report.is_none() {
        publisher.check_outputs()?;
    }

    let mut arrangement = Arrangement::default();
    let (record, finished) = if args.session.cluster.slurm.is_some() {
        (cluster::run(&session, &selected, raw_args)?, Vec::new())
    } else {
        session.open_cache(watched.as_ref().map(|watched| watched.observing));
        arrangement = Arrangement::of(&project, &suite, args, publisher.baseline(), &mut selected)?;
        locally(
            args,
            &session,
            &selected,
            &arrangement,
            publisher.baseline(),
            shard_report.as_ref(),
        )?
    };
    if let Some((watched, cache)) = watched.zip(session.cache.as_ref()) {
        watched.inputs = cache.inputs_seen();
    }
    let is_complete = record.has_every_test();
    let status = match shard_report {
        Some(report) => report.finish(&record),
        None => publisher.publish(record, &finished),
    }?;
    // This comes after the history is saved. Once the edit counts as tested, only the history makes
    // `--changed` rerun this run's failures.
    if let Some(changes) = arrangement.changes.filter(|_| is_complete) {
        let _lock = project.lock();
        changes.advance().unwrap_or_else(|error| report::warn(format!("{error:#}")));
    }
    Ok(status)
}

/// Also gives the jobs that finished.
fn locally<'a>(
    args: &RunArgs,
    session: &Session,
    selected: &'a SelectedJobs,
    arrangement: &Arrangement,
    baseline: Option<&Baseline>,
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<(Record, Vec<&'a Job>)> {
    let toolchains = session.toolchains(&session.settings, &selected.languages(), "shared")?;
    let blessings =
        Blessings { rewrites: args.bless, pins_errors: args.pin_errors, ..Blessings::default() };
    let executor = Executor { blessings: Some(&blessings), ..session.executor(&toolchains) };
    let max_failures = args.fail_fast.then_some(1).or(args.max_failures.map(usize::from));
    let pool = Pool { max_failures, baseline, ..session.pool() };
    arrangement.explanation.iter().for_each(report::print);

    let (mut awaited, mut counts) = (arrangement.reaching.len(), Counts::default());
    let is_quiet = args.session.report.verbosity() == Verbosity::Quiet;
    let on_results = |job, results: &[TestResult], progress: &Progress| {
        shard_report.inspect(|report| report.progress(results));
        if arrangement.reaching.contains(&job) && arrangement.left_out == 0 && !is_quiet {
            results.iter().for_each(|result| counts.add(result));
            awaited -= 1;
            if awaited == 0 {
                progress.print(&report::coverage::reaching_done(&counts));
            }
        }
    };
    let (record, finished) = session::run_locally(session, selected, &executor, pool, on_results)?;
    Ok((Record { left_out: arrangement.left_out, ..record }, finished))
}
