//! The table of running children, and the watchdog process that ends them if we are killed.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, WaitOptions};

use super::tree::{self, AdoptedList};

const CAPACITY: usize = 1 << 16;
const FREE: i32 = 0;
const RESERVED: i32 = -1;

/// In memory that the watchdog shares.
struct Table {
    /// No slot from here on has ever been taken.
    used: AtomicUsize,
    ids: [AtomicI32; CAPACITY],
}

fn table() -> io::Result<&'static Table> {
    static TABLE: OnceLock<Option<&Table>> = OnceLock::new();
    // SAFETY: a new mapping is zeroed, which is an empty table, and it is never unmapped.
    let table = TABLE.get_or_init(|| unsafe {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        let address = libc::mmap(std::ptr::null_mut(), size_of::<Table>(), access, flags, -1, 0);
        (address != libc::MAP_FAILED).then(|| &*address.cast::<Table>())
    });
    table.ok_or(io::ErrorKind::OutOfMemory.into())
}

/// One child's place in the table. It must be cleared before the child is reaped, since the id
/// may then pass to another process.
pub(super) struct Slot(&'static AtomicI32);

impl Slot {
    pub(super) fn reserve() -> io::Result<Slot> {
        let table = table()?;
        let take = |id: &AtomicI32| {
            id.compare_exchange(FREE, RESERVED, Ordering::SeqCst, Ordering::SeqCst).is_ok()
        };
        let index = table.ids.iter().position(take).ok_or(io::ErrorKind::QuotaExceeded)?;
        table.used.fetch_max(index + 1, Ordering::SeqCst);
        Ok(Slot(&table.ids[index]))
    }

    /// The child calls this itself, so that there is no moment at which it runs unlisted.
    pub(super) fn fill(&self, id: i32) {
        self.0.store(id, Ordering::SeqCst);
    }

    pub(super) fn clear(&self) {
        self.fill(RESERVED);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.fill(FREE);
    }
}

/// Signals every listed child and each of `orphans`, with their groups and descendants.
pub(super) fn signal_all(signal: Signal, orphans: &[i32]) {
    let Ok(table) = table() else { return };
    let listed =
        table.ids[..table.used.load(Ordering::SeqCst)].iter().map(|id| id.load(Ordering::SeqCst));
    let leaders: Vec<_> = listed.filter(|id| *id > 0).collect();
    let everyone: Vec<_> =
        leaders.iter().chain(orphans).flat_map(|id| tree::with_descendants(*id)).collect();
    for leader in leaders.into_iter().filter_map(Pid::from_raw) {
        _ = rustix::process::kill_process_group(leader, signal);
    }
    for process in everyone.into_iter().filter_map(Pid::from_raw) {
        _ = rustix::process::kill_process(process, signal);
    }
}

/// A process that kills the children when our end of a pipe closes. The kernel closes it even if
/// testtool is killed.
pub(super) struct Watchdog {
    id: Pid,
    lifeline: Option<PipeWriter>,
}

impl Watchdog {
    /// Must be called before any thread is started.
    pub(super) fn start() -> io::Result<Watchdog> {
        table()?;
        let runner = std::process::id();
        let inherited = AdoptedList::open(runner).read();
        let (reader, lifeline) = io::pipe()?;
        // SAFETY: there is only one thread, so the child may run any code.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(lifeline);
                run_watchdog(&reader, runner, inherited)
            }
            id => Ok(Watchdog {
                id: Pid::from_raw(id).ok_or(io::ErrorKind::Other)?,
                lifeline: Some(lifeline),
            }),
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.lifeline = None;
        _ = rustix::process::waitpid(Some(self.id), WaitOptions::empty());
    }
}

/// `not_ours` are children that the runner had before it started any.
fn run_watchdog(lifeline: &PipeReader, runner: u32, mut not_ours: Vec<i32>) -> ! {
    const LOOK_FOR_ORPHANS_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    // In a session of its own it survives a kill of the runner's whole group. It closes the
    // standard streams so that no reader of the runner's output waits for it.
    _ = rustix::process::setsid();
    for stream in (0..3).filter(|stream| *stream != lifeline.as_raw_fd()) {
        // SAFETY: nothing in this process uses them again.
        unsafe { libc::close(stream) };
    }
    not_ours.push(std::process::id() as i32);
    // A daemon that a test started is reparented when the runner dies, so list the daemons
    // regularly while the runner is alive.
    let mut orphans = Vec::new();
    loop {
        let mut latest = AdoptedList::open(runner).read();
        latest.retain(|id| !not_ours.contains(id));
        let latest: Vec<_> = latest.into_iter().map(|id| (id, tree::start_time(id))).collect();
        if std::os::unix::process::parent_id() == runner {
            orphans = latest;
        }
        let mut fds = [PollFd::from_borrowed_fd(lifeline.as_fd(), PollFlags::IN)];
        if rustix::event::poll(&mut fds, Some(&LOOK_FOR_ORPHANS_EVERY)).is_ok_and(|ready| ready > 0)
        {
            break;
        }
    }
    // The start time shows that an id has not passed to another process.
    orphans.retain(|(id, started)| started.is_some() && tree::start_time(*id) == *started);
    signal_all(Signal::KILL, &orphans.iter().map(|(id, _)| *id).collect::<Vec<_>>());
    // SAFETY: it ends the process without running the runner's exit handlers.
    unsafe { libc::_exit(0) }
}
