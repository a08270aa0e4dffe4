//! Colours, and the way that text from tests is set off on the console.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

use crate::model::Verdict;
use crate::record::TestResult;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const CAUTION: Style = AnsiColor::Yellow.on_default();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const STRONG: Style = Style::new().bold();

pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(super) fn verdict(result: &TestResult) -> String {
    let style = match result.verdict {
        Verdict::Pass if !result.flaky => GOOD,
        Verdict::Fail if !result.known => BAD,
        _ => CAUTION,
    };
    let marks = [(result.known, " (known)"), (result.flaky, " (flaky)")];
    let marks: String =
        marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
    paint(style, format!("{}{marks}", result.verdict))
}

/// Quotes at most `most` lines, each after a `|`, so that none can be mistaken for testtool's own
/// output or for a command to a CI runner. Diffs are coloured.
pub(super) fn quoted(text: &str, most: usize) -> String {
    const LONGEST: usize = 1500;
    let lines: Vec<_> = text.lines().collect();
    let (head, tail) =
        if lines.len() <= most { (lines.len(), 0) } else { (most - most / 4, most / 4) };
    let (mut quoted, mut in_diff) = (String::new(), false);
    for (index, line) in lines.iter().enumerate() {
        in_diff =
            line.starts_with("--- ") || (in_diff && line.starts_with([' ', '+', '-', '@', '\\']));
        let style = match line.as_bytes() {
            [b'+', ..] if in_diff => GOOD,
            [b'-', ..] if in_diff => AnsiColor::Red.on_default(),
            [b'@', ..] if in_diff => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        let shown = if index < head || index >= lines.len() - tail {
            paint(style, crate::text::shortened(line, LONGEST))
        } else if index == head {
            paint(FAINT, format!("[... {} more lines in the log ...]", lines.len() - head - tail))
        } else {
            continue;
        };
        _ = write!(quoted, "\n    {} {shown}", paint(FAINT, "|"));
    }
    quoted
}
