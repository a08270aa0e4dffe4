//! Reads the output of `go test -v`, which `mvm test -v` shares.

use std::collections::HashMap;
use std::io;

use bstr::ByteSlice;

use crate::model::{HarnessReport, PartReport, PartStatus};
use crate::process::Finished;
use crate::{limits, pattern, text};

pub fn read(finished: &Finished) -> io::Result<HarnessReport> {
    let mut reader = Reader::default();
    finished.for_each_line(|line| reader.line(line))?;
    let mut report = reader.report;
    for part in report.parts.iter_mut().filter(|part| part.message.is_empty()) {
        part.message = explanation(part);
    }
    if reader.overflowed {
        report.completed = false;
    }
    Ok(report)
}

#[derive(Default)]
struct Reader {
    report: HarnessReport,
    indices: HashMap<Vec<u8>, usize>,
    /// The test that plain lines belong to.
    current: Option<usize>,
    overflowed: bool,
}

impl Reader {
    fn line(&mut self, line: &[u8]) {
        // Not anchored: a test's own output need not end with a line break.
        let event = pattern!(r"=== (RUN|CONT|NAME|PAUSE) +(\S+)$");
        let result = pattern!(r"--- (PASS|FAIL|SKIP): (\S+)(?: \(-?[\d.]+s\))?$");
        let figures = pattern!(r"^(Benchmark\S*?)(?:-\d+)?\s+(\d+\s+[\d.]+ \S+.*)");
        if let Some((_, [event, name])) = event.captures(line).map(|found| found.extract()) {
            self.current =
                if event == b"RUN" { self.start(name) } else { self.indices.get(name).copied() };
        } else if let Some((_, [word, name])) = result.captures(line).map(|found| found.extract()) {
            // A pass counts only for a test that was seen to start, and never undoes a failure.
            self.current = self
                .indices
                .get(name)
                .copied()
                .or_else(|| (word == b"FAIL").then(|| self.start(name)).flatten());
            let Some(part) = self.part().filter(|part| part.status != PartStatus::Failed) else {
                return;
            };
            part.status = match word {
                b"PASS" => PartStatus::Passed,
                b"SKIP" => PartStatus::Skipped,
                _ => PartStatus::Failed,
            };
        } else if let Some((_, [name, figures])) =
            figures.captures(line).map(|found| found.extract())
        {
            self.current = self.start(name);
            if let Some(part) = self.part().filter(|part| part.status != PartStatus::Failed) {
                part.status = PartStatus::Passed;
                part.message = text::brief(bstr::join(" ", figures.fields()));
            }
            self.current = None;
        } else if matches!(line, b"PASS" | b"FAIL") {
            (self.report.completed, self.current) = (true, None);
        } else if let Some(part) = self.part() {
            part.add_output(line);
        }
    }

    fn part(&mut self) -> Option<&mut PartReport> {
        self.report.parts.get_mut(self.current?)
    }

    fn start(&mut self, name: &[u8]) -> Option<usize> {
        // Whatever was printed before, the harness has not finished.
        self.report.completed = false;
        if let Some(&index) = self.indices.get(name) {
            let status = &mut self.report.parts[index].status;
            *status = if *status == PartStatus::Failed {
                PartStatus::Failed
            } else {
                PartStatus::Started
            };
            return Some(index);
        } else if self.report.parts.len() == limits::ITEMS_PER_STEP {
            self.overflowed = true;
            return None;
        }
        self.indices.insert(name.to_vec(), self.report.parts.len());
        self.report.parts.push(PartReport { name: text::brief(name), ..PartReport::default() });
        Some(self.report.parts.len() - 1)
    }
}

/// A test's last message, without the position, which mvm gets wrong.
fn explanation(part: &PartReport) -> String {
    let messages =
        pattern!(r"(?m)^(?: +\S+\.go:\d+: (.*)|(panic: .*))").captures_iter(&part.output);
    let message = messages.last().and_then(|found| found.get(1).or(found.get(2)));
    match (part.status, message) {
        (PartStatus::Passed, _) => String::new(),
        (_, Some(message)) => text::brief(message.as_bytes()),
        _ if part.output.starts_with(b"got:") => "the example printed something else".into(),
        _ => String::new(),
    }
}
