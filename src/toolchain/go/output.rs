//! Reads the errors of mvm and of the Go compiler.

use std::io;

use bstr::ByteSlice;

use super::harness::Event;
use crate::model::{BuildReport, BuildStatus, Diagnostic, Severity, Target};
use crate::process::ProcessOutput;
use crate::toolchain::output::{self, OutputClassifier, note};
use crate::toolchain::target;
use crate::{pattern, text};

/// Both answer `version` with a line that ends in `linux/amd64` or the like.
pub(crate) fn read_version(answer: &str) -> Option<Target> {
    let (version, system) = answer.rsplit_once(' ')?;
    let (os, cpu) = system.split_once('/')?;
    Some(Target {
        version: version.trim_start_matches("go version go").into(),
        ..target::named(os, cpu)
    })
}

/// mvm exits 1 for a compile error, a panic and `os.Exit(1)` alike. It stops at the first
/// compile error, which is then the first thing that it prints.
pub(crate) fn read_mvm(code: i32, finished: &ProcessOutput) -> BuildReport {
    let mut report = BuildReport::default();
    // Under `mvm test`, standard error is merged into standard output.
    let printed = [&finished.stderr, &finished.stdout].map(|stream| stream.start());
    let said = printed.into_iter().find(|stream| !stream.is_empty()).unwrap_or_default();
    let first = said.lines().next().unwrap_or_default();
    let error = pattern!(
        r"^(?:(?:(?<file>.+\.go):)?(?<line>\d+):\d+: (?<message>.*)|cannot find package .*)"
    );
    let usage = pattern!(
        r"^(open .*\.go: |.*: not a package directory|flag provided but not defined|no \*_test\.go files|loading .*: )"
    );
    // Only errors from mvm's lexer have a position without a file name. Any other such line, like
    // `12:30: oops`, was printed by the program.
    let of_the_scanner = pattern!(r"^\d+:\d+: .*(terminated|illegal|invalid|unexpected)");
    let is_the_programs =
        pattern!(r"^\d+:\d+: ").is_match(first) && !of_the_scanner.is_match(first);
    let is_internal =
        pattern!(r"^(?:.*?\d+:\d+: )?internal(?: compile error| error)?: ").is_match(first);
    // mvm's own traceback. Those of the program say `mvm stack:`.
    let has_traceback = pattern!(r"(?m)^goroutine \d+ .*\[").is_match(said);
    let found = error.captures(first).filter(|_| code == 1 && !is_the_programs);
    if (code != 0 && is_internal) || (has_traceback && (code == 2 || found.is_some())) {
        report.status = BuildStatus::Crashed(text::brief(first));
    } else if let Some(found) = found {
        report.status = BuildStatus::Rejected;
        report.add(output::diagnostic(&found));
    } else if code != 0 && usage.is_match(first) {
        report.status = BuildStatus::Refused(text::brief(first));
    } else if code == 1
        && printed[1].is_empty()
        && !first.is_empty()
        && !first.starts_with(b"panic: ")
    {
        // Many compile errors have no position, and look like any line that a program prints.
        report.status = BuildStatus::Rejected;
        report.add(Diagnostic {
            message: text::brief(first),
            counts_only_if_expected: true,
            ..Diagnostic::default()
        });
    }
    report
}

/// Standard error, trimmed as mvm's own harness trims it. Comments are removed from echoed source
/// lines, so that an `Error:` comment cannot match itself.
pub(crate) fn mvm_error_text(finished: &ProcessOutput) -> Vec<u8> {
    let excerpt = finished.stderr.excerpt();
    let lines = excerpt.lines().map(|line| match line.find("//").or(line.find("/*")) {
        Some(comment) if output::is_echoed_source(line) => &line[..comment],
        _ => line,
    });
    bstr::join("\n", lines).trim_ascii().to_vec()
}

pub(crate) fn read_go(code: i32, finished: &ProcessOutput) -> io::Result<BuildReport> {
    let mut classifier = OutputClassifier::default();
    let error = pattern!(r"^(?:vet: )?(?<file>\S.*?\.go):(?<line>\d+)(?::\d+)?: (?<message>.*)");
    let mut read = |line: &[u8]| {
        if pattern!(r"(^|: )internal compiler error").is_match(line)
            || output::is_crash_report(line)
        {
            note(&mut classifier.crash, line);
        } else if line.starts_with(b"flag provided but not defined")
            || line.starts_with(b"invalid value ")
        {
            note(&mut classifier.refusal, line);
        } else if let Some(found) = error.captures(line) {
            if &found["message"] != b"too many errors" {
                let mut diagnostic = output::diagnostic(&found);
                if code == 0 {
                    diagnostic.severity = Severity::Note;
                }
                classifier.report.add(diagnostic);
            }
        } else if !line.starts_with(b"# ") {
            classifier.note_other(line);
        }
    };
    // Of the events of `go test -json`, only `build-output` is the compiler's.
    output::for_each_message(finished, |line| match Event::parse(line) {
        Some(event) if event.action == "build-output" => {
            event.output.as_bytes().lines().for_each(&mut read)
        }
        Some(_) => {}
        None => read(line),
    })?;
    // Before 1.20 a compile error was exit 2.
    Ok(classifier.conclude(code, &[1, 2]))
}
