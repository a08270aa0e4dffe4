//! `testtool`: one run of the suite.

use super::Status;
use super::choose::{self, Chosen};
use super::compilers::Compilers;
use super::project::Project;
use super::publish::Publisher;
use super::session::{self, Session};
use super::slurm::{self, ShardReport};
use crate::cache::{Input, Outlook};
use crate::cli::{RunArgs, Typed};
use crate::execute::{Blessings, Executor};
use crate::model::Job;
use crate::pool::{Pool, Task};
use crate::process::Cancel;
use crate::record::{self, Baseline, Record, State};
use crate::report::{self, Progress, summary};
use crate::text;

/// What a run under `--watch` is told, and tells in turn.
pub(super) struct Watched {
    pub outlook: Outlook,
    pub inputs: Vec<Input>,
}

pub(super) fn run(
    args: &RunArgs,
    typed: &Typed,
    cancel: &Cancel,
    watched: Option<&mut Watched>,
) -> anyhow::Result<Status> {
    let project = Project::of(&args.session)?;
    let suite = project.suite(&args.session)?;
    let compilers = Compilers::resolve(&project, &suite, &args.session)?;
    let mut session = Session::start(&project, &suite, &args.session, cancel)?;
    (session.options.retries, session.options.repeat) = (args.retries, args.repeat);
    let Some(mut chosen) = Chosen::choose(&project, &suite, &args.session)? else {
        report::say(choose::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let publisher = Publisher::new(&project, &args.gate, &args.session.report, typed)?;
    let shard_report = ShardReport::open(&args.session.cluster)?;
    if shard_report.is_none() {
        publisher.check_outputs()?;
    }

    let (record, finished) = if args.session.cluster.slurm.is_some() {
        (on_cluster(&session, &chosen, &compilers, typed)?, Vec::new())
    } else {
        session.open_cache(watched.as_ref().map(|watched| watched.outlook));
        choose::history(&project, &suite).order(&mut chosen.jobs);
        locally(args, &session, &chosen, &compilers, publisher.baseline(), shard_report.as_ref())?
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
    chosen: &'a Chosen,
    compilers: &Compilers,
    baseline: Option<&Baseline>,
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<(Record, Vec<&'a Job>)> {
    let toolchains = session.toolchains(compilers, &chosen.languages(), "shared")?;
    let (total, workers) = (chosen.results_expected(), session.workers().min(chosen.jobs.len()));
    session.say_opening(
        toolchains.identities().iter().map(summary::identity),
        total,
        text::count(workers, "worker"),
    );

    let blessings = args.bless.then(Blessings::default);
    let executor = Executor { blessings: blessings.as_ref(), ..session.executor(&toolchains) };
    executor.set_up()?;
    let tasks: Vec<_> = chosen.jobs.iter().map(|job| Task { job, executor: &executor }).collect();
    let max_failures = args.fail_fast.then_some(1).or(args.max_failures.map(usize::from));
    let (mut results, mut finished) = (Vec::with_capacity(total), Vec::new());
    let progress = Progress::new(total, args.session.report.verbosity());
    session::run_tasks(
        Pool { max_failures, baseline, ..session.pool() },
        &tasks,
        progress,
        |task, more| {
            shard_report.inspect(|report| report.progress(&more));
            finished.push(&chosen.jobs[task]);
            results.extend(more);
        },
    )?;
    let blessed = blessings.map(Blessings::changed).unwrap_or_default();
    blessed.iter().for_each(|path| report::say(format!("blessed {}", report::shown(path))));
    session.invalidate_changed(chosen, &toolchains, &blessed, &mut results);

    let state = match finished.len() {
        _ if session.cancel.is_triggered() => State::Interrupted,
        count if count < chosen.jobs.len() => State::Stopped,
        _ => State::Complete,
    };
    let mut record =
        Record { results, state, ..session.record(chosen, compilers, Some(&toolchains)) };
    record.sort();
    Ok((record, finished))
}

fn on_cluster(
    session: &Session,
    chosen: &Chosen,
    compilers: &Compilers,
    typed: &Typed,
) -> anyhow::Result<Record> {
    let total = chosen.results_expected();
    let mut progress = Progress::new(total, session.args.report.verbosity());
    let mut so_far = std::collections::BTreeMap::new();
    let expected: std::collections::HashSet<_> = chosen.jobs.iter().flat_map(Job::ids).collect();
    let is_whole = |record: &Record| record.state != State::Interrupted;
    let shards = slurm::run(session, chosen, typed, is_whole, |news| match news {
        slurm::News::Notice(line) => progress.say(&line),
        // A shard that is submitted again reports its tests again.
        slurm::News::Result(result) => {
            let entry = so_far.entry(result.id.clone());
            entry.or_insert_with(|| {
                progress.finished(
                    0,
                    usize::from(expected.contains(&result.id)),
                    std::slice::from_ref(&result),
                );
                *result
            });
        }
    })?;
    let own = session.record(chosen, compilers, None);
    Ok(match shards {
        Some(shards) => {
            Record { started: own.started, duration_ms: own.duration_ms, ..record::merge(shards)? }
        }
        None => {
            Record { results: so_far.into_values().collect(), state: State::Interrupted, ..own }
        }
    })
}
