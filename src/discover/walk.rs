//! Lists the files below a test root.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Suite;
use crate::{files, scratch, text};

#[derive(Default)]
pub struct Found {
    /// With their ids, sorted by those.
    pub files: Vec<(String, PathBuf)>,
    pub unreadable: Vec<(PathBuf, String)>,
    pub warnings: Vec<String>,
}

/// Lists what is at or below `paths`, or the whole suite if there are none.
pub fn walk(suite: &Suite, paths: &[PathBuf]) -> Found {
    let mut starts: Vec<(&Path, usize)> =
        (paths.iter())
            // A file's folder is listed too, for the expected output beside it.
            .map(|path| {
                if path.is_dir() {
                    (path.as_path(), usize::MAX)
                } else {
                    (files::folder_of(path), 1)
                }
            })
            .collect();
    starts.extend(starts.is_empty().then_some((suite.root.as_path(), usize::MAX)));
    starts.sort();
    starts.dedup();

    let mut found = Found::default();
    for (start, depth) in starts {
        let ignored = suite.ignored.clone();
        let is_walked = move |entry: &DirEntry| {
            let path = entry.path();
            entry.depth() == 0
                || !(is_litter(path) || (entry.file_type().is_dir() && is_ours(path, &ignored)))
        };
        for entry in WalkDir::new(start)
            .follow_links(true)
            .max_depth(depth)
            .into_iter()
            .filter_entry(is_walked)
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => found.files.push((suite.id_of(entry.path()), entry.into_path())),
                Err(error) => found.note(error, start, suite),
            }
        }
    }
    found.files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    found.files.dedup_by(|a, b| a.0 == b.0);
    found.unreadable.sort();
    found.unreadable.dedup();
    found
}

impl Found {
    fn note(&mut self, error: walkdir::Error, start: &Path, suite: &Suite) {
        let path = error.path().unwrap_or(start).to_owned();
        if error.loop_ancestor().is_some() {
            self.warnings.push(format!(
                "{} links back to a folder above it; not followed",
                text::path(&path)
            ));
        } else if path.is_dir() {
            self.unreadable
                .push((path, error.io_error().map_or(error.to_string(), |e| e.to_string())));
        } else if !is_litter(&path) && path.symlink_metadata().is_ok() {
            // A broken link. If it has a test's name, reading it fails that test.
            self.files.push((suite.id_of(&path), path));
        }
    }
}

/// What testtool, git, Emacs and macOS leave among the tests.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    matches!(name, b".tmp" | b".testtool" | b".git" | [b'.', b'#' | b'_', ..])
}

/// A run's or a reproduction's folder. The folder that it is in may hold the user's tests too.
fn is_ours(folder: &Path, bases: &[PathBuf]) -> bool {
    let has_script = || ["repro.sh", "repro.cmd"].iter().any(|name| folder.join(name).exists());
    bases.iter().any(|base| folder.parent() == Some(base))
        && (scratch::is_run_folder(folder) || has_script())
}
