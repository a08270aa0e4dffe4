//! Reads the results of test functions: the events of `go test -json`, or the text of `mvm test
//! -v`.

use std::collections::HashMap;
use std::io;

use bstr::ByteSlice;
use serde::Deserialize;

use crate::model::{HarnessReport, SubtestReport, SubtestStatus};
use crate::process::{Capture, ProcessOutput};
use crate::{limits, pattern, text};

pub(crate) fn read(finished: &ProcessOutput) -> io::Result<HarnessReport> {
    let mut reader = Reader::default();
    finished.for_each_line(|line| reader.line(line))?;
    Ok(reader.finish())
}

pub(crate) fn read_json(finished: &ProcessOutput) -> io::Result<HarnessReport> {
    let (mut reader, mut transcript) = (Reader::default(), Capture::default());
    finished.for_each_line(|line| match Event::parse(line) {
        Some(event) => {
            transcript.push(event.output.as_bytes());
            reader.event(event);
        }
        None => transcript.push(&[line, b"\n"].concat()),
    })?;
    Ok(HarnessReport { transcript: Some(transcript.excerpt()), ..reader.finish() })
}

/// One line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Event {
    pub action: String,
    test: Option<String>,
    #[serde(default)]
    pub output: String,
}

impl Event {
    pub(super) fn parse(line: &[u8]) -> Option<Event> {
        line.starts_with(b"{\"").then(|| serde_json::from_slice(line).ok())?
    }
}

#[derive(Default)]
struct Reader {
    report: HarnessReport,
    indices: HashMap<Vec<u8>, usize>,
    /// The test that plain lines belong to.
    current: Option<usize>,
    overflowed: bool,
    /// Output that has not reached its line break yet.
    partial_line: Vec<u8>,
}

impl Reader {
    fn finish(mut self) -> HarnessReport {
        for subtest in self.report.subtests.iter_mut().filter(|subtest| subtest.message.is_empty())
        {
            subtest.message = explanation(subtest);
        }
        self.report.completed &= !self.overflowed;
        self.report
    }

    fn event(&mut self, Event { action, test, output }: Event) {
        // A benchmark has no closing event. The line with its timings is its result.
        let test = test.filter(|name| !(name.starts_with("Benchmark") && action == "run"));
        match (action.as_str(), test.as_deref().map(str::as_bytes)) {
            ("run", Some(name)) => self.current = self.start(name),
            ("pass", Some(name)) => self.end(name, SubtestStatus::Passed),
            ("skip", Some(name)) => self.end(name, SubtestStatus::Skipped),
            ("fail", Some(name)) => self.end(name, SubtestStatus::Failed),
            ("output", name) => {
                self.partial_line.extend(output.as_bytes());
                if self.partial_line.ends_with(b"\n") || self.partial_line.len() > 4096 {
                    let line = std::mem::take(&mut self.partial_line);
                    let line = line.trim_ascii_end();
                    self.current = name.and_then(|name| self.indices.get(name).copied());
                    let is_framing = pattern!(r"^\s*(=== [A-Z]+ |--- [A-Z]+: )").is_match(line);
                    if !is_framing && !self.figures(line) {
                        self.other(line);
                    }
                }
            }
            _ => {}
        }
    }

    fn line(&mut self, line: &[u8]) {
        // Not anchored, since a test's own output need not end with a line break. What a test logs
        // is indented, and may quote another run.
        let is_indented = line.starts_with(b"    ");
        let event =
            pattern!(r"=== (RUN|CONT|NAME|PAUSE) +(\S+)$").captures(line).filter(|_| !is_indented);
        let result = pattern!(r"--- (PASS|FAIL|SKIP): (\S+)(?: \(-?[\d.]+s\))?$").captures(line);
        let result = result.filter(|found| !is_indented || found[2].contains(&b'/'));
        if let Some((_, [event, name])) = event.map(|found| found.extract()) {
            self.current =
                if event == b"RUN" { self.start(name) } else { self.indices.get(name).copied() };
        } else if let Some((_, [word, name])) = result.map(|found| found.extract()) {
            let status = match word {
                b"PASS" => SubtestStatus::Passed,
                b"SKIP" => SubtestStatus::Skipped,
                _ => SubtestStatus::Failed,
            };
            self.end(name, status);
        } else if !self.figures(line) {
            self.other(line);
        }
    }

    /// A pass counts only for a test that was seen to start, and never undoes a failure.
    fn end(&mut self, name: &[u8], status: SubtestStatus) {
        let started = self.indices.get(name).copied();
        self.current =
            started.or_else(|| (status == SubtestStatus::Failed).then(|| self.start(name))?);
        if let Some(subtest) =
            self.subtest().filter(|subtest| subtest.status != SubtestStatus::Failed)
        {
            subtest.status = status;
        }
    }

    /// False for a line that is not a benchmark's result.
    fn figures(&mut self, line: &[u8]) -> bool {
        let figures = pattern!(r"^(Benchmark\S*?)(?:-\d+)?\s+(\d+\s+[\d.]+ \S+.*)");
        let Some((_, [name, figures])) = figures.captures(line).map(|found| found.extract()) else {
            return false;
        };
        self.current = self.start(name);
        if let Some(subtest) =
            self.subtest().filter(|subtest| subtest.status != SubtestStatus::Failed)
        {
            subtest.status = SubtestStatus::Passed;
            subtest.message = text::brief(bstr::join(" ", figures.fields()));
        }
        self.current = None;
        true
    }

    fn other(&mut self, line: &[u8]) {
        if matches!(line, b"PASS" | b"FAIL") {
            (self.report.completed, self.current) = (true, None);
        } else if let Some(subtest) = self.subtest() {
            subtest.add_output(line);
        }
    }

    fn subtest(&mut self) -> Option<&mut SubtestReport> {
        self.report.subtests.get_mut(self.current?)
    }

    fn start(&mut self, name: &[u8]) -> Option<usize> {
        // A test has started, so an earlier `PASS` or `FAIL` line was not the end of the run.
        self.report.completed = false;
        if let Some(&index) = self.indices.get(name) {
            let status = &mut self.report.subtests[index].status;
            *status = if *status == SubtestStatus::Failed {
                SubtestStatus::Failed
            } else {
                SubtestStatus::Started
            };
            return Some(index);
        } else if self.report.subtests.len() == limits::ITEMS_PER_STEP {
            self.overflowed = true;
            return None;
        }
        self.indices.insert(name.to_vec(), self.report.subtests.len());
        self.report
            .subtests
            .push(SubtestReport { name: text::brief(name), ..SubtestReport::default() });
        Some(self.report.subtests.len() - 1)
    }
}

/// A test's last message, without the position, which mvm gets wrong.
fn explanation(subtest: &SubtestReport) -> String {
    let messages =
        pattern!(r"(?m)^(?: +\S+\.go:\d+: (.*)|(panic: .*))").captures_iter(&subtest.output);
    let message = messages.last().and_then(|found| found.get(1).or(found.get(2)));
    match (subtest.status, message) {
        (SubtestStatus::Passed, _) => String::new(),
        (_, Some(message)) => text::brief(message.as_bytes()),
        _ if subtest.output.starts_with(b"got:") => "the example's output is wrong".into(),
        _ => String::new(),
    }
}
