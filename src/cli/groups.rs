//! Groups of options that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::config::{Size, Words};
use crate::model::{Dialect, Timeout};
use crate::record::Shard;
use crate::report::Verbosity;
use crate::toolchain::fpc::patch::{Name, Switch};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub struct SuiteArgs {
    /// Only these files and folders
    #[arg(value_name = "PATH", help_heading = "Arguments")]
    pub paths: Vec<PathBuf>,
    /// The test root [default: testfiles/ in the root]
    #[arg(long, value_name = "DIR")]
    pub path: Option<PathBuf>,
    /// The configuration [default: testtool.toml in the root]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How headers are written; dotest is chosen for Free Pascal's own suite
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub dialect: Option<Dialect>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Selection")]
pub struct SelectArgs {
    /// Keep tests whose id contains TEXT; repeatable
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<OsString>,
    /// Drop tests whose id contains TEXT; repeatable
    #[arg(long, value_name = "TEXT")]
    pub exclude: Vec<OsString>,
    /// The first N of the sorted selection
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Tests whose latest verdict is a failure
    #[arg(long, conflicts_with = "shard")]
    pub only_failed: bool,
    /// Exit 0 when no test is selected
    #[arg(long)]
    pub allow_empty: bool,
    /// Part I of N
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    pub shard: Option<Shard>,
    /// Balance shards by the durations in this results.json
    #[arg(long, value_name = "FILE")]
    pub timings: Option<PathBuf>,
    // How a Slurm shard learns what `--only-failed` meant when the job was submitted.
    #[arg(long, hide = true)]
    pub only_listed: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Compilers")]
pub struct BuildArgs {
    /// The Pascal compiler [default: fpc]
    #[arg(long, value_name = "PATH")]
    pub fpc: Option<PathBuf>,
    /// The Mettle compiler [default: mettle]
    #[arg(long, value_name = "PATH")]
    pub mettle: Option<PathBuf>,
    /// The Go interpreter [default: mvm]
    #[arg(long, value_name = "PATH")]
    pub mvm: Option<PathBuf>,
    /// Build Go tests with this Go compiler, not with mvm
    #[arg(long, value_name = "PATH", conflicts_with = "mvm")]
    pub go: Option<PathBuf>,
    /// The compiler of a toolchain in testtool.toml
    #[arg(long, value_name = "NAME=PATH", value_parser = name_and_path)]
    pub compiler: Vec<(String, PathBuf)>,
    /// More compiler options for every test
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub opt: Vec<Words>,
    /// Run every test once for each set of options; repeatable
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub variant: Vec<String>,
    /// Compile Pascal tests in this mode
    #[arg(long, value_name = "NAME")]
    pub mode: Option<Name>,
    /// Add modeswitches to Pascal tests, such as a,b+,c-
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub modeswitch: Vec<Switch>,
    /// A folder of compiled units for Free Pascal's own suite; repeatable
    #[arg(long, value_name = "DIR")]
    pub units: Vec<PathBuf>,
    /// Compile only
    #[arg(long)]
    pub norun: bool,
    /// Start built programs through this emulator or wrapper
    #[arg(long, value_name = "COMMAND")]
    pub runner: Option<Words>,
}

fn name_and_path(written: &str) -> Result<(String, PathBuf), &'static str> {
    written
        .split_once('=')
        .map(|(name, path)| (name.into(), path.into()))
        .ok_or("expected NAME=PATH")
}

#[derive(Args, Default)]
#[command(next_help_heading = "Running")]
pub struct ExecArgs {
    /// Workers [default: all cores]
    #[arg(short = 'j', long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// Seconds for each step; 0 for no limit [default: 30]
    #[arg(long, value_name = "N")]
    pub timeout: Option<Timeout>,
    /// Memory for each compiler and program, such as 512M
    #[arg(long, value_name = "SIZE")]
    pub memory_limit: Option<Size>,
    /// Fail tests with header warnings; in a comparison, also fail on changed and vanished tests
    #[arg(long)]
    pub strict: bool,
    /// Fail Mettle test functions that leak
    #[arg(long)]
    pub deny_leaks: bool,
    /// Compile everything afresh, and store nothing
    #[arg(long)]
    pub no_cache: bool,
    /// Keep the build products of failing tests
    #[arg(long)]
    pub keep_temp: bool,
    /// Where to build [default: .tmp/ in the root]
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// Known failures, which do not fail the run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Rewrite the baseline from this run
    #[arg(long)]
    pub update_baseline: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    /// Show failures only
    #[arg(short, long, overrides_with = "verbose")]
    pub quiet: bool,
    /// Show each test's commands and output
    #[arg(short, long)]
    pub verbose: bool,
    /// No colours; also with NO_COLOR, and on a pipe
    #[arg(long)]
    pub no_color: bool,
    /// Where the logs go [default: logs/ in the root]
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

impl ReportArgs {
    pub fn verbosity(&self) -> Verbosity {
        match self {
            ReportArgs { quiet: true, .. } => Verbosity::Quiet,
            ReportArgs { verbose: true, .. } => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Run as a Slurm job array of N shards
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub slurm: Option<u16>,
    /// An option for sbatch; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "slurm")]
    pub slurm_arg: Vec<OsString>,
    // Makes this process one of those shards: it reports to files of this name, and writes no logs.
    #[arg(long, hide = true)]
    pub report_to: Option<PathBuf>,
}
