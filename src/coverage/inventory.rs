//! The state of a compiler's files at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::digest::{self, DigestBuilder};
use crate::stamp::Stamp;

/// A file that does not exist has no entry.
pub(super) type States = BTreeMap<PathBuf, FileState>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Inventory {
    /// The digest of `testtool.toml`.
    pub config: String,
    pub sources: States,
    /// The executables and libraries that have coverage.
    pub programs: States,
    /// What they read outside the test directory, such as a runtime library or a linker.
    pub inputs: States,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FileState {
    /// Of its contents. It is also the name of their copy in the store.
    pub digest: String,
    /// A hash of the file's `Stamp`. While it is the same, the file need not be read again. `None`
    /// if the file had changed too recently for its stamp to be trusted.
    stamp: Option<u64>,
}

/// Reads only the files whose stamp is not that in `earlier`.
pub(super) fn states(paths: BTreeSet<PathBuf>, earlier: &States) -> States {
    let now = SystemTime::now();
    let state = |path: PathBuf| {
        let stamp =
            Some(Stamp::of(&path)?).filter(|stamp| stamp.was_settled_at(now)).map(|stamp| {
                let mut key = DigestBuilder::default();
                stamp.add_to(&mut key);
                digest::short(&key.digest())
            });
        let digest = match earlier.get(&path) {
            Some(earlier) if stamp.is_some() && earlier.stamp == stamp => earlier.digest.clone(),
            _ => digest::hex(&digest::digest_of_file(&path).ok()?),
        };
        Some((path, FileState { digest, stamp }))
    };
    paths.into_par_iter().filter_map(state).collect()
}

/// The files that were edited, added or removed.
pub(super) fn differing<'a>(old: &'a States, new: &'a States) -> impl Iterator<Item = &'a PathBuf> {
    let digest = |states: &'a States, path| states.get(path).map(|state| &state.digest);
    let added = new.keys().filter(|path| !old.contains_key(*path));
    old.keys().filter(move |path| digest(old, *path) != digest(new, *path)).chain(added)
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

impl Inventory {
    /// When the compiler was last built.
    pub(super) fn built(&self) -> Option<SystemTime> {
        self.programs.keys().filter_map(|path| modified(path)).max()
    }
}
