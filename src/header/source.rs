//! The input and the result of parsing a test.

use std::path::{Path, PathBuf};

use super::{Directive, Flag, Location, Vocabulary};
use crate::model::{HeaderDiagnostic, Language, Level, Normalizer, Outline, SourceKind, Spec};

/// A test's file, and what else bears on its expectations.
pub(crate) struct Source<'a> {
    pub path: &'a Path,
    pub language: &'a Language,
    pub suite_root: &'a Path,
    /// From the rules in `testtool.toml` that match it.
    pub rule_flags: Vec<Flag>,
    pub vocabulary: &'a Vocabulary,
    pub directives: &'a [Directive],
    pub output: OutputRules,
    pub stdout_file: Option<PathBuf>,
    pub stderr_file: Option<PathBuf>,
    pub errors_file: Option<PathBuf>,
}

/// What `testtool.toml` says about the output of a test.
#[derive(Default)]
pub(crate) struct OutputRules {
    /// It takes the place of `NAME.stdout`, and need not exist yet.
    pub expected_file: Option<PathBuf>,
    pub merges_stderr: bool,
    pub normalizers: Vec<Normalizer>,
}

#[derive(Debug)]
pub(crate) struct ParsedTest {
    pub kind: SourceKind,
    pub subtests: Vec<String>,
    pub spec: Option<Spec>,
    pub problems: Vec<HeaderDiagnostic>,
    /// The file has no flags, annotations, test functions or expected output to mark it as a test.
    pub unmarked: bool,
    /// It has flags or annotations of its own, which make it a test whatever a rule says.
    pub has_flags: bool,
    /// A directive says that it is no test.
    pub is_helper: bool,
    /// An expectation comment for another test runner. It fails the file if that is a test, but
    /// does not turn a helper into a test.
    pub unread_marker: Option<HeaderDiagnostic>,
}

impl<'a> Source<'a> {
    /// A source without rules, and without files beside it.
    pub(crate) fn new(
        path: &'a Path,
        language: &'a Language,
        suite_root: &'a Path,
        vocabulary: &'a Vocabulary,
    ) -> Source<'a> {
        let (rule_flags, directives, output, stdout_file, stderr_file, errors_file) =
            Default::default();
        Source {
            path,
            language,
            suite_root,
            rule_flags,
            vocabulary,
            directives,
            output,
            stdout_file,
            stderr_file,
            errors_file,
        }
    }
    pub(crate) fn location(&self) -> Location<'_> {
        Location { source: self.path, root: self.suite_root }
    }
}

impl ParsedTest {
    /// The spec is dropped if `problems` contains an error.
    pub(crate) fn new(
        outline: Outline,
        spec: Spec,
        mut problems: Vec<HeaderDiagnostic>,
    ) -> ParsedTest {
        problems.sort_by_key(|problem| problem.line);
        let spec = problems.iter().all(|problem| problem.level < Level::Error).then_some(spec);
        ParsedTest {
            kind: outline.kind,
            subtests: outline.subtests,
            spec,
            problems,
            unmarked: false,
            has_flags: false,
            is_helper: false,
            unread_marker: None,
        }
    }
    pub(crate) fn unreadable(why: String) -> ParsedTest {
        let problems = vec![HeaderDiagnostic::error(1, why)];
        ParsedTest {
            kind: SourceKind::Program,
            subtests: Vec::new(),
            spec: None,
            problems,
            unmarked: false,
            has_flags: false,
            is_helper: false,
            unread_marker: None,
        }
    }
}
