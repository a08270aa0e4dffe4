//! Supervision on Unix: a session for each child, and one `poll` on its exit, its output and
//! cancellation.

mod children;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "observe/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unobservable.rs"
)]
mod observe;
mod spawn;
mod strays;
mod tree;

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

use super::limit::MEMORY_CHECK_INTERVAL;
use super::{
    Cancel, Capture, Command, ExitStatus, Limits, Observation, Observer, Stopwatch, stopwatch,
};
use spawn::Tracing;

/// While it lives, children are ended even if this process is killed.
pub(crate) struct Supervision {
    _watchdog: children::Watchdog,
}

/// Must be called before any thread is started.
pub(super) fn prepare() -> io::Result<Supervision> {
    // Programs run in the test tree, where a core file must not land.
    let core = rustix::process::getrlimit(Resource::Core);
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), ..core })?;
    // SAFETY: the default action runs none of our code. It is restored because children cannot be
    // waited for while SIGCHLD is ignored.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let watchdog = children::Watchdog::start()?;
    strays::adopt();
    Ok(Supervision { _watchdog: watchdog })
}

pub(super) fn handle_signals(mut on_interrupt: impl FnMut() + Send + 'static) -> io::Result<()> {
    // `nohup` ignores SIGHUP.
    let unless_ignored =
        [SIGHUP, SIGTSTP].into_iter().filter(|signal| spawn::handler_of(*signal) != libc::SIG_IGN);
    let signals = [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(unless_ignored);
    let mut signals = signal_hook::iterator::Signals::new(signals)?;
    std::thread::Builder::new().spawn(move || {
        signals
            .forever()
            .for_each(|signal| if signal == SIGTSTP { suspend() } else { on_interrupt() })
    })?;
    Ok(())
}

/// Ctrl-Z reaches only this process, since the children have no terminal.
fn suspend() {
    stopwatch::while_suspended(|| {
        children::signal_all(Signal::STOP, &strays::current());
        _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
        children::signal_all(Signal::CONT, &strays::current());
    });
}

/// Raises the soft limit only as far as needed, since children inherit it.
pub(crate) fn allow_open_files(count: u64) {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < count) {
        let current = Some(limit.maximum.map_or(count, |most| most.min(count)));
        _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}

pub(super) fn supervise(
    command: &Command,
    limits: &Limits,
    cancel: &Cancel,
    observer: Option<&mut dyn Observer>,
    output: &mut [Capture; 2],
) -> io::Result<(ExitStatus, Duration)> {
    let _ticket = (!limits.keeps_background_processes).then(strays::Ticket::take);
    let slot = children::Slot::reserve()?;
    let (streams, readers) = command.streams()?;
    let mut pipes = Pipes(readers.into_iter().zip(output).collect());
    let mut watch_then_kill = |pid, exit: io::Result<OwnedFd>| {
        let kill_reason = exit.and_then(|exit| watch(pid, &exit, &mut pipes, limits, cancel));
        // The child is not reaped yet, so its id cannot have passed to another process.
        if !(limits.keeps_background_processes && matches!(kill_reason, Ok(None))) {
            _ = rustix::process::kill_process_group(pid, Signal::KILL);
        }
        (pid, kill_reason)
    };
    let (pid, kill_reason) = match observer {
        None => {
            let pid = spawn::spawn(command, streams, &slot, Tracing::Off)?;
            watch_then_kill(pid, exit_notice(pid))
        }
        // `poll` cannot wait for ptrace stops, so the observer waits on a thread of its own.
        Some(observer) => std::thread::scope(|scope| {
            // The observer closes `exit_writer` when it is done, which makes `exit` readable.
            let ((exit, exit_writer), (sender, spawned)) =
                (io::pipe()?, std::sync::mpsc::channel());
            let slot = &slot;
            std::thread::Builder::new().spawn_scoped(scope, move || {
                observer.observe(Observation::Lookup(command.cwd.clone()));
                spawn::candidates(command)
                    .into_iter()
                    .for_each(|path| observer.observe(Observation::Execute(path)));
                let pid = spawn::spawn(command, streams, slot, Tracing::Observed);
                let leader = pid.as_ref().ok().copied();
                _ = sender.send(pid);
                if leader.is_some_and(|leader| observe::follow(leader, observer).is_err()) {
                    observer.observe(Observation::Disturbed);
                }
                drop(exit_writer);
            })?;
            let pid = spawned.recv().map_err(io::Error::other)??;
            io::Result::Ok(watch_then_kill(pid, Ok(exit.into())))
        })?,
    };
    drop(slot);
    let (status, usage) = reap(pid)?;
    pipes.drain()?;

    let too_large = limits.memory.filter(|limit| peaked_above(&usage, *limit));
    let exit_status =
        kill_reason?.or(too_large.map(ExitStatus::OutOfMemory)).unwrap_or(match status.code() {
            Some(code) => ExitStatus::Exited(code),
            None => ExitStatus::Signalled(status.signal().unwrap_or_default()),
        });
    let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
    Ok((exit_status, time(usage.ru_utime) + time(usage.ru_stime)))
}

/// Collects output until the child exits (`None`) or has to be stopped.
fn watch(
    pid: Pid,
    exit: &OwnedFd,
    pipes: &mut Pipes,
    limits: &Limits,
    cancel: &Cancel,
) -> io::Result<Option<ExitStatus>> {
    let (started, mut measured) = (Stopwatch::start(), Instant::now());
    loop {
        // One last look when time is up: the runner may have been suspended past the child's exit.
        let poll_timeout = limits.poll_timeout(started);
        let timeout = *poll_timeout.as_ref().unwrap_or(&Some(Duration::ZERO));
        let ready = pipes.pump(&[exit.as_fd(), cancel.closed_pipe.as_fd()], timeout)?;
        if cancel.is_triggered() {
            return Ok(Some(ExitStatus::Cancelled));
        } else if ready[0] {
            return Ok(None);
        } else if let Err(timed_out) = poll_timeout {
            return Ok(Some(timed_out));
        }
        if let Some(limit) = limits.memory
            && measured.elapsed() >= MEMORY_CHECK_INTERVAL
        {
            measured = Instant::now();
            if tree::resident_bytes(pid.as_raw_nonzero().get()) > limit {
                return Ok(Some(ExitStatus::OutOfMemory(limit)));
            }
        }
    }
}

/// A descriptor that becomes readable when the child has exited, without reaping it.
fn exit_notice(pid: Pid) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    if let Ok(pidfd) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
        return Ok(pidfd);
    }
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        _ = retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options));
        drop(writer);
    })?;
    Ok(reader.into())
}

