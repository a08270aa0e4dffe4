//! Checks a program's output, or a compiler's errors, against what the test expects.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::PoisonError;

use super::normalise::{self, normalised, rewritten};
use super::{Blessings, Planned};
use crate::model::{Built, Check, Diagnostic, Diff, ExpectedText, Reason, RunSpec, Severity};
use crate::process::{Capture, ProcessOutput};
use crate::{files, judge, limits, text};

/// This is called only for a program that exited as expected, so a crash is never blessed. Nor is
/// output that fails another of the test's checks.
pub(super) fn output_mismatches(
    test: &Planned,
    run: &RunSpec,
    finished: &ProcessOutput,
) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if !run.stdout_substrings.is_empty() || !run.checks.is_empty() {
        let stdout = normalised(test, finished.stdout.reader());
        reasons.extend(judge::substrings(
            &run.stdout_substrings,
            ["%STDOUT_HAS", "%STDOUT_LACKS"],
            reader(&stdout),
        ));
        reasons.extend(failed_check(test, &run.checks, reader(&stdout), |_| false));
    }
    if !run.stderr_substrings.is_empty() {
        let stderr = normalised(test, finished.stderr.reader());
        reasons.extend(judge::substrings(
            &run.stderr_substrings,
            ["%STDERR_HAS", "%STDERR_LACKS"],
            reader(&stderr),
        ));
    }
    // A test with a known bug prints the wrong output, so that is never blessed.
    let may_bless = reasons.is_empty() && test.spec.known_bugs.is_empty();
    let blessings = test.executor.blessings.filter(|blessings| blessings.rewrites && may_bless);
    let streams =
        [("stdout", &run.stdout, &finished.stdout), ("stderr", &run.stderr, &finished.stderr)];
    for (stream, expected, actual) in streams {
        reasons.extend(
            expected
                .iter()
                .filter_map(|expected| compare(test, stream, expected, actual, blessings)),
        );
    }
    reasons
}

pub(super) fn failed_check(
    test: &Planned,
    checks: &[Check],
    stream: io::Result<impl BufRead>,
    is_echo: fn(&[u8]) -> bool,
) -> Option<Reason> {
    checks.first()?;
    let own_name =
        normalise::source_name_mask(test, checks.iter().map(|check| check.text.as_bytes()));
    match stream.and_then(|stream| normalise::for_checks(stream, &own_name, is_echo)) {
        Ok(text) => judge::checks(checks, &text),
        Err(error) => Some(Reason::unchecked("the CHECK lines", error)),
    }
}

/// For a test that was rejected as it should be: compares its errors with the pinned ones, or pins
/// them.
pub(super) fn pinned_errors_mismatch(test: &Planned, built: &Built) -> Option<Reason> {
    let (spec, source) = (test.spec, &test.job.case.path);
    let blessings = test.executor.blessings.filter(|_| spec.known_bugs.is_empty());
    let names_an_error =
        spec.diagnostics.iter().any(|expected| expected.severity == Some(Severity::Error));
    let (file, blessings) = match &spec.pinned_errors {
        Some(file) => (file.clone(), blessings.filter(|blessings| blessings.rewrites)),
        None if names_an_error || !spec.goal.wants_rejection() || !source.is_file() => return None,
        None => (
            source.with_extension("errors"),
            Some(blessings.filter(|blessings| blessings.pins_errors)?),
        ),
    };
    let path = text::path(source);
    let pinned = |error: &Diagnostic| match error.line.filter(|_| error.is_in(&path)) {
        Some(line) => format!("{line}: {}\n", error.message),
        None => format!("{}\n", error.message),
    };
    let mut errors = Capture::new(Some(test.executor.spool));
    built.report.errors().for_each(|error| errors.push(pinned(error).as_bytes()));
    compare(test, "the list of errors", &ExpectedText::File(file), &errors, blessings)
}

