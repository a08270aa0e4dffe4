//! What a compiler did, in terms that are the same for every toolchain.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::limits;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BuildStatus {
    #[default]
    Accepted,
    /// The compiler reported errors in the source.
    Rejected,
    /// The compiler did not accept its command-line options.
    Refused(String),
    /// The source compiled, but linking or assembling failed.
    LinkFailed(String),
    /// It failed without an error that testtool recognises.
    Unexplained(String),
    /// The compiler's own verification reported that it generated wrong code.
    Miscompiled(String),
    Crashed(String),
    /// Its environment is at fault: a missing tool, a full disk.
    Broken(String),
    /// It built this precompiled unit again.
    Recompiled(String),
    TimedOut(Duration),
    OutOfMemory(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BuildReport {
    pub status: BuildStatus,
    pub diagnostics: Vec<Diagnostic>,
}

impl BuildReport {
    pub(crate) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether some error is certainly about the source.
    pub(crate) fn has_source_error(&self) -> bool {
        self.errors().any(|error| !error.counts_only_if_expected)
    }

    /// Past the limit one error stands for the rest, so that none is silently lost.
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        match self.diagnostics.len().cmp(&limits::ITEMS_PER_STEP) {
            std::cmp::Ordering::Less => self.diagnostics.push(diagnostic),
            std::cmp::Ordering::Equal => self.diagnostics.push(Diagnostic {
                message: format!("more than {} diagnostics", limits::ITEMS_PER_STEP),
                ..Diagnostic::default()
            }),
            std::cmp::Ordering::Greater => {}
        }
    }
}

/// The result of a test's build steps. This is what the cache keeps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Built {
    pub report: BuildReport,
    /// It stopped at a step that builds something the test needs.
    pub in_precompile: bool,
    pub exit: i32,
    pub output: String,
    pub binary: Option<Binary>,
    pub cpu: Duration,
    pub longest_step: Duration,
    /// The commands that ran, as lines for the shell, with the worker's directory masked.
    pub commands: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Binary {
    pub size: u64,
    /// A digest of the contents, without the compiler's version and date stamp.
    pub digest: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Diagnostic {
    pub severity: Severity,
    /// The file name as the compiler printed it, or empty if the diagnostic has no location.
    pub file: String,
    pub line: Option<u32>,
    pub code: String,
    pub message: String,
    /// The error may have a cause outside the source, such as a missing unit. It satisfies a
    /// compile-fail test only if the test names it, with `%ERROR` or an annotation.
    pub counts_only_if_expected: bool,
}

impl Diagnostic {
    /// Whether the diagnostic is in `source`, a full path with `/`. A compiler may print only the
    /// last components of that path.
    pub(crate) fn is_in(&self, source: &str) -> bool {
        let file = if cfg!(windows) { self.file.replace('\\', "/") } else { self.file.clone() };
        let rest = source.strip_suffix(file.trim_start_matches("./"));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    }

    pub(crate) fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "{}:{line}: ", self.file_name())?;
        }
        write!(f, "{}: {}", self.severity, self.message)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Severity {
    #[default]
    Error,
    Warning,
    Note,
    Hint,
}

impl Severity {
    /// Reads the words that compilers and annotations use, in any letter case.
    pub(crate) fn parse(word: &[u8]) -> Option<Severity> {
        Some(match word.to_ascii_lowercase().as_slice() {
            b"error" | b"fatal" | b"fatal error" => Severity::Error,
            b"warning" | b"warn" => Severity::Warning,
            b"note" => Severity::Note,
            b"hint" | b"help" => Severity::Hint,
            _ => return None,
        })
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
            Severity::Hint => "hint",
        })
    }
}
