//! Finds what has changed in the compiler since the last complete run, and the tests that reach it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::inventory::{self, Inventory, States};
use super::map::{self, Conditions, Map, Reach};
use super::outline::Language;
use super::run_everything::RunEverything;
use super::source_edits::SourceEdits;
use super::store::Store;
use crate::discover::Suite;
use crate::model::{Job, TestId};

/// The compiler as it is now, against the last complete run.
pub(crate) struct Changes {
    store: Store,
    map: Map,
    last_run: Inventory,
    now: Inventory,
    /// The index of each test in the map.
    indices: HashMap<TestId, usize>,
    /// The sort key of each test that reaches the edit.
    ranks: HashMap<TestId, Rank>,
    /// Set if tests that do not reach the edit may be affected too.
    pub run_everything: Option<RunEverything>,
    /// A source that was edited after the compiler was built.
    pub unbuilt: Option<PathBuf>,
}

/// The sort key of a test that reaches the edit; the smallest runs first. The first number is how
/// many tests reach its least covered changed line. The second is how many changed lines it
/// reaches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(usize, Reverse<usize>);

impl Changes {
    /// It fails if there is no map that applies under `conditions`.
    pub(crate) fn find(
        store: Store,
        map: Map,
        conditions: Conditions,
        suite: &Suite,
    ) -> Result<Changes, RunEverything> {
        if map.conditions.compilers != conditions.compilers {
            return Err(RunEverything::OtherCompiler);
        }
        let (recorded, options) = (&map.conditions.options, &conditions.options);
        if let Some(name) = recorded
            .keys()
            .chain(options.keys())
            .find(|name| recorded.get(*name) != options.get(*name))
        {
            return Err(RunEverything::OtherOption(name.clone()));
        }
        let last_run = store.last_run(&map);
        // A file that is missing for one run is still part of the compiler.
        let look = |of: fn(&Inventory) -> &States, more: BTreeSet<PathBuf>| {
            let known = of(&map.recorded).keys().chain(of(&last_run).keys()).cloned();
            inventory::states(known.chain(more).collect(), of(&last_run))
        };
        let now = Inventory {
            config: conditions.config,
            sources: look(|files| &files.sources, map.tree.sources(suite)),
            programs: look(|files| &files.programs, BTreeSet::new()),
            inputs: look(|files| &files.inputs, BTreeSet::new()),
        };
        let indices = map.tests.iter().map(|test| test.id.clone()).zip(0..).collect();
        let (ranks, run_everything, unbuilt) = Default::default();
        let mut changes =
            Changes { store, map, last_run, now, indices, ranks, run_everything, unbuilt };
        let has_code = |path: &&PathBuf| changes.map.files.contains_key(*path);
        let unbuilt = changes.unbuilt_sources().find(has_code).cloned();
        changes.unbuilt = unbuilt;
        changes.run_everything = changes.rank_tests().err();
        Ok(changes)
    }

    fn edited_sources(&self) -> impl Iterator<Item = &PathBuf> {
        inventory::differing(&self.last_run.sources, &self.now.sources)
    }

    fn unbuilt_sources(&self) -> impl Iterator<Item = &PathBuf> {
        let built = self.now.built();
        self.edited_sources().filter(move |path| inventory::modified(path) > built)
    }

    /// Ranks the tests that are known to reach the edit. An `Err` says why all other tests must run
    /// too; the ranks are stored in either case.
    fn rank_tests(&mut self) -> Result<(), RunEverything> {
        let Changes { store, map, last_run, now, ranks, .. } = self;
        let edits = SourceEdits::find(store, map, last_run, now);
        let mut lines_by_reach: HashMap<&Reach, usize> = HashMap::new();
        edits.reaches.iter().for_each(|reach| *lines_by_reach.entry(reach).or_default() += 1);
        for (reach, lines) in lines_by_reach {
            let tests = map.tests_in(reach);
            for test in &tests {
                let Rank(rarest, Reverse(reached)) =
                    ranks.entry(test.id.clone()).or_insert(Rank(usize::MAX, Reverse(0)));
                (*rarest, *reached) = (tests.len().min(*rarest), *reached + lines);
            }
        }

        let input = inventory::differing(&last_run.inputs, &now.inputs).next().cloned();
        let program = inventory::differing(&last_run.programs, &now.programs).next().cloned();
        match (edits.run_everything.or(input.map(RunEverything::File)), program) {
            _ if last_run.config != now.config => Err(RunEverything::Configuration),
            (Some(why), _) => Err(why),
            (None, Some(program)) if !edits.has_changed_code => {
                Err(RunEverything::Program(program))
            }
            _ if edits.has_changed_code && ranks.is_empty() => Err(RunEverything::Unreached),
            _ => Ok(()),
        }
    }

    /// Whether any test in the map reaches the edit, selected or not.
    pub(crate) fn is_reached(&self) -> bool {
        !self.ranks.is_empty()
    }

    /// `None` unless the job is known to reach the edit.
    pub(crate) fn rank(&self, job: &Job) -> Option<Rank> {
        self.ranks.get(&map::id_of(job)).copied()
    }

    /// Whether the job's recorded coverage is still valid. It is not if the test was edited, or if
    /// it failed when it was recorded and passes now, since it may then reach more code.
    pub(crate) fn knows(&self, job: &Job, still_fails: impl FnOnce() -> bool) -> bool {
        let Some(test) = self.indices.get(&map::id_of(job)).map(|at| &self.map.tests[*at]) else {
            return false;
        };
        test.fingerprint == Some(map::fingerprint(&job.case, &test.helpers))
            && (!test.has_failed || still_fails())
    }

    /// Stores this run as the last complete run, against which later edits are found.
    pub(crate) fn advance(&self) -> anyhow::Result<()> {
        let Changes { store, map, last_run, now, .. } = self;
        if now == last_run {
            return Ok(());
        }
        let mut tested = now.clone();
        // An edit that the compiler was not built with has not been tested.
        let unbuilt: HashSet<_> = self.unbuilt_sources().collect();
        for path in self.edited_sources().filter(|path| now.sources.contains_key(*path)) {
            let is_copied = || {
                Language::of(path, &map.recorded).is_none()
                    || store.copy(path).is_ok_and(|digest| digest == now.sources[path].digest)
            };
            if unbuilt.contains(path) || !is_copied() {
                tested.sources.remove(path);
                tested
                    .sources
                    .extend(last_run.sources.get(path).map(|old| (path.clone(), old.clone())));
            }
        }
        store.replace_last_run(map, &tested)
    }
}
