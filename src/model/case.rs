//! A test as discovery finds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Spec;

#[derive(Clone, Debug)]
pub struct TestCase {
    /// The path below the test root, with `/`.
    pub id: String,
    pub path: PathBuf,
    pub language: Arc<Language>,
    pub form: Form,
    /// Test functions in the source, each a result of its own.
    pub parts: Vec<String>,
    /// `None` when `findings` holds an error.
    pub spec: Option<Spec>,
    pub findings: Vec<Finding>,
    /// Changes when the source is edited, on any machine alike.
    pub digest: u64,
}

impl TestCase {
    /// Where the test's own files are.
    pub fn folder(&self) -> &Path {
        if self.form == Form::Package { &self.path } else { crate::files::folder_of(&self.path) }
    }

    /// The files that its header names, and its expected output.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let Some(spec) = &self.spec else { return Vec::new() };
        let mut named: Vec<_> =
            spec.precompile.iter().map(|unit| self.folder().join(unit)).collect();
        if let Some(run) = spec.run() {
            named.extend(run.files.iter().map(|(from, _)| from).chain(&run.stdin).cloned());
            named.extend(run.stdout.iter().chain(&run.stderr).filter_map(
                |expected| match expected {
                    super::ExpectedText::File(path) => Some(path.clone()),
                    super::ExpectedText::Exact(_) => None,
                },
            ));
        }
        named
    }

    /// Whether the file is a result, apart from its test functions.
    pub fn has_own_result(&self) -> bool {
        let traced = self.spec.as_ref().is_some_and(|spec| spec.trace.is_some());
        self.parts.is_empty() || self.form == Form::Program || traced
    }
}

/// An earlier test whose products another one uses.
pub struct Prerequisite {
    pub case: TestCase,
    /// It is what its program leaves that is needed.
    pub runs: bool,
}

/// What the source builds into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Program,
    /// Code without an entry point.
    Unit,
    Library,
    /// A folder of Go tests.
    Package,
}

/// How a suite writes its headers and lays out its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Testtool,
    Dotest,
}

#[derive(Debug)]
pub struct Language {
    /// The name of its toolchain.
    pub name: String,
    pub kind: LanguageKind,
    /// In lower case, without the dot.
    pub extensions: Vec<String>,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LanguageKind {
    Pascal,
    Mettle,
    Go,
    Configured,
}

/// Enough of a language's lexical rules to tell comments from code and strings.
#[derive(Clone, Debug)]
pub struct Syntax {
    pub line_comment: Option<String>,
    pub block_comments: Vec<(String, String)>,
    pub nested_comments: bool,
    pub strings: Strings,
}

impl Syntax {
    pub fn pascal() -> Syntax {
        let block_comments = vec![("{".into(), "}".into()), ("(*".into(), "*)".into())];
        Syntax { block_comments, strings: Strings::Pascal, ..Syntax::c_like(true) }
    }

    pub fn c_like(nested_comments: bool) -> Syntax {
        Syntax {
            line_comment: Some("//".into()),
            block_comments: vec![("/*".into(), "*/".into())],
            nested_comments,
            strings: Strings::C,
        }
    }

    pub fn go() -> Syntax {
        Syntax { strings: Strings::Go, ..Syntax::c_like(false) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strings {
    /// `"..."` and `'.'`, with backslash escapes, on one line.
    C,
    /// As C, and raw strings in backquotes.
    Go,
    /// As C, but over many lines, and `r#"..."#`.
    Rust,
    /// `'...'` without escapes, and the multi-line forms of newer compilers.
    Pascal,
}

/// A fault in how a test is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub gravity: Gravity,
    pub line: u32,
    /// What is wrong, then how to mend it.
    pub message: String,
}

impl Finding {
    pub fn error(line: u32, message: impl Into<String>) -> Finding {
        Finding { gravity: Gravity::Error, line, message: message.into() }
    }

    pub fn warning(line: u32, message: impl Into<String>) -> Finding {
        Finding { gravity: Gravity::Warning, ..Finding::error(line, message) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// No check is lost. `testtool lint` reports it, and `--strict` fails the test.
    Warning,
    /// The test fails.
    Error,
}
