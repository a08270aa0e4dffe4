//! One self-contained page. The results go in as JSON, and its script puts them on the page
//! only as text.

use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;
use serde::Serialize;

use super::{comparison, summary};
use crate::difference::Comparison;
use crate::model::Verdict;
use crate::record::{Record, State, TestResult};
use crate::{files, limits, text};

const PAGE: &str = include_str!("page.html");
/// Past this much output and source, the rest is left to the logs, so that the page still opens.
const DETAIL_BUDGET: usize = 24 << 20;
const SOURCE_LINES: usize = 120;

#[derive(Serialize)]
struct Heading {
    title: String,
    facts: Vec<String>,
    /// Worker, start, duration, and whether it failed.
    timeline: Vec<(usize, f32, f32, bool)>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    directory: &'a str,
    status: String,
    phase: String,
    ms: f32,
    cause: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Detail>,
}

#[derive(Serialize)]
struct Detail {
    notes: String,
    commands: String,
    source: String,
    first_line: usize,
    line: Option<u32>,
}

pub(crate) fn run(record: &Record, suite_root: &Path, out: &mut dyn Write) -> io::Result<()> {
    let title = format!("{} ({} ms)", record.counts(), record.duration_ms);
    let mut page = Page::begin(title, facts("", record), &[record], suite_root, out)?;
    for result in &record.results {
        let status = match result.verdict {
            Verdict::Fail if result.known => "KNOWN".into(),
            Verdict::Pass if result.flaky => "FLAKY".into(),
            verdict => verdict.to_string(),
        };
        let has_detail = result.flaky || matches!(result.verdict, Verdict::Fail | Verdict::Xfail);
        page.row(result, status, &result.cause, has_detail.then(|| result.notes()))?;
    }
    page.end()
}

pub(crate) fn comparison(
    compared: &Comparison,
    suite_root: &Path,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Comparison { old, new, .. } = compared;
    let facts = [facts("old: ", old), facts("new: ", new), comparison::measures(compared)].concat();
    let timed = if compared.side_by_side { vec![old, new] } else { vec![new] };
    let mut page = Page::begin(comparison::totals(compared), facts, &timed, suite_root, out)?;
    for result in compared.results() {
        match compared.difference_of(&result.id) {
            Some(found) => page.row(
                result,
                found.kind.to_string(),
                &found.summary,
                Some(found.details.load().into()),
            )?,
            None => page.row(result, "SAME".into(), &result.verdict.to_string(), None)?,
        }
    }
    page.end()
}

fn facts(side: &str, record: &Record) -> Vec<String> {
    let mut facts = vec![format!("{}, started {}", record.suite, record.started)];
    facts.extend(record.toolchains.iter().map(summary::identity));
    facts.extend(record.options.get("opt").map(|options| format!("options {options}")));
    facts.extend(
        (record.state != State::Complete)
            .then(|| "The run ended early; other tests did not run.".into()),
    );
    facts.into_iter().map(|fact| format!("{side}{fact}")).collect()
}

struct Page<'a> {
    out: &'a mut dyn Write,
    suite_root: &'a Path,
    budget: usize,
}

impl<'a> Page<'a> {
    fn halves() -> (&'static str, &'static str) {
        PAGE.split_once("@DATA@").unwrap_or_default()
    }

    fn begin(
        title: String,
        facts: Vec<String>,
        timed: &[&Record],
        suite_root: &'a Path,
        out: &'a mut dyn Write,
    ) -> io::Result<Page<'a>> {
        let results = timed.iter().flat_map(|record| &record.results);
        let timeline = results.map(|r| {
            (r.worker, r.start_ms as f32, r.duration_ms as f32, r.verdict == Verdict::Fail)
        });
        let mut page = Page { out, suite_root, budget: DETAIL_BUDGET };
        page.out.write_all(Page::halves().0.as_bytes())?;
        page.item(b"[", &Heading { title, facts, timeline: timeline.collect() })?;
        Ok(page)
    }

    fn row(
        &mut self,
        result: &TestResult,
        status: String,
        cause: &str,
        notes: Option<String>,
    ) -> io::Result<()> {
        let detail = notes.filter(|_| self.budget > 0).map(|notes| self.detail(result, notes));
        let directory = result.file.rsplit_once('/').map_or(".", |(directory, _)| directory);
        let (id, phase, ms) =
            (result.id.as_str(), result.phase.to_string(), result.duration_ms as f32);
        self.item(b",\n", &Row { id, directory, status, phase, ms, cause, detail })
    }

    fn detail(&mut self, result: &TestResult, notes: String) -> Detail {
        // A record from elsewhere must not be able to put any other file on the page.
        let is_inside = Path::new(&result.file)
            .components()
            .all(|c| matches!(c, std::path::Component::Normal(_)));
        let source = is_inside
            .then(|| files::read(&self.suite_root.join(&result.file), limits::SOURCE).ok());
        let source = source.flatten().unwrap_or_default();
        let skipped =
            result.line.map_or(0, |line| (line as usize).saturating_sub(SOURCE_LINES / 2));
        let lines = text::strip_bom(&source).lines().skip(skipped).take(SOURCE_LINES);
        let source =
            text::printable(bstr::join("\n", lines.map(|line| &line[..line.len().min(400)])));
        self.budget = self.budget.saturating_sub(notes.len() + source.len());
        Detail {
            notes,
            commands: result.commands.load().into(),
            source,
            first_line: skipped + 1,
            line: result.line,
        }
    }

    /// Without a `<`, nothing in the data can end its script element.
    fn item(&mut self, separator: &[u8], value: &impl Serialize) -> io::Result<()> {
        self.out.write_all(separator)?;
        self.out.write_all(&serde_json::to_vec(value)?.replace("<", "\\u003c"))
    }

    fn end(self) -> io::Result<()> {
        write!(self.out, "]{}", Page::halves().1)
    }
}
