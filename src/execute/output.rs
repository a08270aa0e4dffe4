//! Has a program's output checked against what the test expects, or blessed.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use aho_corasick::AhoCorasick;

use super::Planned;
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
            let reader =
                || stdout.as_ref().map_err(|error| io::Error::other(error.to_string()))?.reader();
            let flags = ["%STDOUT_HAS", "%STDOUT_LACKS"];
            reasons.extend(judge::substrings(&run.stdout_substrings, flags, reader()));
            reasons.extend(judge::checks(&run.checks, reader(), |_| false));
        }
        // A known bug's output is the wrong one.
        let is_sound = reasons.is_empty() && self.spec.known_bug.is_none();
        let blessings = self.executor.blessings.filter(|_| is_sound);
        let streams =
            [("stdout", &run.stdout, &finished.stdout), ("stderr", &run.stderr, &finished.stderr)];
        for (stream, expected, actual) in streams {
            reasons
                .extend(expected.iter().filter_map(|e| self.compare(stream, e, actual, blessings)));
        }
        reasons
    }

    /// With LF for CRLF, `$TMP` for the worker's folder, and no byte-order mark.
    fn normalised(&self, stream: io::Result<impl BufRead>) -> io::Result<Capture> {
        let mut stream = stream?;
        text::skip_bom(&mut stream)?;
        let patterns = [b"\r\n", self.work.as_os_str().as_encoded_bytes()];
        let mut normalised = Capture::new(Some(self.executor.spool));
        let searcher = AhoCorasick::new(patterns).map_err(io::Error::other)?;
        searcher.try_stream_replace_all(stream, &mut normalised, &["\n", "$TMP"])?;
        Ok(normalised)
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
        let difference =
            || judge::difference(self.expected_file(path)?.reader()?, actual.reader()?);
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
            let written =
                files::replace(path, |out| io::copy(&mut actual.reader()?, out).map(drop));
            written.map_err(|error| io::Error::other(format!("{error:#}")))?;
        }
        seen.insert(path.to_owned(), changed);
        Ok(None)
    }

    fn expected_file(&self, path: &Path) -> io::Result<Capture> {
        let mut file = match files::open(path, limits::CHECKED_OUTPUT) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(io::Error::other("there is no such file; --bless creates it"));
            }
            opened => BufReader::new(opened?.0),
        };
        if matches!(file.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            return Err(io::Error::other("the file is saved as UTF-16; save it as UTF-8"));
        }
        self.normalised(Ok(file))
    }
}
