//! Runs one command under a deadline, with capped output and cancellation, and ends
//! whatever it started. Nothing else in the crate spawns a process.

mod cancel;
mod capture;
mod command;
mod environment;
mod exit;
mod limit;
mod observation;
mod output;
mod run;
mod stopwatch;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use cancel::Cancel;
pub(crate) use capture::Capture;
pub(crate) use command::Command;
pub(crate) use environment::{Environment, LOCALE};
pub(crate) use exit::ExitStatus;
pub(crate) use limit::Limits;
pub(crate) use observation::{Breakpoint, Debugger, Observation, Observer};
pub(crate) use output::ProcessOutput;
pub(crate) use run::{
    capture_stdout, capture_stdout_within, prepare, run, run_observed, why_cannot_observe,
};
pub(crate) use stopwatch::Stopwatch;
pub(crate) use system::allow_open_files;
