//! Reads fpc's output. It exits 1 for a rejected source, but also for a bad option, a
//! failed link, an internal error and a broken installation.

use std::io;

use bstr::ByteSlice;

use crate::model::{BuildReport, BuildStatus, Diagnostic, Severity};
use crate::pattern;
use crate::process::ProcessOutput;
use crate::toolchain::output::{self, OutputClassifier, note};

pub(crate) fn read_build(code: i32, finished: &ProcessOutput) -> io::Result<BuildReport> {
    let mut classifier = OutputClassifier::default();
    // These lines decide the status only when no other line gives the cause.
    let (mut tool_failed, mut driver_complaint) = (None, None);
    let mut counted_errors = false;
    output::for_each_message(finished, |line| {
        let line = without_time(line);
        let Some(found) = line.contains_str(": ").then(|| message_line().captures(line)).flatten()
        else {
            if is_crash(line) || (code != 0 && output::is_crash_report(line)) {
                note(&mut classifier.crash, line);
            } else if code != 0 {
                classifier.note_other(line);
            }
            return;
        };
        let diagnostic = output::diagnostic(&found);
        let message = diagnostic.message.as_bytes();
        match diagnostic.severity {
            _ if is_crash(message) && !message.starts_with(b"User defined") => {
                note(&mut classifier.crash, message)
            }
            Severity::Error => match kind_of_error(message, diagnostic.line.is_some()) {
                Error::OfTheSource => {
                    // An installation that lacks a unit gives the same message as a misspelt name.
                    // A syntax error at the very end of a file has no position.
                    let is_placed = diagnostic.line.is_some()
                        || pattern!(r"^(Syntax error|Unexpected end of file)").is_match(message);
                    let counts_only_if_expected =
                        message.starts_with(b"Can't find unit ") || !is_placed;
                    classifier.report.add(Diagnostic { counts_only_if_expected, ..diagnostic })
                }
                Error::Summary if message.starts_with(b"There were ") => counted_errors = true,
                Error::Summary => {}
                Error::OfTheDriver => note(&mut driver_complaint, message),
                Error::OfTheOptions => note(&mut classifier.refusal, message),
                Error::OfTheEnvironment => note(&mut classifier.broken, &with_hint(message)),
                Error::OfATool => note(&mut tool_failed, message),
                Error::OfTheLink => note(&mut classifier.link_failure, message),
            },
            _ if message.contains_str(" of reading config file") => {}
            _ => classifier.report.add(diagnostic),
        }
    })?;
    if classifier.link_failure.is_none() {
        // A linker that fails and prints nothing was killed.
        classifier.broken =
            classifier.broken.or(tool_failed.map(|what| what + ", and the tool gave no reason"));
        let explained = classifier.report.errors().next().is_some();
        if !explained && classifier.refusal.is_none() && classifier.broken.is_none() {
            classifier.crash = classifier.crash.or(driver_complaint);
        }
    }
    // Under `-Sew` and its like, fpc counts a warning as an error but still prints it as a warning.
    let only_warned = counted_errors && !classifier.report.diagnostics.is_empty();
    let mut report = classifier.conclude(code, &[1]);
    if only_warned && matches!(report.status, BuildStatus::Unexplained(_)) {
        report.status = BuildStatus::Rejected;
    }
    Ok(report)
}

/// `-vs` in a wrapper script puts `[0.027] ` before each line.
fn without_time(line: &[u8]) -> &[u8] {
    let time = line.starts_with(b"[").then(|| pattern!(r"^\[\d+\.\d+\] ").find(line)).flatten();
    &line[time.map_or(0, |time| time.end())..]
}

/// Finds a stamp such as `FPC 3.2.2 [2023/03/30] for x86_64 - Linux` in a built file.
pub(crate) fn version_stamp(piece: &[u8]) -> Option<std::ops::Range<usize>> {
    let date = pattern!(r" \[\d{4}/\d\d/\d\d\] for ").find(piece)?;
    let version =
        piece[..date.start()].iter().rev().take(64).take_while(|byte| matches!(byte, b' '..=b'~'));
    Some(date.start() - version.count()..date.end())
}

/// The lines that fpc prints for every compile, and that say nothing about it.
pub(crate) fn is_banner(line: &[u8]) -> bool {
    pattern!(
        r"^(\(\d+\) )?(Free Pascal Compiler|\w+ Pascal Compiler version|Copyright|Target OS:|Closing script )|^Hint: .* of reading config file"
    )
    .is_match(line)
}

fn message_line() -> &'static regex::bytes::Regex {
    pattern!(
        r"^(?:(?<file>.+?)\((?<line>\d+)(?:,\d+)?\) +)?(?<severity>Error|Fatal|Warning|Note|Hint): (?:\((?<code>\d+)\) )?(?<message>.*)"
    )
}

/// Adds a hint to the error for a missing system unit. A compiler that was built but not installed
/// finds no RTL, and then every test fails with this error.
fn with_hint(message: &[u8]) -> Vec<u8> {
    let hint = b"; name this compiler's RTL directory with --opt=-FuDIR or in fpc.cfg";
    message.split_once_str(" used by ").map_or(message.to_vec(), |(what, _)| [what, hint].concat())
}

