//! Reads the output of a compiler that `testtool.toml` describes.

use std::io;

use super::rustc_json;
use crate::config::ToolchainConfig;
use crate::model::{BuildReport, BuildStatus, Diagnostic, Severity};
use crate::pattern;
use crate::process::ProcessOutput;
use crate::toolchain::output::{self, OutputClassifier, note};

/// What printed the output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Compiler,
    /// An interpreter that is expected to run the test, which may print and exit as it likes.
    Program,
}

pub(super) fn read_build(
    config: &ToolchainConfig,
    origin: Origin,
    code: i32,
    finished: &ProcessOutput,
) -> io::Result<BuildReport> {
    let mut reader = Reader {
        config,
        origin,
        classifier: OutputClassifier::default(),
        json: Default::default(),
    };
    output::for_each_message(finished, |line| reader.line(line))?;
    let Reader { mut classifier, json, .. } = reader;
    json.finish(&mut classifier);
    let crashed = classifier.crash.is_some();
    let mut report = classifier.conclude(code, config.reject_codes.as_deref().unwrap_or(&[1]));
    match &mut report.status {
        BuildStatus::Rejected => {}
        status if origin == Origin::Program && !crashed => *status = BuildStatus::Accepted,
        // An interpreter's other exit codes are the program's own.
        status @ BuildStatus::Crashed(_)
            if config.run.is_some() && config.compile.is_none() && !crashed =>
        {
            *status = BuildStatus::Accepted
        }
        BuildStatus::Unexplained(said) => {
            *said = format!(
                "set diagnostic_pattern in testtool.toml if this is an error message: {said}"
            );
        }
        _ => {}
    }
    Ok(report)
}

struct Reader<'a> {
    config: &'a ToolchainConfig,
    origin: Origin,
    classifier: OutputClassifier,
    json: rustc_json::Reader,
}

impl Reader<'_> {
    fn line(&mut self, line: &[u8]) {
        if self.json.read(line, &mut self.classifier) {
            return;
        } else if self.is_crash(line) {
            return note(&mut self.classifier.crash, line);
        }
        match self.diagnostic(line) {
            Some(_) if lacks_system_header(line) => note(&mut self.classifier.broken, line),
            Some(found)
                if found.line.is_some()
                    && (has_text_from_test(line) || !ends_with_system_error(line)) =>
            {
                self.classifier.report.add(found)
            }
            _ if output::is_environment_fault(line) || output::is_linker_complaint(line) => {
                self.classifier.note_other(line)
            }
            _ if refuses_option(line) => note(&mut self.classifier.refusal, line),
            Some(found) => self.classifier.report.add(found),
            None => {
                self.classifier.note_other(line);
                if self.config.diagnostic_pattern.is_none() {
                    self.error_without_place(line);
                }
            }
        }
    }

    fn is_crash(&self, line: &[u8]) -> bool {
        let internal_error = pattern!(
            r"(?i)^(?:\S.*?[:)\]] )??internal compiler error|^(?:[^\s:]+: )?internal error\b"
        );
        // Python prints no traceback for a module that it cannot parse.
        let is_python_frame = || {
            pattern!(r#"^  File ".*\.py", line \d+"#).is_match(line)
                && !self.config.takes_extension("py")
        };
        let own = match &self.config.crash_pattern {
            Some(pattern) => pattern.0.is_match(line),
            None => internal_error.is_match(line) && !has_text_from_test(line),
        };
        own || (self.origin == Origin::Compiler
            && (output::is_crash_report(line) || is_python_frame()))
    }

    fn diagnostic(&self, line: &[u8]) -> Option<Diagnostic> {
        let usual = pattern!(
            r"^(?<file>\S.*?)[:(](?<line>\d+)(?:[:,]\d+)?\)?: (?i:(?<severity>fatal error|error|warning|note|hint)): (?<message>.*?)(?: \[(?<code>-W[^\]]+)\])?$"
        );
        let pattern = self.config.diagnostic_pattern.as_ref().map_or(usual, |pattern| &pattern.0);
        // The assembler's errors are about the compiler's output, not about the source.
        let is_the_assemblers =
            || std::ptr::eq(pattern, usual) && pattern!(r"\.s:\d+: Error").is_match(line);
        pattern
            .captures(line)
            .filter(|_| !is_the_assemblers())
            .map(|found| output::diagnostic(&found))
    }

    /// `error: ...` may be about the source, the options or the compiler itself.
    fn error_without_place(&mut self, line: &[u8]) {
        let error =
            pattern!(r"^(?:\S+: )?(?i:(?:fatal )?error)(?:\[(?<code>\w+)\])?: (?<message>.*)");
        let is_summary = pattern!(
            r"aborting due to|could not compile|ld returned|command failed|too many errors|\d+ errors?\b"
        );
        let Some(found) = error.captures(line).filter(|_| !is_summary.is_match(line)) else {
            return;
        };
        if pattern!(r#"(?:[ '"`]|\xE2\x80\x98)--?[A-Za-z]|^<command.line>"#).is_match(line) {
            note(&mut self.classifier.refusal, line);
        } else {
            let found = output::diagnostic(&found);
            self.classifier.report.add(Diagnostic {
                severity: Severity::Error,
                counts_only_if_expected: true,
                ..found
            });
        }
    }
}

