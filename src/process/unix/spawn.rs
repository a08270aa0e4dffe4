//! Starts a child in a session of its own, with default signal handling.
//!
//! The child has no controlling terminal, so terminal signals cannot stop it. std can start a
//! session only through `fork`, whose cost grows with our memory. So this module does what
//! `posix_spawn` does, and also has the child write its id into the table of children.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitOptions};

use super::children::Slot;
use super::observe;
use crate::process::command::Streams;
use crate::process::{Command, stopwatch};

/// All that the child needs, made beforehand, since it must not allocate.
struct Launch<'a> {
    program: CString,
    cwd: CString,
    args: Vec<*const c_char>,
    env: Vec<*const c_char>,
    streams: [RawFd; 3],
    /// Gets the error number if the program cannot be started.
    error_number: AtomicI32,
    /// Also gets it, on systems where the child does not share our memory.
    error_pipe: Option<RawFd>,
    slot: &'a Slot,
    signals_to_reset: &'a [c_int],
    tracing: Tracing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tracing {
    Off,
    /// The calling thread must then follow the child with [`observe::follow`].
    Observed,
}

pub(super) fn spawn(
    command: &Command,
    streams: Streams,
    slot: &Slot,
    tracing: Tracing,
) -> io::Result<Pid> {
    let began = Instant::now();
    loop {
        match try_spawn(command, &streams, slot, tracing) {
            // Until its exec, another worker's child holds a copy of the descriptor through
            // which we wrote this program.
            Err(error)
                if error.kind() == io::ErrorKind::ExecutableFileBusy
                    && began.elapsed() < Duration::from_secs(5) =>
            {
                std::thread::yield_now()
            }
            spawned => return spawned,
        }
    }
}

fn try_spawn(
    command: &Command,
    streams: &Streams,
    slot: &Slot,
    tracing: Tracing,
) -> io::Result<Pid> {
    let c_string = |text: &OsStr| CString::new(text.as_encoded_bytes());
    let pointers =
        |strings: &[CString]| strings.iter().map(|s| s.as_ptr()).chain([ptr::null()]).collect();
    let args =
        [command.program.as_os_str()].into_iter().chain(command.args.iter().map(AsRef::as_ref));
    let args: Vec<_> = args.map(c_string).collect::<Result<_, _>>()?;
    let env = command.variables().map(|(name, value)| {
        CString::new([name.as_encoded_bytes(), b"=", value.as_encoded_bytes()].concat())
    });
    let env: Vec<_> = env.collect::<Result<_, _>>()?;
    let error_pipe = (!cfg!(target_os = "linux")).then(io::pipe).transpose()?;
    let missing = || io::Error::other(format!("{} is not on PATH", command.program.display()));
    let launch = Launch {
        program: c_string(
            std::path::absolute(candidates(command).pop().ok_or_else(missing)?)?.as_os_str(),
        )?,
        cwd: c_string(command.cwd.as_os_str())?,
        args: pointers(&args),
        env: pointers(&env),
        streams: [
            streams.stdin.as_raw_fd(),
            streams.stdout.as_raw_fd(),
            streams.stderr.as_raw_fd(),
        ],
        error_number: AtomicI32::new(0),
        error_pipe: error_pipe.as_ref().map(|(_, writer)| writer.as_raw_fd()),
        slot,
        signals_to_reset: signals_to_reset(),
        tracing,
    };
    // Build the seccomp filter now, because the child must not allocate.
    observe::filter();
    let pid = {
        let _not_suspended = stopwatch::suspended();
        start(&launch)?
    };
    let mut number = launch.error_number.load(Ordering::SeqCst).to_ne_bytes();
    if let Some((mut reader, writer)) = error_pipe {
        drop(writer);
        _ = reader.read_exact(&mut number);
    }
    let number = c_int::from_ne_bytes(number);
    if number == 0 {
        return Ok(pid);
    }
    slot.clear();
    _ = rustix::process::waitpid(Some(pid), WaitOptions::empty());
    Err(io::Error::from_raw_os_error(number))
}

/// Those that this process handles or ignores. They do not change after the first child starts.
fn signals_to_reset() -> &'static [c_int] {
    const LAST_SIGNAL: c_int = 64;
    static SIGNALS: OnceLock<Vec<c_int>> = OnceLock::new();
    SIGNALS.get_or_init(|| {
        (1..=LAST_SIGNAL).filter(|signal| handler_of(*signal) != libc::SIG_DFL).collect()
    })
}

pub(super) fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// Each place where the program is looked for, in order. A bare name is on the child's own `PATH`.
pub(super) fn candidates(command: &Command) -> Vec<PathBuf> {
    if command.program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return vec![command.cwd.join(&command.program)];
    }
    let path = command.variables().filter(|(name, _)| *name == "PATH");
    let directories = path.flat_map(|(_, path)| std::env::split_paths(path));
    let mut candidates: Vec<_> =
        directories.map(|directory| command.cwd.join(directory).join(&command.program)).collect();
    candidates
        .truncate(candidates.iter().position(|path| is_runnable(path)).map_or(0, |at| at + 1));
    candidates
}

fn is_runnable(path: &std::path::Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok() && path.is_file()
}

fn start(launch: &Launch) -> io::Result<Pid> {
    let argument = ptr::from_ref(launch).cast_mut().cast();
    // SAFETY: signals are blocked so that none of our handlers runs in the child. On Linux this
    // thread waits until the child execs or exits, so `launch` and the stack stay valid for it.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        #[cfg(target_os = "linux")]
        let pid = {
            let mut stack = std::mem::MaybeUninit::<[u128; 2048]>::uninit();
            let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
            libc::clone(in_child, stack.as_mut_ptr().add(1).cast(), flags, argument)
        };
        #[cfg(not(target_os = "linux"))]
        let pid = match libc::fork() {
            0 => in_child(argument),
            pid => pid,
        };
        let started = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        started
    }
}

extern "C" fn in_child(launch: *mut c_void) -> c_int {
    // SAFETY: the pointer is `start`'s argument, and every call is async-signal-safe.
    unsafe {
        let launch = &*launch.cast::<Launch>();
        libc::setsid();
        launch.slot.fill(libc::getpid());
        for &signal in launch.signals_to_reset {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
        if (0..).zip(launch.streams).all(|(number, stream)| libc::dup2(stream, number) >= 0)
            && libc::chdir(launch.cwd.as_ptr()) == 0
        {
            let (program, args, env) =
                (launch.program.as_ptr(), launch.args.as_ptr(), launch.env.as_ptr());
            match launch.tracing {
                Tracing::Off => _ = libc::execve(program, args, env),
                Tracing::Observed => observe::exec_observed(observe::filter(), program, args, env),
            }
        }
        let number = io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL);
        launch.error_number.store(number, Ordering::SeqCst);
        if let Some(pipe) = launch.error_pipe {
            libc::write(pipe, (&raw const number).cast(), size_of::<c_int>());
        }
        libc::_exit(127)
    }
}
