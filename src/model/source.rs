//! A language, and what its conventions say about a source file.

use crate::lexer::Syntax;

/// The files that one or more toolchains take.
#[derive(Debug)]
pub(crate) struct Language {
    /// For a language that `testtool.toml` describes, the name of its toolchain.
    pub name: String,
    /// The toolchains that take it, the default first. No other language has any of them.
    pub toolchains: Vec<String>,
    /// In lower case, without the dot.
    pub extensions: Vec<String>,
    pub syntax: Syntax,
    pub conventions: Conventions,
}

impl PartialEq for Language {
    fn eq(&self, other: &Language) -> bool {
        self.toolchains == other.toolchains
    }
}

/// What a language's tests say in other ways than with flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conventions {
    pub outline: fn(&[u8]) -> Outline,
    /// A single file may hold subtests, so a filter cannot rule it out by its name.
    pub files_have_subtests: bool,
    pub packages: Option<Packages>,
    /// Words such as `exit` or `halt` that are followed by an exit code. They are used to find the
    /// line at which a test exited.
    pub exit_words: &'static [&'static str],
}

impl Conventions {
    /// Every file is a program.
    pub(crate) const NONE: Conventions = Conventions {
        outline: |_| Outline::default(),
        files_have_subtests: false,
        packages: None,
        exit_words: &["exit", "_exit", "quick_exit", "return"],
    };
}

/// Files whose name ends in `suffix` hold subtests, and make their directory one test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packages {
    pub suffix: &'static str,
    pub outline: fn(&[u8]) -> Outline,
}

/// What a source is, as far as can be told without compiling it.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub kind: SourceKind,
    pub subtests: Vec<String>,
    /// Benchmarks run only when asked for. They are used as a package's subtests only if it has no
    /// test functions.
    pub benchmarks: Vec<String>,
    pub comment_expectation: Option<CommentExpectation>,
    /// Unless the test says otherwise, the program must print nothing.
    pub expects_silence: bool,
    pub problems: Vec<HeaderDiagnostic>,
    /// Why it cannot run, though it is meant to be a program.
    pub cannot_run: Option<&'static str>,
}

/// An expectation in a comment of the language's own convention, such as Go's `// Output:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CommentExpectation {
    Output(Vec<u8>),
    Error(Vec<u8>),
    Skip(String),
}

/// What the source builds into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SourceKind {
    #[default]
    Program,
    /// Code without an entry point.
    Unit,
    Library,
    /// A directory whose files hold subtests.
    Package,
}

/// A fault in how a test is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HeaderDiagnostic {
    pub level: Level,
    pub line: u32,
    /// What is wrong, then how to fix it.
    pub message: String,
}

impl HeaderDiagnostic {
    pub(crate) fn error(line: u32, message: impl Into<String>) -> HeaderDiagnostic {
        HeaderDiagnostic { level: Level::Error, line, message: message.into() }
    }

    pub(crate) fn warning(line: u32, message: impl Into<String>) -> HeaderDiagnostic {
        HeaderDiagnostic { level: Level::Warning, ..HeaderDiagnostic::error(line, message) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// Every expectation is still checked. `testtool lint` reports the warning, and `--strict`
    /// fails the test.
    Warning,
    /// The test fails.
    Error,
}