/// Whether the message comes from `#error` or `static_assert`, so that the test chose its text.
fn has_text_from_test(line: &[u8]) -> bool {
    pattern!(r"error: (#error|static.assert)").is_match(line)
}

/// One of the system's headers includes another that is not installed.
fn lacks_system_header(line: &[u8]) -> bool {
    pattern!(
        r"^/usr/(?:include|lib)/\S+ fatal error: .*(?:No such file or directory|file not found)$"
    )
    .is_match(line)
}

/// gcc reports a system error, such as a full disk, with a source position, so it looks like an
/// error in the source.
fn ends_with_system_error(line: &[u8]) -> bool {
    pattern!(
        r": (?:No space left on device|Disk quota exceeded|File too large|Too many open files|Read-only file system|Cannot allocate memory)(?: \(os error \d+\))?$"
    )
    .is_match(line)
}

fn refuses_option(line: &[u8]) -> bool {
    let refusal = pattern!(
        r#"(?i)^usage: |\b(?:unrecogni[sz]ed|unknown|invalid|illegal|unsupported|unexpected|bad|no such) (?:command.line )?(?:option|argument|flag|switch|parameter)s?(?:$|: | .{0,4}--?\W{0,2}\w)"#
    );
    refusal.is_match(line) && !pattern!(r"(?i)\b(note|warning):").is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::ExitStatus;

    fn status(origin: Origin, printed: &str) -> String {
        let finished = ProcessOutput::recorded(ExitStatus::Exited(1), printed.as_bytes(), b"");
        let report = read_build(&ToolchainConfig::default(), origin, 1, &finished).unwrap();
        format!("{:?}", report.status)
    }

    const ERROR: &str = "a.x:1:2: error: no such name\n";

    #[test]
    fn a_crash_report_after_an_error_is_a_crash() {
        let reports = [
            "a.c:2: confused by earlier errors, bailing out",
            "a.c:2:1: internal compiler error: Segmentation fault",
            "==12==ERROR: AddressSanitizer: SEGV on unknown address",
            "parse.c:10:3: runtime error: signed integer overflow",
            "mycc: parse.c:12: expr: Assertion `depth > 0' failed.",
            "terminate called after throwing an instance of 'std::out_of_range'",
            "Segmentation fault (core dumped)",
            "Traceback (most recent call last):",
            "Compiling... Traceback (most recent call last):",
            "  File \"/src/backend.py\", line 3",
            "Can't call method \"foo\" on an undefined value at ./mycc line 1.",
            "mycc: internal error: unreachable",
            "Floating point exception (core dumped)",
            "./wrap: line 2:  1234 Killed                  mycc \"$@\"",
            "Exception in thread \"main\" java.lang.NullPointerException",
            "\tat my.Parser.next(Parser.java:12)",
            "    at Object.<anonymous> (/src/c.js:1:6)",
            "thread 'main' (81) panicked at src/main.rs:2:5:",
            "goroutine 1 [running]:",
            "Fatal error: exception Not_found",
            "CallStack (from HasCallStack):",
            "Unhandled exception. System.NullReferenceException",
            "Runtime error 216 at $0000000000401000",
            "c.rb:1:in `<main>': undefined method `foo' for nil (NoMethodError)",
        ];
        for report in reports {
            let found = status(Origin::Compiler, &format!("{ERROR}{report}"));
            assert!(found.starts_with("Crashed"), "{report}: {found}");
            let echoed = format!("{ERROR}{report}\n  ^~~\n 3 | {report}\n");
            assert_eq!(status(Origin::Compiler, &echoed), "Rejected", "{report}");
        }
        assert_eq!(status(Origin::Program, "Traceback (most recent call last):"), "Accepted");
    }

    #[test]
    fn only_an_error_about_the_source_is_a_rejection() {
        let cases = [
            ("a.x(1,2): error: no such name", "Rejected"),
            ("a.c:1:2: error: #error internal compiler error", "Rejected"),
            ("a.c:1:10: fatal error: b.h: No such file or directory", "Rejected"),
            ("", "Unexplained(\"set diagnostic_pattern"),
            ("cc: error: unrecognized command-line option '-fx'", "Refused"),
            ("cc1: error: bad value ‘x’ for ‘-march=’ switch", "Refused"),
            ("usage: mycc [-h] source", "Refused"),
            ("a.c:5:1: fatal error: error writing to /tmp/a.s: No space left on device", "Broken"),
            ("./wrap: 2: mycc: not found", "Broken"),
            (
                "/usr/include/stdio.h:27:10: fatal error: bits/a.h: No such file or directory",
                "Broken",
            ),
            ("a.c:1:2: error: #error cannot open: File too large", "Rejected"),
            ("a.o: undefined reference to `f'\ncollect2: error: ld returned 1", "LinkFailed"),
        ];
        for (printed, expected) in cases {
            let found = status(Origin::Compiler, printed);
            assert!(found.starts_with(expected), "{printed}: {found}");
        }
    }
}
