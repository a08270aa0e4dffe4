//! One self-contained page. The results go in as JSON, and its script puts them on the page
//! only as text.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Component, Path};

use bstr::ByteSlice;
use serde::Serialize;

use super::{Rerun, comparison, shown, summary};
use crate::difference::{Comparison, pair};
use crate::model::{TestId, Verdict};
use crate::record::{self, Cause, Record, State, TestResult};
use crate::{discover, files, limits, text};

const PAGE: &str = include_str!("page.html");
/// Past this much output and source, the rest is left to the logs, so that the page still opens.
const DETAIL_BUDGET: usize = 24 << 20;
const SOURCE_LINES: usize = 300;

#[derive(Serialize)]
struct Heading {
    outcome: String,
    /// The name of a colour class.
    tone: &'static str,
    totals: String,
    /// Warnings that qualify the outcome, such as that only one shard ran.
    caveats: Vec<String>,
    facts: Vec<String>,
    groups: Vec<Group>,
    /// Worker, start, duration, and whether it failed.
    timeline: Vec<(usize, f32, f32, bool)>,
}

/// A cause of failures, or a reason for skips.
#[derive(Serialize)]
struct Group {
    is_skip: bool,
    count: usize,
    message: String,
    /// Its directories, or the failing line if the message names the directory.
    context: String,
    smallest: TestId,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    file: &'a str,
    directory: &'a str,
    status: String,
    phase: String,
    ms: f32,
    cause: &'a str,
    /// An index into `Heading::groups`.
    group: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sections: Vec<Section>,
}

/// A titled text below a test.
#[derive(Default, Serialize)]
struct Section {
    title: String,
    text: String,
    /// For a source: the number of its first line here, and the line to mark.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<(usize, Option<u32>)>,
}

impl Section {
    fn new(title: impl Into<String>, text: String) -> Section {
        Section { title: title.into(), text, lines: None }
    }
}

pub(crate) fn run(
    record: &Record,
    baseline: Option<&Path>,
    suite_root: &Path,
    rerun: &Rerun,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut heading = Heading::of(
        record,
        "new failure",
        format!("{} ({} ms)", record.counts(), record.duration_ms),
        &[record],
    );
    heading.facts = facts("", record);
    heading.caveats.extend(baseline.map(|path| {
        format!(
            "The baseline {} excuses {}.",
            shown(path),
            text::count(record.counts().known, "known failure")
        )
    }));
    let mut page = Page::begin(heading, record, suite_root, rerun, out)?;
    for result in &record.results {
        let status = match result.verdict {
            Verdict::Fail if result.known => "KNOWN".into(),
            Verdict::Pass if result.flaky => "FLAKY".into(),
            verdict => verdict.to_string(),
        };
        let is_notable = result.flaky || matches!(result.verdict, Verdict::Fail | Verdict::Xfail);
        let notes = Some(result.notes())
            .filter(|notes| !notes.is_empty())
            .map(|notes| Section::new("Output", notes));
        let source = is_notable.then(|| page.source(result));
        page.row(result, status, &result.cause, notes.into_iter().chain(source).collect())?;
    }
    page.end()
}