fn is_crash(line: &[u8]) -> bool {
    pattern!(r"Internal error \d|Compilation raised exception internally|^An unhandled exception occurred")
        .is_match(line)
}

enum Error {
    OfTheSource,
    Summary,
    OfTheDriver,
    OfTheOptions,
    OfTheEnvironment,
    /// The linker or assembler failed; whose fault that is, only its output shows.
    OfATool,
    OfTheLink,
}

fn kind_of_error(message: &[u8], has_place: bool) -> Error {
    let environment = pattern!(
        r#"(?x) ^(?: Can't\ find\ unit\ (?i:system|objpas|fpintres|si_\w+|sysinit\w*)\ used
            | (?:Util|Assembler|Resource\ compiler)\ .*\ not\ found
            | Can't\ (?:call\ the|create\ \w+\ file|Write\ PPU|write\ resource|post\ process)
            | (?:Error\ reading|Unexpected\ end\ of|Invalid)\ PPU-File
            | I/O\ error | Operating\ system\ error | No\ memory\ left | (?i:Disk\ Full)
            | Compiler\ stopped | Ctrl-C | Path\ .*\ does\ not\ exist )"#
    );
    let options = pattern!(
        r#"(?x) ^(?: Illegal\ (?:parameter|processor) | Malformed\ parameter | Argument\ to\ "
            | Unsupported\ target | Unable\ to\ open\ file | Unknown\ codepage | Option\ "
            | You\ (?:can\ not\ use\ both|must\ use) | The\ (?:selected\ FPU|feature)
            | Nested\ response | In\ options\ file | No\ source\ file | Subtarget
            | Feature\ switches | Specify\ a\ whole\ program | .*can't\ be\ executed )"#
    );
    let starts = |start: &str| message.starts_with_str(start);
    if starts("Compilation aborted") || (starts("There were ") && message.ends_with_str("stopping"))
    {
        Error::Summary
    } else if !has_place && message.contains_str("returned an error exitcode") {
        Error::OfTheDriver
    } else if environment.is_match(message) || (!has_place && starts("Cannot open file")) {
        Error::OfTheEnvironment
    } else if !has_place && options.is_match(message) {
        Error::OfTheOptions
    } else if starts("Error while linking") || starts("Error while assembling") {
        Error::OfATool
    } else if starts("Undefined symbol: ") || starts("Multiple defined symbol") {
        Error::OfTheLink
    } else {
        Error::OfTheSource
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::ExitStatus;

    #[test]
    fn exit_1_is_told_apart_by_what_was_printed() {
        let driver = "Error: /usr/bin/ppcx64 returned an error exitcode";
        let link = "a.pp(4,20) Error: Error while linking";
        let cases = [
            (0, "a.pp(1,2) Warning: Illegal compiler switch \"FOO\"".into(), "Accepted"),
            (1, format!("a.pp(1,7) Error: Identifier not found \"x\"\n{driver}"), "Rejected"),
            (1, "a.pp(1,6) Fatal: Can't find unit nosuch used by Program".into(), "Rejected"),
            (1, "a.pp(2,2) Error: User defined: Illegal parameter".into(), "Rejected"),
            (1, "Error: Illegal parameter: -Zzz".into(), "Refused"),
            (1, "Error: ppc386 can't be executed, error message: x".into(), "Refused"),
            (1, format!("a.pp:(.text+0x4): undefined reference to `x'\n{link}"), "LinkFailed"),
            (1, link.into(), "Broken"),
            (1, format!("ld: final link failed: No space left on device\n{link}"), "Broken"),
            (1, "Fatal: Can't find unit system used by Program".into(), "Broken"),
            (
                1,
                "a.pp(1,9) Error: Util ld not found, switching to external linking".into(),
                "Broken",
            ),
            (1, "a.pp(1,1) Error: x\na.pp(3,1) Fatal: Internal error 200306031".into(), "Crashed"),
            (0, "Error: Compilation raised exception internally".into(), "Crashed"),
            (1, driver.into(), "Crashed"),
(1, String::new(), "Unexplained"),
(1, "a.pp(1,7) Fehler: Bezeichner nicht gefunden".into(), "Unexplained"),
(1, "[0.004] Fatal: Can't find unit system used by Program".into(), "Broken"),
(1, "a.pp(1,1) Warning: x\na.pp(3) Fatal: There were 1 errors compiling module, stopping".into(), "Rejected"),
            (217, "a.pp(1,7) Error: Identifier not found \"x\"".into(), "Crashed"),
        ];
        for (code, printed, expected) in cases {
            let finished =
                ProcessOutput::recorded(ExitStatus::Exited(code), printed.as_bytes(), b"");
            let status = format!("{:?}", read_build(code, &finished).unwrap().status);
            assert!(status.starts_with(expected), "{printed}: {status}");
        }
    }
}
