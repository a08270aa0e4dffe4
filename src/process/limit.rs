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
    /// A directory for temporary files that hold long output in full. Without one, only the start
    /// and the end of long output are kept.
    pub spool: Option<&'a Path>,
    /// Do not kill the background processes that the command leaves when it exits. A cluster's
    /// `sbatch` may leave one to keep a connection open.
    #[cfg_attr(windows, allow(dead_code))]
    pub keeps_background_processes: bool,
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
