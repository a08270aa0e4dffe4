//! Which expectations a run may write, and which it has written.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
pub(crate) struct Blessings {
    /// `--bless`.
    pub rewrites: bool,
    /// `--pin-errors`.
    pub pins_errors: bool,
    /// Each file that was to be written, and whether that changed it.
    pub seen: Mutex<BTreeMap<PathBuf, bool>>,
}

impl Blessings {
    pub(crate) fn changed(&self) -> Vec<PathBuf> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.iter().filter(|(_, changed)| **changed).map(|(path, _)| path.clone()).collect()
    }
}
