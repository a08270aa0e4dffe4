//! Pairs expected-output files with their tests. A file that no test reads, or that two tests
//! share, is an error.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::model::HeaderDiagnostic;
use crate::{files, header, paths, text};

/// Other runners keep expected output in such files.
pub(crate) const FOREIGN_EXTENSIONS: [&str; 5] =
    ["expected", "expect", "expected_output", "golden", "reference_output"];

/// Whether the file is of a kind that `--bless` writes without configuration.
pub(crate) fn is_snapshot(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "stdout" | "stderr" | "errors")
}

/// The files of expected output that are named after one test.
#[derive(Clone, Default)]
pub(super) struct Snapshots {
    pub stdout: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
    pub errors: Option<PathBuf>,
    /// Files with one of `FOREIGN_EXTENSIONS`. A test reads them only if `expected_output` says so.
    pub foreign: Vec<PathBuf>,
}

impl Snapshots {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.stdout.iter().chain(&self.stderr).chain(&self.errors)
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
            "errors" => self.0.entry(stem(path)).or_default().errors = Some(path.into()),
            other if FOREIGN_EXTENSIONS.contains(&other) => {
                self.0.entry(stem(path)).or_default().foreign.push(path.into())
            }
            _ => {}
        }
    }

    pub(super) fn of(&self, source: &Path) -> Snapshots {
        let found = (!self.0.is_empty()).then(|| self.0.get(&stem(source)));
        found.flatten().cloned().unwrap_or_default()
    }

    /// The files named after `source` that are not read automatically, such as `a.expected` or
    /// `a.c.stdout` for `a.c`.
    pub(crate) fn needing_configuration(&self, source: &Path) -> impl Iterator<Item = &PathBuf> {
        let with_extension = self
            .0
            .get(&paths::folded(source))
            .into_iter()
            .flat_map(|files| files.paths().chain(&files.foreign));
        with_extension.chain(self.0.get(&stem(source)).into_iter().flat_map(|files| &files.foreign))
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

/// Reports a file beside `source` that nothing reads.
pub(super) fn unread(file: &Path, source: &Path) -> HeaderDiagnostic {
    let extension = files::extension(file);
    let message = if is_snapshot(file) {
        format!(
            "{} is not read; rename it to {}",
            name(file),
            name(&source.with_extension(extension))
        )
    } else {
        let start = if file.with_extension("") == source { "{source}" } else { "{dir}/{name}" };
        format!(
            "nothing reads {}; set expected_output = \"{start}.{extension}\" in testtool.toml, as {} shows, or add \".{extension}\" to ignore_markers if it is data",
            name(file),
            header::EXISTING_SUITES_PAGE
        )
    };
    HeaderDiagnostic::error(1, message)
}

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
