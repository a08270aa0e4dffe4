//! The console before and after a run.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Write;

use super::print;
use super::style::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::model::{Identity, Phase, TestId, Verdict};
use crate::options::Verbosity;
use crate::record::{Record, Reuse, State, TestResult};
use crate::text;

const NAMES_SHOWN: usize = 10;
const NOTE_LINES: usize = 24;

/// `NAME VERSION for CPU-OS (PATH)`.
pub(crate) fn identity(Identity { name, path, target, .. }: &Identity) -> String {
    let version = target.version.strip_prefix(&format!("{name} ")).unwrap_or(&target.version);
    let title = format!("{name} {version}");
    text::one_line(format!("{} for {}-{} ({path})", title.trim_end(), target.cpu, target.os))
}

/// The command line that reruns one test as this run did, but for its selection.
pub(crate) struct Rerun(pub Vec<OsString>);

impl Rerun {
    pub(crate) fn of(&self, result: &TestResult) -> String {
        let (subtest, variant) = result.id.within(&result.file).unwrap_or_default();
        let filter = format!("--filter={}", TestId::new(&result.file, subtest, None));
        let selection = [Some(filter), variant.map(|variant| format!("--variant={variant}"))];
        let words =
            self.0.iter().cloned().chain(selection.into_iter().flatten().map(OsString::from));
        text::one_line(text::shell_words(words))
    }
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
        let skips = groups(results.iter().filter(|result| result.verdict == Verdict::Skip));
        section(skips.iter().map(|group| {
            let who = if group.len() == 1 {
                group[0].id.to_string()
            } else {
                format!("{} tests", group.len())
            };
            format!("{} {who}: {}", paint(CAUTION, "SKIP"), group[0].cause)
        }));
    }
    for group in groups(results.iter().filter(|result| result.is_new_failure())) {
        print(failure(&group, rerun));
    }
    let fixed = fixed.iter().map(|id| {
        format!("{} {id}: --update-baseline takes it off the list", paint(GOOD, "FIXED"))
    });
    section(fixed);

    let mut lines: Vec<_> = record
        .missing_toolchains
        .iter()
        .map(|why| format!("optional toolchain: {}", text::one_line(why)))
        .collect();
    lines.extend(reuse(results).filter(|_| verbosity != Verbosity::Quiet));
    lines.extend(early_end(record.state));
    let counts = record.counts();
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

/// Results with the same cause, in the order of their first.
fn groups<'a>(results: impl Iterator<Item = &'a TestResult>) -> Vec<Vec<&'a TestResult>> {
    let mut groups: Vec<Vec<&TestResult>> = Vec::new();
    let mut indices = HashMap::new();
    for result in results {
        // A bare exit code is the number of a test's own check, and a diff is its own too.
        let is_its_own = (result.phase == Phase::Run
            && (-255..128).contains(&result.exit)
            && result.output.is_empty())
            || !result.details.is_empty();
        let index = *indices
            .entry((result.phase, &result.cause, is_its_own.then_some(&result.id)))
            .or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(result);
    }
    groups
}

fn failure(group: &[&TestResult], rerun: &Rerun) -> String {
    let first = group[0];
    let place = |result: &TestResult| {
        format!(
            "{}{}",
            result.id,
            result.line.map(|line| format!(", line {line}")).unwrap_or_default()
        )
    };
    let who = if group.len() == 1 {
        place(first)
    } else {
        format!("{} tests with one cause", group.len())
    };
    let mut entry = format!(
        "\n{} {}\n    {}: {}",
        style::verdict(first),
        paint(STRONG, who),
        first.phase,
        first.cause
    );
    entry.push_str(&style::quoted(&first.notes(), NOTE_LINES));
    if group.len() > 1 {
        group
            .iter()
            .take(NAMES_SHOWN)
            .for_each(|result| _ = write!(entry, "\n    - {}", place(result)));
    }
    if group.len() > NAMES_SHOWN {
        _ = write!(entry, "\n    - and {} more, in fail.log", group.len() - NAMES_SHOWN);
    }
    if !first.kept.is_empty() {
        _ = write!(entry, "\n    kept in {}", first.kept);
    }
    let label = if group.len() == 1 { "rerun" } else { "rerun the first" };
    entry + &format!("\n    {}", paint(FAINT, format!("{label}: {}", rerun.of(first))))
}
