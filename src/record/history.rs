//! The latest verdict and duration of every test that has run. It serves only `--only-failed`,
//! `--changed` and the order of the queue, so losing it changes no verdict.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Baseline, Reuse, TestResult};
use crate::model::{Job, Phase, TestCase, TestId, Verdict, Work};
use crate::{files, limits};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History(BTreeMap<TestId, Latest>);

/// The phase of a failure, milliseconds, the source's digest, and the exit code of a failure that a
/// baseline may cover: a tuple, to keep the file small.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Latest(Option<Phase>, u32, u64, #[serde(default)] Option<i32>);

/// What the history says of a job. Jobs start in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// It failed in a way that no baseline lists. The quickest comes first.
    Failed {
        milliseconds: u64,
    },
    NewOrEdited,
    /// The slowest comes first, so that no worker is left with a long one at the end.
    Unchanged {
        milliseconds: Reverse<u64>,
    },
}

impl History {
    pub(crate) fn load(path: &Path) -> History {
        let bytes = files::read(path, limits::RECORD).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn save(&self, path: &Path) -> anyhow::Result<()> {
        files::replace(path, |out| super::write_json(self, out))
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &TestId> {
        self.0.iter().filter(|(_, Latest(failed, ..))| failed.is_some()).map(|(id, _)| id)
    }

    /// The new ids of failed tests whose file is gone. A test that has never run takes the place of
    /// one with the same contents or the same file name.
    pub(crate) fn moved(
        &self,
        failures: &BTreeSet<TestId>,
        directory: &Path,
        cases: &[Arc<TestCase>],
    ) -> Vec<TestId> {
        let known: HashSet<_> = self.0.keys().flat_map(TestId::possible_files).collect();
        let newcomers: Vec<_> =
            cases.iter().filter(|case| !known.contains(case.id.as_str())).collect();
        let name = |file: &str| Path::new(file).file_name().map(ToOwned::to_owned);
        let mut moved = Vec::new();
        for id in failures.iter().filter(|id| id.file_in(directory).is_none()) {
            let (file, digest) = (
                id.possible_files().next().unwrap_or_default(),
                self.0.get(id).map(|latest| latest.2),
            );
            let successors = newcomers
                .iter()
                .filter(|case| Some(case.digest) == digest || name(&case.id) == name(file));
            moved.extend(
                successors
                    .map(|case| TestId::from([&case.id, &id.as_str()[file.len()..]].concat())),
            );
        }
        moved
    }

    /// Forgets the files that have no result. `results` must be those of the whole suite.
    pub(crate) fn keep_only(&mut self, results: &[TestResult]) {
        let files: HashSet<_> = results.iter().map(|result| result.file.as_str()).collect();
        self.0.retain(|id, _| id.possible_files().any(|file| files.contains(file)));
    }

    /// Remembers failures that only `fail.log` knows of, before that file is replaced.
    pub(crate) fn adopt(&mut self, failures: Vec<TestId>) {
        failures
            .into_iter()
            .for_each(|id| _ = self.0.entry(id).or_insert(Latest(Some(Phase::Run), 0, 0, None)));
    }

    /// `jobs` are those that gave these results, where known.
    pub(crate) fn update(&mut self, jobs: &[&Job], results: &[TestResult]) {
        // Remove the old entries of these jobs first, so that a renamed function or subtest does
        // not stay failed for ever. A file with a skipped result keeps its entries.
        let skipped: HashSet<_> = results
            .iter()
            .filter(|result| result.verdict == Verdict::Skip)
            .map(|result| &result.file)
            .collect();
        for job in jobs.iter().filter(|job| !skipped.contains(&job.case.id)) {
            let is_stale = |id: &&TestId| match id.within(&job.case.id) {
                Some((None, _)) => !job.case.has_own_result(),
                Some((Some(_), _))
                    if job.case.spec.as_ref().is_some_and(|spec| spec.is_partial) =>
                {
                    false
                }
                Some((Some(_), _)) => {
                    job.case.subtests.is_empty() || (job.work != Work::File && job.yields(id))
                }
                None => false,
            };
            let of_file = self.starting_with(&job.case.id).map(|(id, _)| id);
            for id in of_file.filter(is_stale).cloned().collect::<Vec<_>>() {
                self.0.remove(&id);
            }
        }
        for result in results {
            let earlier = self.0.get(&result.id);
            let unfixed =
                earlier.filter(|earlier| earlier.0.is_some_and(|phase| !result.fixes(phase)));
            let (failure, exit) = match result.verdict {
                Verdict::Fail => (Some(result.phase), (!result.unjudged).then_some(result.exit)),
                _ => unfixed.map_or((None, None), |earlier| (earlier.0, earlier.3)),
            };
            // A reused build says nothing of how long the next real one takes.
            let at_least = earlier.filter(|_| result.reused == Reuse::Build).map_or(0, |e| e.1);
            let milliseconds = (result.duration_ms as u32).max(at_least);
            let latest = Latest(failure, milliseconds, result.source_digest, exit);
            self.0.insert(result.id.clone(), latest);
        }
    }

    /// The entries of a job's results, also those of subtests that are known only once they run.
    fn of_job(&self, job: &Job) -> impl Iterator<Item = (&TestId, &Latest)> {
        self.starting_with(&job.case.id).filter(|(id, _)| job.yields(id))
    }

    /// The entries whose id starts with that of a file.
    fn starting_with(&self, file: &str) -> impl Iterator<Item = (&TestId, &Latest)> {
        let from_file = self.0.range(TestId::new(file, None, None)..);
        from_file.take_while(move |(id, _)| id.as_str().starts_with(file))
    }

    pub(crate) fn has_failed(&self, job: &Job) -> bool {
        self.of_job(job).any(|(_, Latest(failed, ..))| failed.is_some())
    }

    pub(crate) fn priority(&self, job: &Job, baseline: Option<&Baseline>) -> Priority {
        let (mut milliseconds, mut has_failed) = (0, false);
        for (id, &Latest(failed, duration, _, exit)) in self.of_job(job) {
            let is_listed =
                |phase| baseline.zip(exit).is_some_and(|(list, exit)| list.lists(id, phase, exit));
            milliseconds += u64::from(duration);
            has_failed |= failed.is_some_and(|phase| !is_listed(phase));
        }
        let is_new = |id| self.0.get(id).is_none_or(|latest| latest.2 != job.case.digest);
        if has_failed {
            Priority::Failed { milliseconds }
        } else if job.ids().iter().any(is_new) {
            Priority::NewOrEdited
        } else {
            Priority::Unchanged { milliseconds: Reverse(milliseconds) }
        }
    }

    /// Serial tests that have not failed go together and last, since each makes every worker wait.
    pub(crate) fn order(&self, jobs: &mut [Job], baseline: Option<&Baseline>) {
        jobs.sort_by_cached_key(|job| {
            let priority = self.priority(job, baseline);
            (job.is_serial() && priority >= Priority::NewOrEdited, priority)
        });
    }
}
