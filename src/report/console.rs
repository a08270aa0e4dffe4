//! Prints to the console.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use super::style;
use crate::text;

/// Prints whole lines. A closed pipe does not stop the run, so the logs are still written.
pub(crate) fn print(lines: impl Display) {
    _ = anstream::stdout().write_all(format!("{lines}\n").as_bytes());
}

/// Prints to standard error, for a command whose standard output is its result.
pub(crate) fn note(message: impl Display) {
    complain(style::paint(style::FAINT, "note:"), message);
}

pub(crate) fn warn(message: impl Display) {
    complain(style::paint(style::CAUTION, "warning:"), message);
}

pub(crate) fn error(message: impl Display) {
    complain(style::paint(style::BAD, "error:"), message);
}

fn complain(label: String, message: impl Display) {
    let message = text::printable(message.to_string()).replace('\n', "\n  | ");
    _ = anstream::stderr().write_all(format!("{label} {message}\n").as_bytes());
}

/// A path as short as it can be from the current directory.
pub(crate) fn shown(path: &Path) -> String {
    let here = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    match text::path(path.strip_prefix(here).unwrap_or(path)) {
        path if path.is_empty() => ".".into(),
        // At the start of a line, `::` is a command to GitHub's runner.
        path if path.trim_start().starts_with("::") => format!("./{path}"),
        path => path,
    }
}
