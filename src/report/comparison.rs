//! A comparison, on the console and in `compare.log`.

use std::collections::HashSet;
use std::io::{self, Write};

use super::print;
use super::style::{self, BAD, CAUTION, GOOD, paint};
use super::{Rerun, causes, logs, summary};
use crate::difference::{Comparison, Difference, Kind, Measures, Outlier};
use crate::options::Verbosity;
use crate::record::Record;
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

/// `as_run` comes from `Comparison::as_record`: its failures are the differences that fail the
/// comparison. They are printed after the other differences.
pub(crate) fn console(
    comparison: &Comparison,
    as_run: &Record,
    rerun: &Rerun,
    verbosity: Verbosity,
) {
    let failures = as_run.new_failures();
    let failed: HashSet<_> =
        failures.iter().flat_map(|cause| &cause.tests).map(|result| &result.id).collect();
    let mut others: Vec<_> = comparison
        .differences
        .iter()
        .filter(|other| verbosity != Verbosity::Quiet && !failed.contains(&other.id))
        .collect();
    others.sort_by_key(|difference| std::cmp::Reverse(difference.kind));
    let most = if verbosity == Verbosity::Verbose { usize::MAX } else { 12 };
    for kind in others.chunk_by(|a, b| a.kind == b.kind) {
        let label = paint(
            if kind[0].kind == Kind::Fixed { GOOD } else { CAUTION },
            format!("[{}]", kind[0].kind),
        );
        let shown = kind.iter().take(most).map(|Difference { id, summary, details, .. }| {
            format!("{label} {id}\n    {summary}{}", style::quoted(&details.load(), most))
        });
        summary::section(
            shown.chain(
                (kind.len() > most)
                    .then(|| format!("{label} and {} more, in compare.log", kind.len() - most)),
            ),
        );
    }
    for cause in &failures {
        if let Some(Difference { kind, summary, .. }) = comparison.difference_of(&cause.tests[0].id)
        {
            print(causes::block(cause, &paint(BAD, format!("[{kind}]")), summary, rerun));
        }
    }
    let mut lines = Vec::new();
    if verbosity != Verbosity::Quiet {
        lines.push(format!("old: {}", comparison.old.counts()));
        lines.push(format!("new: {}", comparison.new.counts()));
        lines.extend(measures(comparison));
        lines.extend(summary::reuse(comparison.old.results.iter().chain(&comparison.new.results)));
    }
    lines.extend(causes::tally(&failures, as_run.counts().known));
    lines.extend(summary::early_end(comparison.new.state));
    lines.push(paint(if failures.is_empty() { GOOD } else { BAD }, totals(comparison)));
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
            _ if !time.is_significant => "within the noise",
            ..1.0 => "faster",
            _ => "slower",
        };
        lines.push(format!("compile time: {:.2}x ({meaning})", time.value));
        lines.extend(outliers(time_outliers, "ms"));
    }
    lines
}
