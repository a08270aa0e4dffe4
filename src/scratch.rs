//! Temporary folders: one for the run, and in it one for each worker.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;

use crate::files;

const PREFIX: &str = "testtool-";
/// Locked while the run lives. A folder whose lock is free was left by a killed run.
const LOCK: &str = "testtool.lock";
/// In a base folder that a run made, and that may be removed with the last run in it.
const MARKER: &str = ".made-by-testtool";

pub struct Scratch {
    folder: PathBuf,
    lock: Option<File>,
    next_worker: AtomicUsize,
    kept: Mutex<Vec<PathBuf>>,
}

impl Scratch {
    pub fn create(base: &Path) -> anyhow::Result<Scratch> {
        clear_abandoned(base);
        // Another run may sweep the folder away before it is locked.
        let (folder, lock) = claim(base)
            .or_else(|_| claim(base))
            .or_else(|_| claim(base))
            .with_context(|| format!("cannot make a temporary folder in {}", base.display()))?;
        let (next_worker, kept) = Default::default();
        Ok(Scratch { folder, lock: Some(lock), next_worker, kept })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn workspace(&self) -> Workspace<'_> {
        Workspace { scratch: self, folder: self.unused_name() }
    }

    fn unused_name(&self) -> PathBuf {
        self.folder.join(format!("W{}", self.next_worker.fetch_add(1, Ordering::Relaxed)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let kept = self.kept.get_mut().map(std::mem::take).unwrap_or_default();
        // The lock goes last, so that a kill in between leaves a folder that gets swept.
        for path in files::entries(&self.folder).filter(|path| !kept.contains(path)) {
            if !path.ends_with(LOCK) {
                _ = remove(&path);
            }
        }
        _ = std::fs::remove_file(self.folder.join(LOCK));
        self.lock = None;
        _ = std::fs::remove_dir(&self.folder);
        let (base, marker) = (files::folder_of(&self.folder), self.folder.with_file_name(MARKER));
        let is_last = files::entries(base).all(|path| path == marker);
        if is_last && std::fs::remove_file(&marker).is_ok() && std::fs::remove_dir(base).is_err() {
            // Another run has just started in it.
            _ = File::create(marker);
        }
    }
}

/// One worker's folder.
pub struct Workspace<'a> {
    scratch: &'a Scratch,
    folder: PathBuf,
}

impl Workspace<'_> {
    /// The folder, with nothing in it.
    pub fn fresh(&mut self) -> io::Result<&Path> {
        if empty(&self.folder).is_err() {
            // It is not made yet, or the last test removed it or left something that cannot go.
            if remove(&self.folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
                self.folder = self.scratch.unused_name();
            }
            fs_err::create_dir_all(&self.folder)?;
        }
        Ok(&self.folder)
    }

    /// Leaves the folder as it is, past the end of the run, and moves on to another.
    pub fn keep(&mut self) -> PathBuf {
        let folder = std::mem::replace(&mut self.folder, self.scratch.unused_name());
        if let Ok(mut kept) = self.scratch.kept.lock() {
            kept.push(folder.clone());
        }
        folder
    }
}

fn claim(base: &Path) -> io::Result<(PathBuf, File)> {
    if !base.exists() {
        std::fs::create_dir_all(base)?;
        File::create(base.join(MARKER))?;
    }
    let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(dunce::canonicalize(base)?)?;
    let lock = File::create_new(folder.path().join(LOCK))?;
    // Where the file system has no locks, no sweeper gets this one either.
    _ = lock.lock();
    std::fs::metadata(folder.path().join(LOCK))?;
    Ok((folder.keep(), lock))
}

pub fn is_run_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn clear_abandoned(base: &Path) {
    for folder in files::entries(base).filter(|path| is_run_folder(path) && !path.is_symlink()) {
        match File::options().write(true).open(folder.join(LOCK)) {
            Ok(lock) if lock.try_lock().is_ok() => {
                files::entries(&folder)
                    .filter(|path| !path.ends_with(LOCK))
                    .for_each(|p| _ = remove(&p));
                _ = remove(&folder);
            }
            // Without a lock file it holds kept products or nothing, unless it is the user's.
            Err(_) if base.join(MARKER).exists() => _ = std::fs::remove_dir(&folder),
            _ => {}
        }
    }
}

/// Whether nothing more can be written in `folder`.
pub fn is_full(_folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::statvfs(_folder).is_ok_and(|disk| {
        // Root may use the reserved blocks. Some file systems count neither blocks nor files.
        let blocks =
            if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        (disk.f_blocks > 0 && blocks == 0) || (disk.f_files > 0 && disk.f_ffree == 0)
    });
    #[cfg(windows)]
    return false;
}

/// Removes what is in `folder`.
pub fn empty(folder: &Path) -> io::Result<()> {
    // A test may have swapped its folder for a link to somewhere that is not ours to empty.
    let metadata = std::fs::symlink_metadata(folder)?;
    if !metadata.is_dir() || metadata.permissions().readonly() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    std::fs::read_dir(folder)?.try_for_each(|entry| remove(&entry?.path()))
}

/// Removes a file or a tree, also one that a test made read-only.
fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path)).or_else(|_| {
        unlock_tree(path);
        std::fs::remove_dir_all(path)
    })
}

fn unlock_tree(root: &Path) {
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
