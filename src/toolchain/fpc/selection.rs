//! Works out which compiler and target `-P`, `-T`, `-V` and `-Xp` select.
//!
//! The `fpc` driver reads these to pick the real compiler, and then turns that one's crash into
//! exit 1. So testtool asks the driver which compiler it would pick, and calls that.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::code_page::CodePage;
use crate::model::Target;
use crate::paths;
use crate::process::{self, Cancel, Command};
use crate::text;

/// The last of each selecting option.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Selectors {
    pub processor: Option<OsString>,
    pub system: Option<OsString>,
    /// `-V` and `-Xp`, which only the driver reads.
    pub for_driver: Vec<OsString>,
}

impl Selectors {
    pub(super) fn of(options: &[OsString]) -> Selectors {
        let last = |prefix: &str| {
            options.iter().rfind(|o| starts_with(o, prefix) && o.len() > prefix.len()).cloned()
        };
        let for_driver = last("-V").into_iter().chain(last("-Xp")).collect();
        Selectors { processor: last("-P"), system: last("-T"), for_driver }
    }

    /// The compiler that `driver` would call. `None` if it is no driver, or has no such compiler.
    pub(super) fn real_compiler(
        &self,
        driver: &Path,
        cwd: &Path,
        cancel: &Cancel,
    ) -> Option<PathBuf> {
        let command = Command::new(driver, cwd).args(&self.for_driver).args(&self.processor);
        let answer = process::capture_stdout(&command.arg("-PB"), cancel).ok()?;
        [CodePage::Console, CodePage::Ansi]
            .iter()
            .find_map(|page| paths::find_program(page.decode(&answer), cwd))
    }

    /// Asks `compiler` for its target. That command must have no arguments yet. A compiler reports
    /// its own processor even under a `-P` that it does not support, so `-P` and `-T` override the
    /// answer.
    pub(super) fn query_target(
        &self,
        compiler: &Command,
        for_driver: &[OsString],
        cancel: &Cancel,
    ) -> Result<Target, String> {
        let capture_stdout = |option: &str| {
            let command =
                compiler.clone().args(for_driver).args(&self.processor).args(&self.system);
            let answer = text::printable(process::capture_stdout(&command.arg(option), cancel)?);
            let word = answer.lines().last().filter(|line| !line.is_empty() && !line.contains(' '));
            let unhelpful =
                || format!("`{} {option}` did not name its target", compiler.program.display());
            word.map(str::to_lowercase).ok_or_else(unhelpful)
        };
        let (os, (cpu, version)) = rayon::join(
            || capture_stdout("-iTO"),
            || rayon::join(|| capture_stdout("-iTP"), || capture_stdout("-iV")),
        );
        Ok(self.applied_to(Target { os: os?, cpu: cpu?, version: version.unwrap_or_default() }))
    }

    pub(super) fn applied_to(&self, target: Target) -> Target {
        let value = |option: &OsStr| text::one_line(&option.as_encoded_bytes()[2..]).to_lowercase();
        Target {
            os: self.system.as_deref().map_or(target.os, value),
            cpu: self.processor.as_deref().map_or(target.cpu, value),
            version: target.version,
        }
    }
}

/// A compiler to call, and what it builds for.
#[derive(Clone)]
pub(super) struct Selected {
    pub program: PathBuf,
    pub target: Target,
}

pub(super) fn starts_with(option: &OsStr, prefix: &str) -> bool {
    option.as_encoded_bytes().starts_with(prefix.as_bytes())
}
