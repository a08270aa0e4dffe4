//! The console before and after a run.

use super::style::{self, BAD, CAUTION, FAINT, GOOD, paint};
use super::{Rerun, causes, print};
use crate::model::{Identity, TestId, Verdict};
use crate::options::Verbosity;
use crate::record::{self, Cause, Record, Reuse, State, TestResult};
use crate::text;

/// `NAME VERSION for CPU-OS (PATH)`.
pub(crate) fn identity(Identity { name, path, target, .. }: &Identity) -> String {
    let version = target.version.strip_prefix(&format!("{name} ")).unwrap_or(&target.version);
    let title = format!("{name} {version}");
    text::one_line(format!("{} for {}-{} ({path})", title.trim_end(), target.cpu, target.os))
}

pub(crate) fn closing(record: &Record, rerun: &Rerun, fixed: &[&TestId], verbosity: Verbosity) {
    let results = &record.results;
    if verbosity != Verbosity::Quiet {
        let remarked =
            |result: &&TestResult| result.verdict == Verdict::Pass && !result.cause.is_empty();
        let remark = |result: &TestResult| {
            format!("{} {}: {}", style::verdict(result), result.id, result.cause)
        };
        section(results.iter().filter(remarked).map(remark));
        let skips = record::causes(results.iter().filter(|result| result.verdict == Verdict::Skip));
        section(skips.iter().map(|Cause { message, tests, .. }| {
            let who = if let [only] = tests[..] {
                only.id.to_string()
            } else {
                format!("{} tests", tests.len())
            };
            format!("{} {who}: {message}", paint(CAUTION, "SKIP"))
        }));
    }
    let failures = record.new_failures();
    for cause in &failures {
        let smallest = cause.tests[0];
        print(causes::block(
            cause,
            &style::verdict(smallest),
            &format!("{}: {}", smallest.phase, smallest.cause),
            rerun,
        ));
    }
    let fixed = fixed.iter().map(|id| {
        format!("{} {id}: --update-baseline removes it from the baseline", paint(GOOD, "FIXED"))
    });
    section(fixed);

    let mut lines: Vec<_> = record
        .missing_toolchains
        .iter()
        .map(|why| format!("optional toolchain: {}", text::one_line(why)))
        .collect();
    lines.extend(reuse(results).filter(|_| verbosity != Verbosity::Quiet));
    let counts = record.counts();
    lines.extend(causes::tally(&failures, counts.known));
    lines.extend(early_end(record.state));
    lines.extend(record.left_out_notice().map(|notice| paint(CAUTION, notice)));
    let colour = if counts.failed > counts.known { BAD } else { GOOD };
    lines.push(paint(colour, format!("{counts} ({} ms)", record.duration_ms)));
    section(lines.into_iter());
}

/// Baseline entries whose test the suite no longer has.
pub(crate) fn gone(ids: &[TestId], remedy: &str) {
    section(
        ids.iter()
            .map(|id| format!("{} {id}: there is no such test; {remedy}", paint(CAUTION, "GONE"))),
    );
}

pub(super) fn early_end(state: State) -> Option<String> {
    match state {
        State::Complete => None,
        State::Stopped => Some(paint(CAUTION, "stopped early; the other tests did not run")),
        State::Interrupted => Some(paint(CAUTION, "interrupted; the other tests did not run")),
    }
}

pub(super) fn reuse<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Option<String> {
    let (mut builds, mut reused, mut links) = (0, 0, 0);
    for result in results {
        builds += usize::from(result.compile_ms.is_some());
        reused += usize::from(result.reused == Reuse::Build);
        links += usize::from(result.reused == Reuse::Link);
    }
    let links =
        if links > 0 { format!(", and {}", text::count(links, "link")) } else { String::new() };
    (builds > 0).then(|| {
        paint(FAINT, format!("reused {reused} of {}{links}", text::count(builds, "build")))
    })
}

/// Lines after a blank one, if there are any.
pub(super) fn section(lines: impl Iterator<Item = String>) {
    let text: String = lines.map(|line| format!("\n{line}")).collect();
    if !text.is_empty() {
        print(text);
    }
}
