//! The options of each command.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::{BaselineArgs, ClusterArgs, ExecArgs, ReportArgs, RunSettings, SelectArgs, SuiteArgs};
use crate::config::{DialectName, Words};

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub session: SessionArgs,

    /// Only tests that reach changed lines of the compiler, new and edited tests, and new failures
    #[arg(long, help_heading = "Selection", conflicts_with_all = ["update_baseline", "shard", "slurm"])]
    pub changed: bool,

    /// Print the selected ids, and run nothing
    #[arg(long, help_heading = "Instead of one run", conflicts_with_all = ["dry_run", "watch"])]
    pub list: bool,
    /// Print the commands, and run nothing
    #[arg(long, help_heading = "Instead of one run", conflicts_with = "watch")]
    pub dry_run: bool,
    /// Run again whenever a test or the compiler changes
    #[arg(long, help_heading = "Instead of one run", conflicts_with_all = ["slurm", "update_baseline"])]
    pub watch: bool,

    /// Rewrite expected output and pinned errors with what is printed now
    #[arg(long, help_heading = "Running", conflicts_with = "slurm")]
    pub bless: bool,
    /// Save the errors of each %FAIL test that expects no specific error, as NAME.errors
    #[arg(long, help_heading = "Running", conflicts_with_all = ["slurm", "watch"])]
    pub pin_errors: bool,
    /// Start nothing after a failure
    #[arg(long, help_heading = "Handling failures")]
    pub fail_fast: bool,
    /// Start nothing after N failures
    #[arg(long, value_name = "N", help_heading = "Handling failures")]
    pub max_failures: Option<NonZeroUsize>,
    #[command(flatten)]
    pub baseline: BaselineArgs,
}

/// What a run and a comparison both take.
#[derive(Args, Default)]
pub(crate) struct SessionArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub settings: RunSettings,
    #[command(flatten)]
    pub exec: ExecArgs,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub(crate) struct CompareArgs {
    /// A compiler, or a saved results.json
    pub old: PathBuf,
    /// A compiler, or a saved results.json
    pub new: PathBuf,
    /// More compiler options for the old side
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub old_opt: Vec<Words>,
    /// More compiler options for the new side
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub new_opt: Vec<Words>,
    /// The toolchain of OLD and NEW, if their file names do not show it
    #[arg(long, value_name = "NAME")]
    pub toolchain: Option<String>,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Args)]
#[command(mut_args(|arg| if arg.get_help_heading() == Some("Cluster") { arg.hide(true) } else { arg }))]
pub(crate) struct CoverageArgs {
    /// Write the coverage as an lcov tracefile, for genhtml and editors
    #[arg(long, value_name = "FILE")]
    pub lcov: Option<PathBuf>,
    /// List the lines that changed since this git revision, and that no test reaches
    #[arg(long, value_name = "REV")]
    pub diff: Option<std::ffi::OsString>,
    #[command(flatten)]
    pub session: SessionArgs,
    #[command(flatten)]
    pub baseline: BaselineArgs,
}

#[derive(Args)]
pub(crate) struct MergeArgs {
    /// The results.json of every shard
    #[arg(required = true, value_name = "RESULTS")]
    pub records: Vec<PathBuf>,
    /// The configuration [default: testtool.toml in the project root]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub baseline: BaselineArgs,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.hide(true)))]
pub(crate) struct ReproArgs {
    /// The test's id, or a part of it that no other id has
    pub id: std::ffi::OsString,
    /// The directory to make [default: under repro/ in the project root]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub settings: RunSettings,
}

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.hide(true)))]
pub(crate) struct DoctorArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub settings: RunSettings,
}

#[derive(Args)]
pub(crate) struct LintArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    /// The configuration [default: testtool.toml in the project root]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How headers are written; dotest is chosen for Free Pascal's own suite
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub dialect: Option<DialectName>,
}
