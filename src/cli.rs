//! The command line, as typed. `commands` resolves it against `testtool.toml`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::header::flags::FLAGS;
use crate::options::{
    CompareArgs, CoverageArgs, DoctorArgs, LintArgs, MergeArgs, RawArgs, ReproArgs, RunArgs,
    SETTINGS_GROUP,
};
use crate::toolchain::{Descriptor, built_in};

/// Runs compiler test suites in parallel
#[derive(Parser)]
#[command(
    name = "testtool",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    max_term_width = 110
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the suite with two compilers, or against saved results, and show what differs
    Compare(Box<CompareArgs>),
    /// Run the suite, and record which lines of the compiler each test reaches
    Coverage(Box<CoverageArgs>),
    /// Join the results of shards into the logs and reports of one run
    Merge(MergeArgs),
    /// Check every test's header and annotations, without compiling
    Lint(LintArgs),
    /// Create a directory with one test's source and a script of its exact commands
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
pub(crate) enum CacheAction {
    /// Show where it is and how much it holds
    Info,
    /// Remove every stored build
    Clear,
}

pub(crate) fn command() -> clap::Command {
    let mut flags = String::from("Header flags, as in { %FAIL %OPT=-O2 } or // %RESULT=3:");
    for info in FLAGS {
        _ = write!(flags, "\n  {:<25} {}", info.example(), info.help);
    }
    flags.push_str("\n\nExit status: 0 all passed, 1 a test failed, 2 usage or configuration error, 130 interrupted.");
    with_compiler_options(Cli::command().after_help(flags)).mut_subcommands(with_compiler_options)
}

/// Adds `--NAME=PATH` for each built-in toolchain, to a command that takes `--compiler`.
fn with_compiler_options(command: clap::Command) -> clap::Command {
    if command.get_arguments().all(|arg| arg.get_id() != "compiler") {
        return command;
    }
    let option = |toolchain: &'static Descriptor| {
        let is_alternative = |other: &&Descriptor| {
            other.name != toolchain.name && (other.language)().name == (toolchain.language)().name
        };
        clap::Arg::new(toolchain.name)
            .long(toolchain.name)
            .value_name("PATH")
            .value_parser(clap::value_parser!(PathBuf))
            .help(toolchain.help)
            .help_heading("Compilers")
            .display_order(0)
            .group(SETTINGS_GROUP)
            .conflicts_with_all(built_in().filter(is_alternative).map(|other| other.name))
    };
    command.args(built_in().map(option))
}

/// Exits with status 2 on a usage error.
pub(crate) fn parse() -> (Cli, RawArgs) {
    let mut command = command();
    let matches = command.get_matches_mut();
    let raw_args = RawArgs::of(&command, &matches);
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let is_misplaced_command =
        |path: &&PathBuf| !path.exists() && command.find_subcommand(path).is_some();
    if let Some(name) = cli.run.session.suite.paths.iter().find(is_misplaced_command) {
        command
            .error(
                clap::error::ErrorKind::InvalidSubcommand,
                format!("`{}` must come before the options", name.display()),
            )
            .exit();
    }
    let settings = match &mut cli.command {
        Some(Command::Compare(args)) => &mut args.session.settings,
        Some(Command::Coverage(args)) => &mut args.session.settings,
        Some(Command::Repro(args)) => &mut args.settings,
        Some(Command::Doctor(args)) => &mut args.settings,
        _ => &mut cli.run.session.settings,
    };
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    let named = built_in().filter_map(|toolchain| {
        Some((toolchain.name.into(), matches.try_get_one::<PathBuf>(toolchain.name).ok()??.clone()))
    });
    settings.compiler.splice(..0, named);
    (cli, raw_args)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::command().debug_assert();
    }
}
