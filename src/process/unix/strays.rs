//! Ends processes that left their group (`setsid`, daemons). As a subreaper we become their
//! parent, which is what makes it safe to signal them by id.
//!
//! Linux does not say which command started such a stray process, and a running test may still need
//! one that it started. So a stray is ended once every command that could have started it is over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, WaitOptions};

use super::tree::AdoptedList;

struct Registry {
    next_ticket: u64,
    running: BTreeSet<u64>,
    /// The id of each stray, with the value of `next_ticket` when it was first seen. Only a command
    /// with a lower ticket can have started it.
    strays: BTreeMap<i32, u64>,
    /// Children that the shell left to us before we started, such as `> >(tee log)`.
    /// `None` until [`adopt`], and nothing is ended until then.
    inherited: Option<Vec<i32>>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        next_ticket: 0,
        running: BTreeSet::new(),
        strays: BTreeMap::new(),
        inherited: None,
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn adopt() {
    #[cfg(target_os = "linux")]
    if rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok() {
        registry().inherited = Some(adopted());
    }
}

/// The strays that are alive now.
pub(super) fn current() -> Vec<i32> {
    let Some(inherited) = &registry().inherited else { return Vec::new() };
    adopted().into_iter().filter(|id| !inherited.contains(id)).collect()
}

/// The sequence number of a running command, held from before it is spawned until after it is
/// reaped.
pub(super) struct Ticket(u64);

impl Ticket {
    pub(super) fn take() -> Ticket {
        let mut registry = registry();
        let ticket = registry.next_ticket;
        registry.next_ticket += 1;
        registry.running.insert(ticket);
        Ticket(ticket)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut registry = registry();
        registry.running.remove(&self.0);
        // Ending a stray hands its children to us.
        while registry.end_unneeded() {}
    }
}

impl Registry {
    fn end_unneeded(&mut self) -> bool {
        let Some(inherited) = &self.inherited else { return false };
        let oldest_running = self.running.first().copied().unwrap_or(u64::MAX);
        let mut ended_any = false;
        let known = std::mem::take(&mut self.strays);
        for id in adopted().into_iter().filter(|id| !inherited.contains(id)) {
            let first_later_ticket = known.get(&id).copied().unwrap_or(self.next_ticket);
            if oldest_running < first_later_ticket {
                self.strays.insert(id, first_later_ticket);
            } else if let Some(pid) = Pid::from_raw(id)
                && rustix::process::kill_process(pid, Signal::KILL).is_ok()
            {
                ended_any |= rustix::process::waitpid(Some(pid), WaitOptions::empty()).is_ok();
            }
        }
        ended_any
    }
}

/// This runs after every command, so the list is opened only once.
fn adopted() -> Vec<i32> {
    static LIST: LazyLock<AdoptedList> = LazyLock::new(|| AdoptedList::open(std::process::id()));
    LIST.read()
}
