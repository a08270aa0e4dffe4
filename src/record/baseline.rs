//! The file of known failures: `id phase=NAME`, one to a line, with `#` comments.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use bstr::ByteSlice;

use super::TestResult;
use crate::model::{Phase, TestId, Verdict};
use crate::{files, limits, pattern, text};

const NEW_FILE_HEADING: &str = "# Known failures. `testtool --baseline=FILE --update-baseline` rewrites the list\n# and keeps comments.\n\n";

#[derive(Debug, Default)]
pub struct Baseline {
    /// Comments up to the last blank line before the first entry.
    heading: Vec<u8>,
    entries: BTreeMap<TestId, Entry>,
    footer: Vec<u8>,
}

#[derive(Debug, Default)]
struct Entry {
    phase: Phase,
    above: Vec<u8>,
    beside: Vec<u8>,
}

impl Baseline {
    pub fn new() -> Baseline {
        Baseline { heading: NEW_FILE_HEADING.into(), ..Baseline::default() }
    }

    pub fn load(path: &Path) -> anyhow::Result<Baseline> {
        let bytes = files::read_edited(path, limits::BASELINE)?;
        Baseline::parse(&bytes).with_context(|| path.display().to_string())
    }

    pub fn parse(bytes: &[u8]) -> anyhow::Result<Baseline> {
        let mut baseline = Baseline::default();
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
            let shape = pattern!(r"(?i)^(.+?)\s+phase\s*=\s*([a-z-]+)((?:\s*#.*)?)$");
            let Some((_, [id, phase, beside])) = shape.captures(line).map(|found| found.extract())
            else {
                bail!("line {number}: expected `ID phase=NAME`, found `{}`", text::brief(line));
            };
            let phase = text::brief(phase).to_lowercase();
            let phase =
                phase.parse().map_err(|_| anyhow!("line {number}: there is no phase `{phase}`"))?;
            if !id.is_utf8() {
                bail!("line {number}: not UTF-8; save the file as UTF-8");
            }
            // `./` keeps an id that begins with `#` from being a comment.
            let id = TestId::from(text::one_line(id.strip_prefix(b"./").unwrap_or(id)));
            let entry =
                baseline.entries.entry(id.clone()).or_insert(Entry { phase, ..Entry::default() });
            if entry.phase != phase {
                bail!("line {number}: {id} is listed twice, with different phases; remove one");
            }
            entry.above.append(&mut comments);
            entry.beside.extend(beside);
        }
        baseline.footer = comments;
        Ok(baseline)
    }

    pub fn mark(&self, result: &mut TestResult) {
        let listed = self.entries.get(&result.id).is_some_and(|entry| entry.phase == result.phase);
        result.known = listed && result.verdict == Verdict::Fail;
    }

    /// Listed tests that no longer fail.
    pub fn mended<'a>(&self, results: &'a [TestResult]) -> Vec<&'a TestId> {
        results.iter().filter(|result| self.is_mended(result)).map(|result| &result.id).collect()
    }

    fn is_mended(&self, result: &TestResult) -> bool {
        !result.flaky && self.entries.get(&result.id).is_some_and(|entry| result.mends(entry.phase))
    }

    /// Entries for tests that were skipped, flaky or not selected stay as they are.
    pub fn update(&mut self, results: &[TestResult]) {
        for result in results {
            if result.verdict == Verdict::Fail {
                self.entries.entry(result.id.clone()).or_default().phase = result.phase;
            } else if self.is_mended(result) {
                self.entries.remove(&result.id);
            }
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.heading)?;
        for (id, Entry { phase, above, beside }) in &self.entries {
            let guard = if id.as_str().starts_with(['#', ' ']) { "./" } else { "" };
            out.write_all(
                &[above, format!("{guard}{id} phase={phase}").as_bytes(), beside, b"\n"].concat(),
            )?;
        }
        out.write_all(&self.footer)
    }
}
