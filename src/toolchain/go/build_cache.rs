//! Gives each build of the Go compiler a build cache of its own.
//!
//! Go keys its cache on the compiler's version string, which stays the same when a release tree
//! is edited and rebuilt. The old compiler's output would then be reused.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files;

/// Only this many caches are kept, apart from those that were used within `MAY_BE_IN_USE`.
const CACHES_KEPT: usize = 4;
const MAY_BE_IN_USE: Duration = Duration::from_secs(60 * 60);
const LAST_USED: &str = "testtool-last-used";

pub(super) struct BuildCache {
    pub directory: PathBuf,
    /// Nothing has been compiled into it yet.
    pub is_empty: bool,
}

impl BuildCache {
    /// It is inside Go's own cache directory, so that projects share it.
    pub(super) fn open(go_cache: &Path, compiler_digest: &str) -> std::io::Result<BuildCache> {
        let directory = go_cache.join("testtool").join(&compiler_digest[..16]);
        let is_empty = !directory.join("README").exists();
        fs_err::create_dir_all(&directory)?;
        fs_err::write(directory.join(LAST_USED), "\n")?;
        if is_empty {
            remove_oldest(files::directory_of(&directory));
        }
        Ok(BuildCache { directory, is_empty })
    }
}

fn remove_oldest(caches: &Path) {
    let last_used =
        |cache: PathBuf| Some((cache.join(LAST_USED).metadata().ok()?.modified().ok()?, cache));
    let mut caches: Vec<_> = files::entries(caches).filter_map(last_used).collect();
    caches.sort();
    for (used, cache) in caches.iter().rev().skip(CACHES_KEPT) {
        if *used + MAY_BE_IN_USE < SystemTime::now() {
            _ = std::fs::remove_dir_all(cache);
        }
    }
}
