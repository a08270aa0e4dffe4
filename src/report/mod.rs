//! Presents results. Reporters only read the record, whose text is already printable; each
//! adds the escaping of its own format.

pub mod comparison;
pub mod github;
pub mod html;
pub mod junit;
pub mod logs;
mod progress;
pub mod script;
mod style;
pub mod summary;

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

pub use progress::Progress;

use crate::model::Finding;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Prints whole lines. A reader that has gone away does not stop the run: the logs matter more.
pub fn say(lines: impl Display) {
    _ = anstream::stdout().write_all(format!("{lines}\n").as_bytes());
}

pub fn warn(message: impl Display) {
    complain(style::paint(style::CAUTION, "warning:"), message);
}

pub fn error(message: impl Display) {
    complain(style::paint(style::BAD, "error:"), message);
}

fn complain(label: String, message: impl Display) {
    let message = text::printable(message.to_string()).replace('\n', "\n  | ");
    _ = anstream::stderr().write_all(format!("{label} {message}\n").as_bytes());
}

/// A path as short as it can be from the current folder.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    match text::path(path.strip_prefix(here).unwrap_or(path)) {
        path if path.is_empty() => ".".into(),
        // At the start of a line, `::` is a command to GitHub's runner.
        path if path.trim_start().starts_with("::") => format!("./{path}"),
        path => path,
    }
}

/// `file:line: message`, as editors read it.
pub fn located(path: &Path, finding: &Finding) -> String {
    format!("{}:{}: {}", shown(path), finding.line, finding.message)
}
