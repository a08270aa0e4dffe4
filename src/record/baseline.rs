//! The file of known failures: `id phase=NAME exit=N`, one to a line, with `#` comments.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use bstr::ByteSlice;

use super::TestResult;
use crate::model::{Phase, TestId, Verdict};
use crate::{files, limits, pattern, text};

const NEW_FILE_HEADING: &str = "# Known failures. `testtool --baseline=FILE --update-baseline` rewrites the list\n# and keeps comments.\n\n";

#[derive(Debug, Default)]
pub(crate) struct Baseline {
    /// Comments up to the last blank line before the first entry.
    heading: Vec<u8>,
    entries: BTreeMap<TestId, Entry>,
    footer: Vec<u8>,
    uses_crlf: bool,
}

#[derive(Debug, Default)]
struct Entry {
    phase: Phase,
    /// `None` matches any exit code.
    exit: Option<i32>,
    above: Vec<u8>,
    beside: Vec<u8>,
}

impl Baseline {
    pub(crate) fn new() -> Baseline {
        Baseline { heading: NEW_FILE_HEADING.into(), ..Baseline::default() }
    }

    pub(crate) fn load(path: &Path) -> anyhow::Result<Baseline> {
        let bytes = files::read_text(path, limits::BASELINE)?;
        Baseline::parse(&bytes).with_context(|| path.display().to_string())
    }

    pub(crate) fn parse(bytes: &[u8]) -> anyhow::Result<Baseline> {
        let mut baseline =
            Baseline { uses_crlf: bytes.contains_str("\r\n"), ..Baseline::default() };
        let mut comments = Vec::new();
        let lines = bytes.lines().flat_map(|line| line.split_str("\r"));
        for (line, number) in lines.map(<[u8]>::trim_ascii).zip(1..) {
            if line.is_empty() || line.starts_with(b"#") {
                comments.extend(line.iter().chain(b"\n"));
                if line.is_empty() && baseline.entries.is_empty() {
                    baseline.heading.append(&mut comments);
                }
                continue;
            }
            let shape = pattern!(
                r"(?i)^(.+?)\s+phase\s*=\s*([a-z-]+)((?:\s+exit\s*=\s*-?\d{1,10})?)((?:\s*#.*)?)$"
            );
            let Some((_, [id, phase, exit, beside])) =
                shape.captures(line).map(|found| found.extract())
            else {
                bail!(
                    "line {number}: expected `ID phase=NAME exit=N`, found `{}`",
                    text::brief(line)
                );
            };
            let phase = text::brief(phase).to_lowercase();
            let phase =
                phase.parse().map_err(|_| anyhow!("line {number}: there is no phase `{phase}`"))?;
            let exit = exit.rsplit_once_str("=").map(|(_, number)| text::brief(number).parse());
            let exit = exit
                .transpose()
                .map_err(|_| anyhow!("line {number}: the exit code is too large"))?;
            if !id.is_utf8() {
                bail!("line {number}: not UTF-8; save the file as UTF-8");
            }
            // `./` keeps an id that begins with `#` from being a comment.
            let id = TestId::from(text::one_line(id.strip_prefix(b"./").unwrap_or(id)));
            let entry = baseline.entries.entry(id.clone()).or_insert(Entry {
                phase,
                exit,
                ..Entry::default()
            });
            if (entry.phase, entry.exit) != (phase, exit) {
                bail!("line {number}: {id} is listed twice, with different failures; remove one");
            }
            entry.above.append(&mut comments);
            entry.beside.extend(beside);
        }
        baseline.footer = comments;
        Ok(baseline)
    }

    pub(crate) fn mark(&self, result: &mut TestResult) {
        result.known = result.verdict == Verdict::Fail
            && !result.unjudged
            && self.lists(&result.id, result.phase, result.exit);
    }

    pub(super) fn lists(&self, id: &TestId, phase: Phase, exit: i32) -> bool {
        let covers =
            |entry: &Entry| entry.phase == phase && entry.exit.is_none_or(|own| own == exit);
        self.entries.get(id).is_some_and(covers)
    }

    /// Listed tests that the suite no longer has. `results` must be those of all its tests.
    pub(crate) fn gone(&self, results: &[TestResult]) -> Vec<TestId> {
        let mut by_file: HashMap<&str, Vec<&TestResult>> = HashMap::new();
        results.iter().for_each(|result| by_file.entry(&result.file).or_default().push(result));
        // Variants are ignored, since another run may have other ones. A file that was only
        // compiled, or whose header failed, reports no subtests, so all of its entries are kept.
        let function =
            |id: &TestId, file: &str| Some(id.within(file)?.0?.split('/').next()?.to_owned());
        let exists = |id: &TestId| {
            id.possible_files().any(|file| {
                let may_be_it = |result: &&TestResult| {
                    result.is_partial
                        || result.phase == Phase::Header
                        || function(&result.id, file) == function(id, file)
                };
                by_file.get(file).is_some_and(|results| results.iter().any(may_be_it))
            })
        };
        self.entries.keys().filter(|id| !exists(id)).cloned().collect()
    }

    /// Listed tests that no longer fail.
    pub(crate) fn fixed<'a>(&self, results: &'a [TestResult]) -> Vec<&'a TestId> {
        results.iter().filter(|result| self.is_fixed(result)).map(|result| &result.id).collect()
    }

    fn is_fixed(&self, result: &TestResult) -> bool {
        !result.flaky && self.entries.get(&result.id).is_some_and(|entry| result.fixes(entry.phase))
    }

    /// Entries for tests that were skipped, flaky or not selected stay as they are.
    pub(crate) fn update(&mut self, results: &[TestResult], gone: &[TestId]) {
        gone.iter().for_each(|id| _ = self.entries.remove(id));
        for result in results {
            if result.verdict == Verdict::Fail {
                let entry = self.entries.entry(result.id.clone()).or_default();
                (entry.phase, entry.exit) = (result.phase, Some(result.exit));
            } else if self.is_fixed(result) {
                self.entries.remove(&result.id);
            }
        }
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut put = |text: &[u8]| {
            out.write_all(&text.replace("\n", if self.uses_crlf { "\r\n" } else { "\n" }))
        };
        put(&self.heading)?;
        for (id, Entry { phase, exit, above, beside }) in &self.entries {
            let exit = exit.map(|exit| format!(" exit={exit}")).unwrap_or_default();
            let guard = if id.as_str().starts_with(['#', ' ']) { "./" } else { "" };
            put(&[above, format!("{guard}{id} phase={phase}{exit}").as_bytes(), beside, b"\n"]
                .concat())?;
        }
        put(&self.footer)
    }
}
