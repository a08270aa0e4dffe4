//! What reading a test needs, and what it gives.

use std::path::{Path, PathBuf};

use super::{Flag, Location, Vocabulary};
use crate::model::{HeaderDiagnostic, Language, Level, Outline, SourceKind, Spec};

/// A test's file, and what else bears on its expectations.
pub(crate) struct Source<'a> {
    pub path: &'a Path,
    pub language: &'a Language,
    pub suite_root: &'a Path,
    /// From the rules in `testtool.toml` that match it.
    pub rule_flags: Vec<Flag>,
    pub vocabulary: &'a Vocabulary,
    pub stdout_file: Option<PathBuf>,
    pub stderr_file: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct ParsedTest {
    pub kind: SourceKind,
    pub subtests: Vec<String>,
    pub spec: Option<Spec>,
    pub problems: Vec<HeaderDiagnostic>,
    /// Nothing in or about the file says that it is a test, apart from its form.
    pub unmarked: bool,
    /// It has flags or annotations of its own, which make it a test whatever a rule says.
    pub has_flags: bool,
}

impl Source<'_> {
    pub(crate) fn location(&self) -> Location<'_> {
        Location { source: self.path, root: self.suite_root }
    }
}

impl ParsedTest {
    /// An error among `problems` takes the spec away.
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
        }
    }
}
