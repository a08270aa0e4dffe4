//! Decides which of the selected jobs start first, and which ones `--changed` leaves out.

use std::collections::HashSet;

use rayon::prelude::*;

use super::selected::{self, SelectedJobs};
use crate::coverage::{Changes, RunEverything};
use crate::discover::Suite;
use crate::model::Job;
use crate::options::RunArgs;
use crate::project::Project;
use crate::record::{Baseline, Priority};
use crate::report;

/// What the coverage map says about the jobs of a run.
#[derive(Default)]
pub(crate) struct Arrangement {
    /// Set if there is a map that applies.
    pub changes: Option<Changes>,
    /// The positions of the jobs that reach the edit.
    pub reaching: HashSet<usize>,
    /// How many tests `--changed` left out.
    pub left_out: usize,
    /// Under `--changed`: which tests run, and why.
    pub explanation: Option<String>,
}

impl Arrangement {
    /// Puts `selected.jobs` in the order to start them, without those that `--changed` leaves out.
    pub(crate) fn of(
        project: &Project,
        suite: &Suite,
        args: &RunArgs,
        baseline: Option<&Baseline>,
        selected: &mut SelectedJobs,
    ) -> anyhow::Result<Arrangement> {
        let history = selected::history(project, suite);
        history.order(&mut selected.jobs, baseline);
        let store = project.coverage_store(suite);
        let found = match store.map() {
            Some(map) => {
                Changes::find(store, map, project.conditions(suite, &args.session)?, suite)
            }
            None => Err(RunEverything::NoMap),
        };
        let why = found.as_ref().map_or_else(Some, |changes| changes.run_everything.as_ref());
        let explanation = why.filter(|_| args.changed).map(report::coverage::why_everything_runs);
        let narrows = args.changed && why.is_none();
        let mut arrangement = Arrangement { explanation, ..Arrangement::default() };
        let Ok(changes) = found else { return Ok(arrangement) };
        if let Some(source) = changes.unbuilt.as_ref().filter(|_| args.changed) {
            report::warn(format!(
                "{} was edited after the compiler was built",
                report::shown(source)
            ));
        }

        let is_urgent = |job: &Job| history.priority(job, baseline) <= Priority::NewOrEdited;
        let total = selected.results_expected();
        let (urgent, rest): (Vec<_>, Vec<_>) = selected.jobs.drain(..).partition(is_urgent);
        let (mut reaching, mut rest): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|job| changes.rank(job).is_some());
        // These jobs are ordered slowest first. Reversing them before the stable sort puts the
        // quickest first among those of equal rank.
        reaching.reverse();
        reaching.sort_by_cached_key(|job| changes.rank(job));
        if narrows {
            let is_unknown = |job: &Job| !changes.knows(job, || history.has_failed(job));
            rest = rest.into_par_iter().filter(is_unknown).collect();
        }
        let count = |jobs: &[Job]| jobs.iter().map(Job::results_expected).sum::<usize>();
        let counts = [&reaching, &urgent, &rest].map(|jobs| count(jobs));
        if narrows {
            arrangement.explanation = Some(report::coverage::why_these_run(counts, &changes));
        }
        selected.jobs = alternating(urgent, reaching);
        selected.jobs.append(&mut rest);

        arrangement.left_out = total - counts.iter().sum::<usize>();
        selected.is_whole &= arrangement.left_out == 0;
        let reaches = |position: &usize| changes.rank(&selected.jobs[*position]).is_some();
        arrangement.reaching = (0..selected.jobs.len()).filter(reaches).collect();
        Ok(Arrangement { changes: Some(changes), ..arrangement })
    }
}

/// The jobs that a run with these options would have, in the order of their ids.
pub(crate) fn preview(
    project: &Project,
    suite: &Suite,
    args: &RunArgs,
) -> anyhow::Result<Option<SelectedJobs>> {
    let mut selected = SelectedJobs::choose(project, suite, &args.session)?;
    if let Some(selected) = selected.as_mut().filter(|_| args.changed) {
        let baseline =
            project.baseline_file(&args.baseline).map(|path| Baseline::load(&path)).transpose()?;
        let arrangement = Arrangement::of(project, suite, args, baseline.as_ref(), selected)?;
        arrangement.explanation.into_iter().for_each(report::note);
        selected.jobs.sort_by_cached_key(Job::ids);
    }
    Ok(selected)
}

fn alternating(first: Vec<Job>, second: Vec<Job>) -> Vec<Job> {
    let mut ranked: Vec<_> = (0..).zip(first).chain((0..).zip(second)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, job)| job).collect()
}
