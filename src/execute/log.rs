//! What happened to one job, for the record.

use crate::model::Built;
use crate::process::Command;
use crate::record::Reuse;

/// The commands, build and output of one job.
#[derive(Default)]
pub(super) struct ExecutionLog {
    pub commands: Vec<u8>,
    pub built: Option<Built>,
    pub reused: Reuse,
    /// What ran printed this. `None` when nothing ran.
    pub output: Option<Vec<u8>>,
}

impl ExecutionLog {
    pub(super) fn note(&mut self, command: &Command) {
        self.commands.extend(command.shell_line());
        self.commands.push(b'\n');
    }
}
