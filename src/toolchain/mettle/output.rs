//! Reads Mettle's output. It exits 1 for almost any failure, and 0 when it detects a miscompile.
//! Its source snippets repeat the test's comments, so a message is taken only from the first line
//! of a diagnostic.

use std::collections::HashMap;
use std::io;

use bstr::ByteSlice;
use serde::Deserialize;

use crate::model::{
    BuildReport, Diagnostic, HarnessReport, Severity, SubtestReport, SubtestStatus, Target, Trace,
};
use crate::process::ProcessOutput;
use crate::toolchain::output::{self, OutputClassifier, note};
use crate::toolchain::target;
use crate::{limits, pattern, text};

/// One line of `--error-format=json`.
#[derive(Deserialize)]
struct JsonDiagnostic {
    severity: String,
    #[serde(default)]
    code: String,
    message: String,
    file: Option<String>,
    line: Option<u32>,
}

pub(crate) fn read_version(answer: &str) -> Option<Target> {
    let field = |prefix| answer.lines().find_map(|line| line.strip_prefix(prefix));
    let (cpu, os) = field("target: ")?.split(' ').next()?.split_once('-')?;
    Some(Target {
        version: field("mettle ")?.trim_start_matches('v').into(),
        ..target::named(os, cpu)
    })
}

pub(crate) fn read_build(code: i32, finished: &ProcessOutput) -> io::Result<BuildReport> {
    let mut classifier = OutputClassifier::default();
    let mut link_step_failed = None;
    output::for_each_message(finished, |line| {
        if line.starts_with(b"Mettle internal compiler error") || output::is_crash_report(line) {
            note(&mut classifier.crash, line);
        } else if line.starts_with(b"verify: MISCOMPILE CAUGHT") {
            note(&mut classifier.miscompile, line);
        } else if let Some(complaint) = line.strip_prefix(b"Error: ") {
            match complaint {
                _ if complaint.contains_str("failed to produce") => {
                    note(&mut link_step_failed, complaint)
                }
                _ if complaint.starts_with(b"Could not") => note(&mut classifier.broken, complaint),
                _ => note(&mut classifier.refusal, complaint),
            }
        } else if let Some(found) = headline().captures(line) {
            if !found["message"].starts_with(b"could not compile") {
                classifier.report.add(output::diagnostic(&found));
            }
        } else if let Some((file, number)) = place(line) {
            if let Some(last) =
                classifier.report.diagnostics.last_mut().filter(|last| last.line.is_none())
            {
                (last.file, last.line) = (text::one_line(file), number);
            }
        } else if let Ok(json) = serde_json::from_slice::<JsonDiagnostic>(line) {
            classifier.report.add(Diagnostic {
                severity: Severity::parse(json.severity.as_bytes()).unwrap_or_default(),
                file: text::one_line(json.file.unwrap_or_default()),
                line: json.line,
                code: text::one_line(json.code),
                message: text::one_line(json.message),
                counts_only_if_expected: false,
            });
        } else {
            classifier.note_other(line);
        }
    })?;
    if classifier.link_failure.is_none() {
        classifier.broken = classifier.broken.or(link_step_failed);
    }
    Ok(classifier.conclude(code, &[1]))
}

fn headline() -> &'static regex::bytes::Regex {
    pattern!(r"^(?<severity>error|warning|note)(?:\[(?<code>\w+)\])?: (?<message>.*)")
}

fn place(line: &[u8]) -> Option<(&[u8], Option<u32>)> {
    let (_, [file, number]) = pattern!(r"^ *--> (.*):(\d+):\d+$").captures(line)?.extract();
    Some((file, output::number(number)))
}

