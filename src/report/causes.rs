//! Failures on the console: each cause with its smallest test in full, and a closing count by cause
//! that fits on one screen.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Rerun;
use super::style::{self, BAD, FAINT, STRONG, paint};
use crate::record::{Cause, TestResult};
use crate::text;

const NAMES_SHOWN: usize = 8;
const NOTE_LINES: usize = 24;
/// With the lines around it, the tally fits a screen of 80 columns and 24 rows.
const TALLY_ROWS: usize = 15;
const TALLY_WIDTH: usize = 70;

/// `label` is the verdict, or the kind of difference.
pub(super) fn block(cause: &Cause, label: &str, message: &str, rerun: &Rerun) -> String {
    let (smallest, others) = (cause.tests[0], &cause.tests[1..]);
    let place = |result: &TestResult| {
        format!(
            "{}{}",
            result.id,
            result.line.map(|line| format!(", line {line}")).unwrap_or_default()
        )
    };
    let mut block = match others {
        [] => format!("\n{label} {}", paint(STRONG, place(smallest))),
        _ => {
            let count = paint(STRONG, format!("{} tests with one cause", cause.tests.len()));
            let is_flat = cause.tests.iter().all(|test| test.directory() == ".");
            let directories =
                if is_flat { String::new() } else { format!(", in {}", cause.directories(5)) };
            format!("\n{label} {count}{directories}\n    the smallest is {}", place(smallest))
        }
    };
    _ = write!(block, "\n    {message}{}", style::quoted(&smallest.notes(), NOTE_LINES));
    if !smallest.kept.is_empty() {
        _ = write!(block, "\n    kept in {}", smallest.kept);
    }
    _ = write!(block, "\n    {}", paint(FAINT, format!("rerun: {}", rerun.of(smallest))));
    for other in others.iter().take(NAMES_SHOWN) {
        let own_cause = if other.cause == smallest.cause {
            String::new()
        } else {
            format!(": {}", other.cause)
        };
        _ = write!(block, "\n    - {}{own_cause}", place(other));
    }
    if others.len() > NAMES_SHOWN {
        _ = write!(block, "\n    - and {} more, in the log", others.len() - NAMES_SHOWN);
    }
    block
}

/// Nothing for a single failure, whose block is on the screen already. `known` failures are not in
/// `causes`.
pub(super) fn tally(causes: &[Cause], known: usize) -> Vec<String> {
    let new: usize = causes.iter().map(|cause| cause.tests.len()).sum();
    if new < 2 {
        return Vec::new();
    }
    let mut lines = vec![paint(
        BAD,
        format!("{new} new, {known} known; {}:", text::count(causes.len(), "cause")),
    )];
    let mut rest = causes;
    while let [cause, after @ ..] = rest
        && lines.len() < TALLY_ROWS
    {
        let exit_line = cause.exit_line().map(|line| format!(": {line}")).unwrap_or_default();
        let message = format!("{}: {}{exit_line}", cause.phase, cause.message);
        let (first, second) = wrapped(&message);
        lines.push(format!("{:>5}  {first}", cause.tests.len()));
        lines.extend(
            (!second.is_empty())
                .then(|| format!("       {}", text::shortened(second, TALLY_WIDTH))),
        );
        if cause.tests.len() > 1
            && cause
                .tests
                .iter()
                .any(|test| test.directory() != "." && !cause.message.ends_with(test.directory()))
        {
            lines.push(paint(
                FAINT,
                format!("       in {}", text::shortened(&cause.directories(3), TALLY_WIDTH - 4)),
            ));
        }
        rest = after;
    }
    if !rest.is_empty() {
        let mut phases: BTreeMap<String, usize> = BTreeMap::new();
        rest.iter().for_each(|cause| {
            *phases.entry(cause.phase.to_string()).or_default() += cause.tests.len()
        });
        let phases: Vec<_> =
            phases.iter().map(|(phase, count)| format!("{count} in phase {phase}")).collect();
        lines.push(format!(
            "and {}: {}",
            text::count(rest.len(), "smaller cause"),
            phases.join(", ")
        ));
    }
    lines
}

/// Breaks a long message at a space.
fn wrapped(message: &str) -> (&str, &str) {
    let fitting = &message[..message.floor_char_boundary(TALLY_WIDTH)];
    let end = fitting.rfind(' ').filter(|_| fitting.len() < message.len()).unwrap_or(fitting.len());
    (&message[..end], message[end..].trim_start())
}
