//! Runs the sides of a comparison in one pool, then reruns whatever differs until the
//! difference has either held or gone.

use std::collections::BTreeSet;

use super::choose::Chosen;
use super::compilers::Compilers;
use super::session::{self, Session};
use super::slurm::ShardReport;
use crate::compare::{self, Comparison, Mover};
use crate::execute::Executor;
use crate::model::{Job, TestId};
use crate::pool::Task;
use crate::record::{Record, State, TestResult};
use crate::report::{self, Progress, Verbosity, summary};
use crate::text;
use crate::toolchain::Toolchains;

/// How many tests are timed again, and how often at most.
const TIME_SUSPECTS: usize = 8;
const TIME_RERUNS: usize = 3;

pub enum Side {
    Live(Compilers, Toolchains),
    Saved(Record),
}

pub fn unconfirmed(old: Record, new: Record) -> Comparison {
    let differences = compare::pair(&old.results, &new.results)
        .values()
        .filter_map(|samples| samples.difference())
        .collect();
    Comparison { old, new, differences, ..Comparison::default() }
}

pub fn run(
    session: &Session,
    chosen: &Chosen,
    mut sides: [Side; 2],
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<Comparison> {
    let mut results = sides.each_mut().map(|side| match side {
        Side::Saved(record) => std::mem::take(&mut record.results),
        Side::Live(..) => Vec::new(),
    });
    let mut executors = sides.each_ref().map(|side| match side {
        Side::Live(_, toolchains) => Some(session.executor(toolchains)),
        Side::Saved(_) => None,
    });
    let side_by_side = executors.iter().all(Option::is_some);
    session.say_opening(
        opening(&sides),
        chosen.results_expected(),
        text::count(session.workers(), "worker"),
    );
    executors.iter().flatten().try_for_each(Executor::set_up)?;
    round(
        session,
        &executors,
        &chosen.jobs.iter().collect::<Vec<_>>(),
        &mut results,
        shard_report,
    )?;

    // A compiler need not repeat itself either, so reruns really compile.
    executors.iter_mut().flatten().for_each(|executor| executor.cache = None);
    let mut reruns = [Vec::new(), Vec::new()];
    let first_look = compare::pair(&results[0], &results[1]);
    let suspects =
        first_look.values().filter(|_| side_by_side).filter_map(compare::time_mover).collect();
    let suspects: Vec<_> =
        Mover::largest(suspects, TIME_SUSPECTS).into_iter().map(|mover| mover.id).collect();
    let mut doubtful: BTreeSet<&TestId> = first_look.keys().copied().collect();
    for done in 0.. {
        let samples = with_reruns(&results, &reruns, &doubtful);
        doubtful.retain(|id| {
            let moved = || {
                done < TIME_RERUNS
                    && suspects.contains(id)
                    && compare::time_mover(&samples[*id]).is_some()
            };
            done < samples[*id].reruns_needed() || moved()
        });
        let gives_one = |job: &&Job| {
            let from_here = doubtful.range::<TestId, _>(TestId::new(&job.case.id, None, None)..);
            from_here
                .take_while(|id| id.as_str().starts_with(&job.case.id))
                .any(|id| job.yields(id))
        };
        let jobs: Vec<_> = chosen.jobs.iter().filter(gives_one).collect();
        if jobs.is_empty() || session.cancel.is_triggered() {
            break;
        }
        if done == 0 && session.args.report.verbosity() != Verbosity::Quiet {
            report::say(format!(
                "running {} again, to confirm what differs",
                text::count(doubtful.len(), "test")
            ));
        }
        round(session, &executors, &jobs, &mut reruns, None)?;
    }

    drop(first_look);
    for (side, results) in sides.iter().zip(&mut results) {
        if let Side::Live(_, toolchains) = side {
            session.invalidate_changed(chosen, toolchains, &[], results);
        }
    }
    let interrupted = session.cancel.is_triggered();
    let mut samples = with_reruns(
        &results,
        &reruns,
        &results.iter().flatten().map(|result| &result.id).collect(),
    );
    // After an interruption, a test that one side lacks may only not have had its turn.
    samples
        .retain(|_, samples| !(interrupted && (samples.old.is_empty() || samples.new.is_empty())));
    let differences = samples.values().filter_map(|samples| samples.difference()).collect();
    let time_movers =
        suspects.iter().filter_map(|id| compare::time_mover(samples.get(id)?)).collect();
    let state = if interrupted { State::Interrupted } else { State::Complete };
    let [old, new] = [0, 1].map(|index| {
        let heading = match &sides[index] {
            Side::Live(compilers, toolchains) => {
                session.record(chosen, compilers, Some(toolchains))
            }
            Side::Saved(record) => Record { shard: session.args.select.shard, ..record.clone() },
        };
        let mut record = Record { results: std::mem::take(&mut results[index]), state, ..heading };
        record.sort();
        record
    });
    Ok(Comparison { old, new, differences, time_movers, side_by_side })
}

fn with_reruns<'a>(
    first: &'a [Vec<TestResult>; 2],
    reruns: &'a [Vec<TestResult>; 2],
    ids: &BTreeSet<&TestId>,
) -> std::collections::BTreeMap<&'a TestId, compare::Samples<'a>> {
    let side = |index: usize| {
        first[index].iter().chain(&reruns[index]).filter(|result| ids.contains(&result.id))
    };
    compare::pair(side(0), side(1))
}

fn opening(sides: &[Side; 2]) -> Vec<String> {
    let describe = |(side, name): (&Side, &str)| {
        let (identities, note) = match side {
            Side::Live(compilers, toolchains) => {
                (toolchains.identities(), text::one_line(text::shell_words(&compilers.options)))
            }
            Side::Saved(record) => (
                record.toolchains.clone(),
                format!("as saved on {}", text::one_line(&record.started)),
            ),
        };
        let identities: Vec<_> = identities.iter().map(summary::identity).collect();
        format!("{name}: {} {note}", identities.join(", ")).trim_end().to_owned()
    };
    sides.iter().zip(["old", "new"]).map(describe).collect()
}

/// Each job on each live side, one straight after the other and with the lead changing, so
/// that the machine's moods fall on both alike.
fn round(
    session: &Session,
    executors: &[Option<Executor>; 2],
    jobs: &[&Job],
    results: &mut [Vec<TestResult>; 2],
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<()> {
    let turns = jobs
        .iter()
        .enumerate()
        .flat_map(|(index, job)| [index % 2, (index + 1) % 2].map(|side| (side, *job)));
    let (sides, tasks): (Vec<_>, Vec<_>) = turns
        .filter_map(|(side, job)| Some((side, Task { job, executor: executors[side].as_ref()? })))
        .unzip();
    let total = tasks.iter().map(|task| task.job.results_expected()).sum();
    let progress = Progress::new(total, session.args.report.verbosity()).without_results();
    session::run_tasks(session.pool(), &tasks, progress, |task, more| {
        shard_report.inspect(|report| report.progress(&more));
        results[sides[task]].extend(more);
    })
}
