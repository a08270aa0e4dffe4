//! Reads fpc's output. It exits 1 for a rejected source, but also for a bad option, a
//! failed link, an internal error and a broken installation.

use std::io;

use bstr::ByteSlice;

use crate::model::{BuildReport, BuildStatus, Diagnostic, Severity};
use crate::pattern;
use crate::process::Finished;
use crate::toolchain::output::{self, Signs, note};

pub fn read_build(code: i32, finished: &Finished) -> io::Result<BuildReport> {
    let mut signs = Signs::default();
    // Set by lines that are the whole story only when nothing else explains them.
    let (mut tool_failed, mut driver_complaint) = (None, None);
    let mut counted_errors = false;
    output::for_each_message(finished, |line| {
        let line = without_time(line);
        let Some(found) = line.contains_str(": ").then(|| message_line().captures(line)).flatten()
        else {
            if is_crash(line) || (code != 0 && output::is_crash_report(line)) {
                note(&mut signs.crash, line);
            } else if code != 0 {
                signs.note_other(line);
            }
            return;
        };
        let diagnostic = output::diagnostic(&found);
        let message = diagnostic.message.as_bytes();
        match diagnostic.severity {
            _ if is_crash(message) && !message.starts_with(b"User defined") => {
                note(&mut signs.crash, message)
            }
            Severity::Error => match kind_of_error(message, diagnostic.line.is_some()) {
                Error::OfTheSource => {
                    // An installation that lacks a unit gives the same message as a misspelt name.
                    // A syntax error at the very end of a file has no position.
                    let is_placed = diagnostic.line.is_some()
                        || pattern!(r"^(Syntax error|Unexpected end of file)").is_match(message);
                    let must_be_named = message.starts_with(b"Can't find unit ") || !is_placed;
                    signs.report.add(Diagnostic { must_be_named, ..diagnostic })
                }
                Error::Summary if message.starts_with(b"There were ") => counted_errors = true,
                Error::Summary => {}
                Error::OfTheDriver => note(&mut driver_complaint, message),
                Error::OfTheOptions => note(&mut signs.refusal, message),
                Error::OfTheSurroundings => note(&mut signs.broken, &with_mend(message)),
                Error::OfATool => note(&mut tool_failed, message),
                Error::OfTheLink => note(&mut signs.link_failure, message),
            },
            _ if message.contains_str(" of reading config file") => {}
            _ => signs.report.add(diagnostic),
        }
    })?;
    if signs.link_failure.is_none() {
        // A linker that fails without a word was killed.
        signs.broken =
            signs.broken.or(tool_failed.map(|what| what + ", and the tool gave no reason"));
        let explained = signs.report.errors().next().is_some();
        if !explained && signs.refusal.is_none() && signs.broken.is_none() {
            signs.crash = signs.crash.or(driver_complaint);
        }
    }
    // Under `-Sew` and its like, fpc counts a warning as an error but still prints it as a warning.
    let only_warned = counted_errors && !signs.report.diagnostics.is_empty();
    let mut report = signs.conclude(code, code == 1);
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

/// The lines that fpc prints for every compile, and that say nothing about it.
pub fn is_banner(line: &[u8]) -> bool {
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

/// A compiler fresh from its checkout finds no RTL, and every test then fails for that one cause.
fn with_mend(message: &[u8]) -> Vec<u8> {
    let mend = b"; name this compiler's RTL folder with --opt=-FuDIR or in fpc.cfg";
    message.split_once_str(" used by ").map_or(message.to_vec(), |(what, _)| [what, mend].concat())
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
    OfTheSurroundings,
    /// The linker or assembler failed; whose fault that is, only its own words tell.
    OfATool,
    OfTheLink,
}

fn kind_of_error(message: &[u8], has_place: bool) -> Error {
    let surroundings = pattern!(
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
    } else if surroundings.is_match(message) || (!has_place && starts("Cannot open file")) {
        Error::OfTheSurroundings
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
    use crate::process::Ending;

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
            let finished = Finished::recorded(Ending::Exited(code), printed.as_bytes(), b"");
            let status = format!("{:?}", read_build(code, &finished).unwrap().status);
            assert!(status.starts_with(expected), "{printed}: {status}");
        }
    }
}
