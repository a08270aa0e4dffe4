//! Has a program's output checked against what the test expects, or blessed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use super::Planned;
use crate::config::Normalizer;
use crate::judge::OwnName;
use crate::model::{ExpectedText, Reason, RunSpec};
use crate::process::{Capture, Finished};
use crate::{files, judge, limits, text};

/// The files that `--bless` has seen in this run, and whether it changed each.
#[derive(Default)]
pub struct Blessings(Mutex<BTreeMap<PathBuf, bool>>);

impl Blessings {
    pub fn changed(self) -> Vec<PathBuf> {
        let seen = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        seen.into_iter().filter_map(|(path, changed)| changed.then_some(path)).collect()
    }
}

impl Planned<'_> {
    /// Asked only of a program that ended as it should, so a crash is never blessed. Nor is
    /// output that fails another of the test's checks.
    pub(super) fn output_mismatches(&self, run: &RunSpec, finished: &Finished) -> Vec<Reason> {
        let mut reasons = Vec::new();
        if !run.stdout_substrings.is_empty() || !run.checks.is_empty() {
            let stdout = self.normalised(finished.stdout.reader());
            let flags = ["%STDOUT_HAS", "%STDOUT_LACKS"];
            reasons.extend(judge::substrings(&run.stdout_substrings, flags, reader(&stdout)));
            if !run.checks.is_empty() {
                let own_name = self.own_name(run.checks.iter().map(|check| check.text.as_bytes()));
                let stdout = reader(&stdout)
                    .and_then(|lines| self.rewritten(lines, |line| own_name.hide(line)));
                reasons.extend(judge::checks(&run.checks, reader(&stdout), |_| false));
            }
        }
        // A known bug's output is the wrong one.
        let is_sound = reasons.is_empty() && self.spec.known_bugs.is_empty();
        let blessings = self.executor.blessings.filter(|_| is_sound);
        let streams =
            [("stdout", &run.stdout, &finished.stdout), ("stderr", &run.stderr, &finished.stderr)];
        for (stream, expected, actual) in streams {
            reasons
                .extend(expected.iter().filter_map(|e| self.compare(stream, e, actual, blessings)));
        }
        reasons
    }

    /// The folders that differ from one run or checkout to the next, each with what stands for it.
    fn folder_names(&self) -> Vec<(&[u8], &'static str)> {
        let suite = self.executor.suite;
        let outside =
            (!suite.root.starts_with(&suite.project_root)).then_some((&*suite.root, "$TESTS"));
        let folders = [(self.work, "$TMP")]
            .into_iter()
            .chain(outside)
            .chain([(&*suite.project_root, "$ROOT")]);
        let below_top = folders.filter(|(folder, _)| folder.parent().is_some());
        below_top.map(|(folder, name)| (folder.as_os_str().as_encoded_bytes(), name)).collect()
    }

    pub(super) fn own_name<'a>(&self, checks: impl Iterator<Item = &'a [u8]>) -> OwnName {
        let mut folders: Vec<_> =
            self.folder_names().into_iter().map(|(folder, _)| folder).collect();
        folders.push(b"$TMP");
        OwnName::new(&self.job.case.path, &folders, checks)
    }

    /// A copy of a stream, with each line rewritten.
    pub(super) fn rewritten(
        &self,
        mut stream: impl BufRead,
        rewrite: impl Fn(&[u8]) -> Cow<[u8]>,
    ) -> io::Result<Capture> {
        let (mut copy, mut line) = (Capture::new(Some(self.executor.spool)), Vec::new());
        while stream.by_ref().take(limits::CHECKED_LINE).read_until(b'\n', &mut line)? > 0 {
            copy.push(&rewrite(&line));
            line.clear();
        }
        Ok(copy)
    }

    /// With LF for CRLF, names for our folders, the toolchain's rewrites, and no byte-order mark.
    fn normalised(&self, stream: io::Result<impl BufRead>) -> io::Result<Capture> {
        let (mut stream, folders) = (stream?, self.folder_names());
        text::skip_bom(&mut stream)?;
        self.rewritten(stream, |line| {
            let mut line = line
                .strip_suffix(b"\r\n")
                .map_or(line.into(), |text| Cow::Owned([text, b"\n"].concat()));
            for (folder, name) in &folders {
                if line.contains_str(folder) {
                    line = replace_folder(&line, folder, name).into();
                }
            }
            for Normalizer(pattern, replacement) in self.toolchain.normalizers() {
                if let Cow::Owned(replaced) = pattern.0.replace_all(&line, replacement.as_bytes()) {
                    line = replaced.into();
                }
            }
            line
        })
    }

    fn compare(
        &self,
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
                let actual = self.normalised(raw.reader());
                (name, actual.and_then(|actual| self.compare_or_bless(path, &actual, blessings)))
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
        &self,
        path: &Path,
        actual: &Capture,
        blessings: Option<&Blessings>,
    ) -> io::Result<Option<String>> {
        let difference = || self.difference_from_file(path, actual);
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
            let contents = self.rewritten(mark.chain(actual.reader()?), |line| {
                line.strip_suffix(b"\r\n")
                    .map_or(line.into(), |text| [text, b"\r\r\n"].concat().into())
            })?;
            if judge::difference(self.normalised(contents.reader())?.reader()?, actual.reader()?)?
                .is_some()
            {
                return Err(io::Error::other(
                    "`normalize` changes its own result, so no file could match",
                ));
            }
            let written =
                files::replace(path, |out| io::copy(&mut contents.reader()?, out).map(drop));
            written.map_err(|error| io::Error::other(format!("{error:#}")))?;
        }
        seen.insert(path.to_owned(), changed);
        Ok(None)
    }

    fn difference_from_file(&self, path: &Path, actual: &Capture) -> io::Result<Option<String>> {
        let mut file = match files::open(path, limits::CHECKED_OUTPUT) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(io::Error::other("there is no such file; --bless creates it"));
            }
            opened => BufReader::new(opened?.0),
        };
        let is_utf16 = matches!(file.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
        match judge::difference(self.normalised(Ok(file))?.reader()?, actual.reader()?)? {
            Some(_) if is_utf16 => {
                Err(io::Error::other("the file is saved as UTF-16; save it as UTF-8"))
            }
            difference => Ok(difference),
        }
    }
}

pub(super) fn reader(capture: &io::Result<Capture>) -> io::Result<Box<dyn BufRead + '_>> {
    capture.as_ref().map_err(|error| io::Error::other(error.to_string()))?.reader()
}

/// `/a/b` is no part of `/a/bc` or of `/x/a/b`.
fn replace_folder(line: &[u8], folder: &[u8], name: &str) -> Vec<u8> {
    let continues_name =
        |byte: Option<&u8>| byte.is_some_and(|byte| crate::lexer::is_word(*byte) || *byte == b'-');
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in line.find_iter(folder) {
        let follows_path = line[..start]
            .rsplit(|byte| !continues_name(Some(byte)) && *byte != b'/')
            .next()
            .is_some_and(|word| word.starts_with(b"/") && !word.ends_with(b"/"));
        if !follows_path && !continues_name(line.get(start + folder.len())) {
            replaced.extend(&line[copied..start]);
            replaced.extend(name.as_bytes());
            copied = start + folder.len();
        }
    }
    replaced.extend(&line[copied..]);
    replaced
}
