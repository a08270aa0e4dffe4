//! Groups of options that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::model::Shard;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub(crate) struct SuiteArgs {
    /// Only these files and directories
    #[arg(value_name = "PATH", help_heading = None::<&str>)]
    pub paths: Vec<PathBuf>,
    /// The test directory [default: testfiles/ in the project root]
    #[arg(long, value_name = "DIR")]
    pub path: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Selection")]
pub(crate) struct SelectArgs {
    /// Keep tests whose id contains TEXT; repeatable
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<OsString>,
    /// Keep the test with exactly this id; repeatable
    #[arg(long, value_name = "ID")]
    pub id: Vec<OsString>,
    /// Drop tests whose id contains TEXT; repeatable
    #[arg(long, value_name = "TEXT")]
    pub exclude: Vec<OsString>,
    /// The first N of the sorted selection
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Tests whose latest verdict is a failure
    #[arg(long, conflicts_with = "shard")]
    pub only_failed: bool,
    /// Tests that reach this line of the compiler, by the coverage map; repeatable
    #[arg(long, value_name = "FILE:LINE", value_parser = source_line)]
    pub reaches: Vec<SourceLine>,
    /// Exit 0 when no test is selected
    #[arg(long)]
    pub allow_empty: bool,
    /// Divide the tests into N shards, and run shard I
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    pub shard: Option<Shard>,
    /// Balance shards by the durations in this results.json
    #[arg(long, value_name = "FILE")]
    pub timings: Option<PathBuf>,
    // How a Slurm shard learns what `--only-failed` meant when the job was submitted.
    #[arg(long, hide = true)]
    pub only_listed: Option<PathBuf>,
}

/// A line in a source of the compiler.
#[derive(Clone)]
pub(crate) struct SourceLine {
    pub file: PathBuf,
    pub line: u32,
}

fn source_line(written: &str) -> Result<SourceLine, &'static str> {
    let (file, line) = written.rsplit_once(':').unwrap_or_default();
    let line = line.parse().ok().filter(|_| !file.is_empty());
    Ok(SourceLine {
        file: file.into(),
        line: line.ok_or("expected FILE:LINE, as in parser.c:336")?,
    })
}

#[derive(Args, Default)]
#[command(next_help_heading = "Running")]
pub(crate) struct ExecArgs {
    /// Workers [default: all cores]
    #[arg(short = 'j', long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// Compile everything afresh, and store nothing
    #[arg(long)]
    pub no_cache: bool,
    /// Keep the build products of failing tests
    #[arg(long)]
    pub keep_temp: bool,
    /// Where to build [default: .tmp/ in the project root]
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Handling failures")]
pub(crate) struct BaselineArgs {
    /// Known failures, which do not fail the run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Rewrite the baseline from this run
    #[arg(long)]
    pub update_baseline: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Reports")]
pub(crate) struct ReportArgs {
    /// Show failures only
    #[arg(short, long, overrides_with = "verbose")]
    pub quiet: bool,
    /// Show each test's commands and output
    #[arg(short, long)]
    pub verbose: bool,
    /// No colours; also with NO_COLOR, and on a pipe
    #[arg(long)]
    pub no_color: bool,
    /// Where the logs go [default: logs/ in the project root]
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
    pub(crate) fn verbosity(&self) -> Verbosity {
        match self {
            ReportArgs { quiet: true, .. } => Verbosity::Quiet,
            ReportArgs { verbose: true, .. } => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterArgs {
    /// Run as a Slurm job array of N shards
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub slurm: Option<u16>,
    /// An option for sbatch; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "slurm")]
    pub slurm_arg: Vec<OsString>,
    // Makes this process a Slurm shard. It reports to files whose paths start with this one, and
    // writes no logs.
    #[arg(long, hide = true)]
    pub report_to: Option<PathBuf>,
}

/// How much the console shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}
