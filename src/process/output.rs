//! What a process printed, and how it ended.

use std::io;
use std::time::Duration;

use super::{Capture, ExitStatus};

pub(crate) struct ProcessOutput {
    pub exit_status: ExitStatus,
    /// Both streams, unless the command keeps them apart.
    pub stdout: Capture,
    pub stderr: Capture,
    pub wall: Duration,
    /// Processor time of the child and of those it waited for.
    pub cpu: Duration,
}

impl ProcessOutput {
    /// Builds a value from given output without running a process, for tests and fuzzing.
    #[cfg(any(test, fuzzing))]
    pub(crate) fn recorded(exit_status: ExitStatus, stdout: &[u8], stderr: &[u8]) -> ProcessOutput {
        let (wall, cpu) = (Duration::ZERO, Duration::ZERO);
        ProcessOutput { exit_status, stdout: stdout.into(), stderr: stderr.into(), wall, cpu }
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.exit_status == ExitStatus::Exited(0)
    }

    /// The start and the end of each stream, for people to read.
    pub(crate) fn excerpt(&self) -> Vec<u8> {
        let mut excerpt = self.stdout.excerpt();
        let stderr = self.stderr.excerpt();
        if !stderr.is_empty() && excerpt.last().is_some_and(|last| *last != b'\n') {
            excerpt.push(b'\n');
        }
        excerpt.extend(stderr);
        excerpt
    }

    /// Visits every line of standard output, then of standard error.
    pub(crate) fn for_each_line(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        self.stdout.for_each_line(&mut visit)?;
        self.stderr.for_each_line(&mut visit)
    }
}