/// Results are on standard output and their details on standard error, joined by name.
pub(crate) fn read_tests(finished: &ProcessOutput) -> io::Result<HarnessReport> {
    let mut report = HarnessReport::default();
    finished.stdout.for_each_line(|line| {
        let line = output::without_colours(line);
        report.completed |= pattern!(r"^\d+ passed[, ]").is_match(&line);
        let Some(found) = pattern!(r"^test (\S+) \.\.\. *(\w*) *(?:\((.*)\))?").captures(&line)
        else {
            return;
        };
        let status = match &found[2] {
            b"ok" => SubtestStatus::Passed,
            b"FAILED" => SubtestStatus::Failed,
            b"skipped" => SubtestStatus::Skipped,
            _ => SubtestStatus::Started,
        };
        let message = found.get(3).map(|why| text::brief(why.as_bytes())).unwrap_or_default();
        if report.subtests.len() < limits::ITEMS_PER_STEP {
            let name = text::one_line(&found[1]);
            report.subtests.push(SubtestReport {
                name,
                status,
                message,
                ..SubtestReport::default()
            });
        }
    })?;

    let indices: HashMap<_, _> =
        report.subtests.iter().map(|subtest| subtest.name.clone()).zip(0..).collect();
    // The test that the current block of standard error is about, and whether it is a leak.
    let mut about: Option<(usize, bool)> = None;
    finished.stderr.for_each_line(|line| {
        let line = output::without_colours(line);
        if let Some(found) = headline().captures(&line) {
            let named = pattern!(r"(?:test|function) '([^']+)'(?: leaked (\d+) bytes)?")
                .captures(&found["message"]);
            let named =
                named.filter(|named| named.get(2).is_some() || &found["severity"] == b"error");
            about = named.and_then(|named| {
                let index: usize = *indices.get(&text::one_line(&named[1]))?;
                let subtest = &mut report.subtests[index];
                match named.get(2).and_then(|bytes| output::number(bytes.as_bytes())) {
                    Some(bytes) => subtest.leaks.push((bytes, None)),
                    None => subtest.message = text::brief(&found["message"]),
                }
                Some((index, named.get(2).is_some()))
            });
        }
        let Some((index, is_leak)) = about else { return };
        let subtest = &mut report.subtests[index];
        match (place(&line), subtest.leaks.last_mut().filter(|_| is_leak)) {
            (Some((_, number)), Some(leak)) => leak.1 = number,
            (Some((_, number)), None) => subtest.line = number,
            (None, Some(_)) => {}
            (None, None) => {
                if let Some(values) = pattern!(r"^ *\| *\^+ (.+)").captures(&line) {
                    subtest.message = format!("assertion failed: {}", text::brief(&values[1]));
                }
            }
        }
        subtest.add_output(&line);
    })?;
    Ok(report)
}

pub(crate) fn read_trace(trace: &Trace, finished: &ProcessOutput) -> Result<String, String> {
    let (mut first, mut last) = (None, Vec::new());
    let read = finished.stdout.for_each_line(|line| {
        if !line.trim_ascii().is_empty() {
            last = output::without_colours(line);
            first.get_or_insert_with(|| last.clone());
        }
    });
    read.map_err(|error| error.to_string())?;
    let Some(call) =
        first.as_deref().and_then(|first| pattern!(r"^trace: ([^(]+)\((.*)\)").captures(first))
    else {
        let said = finished.stderr.start().lines().find(|line| line.starts_with(b"error"));
        return Err(said.map_or(format!("mettle {}", finished.exit_status), text::brief));
    };
    // If the function does not exist, Mettle traces one whose name ends the same way. It also
    // ignores extra arguments. Both are reported as errors here.
    let takes = call[2].split_str("=").skip(1).filter(|value| !value.starts_with(b"<")).count();
    if call[1] != *trace.function.as_bytes() {
        return Err(format!(
            "there is no function {}; mettle traced {}",
            trace.function,
            text::brief(&call[1])
        ));
    } else if trace.args.len() > takes {
        return Err(format!("{} takes {}", trace.function, text::count(takes, "value")));
    }
    match last.strip_prefix(b"returns ") {
        Some(value) if finished.succeeded() => Ok(text::brief(value)),
        _ => Err(text::brief(last)),
    }
}
