//! A test as discovery finds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{
    Condition, ExpectedExit, ExpectedText, Goal, HeaderDiagnostic, Language, SourceKind, Spec,
};

#[derive(Clone, Debug)]
pub(crate) struct TestCase {
    /// The path below the test directory, with `/`.
    pub id: String,
    pub path: PathBuf,
    pub language: Arc<Language>,
    pub kind: SourceKind,
    /// Test functions in the source, each a result of its own.
    pub subtests: Vec<String>,
    /// `None` when `problems` holds an error.
    pub spec: Option<Spec>,
    pub problems: Vec<HeaderDiagnostic>,
    /// A digest of the source, which is the same on every machine.
    pub digest: u64,
}

impl TestCase {
    /// Where the test's own files are.
    pub(crate) fn directory(&self) -> &Path {
        if self.kind == SourceKind::Package {
            &self.path
        } else {
            crate::files::directory_of(&self.path)
        }
    }

    /// The files that its header names, and its expected output.
    pub(crate) fn named_files(&self) -> Vec<PathBuf> {
        let Some(spec) = &self.spec else { return Vec::new() };
        let snapshots = spec.run().into_iter().flat_map(|run| run.stdout.iter().chain(&run.stderr));
        let snapshots = snapshots.filter_map(|expected| match expected {
            ExpectedText::File(path) => Some(path),
            ExpectedText::Lines(_) | ExpectedText::Exact(_) => None,
        });
        spec.named_files
            .iter()
            .map(|file| &file.path)
            .chain(snapshots)
            .chain(&spec.pinned_errors)
            .cloned()
            .collect()
    }

    /// Applies `--norun`: the test is built, and nothing of it runs.
    pub(crate) fn drop_run(&mut self) {
        let Some(spec) = &mut self.spec else { return };
        let has_subtests = !std::mem::take(&mut self.subtests).is_empty();
        let has_trace = spec.trace.take().is_some();
        let has_run = match &spec.goal {
            Goal::Run(run) if matches!(run.expected_exit, ExpectedExit::Error(_)) => {
                spec.conditions
                    .push(Condition::Never("its error may come only when it runs".into()));
                true
            }
            Goal::Run(_) => true,
            Goal::BuildThenSkip(_) => self.kind != SourceKind::Package,
            Goal::Build | Goal::Reject | Goal::AnyFailure => false,
        };
        if has_run {
            spec.goal = Goal::Build;
        }
        spec.is_partial = has_run || has_subtests || has_trace;
    }

    /// Whether the file has a result of its own, in addition to those of its test functions.
    pub(crate) fn has_own_result(&self) -> bool {
        let traced = self.spec.as_ref().is_some_and(|spec| spec.trace.is_some());
        self.subtests.is_empty() || self.kind == SourceKind::Program || traced
    }
}

/// An earlier test whose products another one uses.
pub(crate) struct Prerequisite {
    pub case: TestCase,
    /// The earlier test must also be run, because the files that its program writes are needed.
    pub runs: bool,
}
