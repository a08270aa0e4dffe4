//! What a process may use.

use std::path::Path;
use std::time::Duration;

use super::{ExitStatus, Stopwatch};

/// No system announces that a process tree has grown, so a memory limit is checked this often.
pub(super) const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub(crate) struct Limits<'a> {
    pub timeout: Option<Duration>,
    /// Resident bytes of the whole process tree.
    pub memory: Option<u64>,
    /// A directory in which long output is kept whole. Without one, only its ends are kept.
    pub spool: Option<&'a Path>,
    /// What it leaves running is not ended with it. A site's `sbatch` may keep a connection open.
    #[cfg_attr(windows, allow(dead_code))]
    pub spares_background: bool,
}

impl Limits<'_> {
    /// How long to block before looking at the child again; `Err` once its time is up.
    pub(super) fn poll_timeout(&self, started: Stopwatch) -> Result<Option<Duration>, ExitStatus> {
        let left = self.timeout.map(|timeout| {
            timeout.checked_sub(started.elapsed()).ok_or(ExitStatus::TimedOut(timeout))
        });
        let next_check = self.memory.map(|_| MEMORY_CHECK_INTERVAL);
        Ok(left.transpose()?.into_iter().chain(next_check).min())
    }
}
