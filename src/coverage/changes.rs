//! Finds what has changed in the compiler since the last complete run, and the tests that reach it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::edit::Edit;
use super::inventory::{self, Inventory, States};
use super::map::{self, Conditions, FileCoverage, Map, Reach};
use super::outline::{Language, Outline};
use super::store::Store;
use super::version::Version;
use crate::discover::Suite;
use crate::model::{Job, TestId};
use crate::{files, limits};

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

/// Why the tests that reach the edit are not enough.
pub(crate) enum RunEverything {
    NoMap,
    OtherCompiler,
    OtherOptions,
    Configuration,
    /// A file that the compiler reads, or a source without routines.
    File(PathBuf),
    /// What changed at this line of a source.
    Line(PathBuf, u32, &'static str),
    /// This program changed, and no source did.
    Program(PathBuf),
    Unreached,
    Error(anyhow::Error),
}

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
        } else if map.conditions.options != conditions.options {
            return Err(RunEverything::OtherOptions);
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
        let unbuilt = changes.unbuilt_sources().next().cloned();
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
        let Changes { last_run, now, map, .. } = &*self;
        let sources: Vec<_> = self.edited_sources().collect();
        let (mut edits, mut affects_all_tests) = (Vec::new(), None);
        let compared: Vec<_> = sources.par_iter().map(|path| (path, self.edit_of(path))).collect();
        for (path, edit) in compared {
            match edit {
                Ok((edit, coverage)) => {
                    let line = |(line, what)| RunEverything::Line((*path).clone(), line, what);
                    affects_all_tests = affects_all_tests.or(edit.affects_all_tests.map(line));
                    edits.push((edit, coverage));
                }
                Err(why) => affects_all_tests = affects_all_tests.or(Some(why)),
            }
        }

        let is_called = |name: &String| edits.iter().any(|(edit, _)| edit.words.contains(name));
        let mut reaches: HashMap<&Reach, usize> = HashMap::new();
        for (edit, coverage) in &edits {
            let uncalled = edit.uncalled.iter().filter(|(name, _)| !is_called(name));
            let lines = edit.lines.iter().chain(uncalled.flat_map(|(_, nearest)| nearest));
            lines
                .filter_map(|line| coverage.reach(*line))
                .for_each(|reach| *reaches.entry(reach).or_default() += 1);
        }
        let mut ranks = HashMap::new();
        for (reach, lines) in &reaches {
            let tests = map.tests_in(reach);
            for test in &tests {
                let Rank(rarest, Reverse(reached)) =
                    ranks.entry(test.id.clone()).or_insert(Rank(usize::MAX, Reverse(0)));
                (*rarest, *reached) = (tests.len().min(*rarest), *reached + lines);
            }
        }

        let input = inventory::differing(&last_run.inputs, &now.inputs).next().cloned();
        let program = inventory::differing(&last_run.programs, &now.programs).next().cloned();
        let has_changed_lines = edits.iter().any(|(edit, _)| !edit.lines.is_empty());
        let why = match (affects_all_tests.or(input.map(RunEverything::File)), program) {
            _ if last_run.config != now.config => Some(RunEverything::Configuration),
            (Some(why), _) => Some(why),
            (None, Some(program)) if sources.is_empty() => Some(RunEverything::Program(program)),
            (None, program) if ranks.is_empty() && (program.is_some() || has_changed_lines) => {
                Some(RunEverything::Unreached)
            }
            _ => None,
        };
        self.ranks = ranks;
        why.map_or(Ok(()), Err)
    }

    fn edit_of(&self, path: &Path) -> Result<(Edit, FileCoverage), RunEverything> {
        let Changes { store, map, last_run, .. } = self;
        let whole_file = || RunEverything::File(path.into());
        let language = Language::of(path, &map.recorded).ok_or_else(whole_file)?;
        let old = last_run.sources.get(path).ok_or_else(whole_file)?;
        let new = files::read(path, limits::COMPILER_SOURCE).map_err(|_| whole_file())?;
        let stored = || {
            anyhow::Ok((
                store.coverage(map, path)?,
                store.recorded_source(map, path)?,
                store.read(&old.digest)?,
            ))
        };
        let (coverage, recorded, old) = stored().map_err(RunEverything::Error)?;

        let has_code = |line| coverage.reach(line).is_some();
        let in_map = Version::recorded(Outline::of(&recorded, language), has_code);
        let old = if old == recorded { in_map } else { in_map.then(Outline::of(&old, language)).0 };
        let (new, changes) = old.then(Outline::of(&new, language));
        Ok((Edit::between(&old, new, &changes), coverage))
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
