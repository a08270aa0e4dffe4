//! Remembers with which compiler options testtool may run the linker as a separate step.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::digest::Digest;

/// Whether the program is the same when the compiler links it and when testtool runs the linker
/// separately. Without this check, a compiler that cannot call its linker would pass every test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trial {
    Untried,
    UnderWay,
    Passed,
    Failed,
}

/// By the compiler and its options.
#[derive(Default)]
pub(crate) struct LinkTrials(Mutex<HashMap<Digest, Trial>>);

impl LinkTrials {
    /// The caller that gets `Untried` must make the trial, and then call `set`.
    pub(super) fn claim(&self, options: Digest) -> Trial {
        let mut trials = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let trial = trials.entry(options).or_insert(Trial::Untried);
        std::mem::replace(trial, if *trial == Trial::Untried { Trial::UnderWay } else { *trial })
    }

    pub(super) fn set(&self, options: Digest, trial: Trial) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(options, trial);
    }
}
