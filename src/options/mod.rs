//! The options of the command line, as plain data.

mod commands;
mod groups;
mod raw;
mod settings;

pub(crate) use commands::{
    CompareArgs, CoverageArgs, DoctorArgs, LintArgs, MergeArgs, ReproArgs, RunArgs, SessionArgs,
};
pub(crate) use groups::{
    BaselineArgs, ClusterArgs, ExecArgs, ReportArgs, SelectArgs, SourceLine, SuiteArgs, Verbosity,
};
pub(crate) use raw::RawArgs;
pub(crate) use settings::{RunSettings, SETTINGS_GROUP};
