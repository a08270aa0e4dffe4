//! Has a program's output checked against what the test expects, or blessed.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::PoisonError;

use bstr::ByteSlice;

use super::{Blessings, Planned};
use crate::config::Normalizer;
use crate::judge::{self, OwnName};
use crate::model::{Diff, ExpectedText, Reason, RunSpec};
use crate::process::{Capture, ProcessOutput};
use crate::{files, limits, text};

/// Asked only of a program that ended as it should, so a crash is never blessed. Nor is
/// output that fails another of the test's checks.
pub(super) fn output_mismatches(
    test: &Planned,
    run: &RunSpec,
    finished: &ProcessOutput,
) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if !run.stdout_substrings.is_empty() || !run.checks.is_empty() {
        let stdout = normalised(test, finished.stdout.reader());
        let flags = ["%STDOUT_HAS", "%STDOUT_LACKS"];
        reasons.extend(judge::substrings(&run.stdout_substrings, flags, reader(&stdout)));
        if !run.checks.is_empty() {
            let own_name = own_name(test, run.checks.iter().map(|check| check.text.as_bytes()));
            let stdout = reader(&stdout)
                .and_then(|lines| rewritten(test, lines, |line| own_name.hide(line)));
            reasons.extend(judge::checks(&run.checks, reader(&stdout), |_| false));
        }
    }
    // A known bug's output is the wrong one.
    let is_sound = reasons.is_empty() && test.spec.known_bugs.is_empty();
    let blessings = test.executor.blessings.filter(|_| is_sound);
    let streams =
        [("stdout", &run.stdout, &finished.stdout), ("stderr", &run.stderr, &finished.stderr)];
    for (stream, expected, actual) in streams {
        reasons.extend(expected.iter().filter_map(|e| compare(test, stream, e, actual, blessings)));
    }
    reasons
}

/// The directories that differ from one run or checkout to the next, each with what stands for it.
fn directory_names<'a>(test: &'a Planned) -> Vec<(&'a [u8], &'static str)> {
    let suite = test.executor.suite;
    let outside =
        (!suite.root.starts_with(&suite.project_root)).then_some((&*suite.root, "$TESTS"));
    let directories =
        [(test.work, "$TMP")].into_iter().chain(outside).chain([(&*suite.project_root, "$ROOT")]);
    let below_top = directories.filter(|(directory, _)| directory.parent().is_some());
    below_top.map(|(directory, name)| (directory.as_os_str().as_encoded_bytes(), name)).collect()
}

pub(super) fn own_name<'a>(test: &Planned, checks: impl Iterator<Item = &'a [u8]>) -> OwnName {
    let mut directories: Vec<_> =
        directory_names(test).into_iter().map(|(directory, _)| directory).collect();
    directories.push(b"$TMP");
    OwnName::new(&test.job.case.path, &directories, checks)
}

/// A copy of a stream, with each line rewritten.
pub(super) fn rewritten(
    test: &Planned,
    mut stream: impl BufRead,
    rewrite: impl Fn(&[u8]) -> Cow<[u8]>,
) -> io::Result<Capture> {
    let (mut copy, mut line) = (Capture::new(Some(test.executor.spool)), Vec::new());
    while stream.by_ref().take(limits::CHECKED_LINE).read_until(b'\n', &mut line)? > 0 {
        copy.push(&rewrite(&line));
        line.clear();
    }
    Ok(copy)
}

/// With LF for CRLF, names for our directories, the toolchain's rewrites, and no byte-order mark.
fn normalised(test: &Planned, stream: io::Result<impl BufRead>) -> io::Result<Capture> {
    let (mut stream, directories) = (stream?, directory_names(test));
    text::skip_bom(&mut stream)?;
    rewritten(test, stream, |line| {
        let mut line = line
            .strip_suffix(b"\r\n")
            .map_or(line.into(), |text| Cow::Owned([text, b"\n"].concat()));
        for (directory, name) in &directories {
            if line.contains_str(directory) {
                line = replace_directory(&line, directory, name).into();
            }
        }
        for Normalizer(pattern, replacement) in test.toolchain.normalizers() {
            if let Cow::Owned(replaced) = pattern.0.replace_all(&line, replacement.as_bytes()) {
                line = replaced.into();
            }
        }
        line
    })
}