fn compare(
    test: &Planned,
    stream: &'static str,
    expected: &ExpectedText,
    raw: &Capture,
    blessings: Option<&Blessings>,
) -> Option<Reason> {
    let name = match expected {
        ExpectedText::File(path) => text::path(path.file_name().unwrap_or_default().as_ref()),
        ExpectedText::Exact(bytes) | ExpectedText::Lines(bytes) if bytes.is_empty() => {
            "the empty output that the test's comments expect".into()
        }
        ExpectedText::Exact(_) => "the Output: comment".into(),
        ExpectedText::Lines(_) => "what its comments expect".into(),
    };
    let difference = || match expected {
        ExpectedText::Exact(bytes) => judge::difference(bytes.as_slice(), raw.reader()?),
        ExpectedText::Lines(bytes) => difference(test, bytes.as_slice(), raw),
        ExpectedText::File(path) => compare_or_bless(test, path, raw, blessings),
    };
    match difference() {
        Ok(diff) => diff.map(|diff| Reason::Differs { stream, expected: name, diff }),
        Err(error) => Some(Reason::unchecked(
            &format!("{stream} against {name}"),
            text::one_line(error.to_string()),
        )),
    }
}

/// Normalises both texts, and compares them.
fn difference(test: &Planned, expected: impl BufRead, raw: &Capture) -> io::Result<Option<Diff>> {
    judge::difference(
        normalised(test, Ok(expected))?.reader()?,
        normalised(test, raw.reader())?.reader()?,
    )
}

fn compare_or_bless(
    test: &Planned,
    path: &Path,
    raw: &Capture,
    blessings: Option<&Blessings>,
) -> io::Result<Option<Diff>> {
    let compare = || difference_from_file(test, path, raw);
    let Some(Blessings { seen, .. }) = blessings else { return compare() };
    // Variants share the file: the first to finish writes it, and the others must agree.
    let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
    if seen.contains_key(path) {
        return compare();
    }
    let changed = !matches!(compare(), Ok(None));
    if changed {
        bless(test, path, raw)?;
    }
    seen.insert(path.to_owned(), changed);
    Ok(None)
}

fn bless(test: &Planned, path: &Path, raw: &Capture) -> io::Result<()> {
    let (actual, uses_crlf) = (normalised(test, raw.reader())?, files::uses_crlf(path));
    // Reading the file removes one byte-order mark, and one CR before each LF. Where the output
    // itself has one of those, it is therefore written twice.
    let mark: &[u8] = if actual.start().starts_with(text::BOM) { text::BOM } else { b"" };
    let portable =
        rewritten(test, mark.chain(actual.reader()?), |line| match line.strip_suffix(b"\n") {
            Some(text) if uses_crlf || text.ends_with(b"\r") => [text, b"\r\n"].concat().into(),
            _ => line.into(),
        })?;
    // Snapshots are normalised again when they are read. If a second pass would change the text,
    // the raw output is stored instead.
    let contents =
        if difference(test, portable.reader()?, raw)?.is_none() { &portable } else { raw };
    let written = files::replace(path, |out| io::copy(&mut contents.reader()?, out).map(drop));
    written.map_err(|error| io::Error::other(format!("{error:#}")))
}

fn difference_from_file(test: &Planned, path: &Path, raw: &Capture) -> io::Result<Option<Diff>> {
    let mut file = match files::open(path, limits::CHECKED_OUTPUT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(io::Error::other("there is no such file; --bless creates it"));
        }
        opened => BufReader::new(opened?.0),
    };
    let is_utf16 = matches!(file.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    match difference(test, file, raw)? {
        Some(_) if is_utf16 => {
            Err(io::Error::other("the file is saved as UTF-16; save it as UTF-8"))
        }
        difference => Ok(difference),
    }
}

pub(super) fn reader(capture: &io::Result<Capture>) -> io::Result<Box<dyn BufRead + '_>> {
    capture.as_ref().map_err(|error| io::Error::other(error.to_string()))?.reader()
}
