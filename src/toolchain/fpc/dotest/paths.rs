//! Where the tests of Free Pascal's own suite find their units.

use std::path::{Path, PathBuf};

use crate::process::Command;

pub(crate) struct DotestPaths {
    /// The suite's `tests` directory.
    pub root: PathBuf,
    /// Where the helper units are built for this run.
    pub(super) helpers: PathBuf,
    pub(super) helper_sources: Vec<PathBuf>,
    /// The search paths, as a file of options: there are too many to read on a command line.
    pub(super) options: Vec<u8>,
}

impl DotestPaths {
    pub(super) fn options_file(&self) -> PathBuf {
        self.helpers.join("paths.cfg")
    }

    /// Adds the search paths to a compile into `work`.
    pub(crate) fn arguments(&self, command: Command, work: &Path) -> Command {
        command
            .joined_arg("@", self.options_file())
            .joined_arg("-Fu", &self.helpers)
            .joined_arg("-FE", work)
    }
}
