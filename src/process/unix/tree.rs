//! Reads the process tree from Linux's `/proc`. Elsewhere no process has known children.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The children of a process's main thread, which is the parent of the orphans that it adopts.
pub(super) struct AdoptedList(Option<File>);

impl AdoptedList {
    pub(super) fn open(process: u32) -> AdoptedList {
        AdoptedList(File::open(format!("/proc/{process}/task/{process}/children")).ok())
    }

    /// The kernel writes the list anew for each read from its start.
    pub(super) fn read(&self) -> Vec<i32> {
        let (mut text, mut piece) = (Vec::new(), [0; 4096]);
        while let Some(Ok(length @ 1..)) =
            self.0.as_ref().map(|file| file.read_at(&mut piece, text.len() as u64))
        {
            text.extend(&piece[..length]);
        }
        numbers(&String::from_utf8_lossy(&text))
    }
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
    numbers(&std::fs::read_to_string(path).unwrap_or_default())
}

fn numbers<T: std::str::FromStr>(text: &str) -> Vec<T> {
    text.split_ascii_whitespace().filter_map(|word| word.parse().ok()).collect()
}
