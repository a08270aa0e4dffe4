//! Finds the lines of the map that stand for the edits of all of the compiler's sources.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;
use similar::DiffOp;

use super::edit::Edit;
use super::inventory::{self, Inventory};
use super::map::{FileCoverage, Map, Reach};
use super::outline::{Language, Outline};
use super::run_everything::RunEverything;
use super::store::Store;
use super::version::Version;
use crate::{files, limits};

#[derive(Default)]
pub(super) struct SourceEdits {
    /// The tests of each line of the map that stands for a changed line.
    pub reaches: Vec<Reach>,
    /// False if only comments and layout changed.
    pub has_changed_code: bool,
    pub run_everything: Option<RunEverything>,
}

/// The texts of one source.
pub(super) struct Source<'a> {
    path: &'a Path,
    language: Language,
    coverage: FileCoverage,
    recorded: Vec<u8>,
    at_last_run: Vec<u8>,
    now: Vec<u8>,
}

impl<'a> Source<'a> {
    pub(super) fn load(
        path: &'a Path,
        store: &Store,
        map: &Map,
        last_run: &Inventory,
    ) -> Result<Source<'a>, RunEverything> {
        let whole_file = || RunEverything::File(path.into());
        let language = Language::of(path, &map.recorded).ok_or_else(whole_file)?;
        let at_last_run = last_run.sources.get(path).ok_or_else(whole_file)?;
        let now = files::read(path, limits::COMPILER_SOURCE).map_err(|_| whole_file())?;
        let load = || {
            let texts = [store.recorded_source(map, path)?, store.read(&at_last_run.digest)?, now];
            // Compilers also take a lone CR for the end of a line.
            let [recorded, at_last_run, now] =
                texts.map(|text| text.replace("\r\n", "\n").replace("\r", "\n"));
            Ok(Source {
                path,
                language,
                coverage: store.coverage(map, path)?,
                recorded,
                at_last_run,
                now,
            })
        };
        load().map_err(RunEverything::Error)
    }

    /// The source at the last complete run, the source now, and how they differ.
    pub(super) fn versions(&self) -> (Version<'_>, Version<'_>, Vec<DiffOp>) {
        let outline = |text| Outline::of(text, self.language);
        let mut old =
            Version::recorded(outline(&self.recorded), |line| self.coverage.reach(line).is_some());
        if self.at_last_run != self.recorded {
            old = old.then(outline(&self.at_last_run)).0;
        }
        let (new, changes) = old.then(outline(&self.now));
        (old, new, changes)
    }
}

impl SourceEdits {
    pub(super) fn find(
        store: &Store,
        map: &Map,
        last_run: &Inventory,
        now: &Inventory,
    ) -> SourceEdits {
        let is_rebuilt = inventory::differing(&last_run.programs, &now.programs).next().is_some();
        let edited: BTreeSet<_> = inventory::differing(&last_run.sources, &now.sources).collect();
        // Sources that changed before the last run are read too, since they may call an edited
        // routine that the map does not have.
        let newer_than_map = inventory::differing(&map.recorded.sources, &now.sources);
        let paths: BTreeSet<&PathBuf> =
            newer_than_map.filter(|_| !edited.is_empty()).chain(edited.clone()).collect();
        let loaded: Vec<_> = paths
            .into_par_iter()
            .map(|path| (path, Source::load(path, store, map, last_run)))
            .collect();

        let (mut found, mut sources) = (SourceEdits::default(), Vec::new());
        for (path, source) in loaded {
            match source {
                Ok(source) => sources.push(source),
                // A file that cannot be compared line by line makes every test run only if it was
                // edited since the last run, and the compiler was rebuilt.
                Err(RunEverything::File(_)) if !is_rebuilt || !edited.contains(path) => {}
                Err(why) => _ = found.run_everything.get_or_insert(why),
            }
        }
        let compare = |source| {
            let (old, new, changes) = Source::versions(source);
            (!changes.is_empty(), (Edit::between(&old, &new, &changes), new))
        };
        let (has_changes, mut edits): (Vec<_>, Vec<_>) = sources.par_iter().map(compare).unzip();
        found.has_changed_code = has_changes.contains(&true);
        add_callers(&mut edits);
        for (source, (edit, _)) in sources.iter().zip(edits) {
            let at_line = |(line, what)| RunEverything::Line(source.path.into(), line, what);
            found.run_everything = found.run_everything.or(edit.affects_all_tests.map(at_line));
            found.reaches.extend(
                edit.mapped.lines.iter().filter_map(|line| source.coverage.reach(*line).cloned()),
            );
        }
        found
    }
}

/// For each edited routine that has no code in the map, marks the lines that call it as changed.
/// For a new routine that nothing calls, it marks the nearest line with code in the same file.
fn add_callers(edits: &mut [(Edit, Version)]) {
    let (mut searched, mut called) = (HashSet::new(), HashSet::new());
    loop {
        let wanted = edits.iter().flat_map(|(edit, _)| &edit.mapped.routines);
        let Some(name) = wanted.into_iter().find(|name| !searched.contains(*name)).cloned() else {
            break;
        };
        for (edit, version) in edits.iter_mut() {
            for index in version.uses_of(&name) {
                let mapped = version.map_line(index, &mut edit.mapped);
                edit.note(version.line(index).number, mapped);
                called.insert(name.clone());
            }
        }
        searched.insert(name);
    }
    for (Edit { mapped, added_routines, .. }, _) in edits {
        let uncalled = added_routines.iter().filter(|(name, _)| !called.contains(name));
        mapped.lines.extend(uncalled.filter_map(|(_, nearest)| *nearest));
    }
}