/// `as_run` comes from `Comparison::as_record`: its failures are the differences that fail the
/// comparison.
pub(crate) fn comparison(
    compared: &Comparison,
    as_run: &Record,
    suite_root: &Path,
    rerun: &Rerun,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Comparison { old, new, .. } = compared;
    let timed = if compared.side_by_side { vec![old, new] } else { vec![new] };
    let as_run = Record {
        shard: new.shard,
        options: new.options.clone(),
        whole_suite: new.whole_suite,
        ..as_run.clone()
    };
    let mut heading = Heading::of(&as_run, "regression", comparison::totals(compared), &timed);
    heading.facts =
        [facts("old: ", old), facts("new: ", new), comparison::measures(compared)].concat();
    let mut page = Page::begin(heading, &as_run, suite_root, rerun, out)?;
    for samples in pair(&old.results, &new.results).values() {
        let Some(result) = samples.new.first().or(samples.old.first()) else { continue };
        let Some(found) = compared.difference_of(&result.id) else {
            page.row(result, "SAME".into(), &result.verdict.to_string(), Vec::new())?;
            continue;
        };
        let side = |name: &str, results: &[&TestResult]| match results.first() {
            Some(side) => Section::new(
                format!("{name}: {} {}", side.verdict, side.phase),
                format!("{}\n{}", side.cause, side.notes()).trim().into(),
            ),
            None => Section::new(format!("{name}: no such test"), String::new()),
        };
        let difference = Some(found.details.load().into_owned())
            .filter(|details| !details.is_empty() && *details != result.notes());
        let sides = [side("Old", &samples.old), side("New", &samples.new)];
        let sections = sides
            .into_iter()
            .chain(difference.map(|details| Section::new("Difference", details)))
            .chain([page.source(result)])
            .collect();
        page.row(result, found.kind.to_string(), &found.summary, sections)?;
    }
    page.end()
}

impl Heading {
    fn of(record: &Record, failure: &str, totals: String, timed: &[&Record]) -> Heading {
        let counts = record.counts();
        let failures = text::count(counts.failed - counts.known, failure);
        let (outcome, tone) = match record.state {
            State::Interrupted => (
                format!("Interrupted, with {failures} so far"),
                if counts.failed > counts.known { "bad" } else { "odd" },
            ),
            State::Stopped => (format!("Stopped early, after {failures}"), "bad"),
            State::Complete if counts.failed > counts.known => {
                (format!("Failed: {failures}"), "bad")
            }
            State::Complete => (format!("Passed: no {failure}"), "good"),
        };
        let caveats = [
            (record.state != State::Complete).then(|| "The other tests did not run.".into()),
            record.shard.map(|shard| format!("This is only shard {shard}.")),
            record.left_out_notice().map(|notice| format!("{notice}.")),
            record
                .options
                .contains_key("norun")
                .then(|| "With --norun, the tests were only compiled.".into()),
        ];
        let results = timed.iter().flat_map(|record| &record.results);
        let timeline = results
            .map(|r| {
                (r.worker, r.start_ms as f32, r.duration_ms as f32, r.verdict == Verdict::Fail)
            })
            .collect();
        Heading {
            outcome,
            tone,
            totals,
            caveats: caveats.into_iter().flatten().collect(),
            facts: Vec::new(),
            groups: Vec::new(),
            timeline,
        }
    }
}

fn facts(side: &str, record: &Record) -> Vec<String> {
    let mut facts = vec![format!("{}, started {}", record.suite, record.started)];
    facts.extend(record.toolchains.iter().map(summary::identity));
    facts.extend(record.options.get("opt").map(|options| format!("options {options}")));
    facts.into_iter().map(|fact| format!("{side}{fact}")).collect()
}

struct Page<'a> {
    out: &'a mut dyn Write,
    suite_root: &'a Path,
    rerun: &'a Rerun,
    /// Each test's group, and whether it is the group's first and smallest test.
    groups: HashMap<&'a TestId, (usize, bool)>,
    budget: usize,
}

impl<'a> Page<'a> {
    fn halves() -> (&'static str, &'static str) {
        PAGE.split_once("@DATA@").unwrap_or_default()
    }

