//! Runs a command to its end.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::system::{self, Supervision};
use super::{
    Cancel, Capture, Command, ExitStatus, Limits, Observation, Observer, ProcessOutput, Stopwatch,
};

/// Prepares this process to supervise others. The returned `Cancel` is triggered by Ctrl-C and
/// other termination signals.
pub(crate) fn prepare() -> io::Result<(Cancel, Supervision)> {
    // This comes first, so that the watchdog process does not inherit the pipe of `Cancel`.
    let supervision = system::prepare()?;
    let interrupt = Cancel::new()?;
    let (for_handler, mut first) = (interrupt.clone(), None);
    system::handle_signals(move || {
        for_handler.trigger();
        // A further interrupt more than three seconds after the first exits at once. The children
        // have been killed by then, so testtool itself is blocked, as on a full pipe.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(3) {
            std::process::exit(ExitStatus::Cancelled.shell_code());
        }
    })?;
    Ok((interrupt, supervision))
}

pub(crate) fn run(command: &Command, limits: &Limits, cancel: &Cancel) -> ProcessOutput {
    run_observed(command, limits, cancel, None)
}

/// Why processes cannot be observed on this system, or `None` if they can.
pub(crate) fn why_cannot_observe(cancel: &Cancel) -> Option<String> {
    if !cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))) {
        return Some(
            "what a compiler reads can be observed only on Linux, on x86-64 and AArch64".into(),
        );
    }
    let command = Command::new("/bin/sh", Path::new("/")).args(["-c", ": < /dev/null"]);
    let limits = Limits { timeout: Some(Duration::from_secs(30)), ..Limits::default() };
    let mut was_seen = false;
    let mut observer = |observation| {
        was_seen |=
            matches!(observation, Observation::Read(path) if path == Path::new("/dev/null"));
    };
    let finished = run_observed(&command, &limits, cancel, Some(&mut observer));
    let needs = "observing a compiler needs Linux 5.3 and permission to use ptrace and seccomp";
    match finished.succeeded() {
        true if was_seen => None,
        true => Some(format!("{needs}, and a trial saw none of a program's calls")),
        false => Some(format!("{needs}, and in a trial the program {}", finished.exit_status)),
    }
}

/// Like [`run`], and tells `observer` what the process tree reads and writes.
pub(crate) fn run_observed(
    command: &Command,
    limits: &Limits,
    cancel: &Cancel,
    observer: Option<&mut dyn Observer>,
) -> ProcessOutput {
    let started = Stopwatch::start();
    let mut output = [Capture::new(limits.spool), Capture::new(limits.spool)];
    let supervised = if cancel.is_triggered() {
        Ok((ExitStatus::Cancelled, Duration::ZERO))
    } else {
        system::supervise(command, limits, cancel, observer, &mut output)
    };
    let (exit_status, cpu) = supervised
        .unwrap_or_else(|error| (ExitStatus::NotStarted(error.to_string()), Duration::ZERO));
    let [stdout, stderr] = output;
    ProcessOutput { exit_status, stdout, stderr, wall: started.elapsed(), cpu }
}

/// Runs a tool for its short answer, such as its version.
pub(crate) fn capture_stdout(command: &Command, cancel: &Cancel) -> Result<Vec<u8>, String> {
    capture_stdout_within(command, Limits::default(), cancel)
}

pub(crate) fn capture_stdout_within(
    command: &Command,
    limits: Limits,
    cancel: &Cancel,
) -> Result<Vec<u8>, String> {
    let limits = Limits { timeout: Some(Duration::from_secs(30)), ..limits };
    let finished = run(&command.clone().split_streams(), &limits, cancel);
    if finished.succeeded() {
        return Ok(finished.stdout.start().trim_ascii().to_vec());
    }
    let said = crate::text::brief(finished.excerpt());
    let colon = if said.is_empty() { "" } else { ": " };
    Err(format!(
        "`{}` {}{colon}{said}",
        crate::text::one_line(command.words()),
        finished.exit_status
    ))
}
