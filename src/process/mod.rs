//! Runs one command under a deadline, with capped output and cancellation, and ends
//! whatever it started. Nothing else in the crate spawns a process.

mod cancel;
mod capture;
mod command;
mod environment;
mod observation;
mod stopwatch;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fmt;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

pub use cancel::Cancel;
pub use capture::Capture;
pub use command::Command;
pub use environment::{Environment, LOCALE};
pub use observation::{Observation, Observer};
pub use stopwatch::Stopwatch;
pub use system::{Supervision, allow_open_files};

use crate::limits;

/// No system announces that a process tree has grown, so a memory limit is checked this often.
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    pub timeout: Option<Duration>,
    /// Resident bytes of the whole process tree.
    pub memory: Option<u64>,
    /// A folder in which long output is kept whole. Without one, only its ends are kept.
    pub spool: Option<&'a Path>,
    /// What it leaves running is not ended with it. A site's `sbatch` may keep a connection open.
    pub spares_background: bool,
}

impl Limits<'_> {
    /// How long to block before looking at the child again; `Err` once its time is up.
    fn patience(&self, started: Stopwatch) -> Result<Option<Duration>, Ending> {
        let left = self
            .timeout
            .map(|timeout| timeout.checked_sub(started.elapsed()).ok_or(Ending::TimedOut(timeout)));
        let next_check = self.memory.map(|_| MEMORY_CHECK_INTERVAL);
        Ok(left.transpose()?.into_iter().chain(next_check).min())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    OutOfMemory(u64),
    Cancelled,
    NotStarted(String),
}

impl Ending {
    /// The status that a shell would report.
    pub fn status(&self) -> i32 {
        match self {
            Ending::Exited(code) => *code,
            Ending::Signalled(signal) => 128 + signal,
            Ending::TimedOut(_) => 124,
            Ending::NotStarted(_) => 127,
            Ending::Cancelled => 130,
            Ending::OutOfMemory(_) => 137,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Exited(code) => write!(f, "exited with code {code}"),
            Ending::Signalled(signal) => {
                write!(f, "was killed by {}", system::signal_name(*signal))
            }
            Ending::TimedOut(limit) => {
                write!(f, "exceeded the timeout of {} s", limit.as_secs_f64())
            }
            Ending::OutOfMemory(limit) => {
                write!(f, "exceeded the memory limit of {}", limits::describe(*limit))
            }
            Ending::Cancelled => write!(f, "was interrupted"),
            Ending::NotStarted(why) => write!(f, "could not start: {why}"),
        }
    }
}

pub struct Finished {
    pub ending: Ending,
    /// Both streams, unless the command keeps them apart.
    pub stdout: Capture,
    pub stderr: Capture,
    pub wall: Duration,
    /// Processor time of the child and of those it waited for.
    pub cpu: Duration,
}

impl Finished {
    /// A process that ended earlier or elsewhere.
    pub fn recorded(ending: Ending, stdout: &[u8], stderr: &[u8]) -> Finished {
        let (wall, cpu) = (Duration::ZERO, Duration::ZERO);
        Finished { ending, stdout: stdout.into(), stderr: stderr.into(), wall, cpu }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// The ends of both streams, for people to read.
    pub fn excerpt(&self) -> Vec<u8> {
        let mut excerpt = self.stdout.excerpt();
        let stderr = self.stderr.excerpt();
        if !stderr.is_empty() && excerpt.last().is_some_and(|last| *last != b'\n') {
            excerpt.push(b'\n');
        }
        excerpt.extend(stderr);
        excerpt
    }

    /// Visits every line of standard output, then of standard error.
    pub fn for_each_line(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        self.stdout.for_each_line(&mut visit)?;
        self.stderr.for_each_line(&mut visit)
    }
}

/// Readies this process to supervise others, and returns what Ctrl-C and its like trigger.
pub fn prepare() -> io::Result<(Cancel, Supervision)> {
    // First, so that the watchdog process inherits no end of the switch's pipe.
    let supervision = system::prepare()?;
    let interrupt = Cancel::new()?;
    let (switch, mut first) = (interrupt.clone(), None);
    system::handle_signals(move || {
        switch.trigger();
        // The children are gone by then, so we are stuck: on a full pipe, say.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(3) {
            std::process::exit(Ending::Cancelled.status());
        }
    })?;
    Ok((interrupt, supervision))
}

pub fn run(command: &Command, limits: &Limits, cancel: &Cancel) -> Finished {
    run_observed(command, limits, cancel, None)
}

/// Why no process can be observed here, if none can.
pub fn obstacle_to_observing(cancel: &Cancel) -> Option<String> {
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
        false => Some(format!("{needs}, and in a trial the program {}", finished.ending)),
    }
}

/// Like [`run`], and tells `observer` what the process tree reads and writes.
pub fn run_observed(
    command: &Command,
    limits: &Limits,
    cancel: &Cancel,
    observer: Option<Observer>,
) -> Finished {
    let started = Stopwatch::start();
    let mut output = [Capture::new(limits.spool), Capture::new(limits.spool)];
    let supervised = if cancel.is_triggered() {
        Ok((Ending::Cancelled, Duration::ZERO))
    } else {
        system::supervise(command, limits, cancel, observer, &mut output)
    };
    let (ending, cpu) =
        supervised.unwrap_or_else(|error| (Ending::NotStarted(error.to_string()), Duration::ZERO));
    let [stdout, stderr] = output;
    Finished { ending, stdout, stderr, wall: started.elapsed(), cpu }
}

/// Runs a tool for its short answer, such as its version.
pub fn ask(command: &Command, cancel: &Cancel) -> Result<Vec<u8>, String> {
    ask_within(command, Limits::default(), cancel)
}

pub fn ask_within(command: &Command, limits: Limits, cancel: &Cancel) -> Result<Vec<u8>, String> {
    let limits = Limits { timeout: Some(Duration::from_secs(30)), ..limits };
    let finished = run(&command.clone().split_streams(), &limits, cancel);
    if finished.succeeded() {
        return Ok(finished.stdout.start().trim_ascii().to_vec());
    }
    let said = crate::text::brief(finished.excerpt());
    let colon = if said.is_empty() { "" } else { ": " };
    Err(format!("`{}` {}{colon}{said}", crate::text::one_line(command.words()), finished.ending))
}
