//! Collects the breakpoints that one test's processes hit, and the files that they read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::program::{Program, Programs};
use crate::process::{Breakpoint, Command, Debugger, Observation, Observer};

pub(crate) struct Trace {
    programs: Arc<Programs>,
    /// The indices of the breakpoints that were hit in each program.
    pub(super) hits: Vec<(Arc<Program>, Vec<u32>)>,
    pub(super) files_read: HashSet<PathBuf>,
    /// Tracing failed for a process, or made it work differently.
    pub is_disturbed: bool,
    has_skipped_leak_check: bool,
}

impl Trace {
    pub(super) fn new(programs: Arc<Programs>) -> Trace {
        let (hits, files_read, is_disturbed, has_skipped_leak_check) = Default::default();
        Trace { programs, hits, files_read, is_disturbed, has_skipped_leak_check }
    }

    /// The command with LeakSanitizer turned off. LeakSanitizer uses ptrace itself, so it would
    /// abort a process that is already traced.
    pub(crate) fn adapt(command: &Command) -> Command {
        command.clone().env("LSAN_OPTIONS", "detect_leaks=0")
    }

    /// The programs with debug information that have run.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &Path> {
        self.hits.iter().map(|(program, _)| program.path.as_path())
    }

    /// Whether a test that passed under this trace would also pass without it.
    pub(crate) fn proves_pass(&self) -> bool {
        !self.is_disturbed && !self.has_skipped_leak_check
    }
}

impl Observer for Trace {
    fn observe(&mut self, observation: Observation) {
        match observation {
            Observation::Read(path) | Observation::Execute(path) => {
                _ = self.files_read.insert(path)
            }
            Observation::Disturbed => self.is_disturbed = true,
            _ => {}
        }
    }

    fn debugger(&mut self) -> Option<&mut dyn Debugger> {
        Some(self)
    }
}

impl Debugger for Trace {
    fn breakpoints(&mut self, file: &Path) -> Option<Arc<[Breakpoint]>> {
        let executable = self.programs.get(file);
        self.has_skipped_leak_check |= executable.checks_leaks;
        let program = executable.program.ok()?;
        if self.hits.iter().all(|(known, _)| known.path != file) {
            self.hits.push((program.clone(), Vec::new()));
        }
        Some(program.breakpoints.clone())
    }

    fn loader_hook(&mut self, file: &Path) -> Option<u64> {
        self.programs.get(file).loader_hook
    }

    fn hit(&mut self, file: &Path, index: usize) {
        let is_it = |program: &Program| program.path.as_os_str() == file.as_os_str();
        if let Some((_, hits)) = self.hits.iter_mut().find(|(program, _)| is_it(program)) {
            hits.push(index as u32);
        }
    }
}
