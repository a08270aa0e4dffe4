//! The command that runs exactly one test again.

use std::ffi::OsString;

use crate::model::TestId;
use crate::process::Command;
use crate::record::TestResult;
use crate::text;

/// The command line of this run, without its selection.
pub(crate) struct Rerun(pub Vec<OsString>);

impl Rerun {
    pub(super) fn of(&self, result: &TestResult) -> String {
        text::one_line(self.command(result).words())
    }

    /// It also changes to the directory of this run.
    pub(super) fn with_directory(&self, result: &TestResult) -> String {
        text::one_line(self.command(result).shell_line())
    }

    fn command(&self, result: &TestResult) -> Command {
        let (subtest, variant) = result.id.within(&result.file).unwrap_or_default();
        let (program, args) = self
            .0
            .split_first()
            .map_or((OsString::new(), &[][..]), |(program, args)| (program.clone(), args));
        let command =
            Command::new(program, &std::env::current_dir().unwrap_or_default()).args(args);
        command
            .joined_arg("--id=", TestId::new(&result.file, subtest, None).as_str())
            .args(variant.map(|variant| format!("--variant={variant}")))
    }
}
