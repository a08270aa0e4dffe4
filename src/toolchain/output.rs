//! What the readers of tool output have in common.

use std::io;

use regex::bytes::Captures;

use crate::model::{BuildReport, BuildStatus, Diagnostic, Severity};
use crate::process::ProcessOutput;
use crate::{pattern, text};

/// Visits each line of both streams, without colours and without echoed source, which could
/// make a test's own comments be taken for the compiler's messages.
pub(super) fn for_each_message(
    finished: &ProcessOutput,
    mut visit: impl FnMut(&[u8]),
) -> io::Result<()> {
    // Each line is held until the next is read, because a `^` below it shows that it is echoed
    // source.
    let mut waiting: Option<Vec<u8>> = None;
    finished.for_each_line(|line| {
        let line = if line.contains(&0x1B) { without_colours(line) } else { line.to_vec() };
        let is_marker = line.contains(&b'^') && line.iter().all(|byte| b" \t^~".contains(byte));
        if let Some(previous) = waiting.take().filter(|_| !is_marker) {
            visit(&previous);
        }
        waiting = (!is_marker && !is_echoed_source(&line)).then_some(line);
    })?;
    waiting.inspect(|last| visit(last));
    Ok(())
}

/// How a program that died of an uncaught exception, a panic or a failed check begins its
/// report, in the languages that compilers are written in.
pub(super) fn is_crash_report(line: &[u8]) -> bool {
    pattern!(
        r#"(?x) confused\ by\ earlier\ errors,\ bailing\ out$              # gcc
        | ^(?:Stack\ dump:|LLVM\ ERROR:|PLEASE\ submit\ a\ bug\ report)
        | ^(?:==\d+==\s*(?:ERROR|WARNING)|SUMMARY|WARNING):\ \w+Sanitizer | ^\w+Sanitizer:
        | ^\S+:\d+:\d+:\ runtime\ error:                                    # UBSan
        | ^\S+:\ \S+:\d+:\ .*Assertion\ .*\ failed\.$ | ^Assertion\ failed:  # C
        | ^(?:terminate\ called\ |libc\+\+abi:\ terminating)
        | (?:^|:\ |\d\ )(?:Segmentation\ fault|Aborted|Bus\ error|Illegal\ instruction|Floating\ point\ exception)(?:\ \(core\ dumped\))?$
        | ^Killed$ | ^\S+:\ line\ \d+:\ +\d+\ (?:Segmentation|Aborted|Bus|Illegal|Floating|Killed)  # shells
        | ^(?:Can't|Undefined\ subroutine|Not\ an?\ \w+\ reference|Illegal\ division)\ .*at\ .*\ line\ \d+.*\.$  # Perl
        | Traceback\ \(most\ recent\ call\ last\):$ | ^Fatal\ Python\ error
        | ^Exception\ in\ thread\ " | ^An\ exception\ has\ occurred\ in\ the\ compiler
        | ^\s+at\ [\w$.<>/@]+\((?:[\w$]+\.\w+(?::\d+)?|Native\ Method|Unknown\ Source)\)$  # Java
        | ^\s{4}at\ .*\.[cm]?[jt]s:\d+:\d+\)?(?:\ \{)?$ | ^\s{4}at\ .*\bnode:\w+ | ^Node\.js\ v\d
        | ^thread\ '.*'\ .*(?:panicked\ at|has\ overflowed\ its\ stack)      # Rust
        | ^goroutine\ \d+\ .*\[ | ^thread\ \d+\ panic:                      # Go, Zig
        | ^Fatal\ error:\ exception\  | ^(?:Uncaught|uncaught)\ exception   # OCaml, ML
        | ^CallStack\ \(from\ HasCallStack\) | :\ panic!\ \(the\ | Non-exhaustive\ patterns\ in\ # Haskell
        | ^(?:Error:\ )?[Uu]nhandled\ [Ee]xception[.:]                      # .NET, Dart, Nim
        | ^An\ unhandled\ exception\ occurred | ^Runtime\ error\ \d+\ at\ \$  # Pascal
        | ^\S+\.rb:\d+:in\ .*\([A-Z][\w:]+\)$ | ^core\.exception\.\w+@      # Ruby, D
        | ^stack\ traceback:$ | ^PHP\ Fatal\ error:\s+Uncaught               # Lua, PHP"#
    )
    .is_match(line)
}

/// The system ran out of something, or a tool of the chain is missing.
pub(super) fn is_environment_fault(line: &[u8]) -> bool {
    pattern!(
        r"No space left on device|Disk quota exceeded|File size limit|File too large|Read-only file system|Too many open files|Resource temporarily unavailable|[Mm]emory exhausted|Cannot allocate memory|Killed signal terminated program|terminated with signal|cannot execute|cannot find 'ld'|linker `.*` not found|Cannot create temporary file|error while loading shared libraries|^\S+: (?:line )?\d+: \S+: (?:command )?not found$|cannot find S?crt\w+\.o"
    )
    .is_match(line)
}

/// With `-al` or `-fverbose-asm`, assembly repeats the source in comments, `CHECK` lines included.
pub(crate) fn is_source_in_assembly(line: &[u8]) -> bool {
    pattern!(r"^\s*(#|;|//|@) (\[|\S+:\d+: )").is_match(line)
}

pub(super) fn without_colours(line: &[u8]) -> Vec<u8> {
    anstream::adapter::strip_bytes(line).into_vec()
}

/// A line of a snippet, such as `12 | x = 1`.
pub(super) fn is_echoed_source(line: &[u8]) -> bool {
    line.iter().find(|byte| !byte.is_ascii_digit() && **byte != b' ') == Some(&b'|')
}

/// Reads the groups `file`, `line`, `severity`, `code` and `message`, all optional.
pub(super) fn diagnostic(found: &Captures) -> Diagnostic {
    const LONGEST: usize = 2000;
    let group = |name| found.name(name).map_or(&b""[..], |group| group.as_bytes());
    let text = |bytes: &[u8]| text::one_line(&bytes[..bytes.len().min(LONGEST)]);
    Diagnostic {
        severity: Severity::parse(group("severity")).unwrap_or_default(),
        file: text(group("file")),
        line: number(group("line")),
        code: text(group("code")),
        message: text(found.name("message").unwrap_or(found.get_match()).as_bytes()),
        counts_only_if_expected: false,
    }
}

pub(super) fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Collects the first line of each kind that shows how a compile ended.
#[derive(Default)]
pub(super) struct OutputClassifier {
    pub report: BuildReport,
    pub crash: Option<String>,
    pub broken: Option<String>,
    pub miscompile: Option<String>,
    pub refusal: Option<String>,
    pub link_failure: Option<String>,
    first_line: Option<String>,
}

/// Stores `line` in `first`, unless that already holds an earlier line.
pub(super) fn note(first: &mut Option<String>, line: &[u8]) {
    first.get_or_insert_with(|| text::brief(line));
}

impl OutputClassifier {
    /// Checks a line that is not a diagnostic for an environment fault or a linker error.
    pub(super) fn note_other(&mut self, line: &[u8]) {
        if is_environment_fault(line) {
            note(&mut self.broken, line);
        } else if is_linker_complaint(line) {
            note(&mut self.link_failure, without_place(line));
        }
        if !line.trim_ascii().is_empty() {
            note(&mut self.first_line, line);
        }
    }

    /// `reject_codes` are how this compiler exits when it rejects a source. They count only
    /// together with an error.
    pub(super) fn conclude(self, code: i32, reject_codes: &[i32]) -> BuildReport {
        let said = || self.first_line.clone().unwrap_or("it printed nothing".into());
        let has_error = self.report.errors().next().is_some();
        let status = match self {
            OutputClassifier { crash: Some(ref line), .. } => BuildStatus::Crashed(line.clone()),
            OutputClassifier { miscompile: Some(ref line), .. } => {
                BuildStatus::Miscompiled(line.clone())
            }
            _ if code == 0 => BuildStatus::Accepted,
            OutputClassifier { broken: Some(ref line), .. } => BuildStatus::Broken(line.clone()),
            _ if !reject_codes.contains(&code) => {
                BuildStatus::Crashed(format!("it exited with code {code}"))
            }
            OutputClassifier { refusal: Some(ref line), .. } => BuildStatus::Refused(line.clone()),
            _ if self.report.has_source_error() => BuildStatus::Rejected,
            OutputClassifier { link_failure: Some(ref line), .. } => {
                BuildStatus::LinkFailed(line.clone())
            }
            _ if has_error => BuildStatus::Rejected,
            _ => BuildStatus::Unexplained(said()),
        };
        BuildReport { status, ..self.report }
    }
}

pub(super) fn is_linker_complaint(line: &[u8]) -> bool {
    pattern!(
        r"undefined reference|[Uu]ndefined symbol|multiple definition|relocation |\bld(\.\w+)*: (cannot|error|unrecognized|library|i386)|\.s:\d+: Error"
    )
    .is_match(line)
}

/// Removes the position from `x.pp:(.text+0x43): undefined reference`, so that failures with the
/// same linker error are grouped as one cause.
fn without_place(line: &[u8]) -> &[u8] {
    memchr::memmem::find(line, b"): ").map_or(line, |at| &line[at + 3..])
}