fn compare(
    test: &Planned,
    stream: &'static str,
    expected: &ExpectedText,
    raw: &Capture,
    blessings: Option<&Blessings>,
) -> Option<Reason> {
    let (name, difference) = match expected {
        ExpectedText::Exact(bytes) => {
            let name = if bytes.is_empty() {
                "nothing, which is what its comments expect"
            } else {
                "the Output: comment"
            };
            (
                name.to_owned(),
                raw.reader().and_then(|actual| judge::difference(bytes.as_slice(), actual)),
            )
        }
        ExpectedText::File(path) => {
            let name = text::path(path.file_name().unwrap_or_default().as_ref());
            let actual = normalised(test, raw.reader());
            (name, actual.and_then(|actual| compare_or_bless(test, path, &actual, blessings)))
        }
    };
    match difference {
        Ok(diff) => diff.map(|diff| Reason::Differs { stream, expected: name, diff }),
        Err(error) => Some(Reason::Unchecked {
            what: format!("{stream} against {name}"),
            why: text::one_line(error.to_string()),
        }),
    }
}

fn compare_or_bless(
    test: &Planned,
    path: &Path,
    actual: &Capture,
    blessings: Option<&Blessings>,
) -> io::Result<Option<Diff>> {
    let difference = || difference_from_file(test, path, actual);
    let Some(Blessings(seen)) = blessings else {
        return difference();
    };
    // Variants share the file: the first to finish writes it, and the others must agree.
    let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
    if seen.contains_key(path) {
        return difference();
    }
    let changed = !matches!(difference(), Ok(None));
    if changed {
        // Reading the file takes off one byte-order mark, and one CR before each LF.
        let mark: &[u8] = if actual.start().starts_with(text::BOM) { text::BOM } else { b"" };
        let uses_crlf = files::uses_crlf(path);
        let contents =
            rewritten(test, mark.chain(actual.reader()?), |line| match line.strip_suffix(b"\n") {
                Some(text) if uses_crlf || text.ends_with(b"\r") => [text, b"\r\n"].concat().into(),
                _ => line.into(),
            })?;
        if judge::difference(normalised(test, contents.reader())?.reader()?, actual.reader()?)?
            .is_some()
        {
            return Err(io::Error::other(
                "`normalize` changes its own result, so no file could match",
            ));
        }
        let written = files::replace(path, |out| io::copy(&mut contents.reader()?, out).map(drop));
        written.map_err(|error| io::Error::other(format!("{error:#}")))?;
    }
    seen.insert(path.to_owned(), changed);
    Ok(None)
}

fn difference_from_file(test: &Planned, path: &Path, actual: &Capture) -> io::Result<Option<Diff>> {
    let mut file = match files::open(path, limits::CHECKED_OUTPUT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(io::Error::other("there is no such file; --bless creates it"));
        }
        opened => BufReader::new(opened?.0),
    };
    let is_utf16 = matches!(file.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    match judge::difference(normalised(test, Ok(file))?.reader()?, actual.reader()?)? {
        Some(_) if is_utf16 => {
            Err(io::Error::other("the file is saved as UTF-16; save it as UTF-8"))
        }
        difference => Ok(difference),
    }
}

pub(super) fn reader(capture: &io::Result<Capture>) -> io::Result<Box<dyn BufRead + '_>> {
    capture.as_ref().map_err(|error| io::Error::other(error.to_string()))?.reader()
}

/// `/a/b` is no part of `/a/bc` or of `/x/a/b`.
fn replace_directory(line: &[u8], directory: &[u8], name: &str) -> Vec<u8> {
    let continues_name =
        |byte: Option<&u8>| byte.is_some_and(|byte| crate::lexer::is_word(*byte) || *byte == b'-');
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in line.find_iter(directory) {
        let follows_path = line[..start]
            .rsplit(|byte| !continues_name(Some(byte)) && *byte != b'/')
            .next()
            .is_some_and(|word| word.starts_with(b"/") && !word.ends_with(b"/"));
        if !follows_path && !continues_name(line.get(start + directory.len())) {
            replaced.extend(&line[copied..start]);
            replaced.extend(name.as_bytes());
            copied = start + directory.len();
        }
    }
    replaced.extend(&line[copied..]);
    replaced
}
