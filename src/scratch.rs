//! Temporary directories: one for the run, and in it one for each worker.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;

use crate::files;

const PREFIX: &str = "testtool-";
/// Locked while the run lives. A directory whose lock is free was left by a killed run.
const LOCK: &str = "testtool.lock";
/// This file marks a base directory that testtool created. The last run to leave such a directory
/// removes it.
const MARKER: &str = ".made-by-testtool";

pub(crate) struct Scratch {
    directory: PathBuf,
    lock: Option<File>,
    next_worker: AtomicUsize,
    kept: Mutex<Vec<PathBuf>>,
}

impl Scratch {
    pub(crate) fn create(base: &Path) -> anyhow::Result<Scratch> {
        clear_abandoned(base);
        // Retry, because another run may remove the new directory as abandoned before it is locked.
        let (directory, lock) = claim(base)
            .or_else(|_| claim(base))
            .or_else(|_| claim(base))
            .with_context(|| format!("cannot make a temporary directory in {}", base.display()))?;
        let (next_worker, kept) = Default::default();
        Ok(Scratch { directory, lock: Some(lock), next_worker, kept })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.directory
    }

    pub(crate) fn workspace(&self) -> Workspace<'_> {
        Workspace { scratch: self, directory: self.unused_name() }
    }

    fn unused_name(&self) -> PathBuf {
        self.directory.join(format!("W{}", self.next_worker.fetch_add(1, Ordering::Relaxed)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let kept = self.kept.get_mut().map(std::mem::take).unwrap_or_default();
        // The lock file is removed last. If something could not be removed, the lock file stays, so
        // that `clear_abandoned` in a later run tries again.
        if remove_products(&self.directory, &kept) || !kept.is_empty() {
            _ = std::fs::remove_file(self.directory.join(LOCK));
        }
        self.lock = None;
        _ = std::fs::remove_dir(&self.directory);
        let (base, marker) =
            (files::directory_of(&self.directory), self.directory.with_file_name(MARKER));
        let is_last = files::entries(base).all(|path| path == marker);
        if is_last && std::fs::remove_file(&marker).is_ok() && std::fs::remove_dir(base).is_err() {
            // Another run has just started in it.
            _ = File::create(marker);
        }
    }
}

/// One worker's directory.
pub(crate) struct Workspace<'a> {
    scratch: &'a Scratch,
    directory: PathBuf,
}

impl Workspace<'_> {
    /// The directory, with nothing in it.
    pub(crate) fn fresh(&mut self) -> io::Result<&Path> {
        if empty(&self.directory).is_err() {
            // The directory does not exist yet, or the last test removed it or left a file that
            // cannot be deleted.
            if remove(&self.directory).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
                self.directory = self.scratch.unused_name();
            }
            fs_err::create_dir_all(&self.directory)?;
        }
        Ok(&self.directory)
    }

    /// Leaves the directory as it is, past the end of the run, and moves on to another.
    pub(crate) fn keep(&mut self) -> PathBuf {
        let directory = std::mem::replace(&mut self.directory, self.scratch.unused_name());
        if let Ok(mut kept) = self.scratch.kept.lock() {
            kept.push(directory.clone());
        }
        directory
    }
}

fn claim(base: &Path) -> io::Result<(PathBuf, File)> {
    if !base.exists() {
        std::fs::create_dir_all(base)?;
        File::create(base.join(MARKER))?;
    }
    let directory =
        tempfile::Builder::new().prefix(PREFIX).tempdir_in(dunce::canonicalize(base)?)?;
    let lock = File::create_new(directory.path().join(LOCK))?;
    // If the file system has no locks, `clear_abandoned` cannot take this lock either, and so
    // leaves the directory alone.
    _ = lock.lock();
    std::fs::metadata(directory.path().join(LOCK))?;
    Ok((directory.keep(), lock))
}

pub(crate) fn is_run_directory(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn clear_abandoned(base: &Path) {
    for directory in
        files::entries(base).filter(|path| is_run_directory(path) && !path.is_symlink())
    {
        match File::options().write(true).open(directory.join(LOCK)) {
            Ok(lock) if lock.try_lock().is_ok() && remove_products(&directory, &[]) => {
                // Windows does not remove a directory while a file in it is open.
                drop(lock);
                _ = remove(&directory);
            }
            // Without a lock file, the directory is empty or holds files kept by `--keep-temp`.
            // Remove it only if it is empty and testtool created `base`.
            Err(_) if base.join(MARKER).exists() => _ = std::fs::remove_dir(&directory),
            _ => {}
        }
    }
}

/// Removes all but the lock file and `kept` from a run's directory, and says whether it could.
fn remove_products(directory: &Path, kept: &[PathBuf]) -> bool {
    let products =
        files::entries(directory).filter(|path| !path.ends_with(LOCK) && !kept.contains(path));
    products.filter(|path| remove(path).is_err()).count() == 0
}

/// Whether nothing more can be written in `directory`.
pub(crate) fn is_full(_directory: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::statvfs(_directory).is_ok_and(|disk| {
        // Root may use the reserved blocks. Some file systems count neither blocks nor files.
        let blocks =
            if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        (disk.f_blocks > 0 && blocks == 0) || (disk.f_files > 0 && disk.f_ffree == 0)
    });
    #[cfg(windows)]
    return false;
}

/// Removes what is in `directory`.
pub(crate) fn empty(directory: &Path) -> io::Result<()> {
    // A test may have swapped its directory for a link to somewhere that is not ours to empty.
    let metadata = std::fs::symlink_metadata(directory)?;
    if !metadata.is_dir() || metadata.permissions().readonly() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    std::fs::read_dir(directory)?.try_for_each(|entry| remove(&entry?.path()))
}

/// Removes a file or a tree, also one that a test made read-only.
fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path)).or_else(|_| {
        make_directories_writable(path);
        std::fs::remove_dir_all(path)
    })
}

fn make_directories_writable(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let Some(metadata) = std::fs::symlink_metadata(&path).ok().filter(|m| m.is_dir()) else {
            continue;
        };
        let mut permissions = metadata.permissions();
        #[cfg(unix)]
        std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, 0o700);
        #[cfg(windows)]
        permissions.set_readonly(false);
        _ = std::fs::set_permissions(&path, permissions);
        pending.extend(files::entries(&path));
    }
}
