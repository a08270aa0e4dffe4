//! What a test harness reports of the functions that it ran.

/// What a test harness said of the functions that it ran.
#[derive(Debug, Default)]
pub(crate) struct HarnessReport {
    pub subtests: Vec<SubtestReport>,
    /// The harness printed its final line, so it did not stop early.
    pub completed: bool,
    /// Its output as plain text, when that is not what the process printed.
    pub transcript: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SubtestReport {
    pub name: String,
    pub status: SubtestStatus,
    /// Why it failed or was skipped, or a benchmark's figures.
    pub message: String,
    pub line: Option<u32>,
    pub output: Vec<u8>,
    /// The size and line of each allocation that was never freed.
    pub leaks: Vec<(u64, Option<u32>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SubtestStatus {
    /// It reported no result. This is also the status of a function that never began.
    #[default]
    Started,
    Passed,
    Failed,
    Skipped,
}

impl SubtestReport {
    /// Keeps only the first few lines, since there may be thousands of subtests with long output.
    pub(crate) fn add_output(&mut self, line: &[u8]) {
        const MOST: usize = 4096;
        if self.output.len() < MOST {
            self.output.extend(line.iter().take(MOST).chain(b"\n"));
            if self.output.len() >= MOST {
                self.output.extend(b"[... the rest was cut ...]\n");
            }
        }
    }
}
