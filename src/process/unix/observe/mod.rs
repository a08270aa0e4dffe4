//! Observes a process tree on Linux. A seccomp filter stops it at each system call that names a
//! path, and ptrace hands the stop to us. That needs no privileges, and works on static binaries.
//!
//! Seccomp's user notification is cheaper, but a signal can make a notified call fail with
//! `EINTR`, which would change what the compiler does.

mod breakpoints;
mod calls;
mod filter;
mod mappings;

use std::collections::HashSet;
use std::ffi::{c_int, c_void};
use std::{io, ptr};

use rustix::process::Pid;

use crate::process::{Observation, Observer, stopwatch};

use breakpoints::Breakpoints;

pub(super) use filter::{exec_observed, filter};

const OPTIONS: c_int = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_EXITKILL;

/// Follows the tree until `leader` has exited, and leaves that one unreaped. It must run on the
/// thread that started `leader`. When that thread ends, the kernel kills the rest of the tree.
pub(super) fn follow(leader: Pid, observer: &mut dyn Observer) -> io::Result<()> {
    let leader = leader.as_raw_nonzero().get();
    let (mut seen, mut breakpoints) = (HashSet::new(), Breakpoints::default());
    loop {
        let (id, stop) = next_change()?;
        let Some(stop) = stop else {
            if id == leader {
                return Ok(());
            }
            seen.remove(&id);
            breakpoints.forget(id);
            // SAFETY: a null status pointer is allowed.
            unsafe { libc::waitpid(id, ptr::null_mut(), libc::__WALL | libc::__WNOTHREAD) };
            continue;
        };
        let is_first_stop = seen.insert(id);
        let signal = match (stop >> 8, stop & 0xFF) {
            // The leader first stops after its exec. Its descendants inherit the options.
            (0, libc::SIGTRAP) if is_first_stop && id == leader => {
                // SAFETY: the request takes only flags.
                if unsafe { libc::ptrace(libc::PTRACE_SETOPTIONS, id, 0, OPTIONS as usize) } < 0 {
                    observer.observe(Observation::Disturbed);
                }
                after_exec(id, &mut breakpoints, observer);
                0
            }
            (0, libc::SIGTRAP) => {
                let trap = observer.debugger().map(|debugger| breakpoints.trap(id, debugger));
                if unless_failed(trap, observer) == Some(true) { 0 } else { libc::SIGTRAP }
            }
            // SIGSTOP comes from a newly traced process, or from Ctrl-Z. In the second case, taking
            // the lock blocks until the run is resumed, so the process stays stopped.
            (0, libc::SIGSTOP) => {
                drop(stopwatch::suspended());
                0
            }
            (0, signal) => signal,
            (libc::PTRACE_EVENT_SECCOMP, _) => {
                calls::report(id, observer);
                0
            }
            (libc::PTRACE_EVENT_EXEC, _) => {
                after_exec(id, &mut breakpoints, observer);
                0
            }
            _ => 0,
        };
        // SAFETY: the request takes only a signal number. It fails only if the process was killed.
        unsafe { libc::ptrace(libc::PTRACE_CONT, id, ptr::null_mut::<c_void>(), signal as usize) };
    }
}

fn after_exec(process: c_int, breakpoints: &mut Breakpoints, observer: &mut dyn Observer) {
    calls::mapped_files(process, observer);
    let started = observer.debugger().map(|debugger| breakpoints.start(process, debugger));
    unless_failed(started, observer);
}

/// Returns the value, or reports the error as `Disturbed`. `ESRCH` is not reported: it means that
/// the thread is gone, as when another thread ended the process.
fn unless_failed<T>(result: Option<io::Result<T>>, observer: &mut dyn Observer) -> Option<T> {
    let report = |error: &io::Error| {
        if error.raw_os_error() != Some(libc::ESRCH) {
            observer.observe(Observation::Disturbed);
        }
    };
    result?.inspect_err(report).ok()
}

/// Waits until a process traced by this thread stops or exits. Returns its id, and the stop status
/// if it stopped. Nothing is reaped.
fn next_change() -> io::Result<(c_int, Option<c_int>)> {
    let options = libc::WEXITED | libc::WNOWAIT | libc::__WALL | libc::__WNOTHREAD;
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` fills the fields that are read.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        while libc::waitid(libc::P_ALL, 0, &mut info, options) < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok((info.si_pid(), (info.si_code == libc::CLD_TRAPPED).then(|| info.si_status())))
    }
}
