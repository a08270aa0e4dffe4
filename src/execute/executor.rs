//! What all the jobs of one run share.

use std::path::Path;
use std::time::Duration;

use super::link_trials::LinkTrials;
use super::{Blessings, SourceLocks, place};
use crate::cache::Cache;
use crate::config::Pattern;
use crate::coverage;
use crate::discover::Suite;
use crate::memo::Memo;
use crate::options::RunSettings;
use crate::process::{self, Cancel, Limits, Stopwatch};
use crate::toolchain::{Toolchain, Toolchains};

/// What to keep of a test besides its verdict.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    /// The build products of a failing test.
    pub products: bool,
    /// The compiler's output, even if it explains no failure.
    pub compiler_output: bool,
}

pub(crate) struct Executor<'a> {
    pub suite: &'a Suite,
    pub toolchains: &'a Toolchains,
    pub cache: Option<&'a Cache>,
    pub blessings: Option<&'a Blessings>,
    pub coverage: Option<&'a coverage::Recorder<'a>>,
    pub settings: &'a RunSettings,
    pub keep: Keep,
    /// Where long output is kept while it is checked.
    pub spool: &'a Path,
    pub cancel: &'a Cancel,
    pub run_began: Stopwatch,
    pub source_locks: &'a SourceLocks,
    pub link_trials: LinkTrials,
    /// The patterns of `normalize`, by their text.
    pub patterns: Memo<String, Result<Pattern, regex::Error>>,
    /// Whether the compiler rejects an invalid source. The key is the toolchain, and whether the
    /// test is a directory.
    pub rejects_nonsense: Memo<(Vec<String>, bool), Option<bool>>,
}

/// The run was interrupted, and the job has no result.
#[derive(Debug)]
pub(crate) struct Cancelled;

impl Executor<'_> {
    /// Does what the toolchains need before the first test.
    pub(crate) fn set_up(&self) -> std::io::Result<()> {
        for plan in self.toolchains.ready().map(Toolchain::setup) {
            place(&plan.files)?;
            // It may do the work of many tests, such as compiling a standard library.
            let timeout = self
                .settings
                .timeout
                .and_then(|limit| limit.0)
                .map(|limit| limit.max(Duration::from_secs(600)));
            let limits = Limits { timeout, ..Limits::default() };
            plan.steps
                .iter()
                .for_each(|step| _ = process::run(&step.command, &limits, self.cancel));
        }
        Ok(())
    }
}
