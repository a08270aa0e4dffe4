//! Keeps two runs of one source apart. Variants, and the sides of a comparison, run in the same
//! directory, where they would overwrite each other's scratch files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

#[derive(Default)]
pub(crate) struct SourceLocks {
    running: Mutex<HashSet<PathBuf>>,
    released: Condvar,
}

pub(crate) struct SourceLock<'a> {
    locks: &'a SourceLocks,
    source: &'a Path,
}

impl SourceLocks {
    /// Waits until no other worker runs `source`.
    pub(crate) fn lock<'a>(&'a self, source: &'a Path) -> SourceLock<'a> {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.released.wait_while(running, |running| running.contains(source));
        free.unwrap_or_else(PoisonError::into_inner).insert(source.to_owned());
        SourceLock { locks: self, source }
    }
}

impl Drop for SourceLock<'_> {
    fn drop(&mut self) {
        self.locks.running.lock().unwrap_or_else(PoisonError::into_inner).remove(self.source);
        self.locks.released.notify_all();
    }
}
