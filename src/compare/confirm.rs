//! Runs the sides of a comparison in one pool, then reruns the tests that differ until each
//! difference is confirmed or disappears.

use std::collections::BTreeSet;

use crate::cluster::ShardReport;
use crate::difference::{self, Comparison, Outlier};
use crate::execute::Executor;
use crate::model::{Job, TestId};
use crate::options::{RunSettings, Verbosity};
use crate::pool::Task;
use crate::record::{Record, State, TestResult};
use crate::report::{self, Progress, summary};
use crate::session::{self, SelectedJobs, Session};
use crate::text;
use crate::toolchain::Toolchains;

/// How many tests are timed again, and how often at most.
const TIME_SUSPECTS: usize = 8;
const TIME_RERUNS: usize = 3;

pub(super) enum Side {
    Live(Box<RunSettings>, Toolchains),
    Saved(Box<Record>),
}

pub(super) fn unconfirmed(old: Record, new: Record) -> Comparison {
    let differences = difference::pair(&old.results, &new.results)
        .values()
        .filter_map(difference::difference)
        .collect();
    Comparison { old, new, differences, ..Comparison::default() }
}

pub(super) fn run(
    session: &Session,
    selected: &SelectedJobs,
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
    session.print_opening(
        opening(&sides),
        selected.results_expected(),
        text::count(session.workers(), "worker"),
    );
    executors.iter().flatten().try_for_each(Executor::set_up)?;
    round(
        session,
        &executors,
        &selected.jobs.iter().collect::<Vec<_>>(),
        &mut results,
        shard_report,
    )?;

    // A compiler may be nondeterministic too, so reruns do not use the cache.
    executors.iter_mut().flatten().for_each(|executor| executor.cache = None);
    let mut reruns = [Vec::new(), Vec::new()];
    let first_look = difference::pair(&results[0], &results[1]);
    let suspects =
        first_look.values().filter(|_| side_by_side).filter_map(difference::time_outlier).collect();
    let suspects: Vec<_> =
        Outlier::largest(suspects, TIME_SUSPECTS).into_iter().map(|outlier| outlier.id).collect();
    let mut doubtful: BTreeSet<&TestId> = first_look.keys().copied().collect();
    for done in 0.. {
        let samples = with_reruns(&results, &reruns, &doubtful);
        doubtful.retain(|id| {
            let time_still_differs = || {
                done < TIME_RERUNS
                    && suspects.contains(id)
                    && difference::time_outlier(&samples[*id]).is_some()
            };
            done < difference::reruns_needed(&samples[*id]) || time_still_differs()
        });
        let has_doubtful_result = |job: &&Job| {
            let from_here = doubtful.range::<TestId, _>(TestId::new(&job.case.id, None, None)..);
            from_here
                .take_while(|id| id.as_str().starts_with(&job.case.id))
                .any(|id| job.yields(id))
        };
        let jobs: Vec<_> = selected.jobs.iter().filter(has_doubtful_result).collect();
        if jobs.is_empty() || session.cancel.is_triggered() {
            break;
        }
        if done == 0 && session.args.report.verbosity() != Verbosity::Quiet {
            report::print(format!(
                "running {} again, to confirm what differs",
                text::count(doubtful.len(), "test")
            ));
        }
        round(session, &executors, &jobs, &mut reruns, None)?;
    }

    drop(first_look);
    for (side, results) in sides.iter().zip(&mut results) {
        if let Side::Live(_, toolchains) = side {
            session.invalidate_changed(selected, toolchains, &[], results);
        }
    }
    let interrupted = session.cancel.is_triggered();
    let mut samples = with_reruns(
        &results,
        &reruns,
        &results.iter().flatten().map(|result| &result.id).collect(),
    );
    // After an interruption, a test that one side lacks may just not have started.
    samples
        .retain(|_, samples| !(interrupted && (samples.old.is_empty() || samples.new.is_empty())));
    let differences = samples.values().filter_map(difference::difference).collect();
    let time_outliers =
        suspects.iter().filter_map(|id| difference::time_outlier(samples.get(id)?)).collect();
    let state = if interrupted { State::Interrupted } else { State::Complete };
    let [old, new] = [0, 1].map(|index| {
        let without_results = match &sides[index] {
            Side::Live(settings, toolchains) => {
                session.record(selected, settings, Some(toolchains))
            }
            Side::Saved(record) => {
                Record { shard: session.args.select.shard, ..Record::clone(record) }
            }
        };
        let mut record =
            Record { results: std::mem::take(&mut results[index]), state, ..without_results };
        record.sort();
        record
    });
    Ok(Comparison { old, new, differences, time_outliers, side_by_side })
}

fn with_reruns<'a>(
    first: &'a [Vec<TestResult>; 2],
    reruns: &'a [Vec<TestResult>; 2],
    ids: &BTreeSet<&TestId>,
) -> std::collections::BTreeMap<&'a TestId, difference::Samples<'a>> {
    let side = |index: usize| {
        first[index].iter().chain(&reruns[index]).filter(|result| ids.contains(&result.id))
    };
    difference::pair(side(0), side(1))
}

fn opening(sides: &[Side; 2]) -> Vec<String> {
    let describe = |(side, name): (&Side, &str)| {
        let (identities, note) = match side {
            Side::Live(settings, toolchains) => {
                (toolchains.identities(), text::one_line(text::shell_words(settings.options())))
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

/// Runs each job on both live sides back to back, alternating which side goes first, so that
/// changes in the machine's load affect both alike.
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
    session::run_tasks(session.pool(), &tasks, progress, |task, more, _| {
        shard_report.inspect(|report| report.progress(&more));
        results[sides[task]].extend(more);
    })
}