fn reap(pid: Pid) -> io::Result<(std::process::ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`.
    let mut usage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals.
    while unsafe { libc::wait4(pid.as_raw_nonzero().get(), &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((std::process::ExitStatus::from_raw(status), usage))
}

/// Whether the child's peak memory exceeded `limit`, which the periodic checks can miss. The
/// child's `ru_maxrss` starts at testtool's own, so it counts only if it is higher than that.
fn peaked_above(child: &libc::rusage, limit: u64) -> bool {
    // SAFETY: all zeroes is a valid `rusage`, and the pointer is to a live local.
    let own = unsafe {
        let mut own: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut own);
        own
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    child.ru_maxrss > own.ru_maxrss && child.ru_maxrss as u64 * unit > limit
}

/// The pipes that are still open.
struct Pipes<'a>(Vec<(PipeReader, &'a mut Capture)>);

impl Pipes<'_> {
    /// Waits for the pipes or `others`, reads once from each ready pipe, and says which
    /// descriptors were ready, `others` first.
    fn pump(
        &mut self,
        others: &[std::os::fd::BorrowedFd],
        timeout: Option<Duration>,
    ) -> io::Result<Vec<bool>> {
        let fds = others.iter().copied().chain(self.0.iter().map(|(pipe, _)| pipe.as_fd()));
        let mut fds: Vec<_> = fds.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        match rustix::event::poll(&mut fds, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        for index in (0..self.0.len()).rev().filter(|index| ready[others.len() + index]) {
            let (pipe, capture) = &mut self.0[index];
            let mut buffer = [0; 32 * 1024];
            match pipe.read(&mut buffer)? {
                0 => drop(self.0.remove(index)),
                length => capture.push(&buffer[..length]),
            }
        }
        Ok(ready)
    }

    /// Takes what the pipes hold, and no more: a process that escaped may write for ever.
    fn drain(&mut self) -> io::Result<()> {
        const READS_TO_EMPTY_A_FULL_PIPE: usize = 64;
        for _ in 0..READS_TO_EMPTY_A_FULL_PIPE {
            if self.0.is_empty() || !self.pump(&[], Some(Duration::ZERO))?.contains(&true) {
                break;
            }
        }
        Ok(())
    }
}
