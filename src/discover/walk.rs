//! Lists the files below a test directory.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{files, scratch, text};

#[derive(Default)]
pub(super) struct Found {
    /// Each file with its id, sorted by id.
    pub files: Vec<(String, PathBuf)>,
    pub unreadable: Vec<(PathBuf, String)>,
    pub warnings: Vec<String>,
}

/// Lists what is at or below `paths`, or the whole suite if there are none.
pub(super) fn walk(root: &Path, paths: &[PathBuf], ignored: &[PathBuf]) -> Found {
    let mut starts: Vec<(&Path, usize)> = (paths.iter())
        // A file's directory is listed too, for the expected output beside it.
        .map(|path| {
            if path.is_dir() {
                (path.as_path(), usize::MAX)
            } else {
                (files::directory_of(path), 1)
            }
        })
        .collect();
    starts.extend(starts.is_empty().then_some((root, usize::MAX)));
    starts.sort();
    starts.dedup();

    let mut found = Found::default();
    for (start, depth) in starts {
        let ignored = ignored.to_vec();
        let is_walked = move |entry: &DirEntry| {
            let path = entry.path();
            entry.depth() == 0
                || !(belongs_to_a_tool(path)
                    || (entry.file_type().is_dir() && is_ours(path, &ignored)))
        };
        for entry in WalkDir::new(start)
            .follow_links(true)
            .max_depth(depth)
            .into_iter()
            .filter_entry(is_walked)
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => found.files.push((id_of(entry.path(), root), entry.into_path())),
                Err(error) => found.note(error, start, root),
            }
        }
    }
    found.files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    found.files.dedup_by(|a, b| a.0 == b.0);
    found.unreadable.sort();
    found.unreadable.dedup();
    found
}

/// The path below `root`, with `/`.
pub(super) fn id_of(path: &Path, root: &Path) -> String {
    let id = text::path(path.strip_prefix(root).unwrap_or(path));
    if id.is_empty() { ".".into() } else { id }
}

impl Found {
    fn note(&mut self, error: walkdir::Error, start: &Path, root: &Path) {
        let path = error.path().unwrap_or(start).to_owned();
        if error.loop_ancestor().is_some() {
            self.warnings.push(format!(
                "{} links back to a directory above it; not followed",
                text::path(&path)
            ));
        } else if path.is_dir() {
            self.unreadable
                .push((path, error.io_error().map_or(error.to_string(), |e| e.to_string())));
        } else if !belongs_to_a_tool(&path) && path.symlink_metadata().is_ok() {
            // A broken link. If it has a test's name, reading it fails that test.
            self.files.push((id_of(&path, root), path));
        }
    }
}

/// What testtool, git, Emacs and macOS leave among the tests.
fn belongs_to_a_tool(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    matches!(name, b".tmp" | b".testtool" | b".git" | [b'.', b'#' | b'_', ..])
}

/// Whether testtool made this directory for a run or for `repro`. Only it is skipped, because its
/// parent in `bases` may also hold the user's tests.
fn is_ours(directory: &Path, bases: &[PathBuf]) -> bool {
    let has_script = || ["repro.sh", "repro.cmd"].iter().any(|name| directory.join(name).exists());
    bases.iter().any(|base| directory.parent() == Some(base))
        && (scratch::is_run_directory(directory) || has_script())
}
