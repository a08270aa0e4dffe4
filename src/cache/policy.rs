//! Decides what is worth recording. Observing costs time, which only a later run pays back.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::process::{self, Cancel};
use crate::{files, limits};

const COMPILERS_REMEMBERED: usize = 64;
/// If this many builds of a compiler fail to be stored before any is stored, it is not observed for
/// the rest of the run.
const MOST_FAILED_TRIES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recording {
    /// Record nothing: this is the project's first run, and in CI it may be the only one.
    Nothing,
    /// Record only link steps. The compiler is new and will probably be rebuilt again, but the
    /// linker's inputs may stay the same.
    Links,
    Everything,
}

/// Whether every build must be observed, or only those that are worth caching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Observing {
    WhenWorthCaching,
    /// Every build is observed, to find the files to watch. `--watch` uses this until a run has
    /// found them, and `WhenWorthCaching` after that.
    EveryBuild,
}

pub(crate) struct Policy {
    file: PathBuf,
    observing: Observing,
    /// The compilers of earlier runs, the latest first.
    earlier: Vec<String>,
    this_run: Mutex<ThisRun>,
    why_cannot_observe: OnceLock<Option<String>>,
}

#[derive(Default)]
struct ThisRun {
    compilers: BTreeSet<String>,
    /// `None` once a build of that compiler has been stored.
    failed_tries: HashMap<String, Option<u32>>,
}

impl Policy {
    pub(super) fn load(directory: &Path, observing: Observing) -> Policy {
        let file = directory.join("compilers");
        let listed = files::read(&file, limits::CONFIG).unwrap_or_default();
        let earlier = String::from_utf8_lossy(&listed).lines().map(String::from).collect();
        Policy {
            file,
            observing,
            earlier,
            this_run: Mutex::default(),
            why_cannot_observe: OnceLock::new(),
        }
    }

    fn this_run(&self) -> MutexGuard<'_, ThisRun> {
        self.this_run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `compiler` is a fingerprint that changes when the compiler is rebuilt.
    pub(crate) fn recording(&self, compiler: &str) -> Recording {
        self.this_run().compilers.insert(compiler.into());
        match self.observing {
            Observing::EveryBuild => Recording::Everything,
            _ if self.earlier.iter().any(|earlier| earlier == compiler) => Recording::Everything,
            _ if self.earlier.is_empty() => Recording::Nothing,
            _ => Recording::Links,
        }
    }

    pub(crate) fn should_observe(&self, compiler: &str, cancel: &Cancel) -> bool {
        let has_given_up = self
            .this_run()
            .failed_tries
            .get(compiler)
            .is_some_and(|tries| *tries >= Some(MOST_FAILED_TRIES));
        (!has_given_up || self.observing == Observing::EveryBuild)
            && self.why_cannot_observe.get_or_init(|| process::why_cannot_observe(cancel)).is_none()
    }

    pub(crate) fn note_stored(&self, compiler: &str) {
        self.this_run().failed_tries.insert(compiler.into(), None);
    }

    pub(crate) fn note_unstored(&self, compiler: &str) {
        if let Some(tries) = self.this_run().failed_tries.entry(compiler.into()).or_insert(Some(0))
        {
            *tries += 1;
        }
    }
}

impl Drop for Policy {
    fn drop(&mut self) {
        let latest = std::mem::take(&mut self.this_run().compilers);
        let older = self.earlier.iter().filter(|compiler| !latest.contains(*compiler));
        let all: Vec<_> = latest.iter().chain(older).take(COMPILERS_REMEMBERED).cloned().collect();
        if all != self.earlier {
            _ = std::fs::write(&self.file, all.join("\n"));
        }
    }
}
