//! Measures time without the periods in which the run was suspended with Ctrl-Z.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

/// The total time spent suspended. It is write-locked during a suspension, so that no thread can
/// measure time after resuming until the total has been updated.
static SUSPENDED: RwLock<Duration> = RwLock::new(Duration::ZERO);

/// No suspension begins while the guard is held.
pub(super) fn suspended() -> RwLockReadGuard<'static, Duration> {
    SUSPENDED.read().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
pub(super) fn while_suspended(suspend: impl FnOnce()) {
    let mut total = SUSPENDED.write().unwrap_or_else(PoisonError::into_inner);
    let began = Instant::now();
    suspend();
    *total += began.elapsed();
}

#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    started: Instant,
    suspended_before: Duration,
}

impl Stopwatch {
    pub(crate) fn start() -> Stopwatch {
        let suspended = suspended();
        Stopwatch { started: Instant::now(), suspended_before: *suspended }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        let suspended = suspended();
        self.started.elapsed().saturating_sub(*suspended - self.suspended_before)
    }
}
