//! Reads the process tree from Linux's `/proc`. Elsewhere no process has known children.

use std::path::Path;

/// A subreaper's main thread is the parent of the orphans that it adopts.
pub(super) fn adopted_by(process: u32) -> Vec<i32> {
    numbers_in(format!("/proc/{process}/task/{process}/children"))
}

pub(super) fn with_descendants(root: i32) -> Vec<i32> {
    let (mut found, mut next) = (vec![root], 0);
    while let Some(&id) = found.get(next) {
        for task in crate::files::entries(format!("/proc/{id}/task").as_ref()) {
            found.extend(numbers_in::<i32>(task.join("children")));
        }
        next += 1;
    }
    found
}

/// The resident memory of a process and its descendants.
pub(super) fn resident_bytes(root: i32) -> u64 {
    let pages = |id| numbers_in::<u64>(format!("/proc/{id}/statm")).get(1).copied();
    with_descendants(root).into_iter().filter_map(pages).sum::<u64>()
        * rustix::param::page_size() as u64
}

/// In clock ticks since the system started.
pub(super) fn start_time(id: i32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    status.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()
}

fn numbers_in<T: std::str::FromStr>(path: impl AsRef<Path>) -> Vec<T> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.split_ascii_whitespace().filter_map(|word| word.parse().ok()).collect()
}
