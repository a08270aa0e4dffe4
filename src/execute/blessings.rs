//! Remembers which files of expected output `--bless` has written.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// The files that `--bless` has seen in this run, and whether it changed each.
#[derive(Default)]
pub(crate) struct Blessings(pub(super) Mutex<BTreeMap<PathBuf, bool>>);

impl Blessings {
    pub(crate) fn changed(self) -> Vec<PathBuf> {
        let seen = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        seen.into_iter().filter_map(|(path, changed)| changed.then_some(path)).collect()
    }
}
