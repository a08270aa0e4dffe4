//! The command line, as typed. `commands` resolves it against `testtool.toml`.

mod groups;
mod typed;

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
pub use groups::{BuildArgs, ClusterArgs, ExecArgs, GateArgs, ReportArgs, SelectArgs, SuiteArgs};
pub use typed::Typed;

use crate::config::Words;
use crate::header::flags::FLAGS;
use crate::model::Dialect;

/// Runs compiler test suites in parallel
#[derive(Parser)]
#[command(
    name = "testtool",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    max_term_width = 110
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the suite with two compilers, or against saved results, and show what differs
    Compare(Box<CompareArgs>),
    /// Join the results of shards into the logs and reports of one run
    Merge(MergeArgs),
    /// Check every test's header and annotations, without compiling
    Lint(SuiteArgs),
    /// Leave a folder with one test's source and a script of its exact commands
    Repro(Box<ReproArgs>),
    /// Write a testtool.toml and sample tests for the compilers that are installed
    Init,
    /// Show each toolchain, and try it on a tiny program
    Doctor(Box<DoctorArgs>),
    /// Look at or empty the build cache
    Cache {
        #[command(subcommand)]
        action: CacheAction,
    },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Clone, Copy, Subcommand)]
pub enum CacheAction {
    /// Show where it is and how much it holds
    Info,
    /// Remove every stored build
    Clear,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub session: SessionArgs,

    /// Print the selected ids, and run nothing
    #[arg(long, help_heading = "Instead of one run", conflicts_with_all = ["dry_run", "watch"])]
    pub list: bool,
    /// Print the commands, and run nothing
    #[arg(long, help_heading = "Instead of one run", conflicts_with = "watch")]
    pub dry_run: bool,
    /// Run again whenever a test or the compiler changes
    #[arg(long, help_heading = "Instead of one run", conflicts_with_all = ["slurm", "update_baseline"])]
    pub watch: bool,

    /// Rewrite the .stdout and .stderr files with what the programs print
    #[arg(long, help_heading = "Running", conflicts_with = "slurm")]
    pub bless: bool,
    /// Start nothing after a failure
    #[arg(long, help_heading = "Gate")]
    pub fail_fast: bool,
    /// Start nothing after N failures
    #[arg(long, value_name = "N", help_heading = "Gate")]
    pub max_failures: Option<NonZeroUsize>,
    /// Try a failing test N more times; a pass is marked flaky
    #[arg(
        long,
        value_name = "N",
        default_value_t = 0,
        hide_default_value = true,
        help_heading = "Gate"
    )]
    pub retries: u32,
    /// Run each test N times; any failure counts
    #[arg(long, value_name = "N", default_value_t = 1, hide_default_value = true, help_heading = "Gate",
        conflicts_with = "retries", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    #[command(flatten)]
    pub gate: GateArgs,
}

/// What a run and a comparison both take.
#[derive(Args, Default)]
pub struct SessionArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub build: BuildArgs,
    #[command(flatten)]
    pub exec: ExecArgs,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct CompareArgs {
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
    /// The toolchain that the compilers stand for, when their names do not tell
    #[arg(long, value_name = "NAME")]
    pub toolchain: Option<String>,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Args)]
pub struct MergeArgs {
    /// The results.json of every shard
    #[arg(required = true, value_name = "RESULTS")]
    pub records: Vec<PathBuf>,
    /// The configuration [default: testtool.toml in the root]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.hide(true)))]
pub struct ReproArgs {
    /// The test's id, or a part of it that no other id has
    pub id: std::ffi::OsString,
    /// The folder to make [default: under repro/ in the root]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub build: BuildArgs,
}

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.hide(true)))]
pub struct DoctorArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    #[command(flatten)]
    pub build: BuildArgs,
}

pub fn command() -> clap::Command {
    let mut flags = String::from("Header flags, as in { %FAIL %OPT=-O2 } or // %RESULT=3:");
    for info in FLAGS.iter().filter(|info| info.is_in(Dialect::Testtool)) {
        _ = write!(flags, "\n  {:<25} {}", info.example(), info.help);
    }
    flags.push_str("\n\nExit status: 0 all passed, 1 a test failed, 2 usage or configuration error, 130 interrupted.");
    Cli::command().after_help(flags)
}

/// Exits with status 2 on a usage error.
pub fn parse() -> (Cli, Typed) {
    let mut command = command();
    let matches = command.get_matches_mut();
    let typed = Typed::of(&command, &matches);
    (Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), typed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::command().debug_assert();
    }
}