    fn begin(
        mut heading: Heading,
        record: &'a Record,
        suite_root: &'a Path,
        rerun: &'a Rerun,
        out: &'a mut dyn Write,
    ) -> io::Result<Page<'a>> {
        let mut page =
            Page { out, suite_root, rerun, groups: HashMap::new(), budget: DETAIL_BUDGET };
        let skips =
            record::causes(record.results.iter().filter(|result| result.verdict == Verdict::Skip));
        for (index, cause) in record.new_failures().into_iter().chain(skips).enumerate() {
            let Cause { phase, message, tests } = &cause;
            let is_skip = tests[0].verdict == Verdict::Skip;
            let message = if is_skip { message.clone() } else { format!("{phase}: {message}") };
            heading.groups.push(Group {
                is_skip,
                count: tests.len(),
                message,
                context: cause.exit_line().map_or_else(
                    || format!(" in {}", cause.directories(4)),
                    |line| format!(": {line}"),
                ),
                smallest: tests[0].id.clone(),
            });
            page.groups.extend(
                tests.iter().enumerate().map(|(rank, result)| (&result.id, (index, rank == 0))),
            );
        }
        page.out.write_all(Page::halves().0.as_bytes())?;
        page.item(b"[", &heading)?;
        Ok(page)
    }

    /// Passing tests may use only half of the budget, and the first test of a cause always has its
    /// details.
    fn row(
        &mut self,
        result: &TestResult,
        status: String,
        cause: &str,
        mut sections: Vec<Section>,
    ) -> io::Result<()> {
        let group = self.groups.get(&result.id).copied();
        let is_plain = matches!(status.as_str(), "PASS" | "SAME" | "SKIP");
        let size: usize = sections.iter().map(|section| section.text.len()).sum();
        let reserve = if is_plain { DETAIL_BUDGET / 2 } else { 0 };
        if size + reserve <= self.budget
            || size == 0
            || group.is_some_and(|(index, is_first)| is_first && index < 100)
        {
            self.budget = self.budget.saturating_sub(size);
        } else {
            sections = vec![Section::new(
                "The page is full, so this test's details are only in results.json",
                String::new(),
            )];
        }
        let row = Row {
            id: result.id.as_str(),
            file: &result.file,
            directory: result.directory(),
            rerun: (!is_plain).then(|| self.rerun.with_directory(result)),
            status,
            phase: result.phase.to_string(),
            ms: result.duration_ms as f32,
            cause,
            group: group.map(|(index, _)| index),
            sections,
        };
        self.item(b",\n", &row)
    }

    /// The lines around the failing one, if the file is still the one that was tested.
    fn source(&self, result: &TestResult) -> Section {
        // A record from elsewhere must not be able to put any other file on the page.
        let is_inside =
            Path::new(&result.file).components().all(|part| matches!(part, Component::Normal(_)));
        let Some(source) = is_inside
            .then(|| files::read(&self.suite_root.join(&result.file), limits::SOURCE).ok())
            .flatten()
        else {
            return Section::new("The source is not here", String::new());
        };
        if discover::source_digest(&source) != result.source_digest {
            return Section::new(
                "The source is not shown, because it may have changed since this run",
                String::new(),
            );
        }
        let lines: Vec<_> = text::strip_bom(&source).lines().collect();
        let skipped = result
            .line
            .map_or(0, |line| (line as usize).saturating_sub(SOURCE_LINES / 2))
            .min(lines.len().saturating_sub(SOURCE_LINES));
        let part: Vec<_> = lines
            .iter()
            .skip(skipped)
            .take(SOURCE_LINES)
            .map(|line| text::shortened(&text::printable(line), 400).into_owned())
            .collect();
        let title = match lines.len() {
            all if all > part.len() => {
                format!("Source, lines {} to {} of {all}", skipped + 1, skipped + part.len())
            }
            _ => "Source".into(),
        };
        Section { title, text: part.join("\n"), lines: Some((skipped + 1, result.line)) }
    }

    /// Writes `value` as JSON. Each `<` is escaped, so that the data cannot close its script
    /// element.
    fn item(&mut self, separator: &[u8], value: &impl Serialize) -> io::Result<()> {
        self.out.write_all(separator)?;
        self.out.write_all(&serde_json::to_vec(value)?.replace("<", "\\u003c"))
    }

    fn end(self) -> io::Result<()> {
        write!(self.out, "]{}", Page::halves().1)
    }
}
