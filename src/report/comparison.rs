//! A comparison, on the console and in `compare.log`.

use std::io::{self, Write};

use super::style::{self, BAD, CAUTION, GOOD, paint};
use super::{logs, summary};
use crate::difference::{Comparison, Difference, Kind, Measures, Outlier};
use crate::options::Verbosity;
use crate::text;

const KINDS: [(Kind, &str); 9] = [
    (Kind::Regressed, "regressed"),
    (Kind::Fixed, "fixed"),
    (Kind::Changed, "changed"),
    (Kind::Unjudged, "not judged"),
    (Kind::Flaky, "flaky"),
    (Kind::OnlyOld, "only in old"),
    (Kind::OnlyNew, "only in new"),
    (Kind::Skipped, "now skipped"),
    (Kind::Unskipped, "no longer skipped"),
];

/// Sorted, and with no times, so that two of them can be diffed.
pub(crate) fn log(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    for Difference { id, kind, summary, details, .. } in &comparison.differences {
        writeln!(out, "[{kind}] {id}")?;
        logs::indented(&format!("{summary}\n{}", details.load()), out)?;
    }
    Ok(())
}

pub(crate) fn console(comparison: &Comparison, strict: bool, verbosity: Verbosity) {
    let mut differences: Vec<_> = comparison.differences.iter().collect();
    differences.retain(|difference| verbosity != Verbosity::Quiet || difference.fails(strict));
    // Regressions last, next to the totals.
    differences.sort_by_key(|difference| std::cmp::Reverse(difference.kind));
    let most = if verbosity == Verbosity::Verbose { usize::MAX } else { 12 };
    for kind in differences.chunk_by(|a, b| a.kind == b.kind) {
        summary::section(kind.iter().map(|difference| {
            let Difference { id, kind, summary, details, .. } = difference;
            let colour = match kind {
                Kind::Fixed => GOOD,
                _ if difference.fails(strict) => BAD,
                _ => CAUTION,
            };
            let (label, details) =
                (paint(colour, format!("[{kind}]")), style::quoted(&details.load(), most));
            format!("{label} {id}\n    {summary}{details}")
        }));
    }
    let mut lines = Vec::new();
    if verbosity != Verbosity::Quiet {
        lines.push(format!("old: {}", comparison.old.counts()));
        lines.push(format!("new: {}", comparison.new.counts()));
        lines.extend(measures(comparison));
        lines.extend(summary::reuse(comparison.old.results.iter().chain(&comparison.new.results)));
    }
    lines.extend(summary::early_end(comparison.new.state));
    let fails = comparison.differences.iter().any(|difference| difference.fails(strict));
    lines.push(paint(if fails { BAD } else { GOOD }, totals(comparison)));
    summary::section(lines.into_iter());
}

pub(crate) fn totals(comparison: &Comparison) -> String {
    let counts = KINDS.iter().map(|(kind, name)| (*kind, comparison.count(*kind), name));
    let counts = counts.filter(|(kind, count, _)| *count > 0 || *kind <= Kind::Changed);
    let counts: String = counts.map(|(_, count, name)| format!(", {count} {name}")).collect();
    format!("{} compared{counts}", text::count(comparison.tests(), "test"))
}

pub(crate) fn measures(comparison: &Comparison) -> Vec<String> {
    let Measures { binaries, identical, size, size_outliers, time, timed_apart, time_outliers } =
        Measures::of(comparison);
    let outliers = |outliers: Vec<Outlier>, unit: &'static str| {
        outliers.into_iter().map(move |Outlier { id, old, new }| {
            format!("  {:.2}x {id} ({old:.0} -> {new:.0} {unit})", new / old)
        })
    };
    let mut lines = Vec::new();
    if let Some(size) = size {
        lines.push(format!("binaries: {identical} of {binaries} identical"));
        lines.push(format!("binary size: {size:.3}x"));
        lines.extend(outliers(size_outliers, "bytes"));
    }
    if let Some(time) = time {
        let meaning = match time.value {
            _ if timed_apart => {
                "not timed side by side; compare two compilers with --no-cache to judge it"
            }
            _ if !time.is_real => "within the noise",
            ..1.0 => "faster",
            _ => "slower",
        };
        lines.push(format!("compile time: {:.2}x ({meaning})", time.value));
        lines.extend(outliers(time_outliers, "ms"));
    }
    lines
}
