//! Pairs expected-output files with their tests. A file that no test reads, or that two tests
//! share, is an error.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::model::HeaderDiagnostic;
use crate::{files, paths, text};

/// The `.stdout` and `.stderr` files of one test.
#[derive(Clone, Default)]
pub(super) struct Snapshots {
    pub stdout: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
}

impl Snapshots {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.stdout.iter().chain(&self.stderr)
    }
}

/// The expected-output files of a suite, by their path without the last extension.
#[derive(Default)]
pub(super) struct SnapshotIndex(HashMap<PathBuf, Snapshots>);

impl SnapshotIndex {
    /// Does nothing for a file of another kind.
    pub(super) fn add(&mut self, path: &Path) {
        match files::extension(path).as_str() {
            "stdout" => self.0.entry(stem(path)).or_default().stdout = Some(path.into()),
            "stderr" => self.0.entry(stem(path)).or_default().stderr = Some(path.into()),
            _ => {}
        }
    }

    pub(super) fn of(&self, source: &Path) -> Snapshots {
        let found = (!self.0.is_empty()).then(|| self.0.get(&stem(source)));
        found.flatten().cloned().unwrap_or_default()
    }

    /// Reports `NAME.ext.stdout`, which is not read.
    pub(super) fn misnamed(&self, source: &Path) -> Option<HeaderDiagnostic> {
        let path = self.0.get(&paths::folded(source))?.paths().next()?;
        let meant = source.with_extension(path.extension()?);
        Some(HeaderDiagnostic::error(
            1,
            format!("{} is not read; rename it to {}", name(path), name(&meant)),
        ))
    }

    /// Those that are named after none of the sources.
    pub(super) fn into_orphans<'a>(
        mut self,
        sources: impl Iterator<Item = &'a Path>,
    ) -> Vec<PathBuf> {
        for source in sources {
            if self.0.is_empty() {
                break;
            }
            self.0.remove(&paths::folded(source));
            self.0.remove(&stem(source));
        }
        self.0.values().flat_map(Snapshots::paths).cloned().collect()
    }
}

pub(super) const ORPHAN: &str = "no test reads this expected output; name it after its test, \
    or match it with a `helper = true` rule if it is data";

pub(super) fn shared_with(other: &Path) -> HeaderDiagnostic {
    let message =
        format!("it would share its expected output with {}; rename one of the two", name(other));
    HeaderDiagnostic::error(1, message)
}

fn stem(path: &Path) -> PathBuf {
    paths::folded(&path.with_extension(""))
}

fn name(path: &Path) -> String {
    text::path(path.file_name().unwrap_or_default().as_ref())
}
