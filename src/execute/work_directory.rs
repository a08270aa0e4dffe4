//! Describes a worker's directory to the cache, in terms that are the same in every run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use crate::digest::DigestBuilder;
use crate::process::Command;
use crate::stamp::Stamp;
use crate::{cache, files, limits, text};

/// Stand for the names of the run's and the worker's directories. No path has these characters.
const RUN: &str = "\u{E000}";
const WORKER: &str = "\u{E001}";

/// The parts of the directory's path that differ: `testtool-a1B2c3/W0`, and `testtool-a1B2c3`.
fn names(work: &Path) -> [Vec<u8>; 2] {
    let [worker, run] = [work, files::directory_of(work)]
        .map(|directory| directory.file_name().unwrap_or_default());
    [
        Path::new(run).join(worker).into_os_string().into_encoded_bytes(),
        run.as_encoded_bytes().into(),
    ]
}

pub(super) fn masked(bytes: &[u8], work: &Path) -> Vec<u8> {
    let [worker, run] = names(work);
    bytes.replace(worker, WORKER).replace(run, RUN)
}

/// A command as the cache keeps it for the logs.
pub(super) fn command_line(command: &Command, work: &Path) -> String {
    text::printable(masked(&command.shell_line(), work))
}

pub(super) fn unmasked(line: &str, work: &Path) -> Vec<u8> {
    let [worker, run] = names(work);
    line.as_bytes().replace(WORKER, worker).replace(RUN, run)
}

pub(super) fn is_named_in(file: &Path, work: &Path) -> bool {
    let [_, run] = names(work);
    let found = std::fs::File::open(file).and_then(|file| files::find_all(&[&run], file));
    found.ok().is_none_or(|found| found[0])
}

/// The files and empty directories in the directory at one moment.
pub(super) struct Contents(BTreeMap<PathBuf, Stamp>);

impl Contents {
    /// `None` if it holds anything else, such as a link.
    pub(super) fn of(work: &Path) -> Option<Contents> {
        let mut contents = BTreeMap::new();
        for entry in WalkDir::new(work).min_depth(1) {
            let entry = entry
                .ok()
                .filter(|entry| entry.file_type().is_file() || entry.file_type().is_dir())?;
            if entry.file_type().is_file() || files::entries(entry.path()).next().is_none() {
                contents.insert(entry.path().to_owned(), Stamp::of(entry.path())?);
            }
        }
        Some(Contents(contents))
    }

    /// Adds the names and contents to `key`. `None` if a file is too large, or is a source that
    /// uses the date or time of its compile.
    pub(super) fn add_to(&self, key: &mut DigestBuilder, work: &Path) -> Option<()> {
        for (path, stamp) in &self.0 {
            key.add_path(path.strip_prefix(work).ok()?);
            if stamp.is_file {
                let contents = files::read(path, limits::SOURCE).ok()?;
                if !contents.contains(&0) && cache::mentions_date_macro(&contents) {
                    return None;
                }
                key.add(masked(&contents, work));
            }
        }
        Some(())
    }

    /// The files that have been added since. `None` if anything else changed: a file was edited or
    /// removed, or an empty directory was added.
    pub(super) fn added_in(&self, work: &Path) -> Option<Vec<PathBuf>> {
        let Contents(mut now) = Contents::of(work)?;
        let are_kept = self.0.iter().all(|(path, stamp)| now.remove(path) == Some(*stamp));
        (are_kept && now.values().all(|stamp| stamp.is_file)).then(|| now.into_keys().collect())
    }
}
