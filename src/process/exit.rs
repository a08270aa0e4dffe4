//! How a process ended.

use std::fmt;
use std::time::Duration;

use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExitStatus {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    OutOfMemory(u64),
    Cancelled,
    NotStarted(String),
}

impl ExitStatus {
    /// The status that a shell would report.
    pub(crate) fn shell_code(&self) -> i32 {
        match self {
            ExitStatus::Exited(code) => *code,
            ExitStatus::Signalled(signal) => 128 + signal,
            ExitStatus::TimedOut(_) => 124,
            ExitStatus::NotStarted(_) => 127,
            ExitStatus::Cancelled => 130,
            ExitStatus::OutOfMemory(_) => 137,
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ExitStatus::Exited(code) => write!(f, "exited with code {code}"),
            ExitStatus::Signalled(signal) => {
                write!(f, "was killed by {}", signal_name(*signal))
            }
            ExitStatus::TimedOut(limit) => {
                write!(f, "exceeded the timeout of {} s", limit.as_secs_f64())
            }
            ExitStatus::OutOfMemory(limit) => {
                write!(f, "exceeded the memory limit of {}", limits::describe(*limit))
            }
            ExitStatus::Cancelled => write!(f, "was interrupted"),
            ExitStatus::NotStarted(why) => write!(f, "could not start: {why}"),
        }
    }
}

fn signal_name(signal: i32) -> String {
    #[cfg(unix)]
    if let Some(name) = signal_hook::low_level::signal_name(signal) {
        return name.into();
    }
    format!("signal {signal}")
}
