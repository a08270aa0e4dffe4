//! Keeps the store within its size: what was used longest ago goes first.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A killed run adds files without counting them, so the tally is trusted only this long.
const RECOUNT_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

pub(super) fn mark_used(file: &File) {
    _ = file.set_modified(SystemTime::now());
}

pub(super) fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(4096)
}

pub(crate) fn usage(directory: &Path) -> Usage {
    let entries = std::fs::read_dir(directory.join("entries")).map_or(0, Iterator::count);
    Usage { entries, bytes: contents(directory).iter().map(|(_, size, _)| size).sum() }
}

pub(crate) fn clear(directory: &Path) -> io::Result<()> {
    match fs_err::remove_dir_all(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Evicts files if the store is larger than `limit`. The file `tally` keeps a running total of the
/// size, so that most runs need not list the store.
pub(super) fn bound(directory: &Path, added: u64, limit: u64) -> io::Result<()> {
    let mut options = File::options();
    let mut tally = options.read(true).write(true).create(true).open(directory.join("tally"))?;
    _ = tally.lock();
    let mut written = String::new();
    _ = tally.read_to_string(&mut written);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let trusted = written
        .split_once(' ')
        .and_then(|(bytes, when)| Some((bytes.parse::<u64>().ok()?, when.parse::<u64>().ok()?)))
        .map(|(bytes, when)| (bytes.saturating_add(added), when))
        .filter(|(bytes, when)| *bytes <= limit && now.abs_diff(*when) < RECOUNT_AFTER.as_secs());
    if trusted.is_some() && added == 0 {
        return Ok(());
    }
    let (bytes, counted) = trusted.unwrap_or_else(|| (evict(directory, limit), now));
    tally.set_len(0)?;
    tally.rewind()?;
    write!(tally, "{bytes} {counted}")
}

/// Returns the size that is left.
fn evict(directory: &Path, limit: u64) -> u64 {
    let mut contents = contents(directory);
    let mut size = contents.iter().map(|(_, size, _)| size).sum();
    // Evict down to 90% of the limit, so that the next run need not evict again.
    let goal = if size > limit { limit / 10 * 9 } else { limit };
    contents.sort_unstable();
    for (_, length, path) in contents {
        if size > goal && std::fs::remove_file(path).is_ok() {
            size -= length;
        }
    }
    size
}

fn contents(directory: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let listings = ["entries", "files"].map(|part| std::fs::read_dir(directory.join(part)));
    let described = listings.into_iter().flatten().flatten().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, on_disk(metadata.len()), entry.path()))
    });
    described.collect()
}
