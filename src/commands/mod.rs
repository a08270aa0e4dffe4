//! The commands: each resolves its arguments and wires the layers together.

mod compare;
mod coverage;
mod doctor;
mod init;
mod inspect;
mod merge;
mod output;
mod repro;
mod run;
mod watch;

use std::process::ExitCode;

use anyhow::Context;

use crate::cli::{self, Cli, Command};
use crate::options::RawArgs;
use crate::process::{self, Cancel};
use crate::report;
use crate::session::Status;
use output::write_stdout;

pub fn main() -> ExitCode {
    let (cli, raw_args) = cli::parse();
    if raw_args.options(|name| name == "no-color").next().is_some() {
        anstream::ColorChoice::Never.write_global();
    }
    let status = dispatch(cli, &raw_args).unwrap_or_else(|error| {
        report::error(format!("{error:#}"));
        Status::Error
    });
    ExitCode::from(status as u8)
}

fn dispatch(cli: Cli, raw_args: &RawArgs) -> anyhow::Result<Status> {
    let run = &cli.run;
    match cli.command {
        None if run.list => reading(|| inspect::list(run)),
        None if run.dry_run => supervising(|interrupt| repro::dry_run(run, interrupt)),
        None if run.watch => supervising(|interrupt| watch::watch(run, raw_args, interrupt)),
        None => supervising(|interrupt| run::run(run, raw_args, interrupt, None)),
        Some(Command::Compare(args)) => {
            supervising(|interrupt| compare::compare(&args, raw_args, interrupt))
        }
        Some(Command::Coverage(args)) => {
            supervising(|interrupt| coverage::coverage(&args, raw_args, interrupt))
        }
        Some(Command::Merge(args)) => merge::merge(args, raw_args),
        Some(Command::Lint(args)) => reading(|| inspect::lint(args)),
        Some(Command::Repro(args)) => supervising(|interrupt| repro::repro(*args, interrupt)),
        Some(Command::Init) => supervising(init::init),
        Some(Command::Doctor(args)) => supervising(|interrupt| doctor::doctor(*args, interrupt)),
        Some(Command::Cache { action }) => {
            supervising(|interrupt| inspect::cache(action, interrupt))
        }
        Some(Command::Completions { shell }) => write_stdout(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli::command(), "testtool", &mut script);
            out.write_all(&script)
        }),
        Some(Command::Man) => write_stdout(|out| clap_mangen::Man::new(cli::command()).render(out)),
    }
}

/// For a command that reads the suite, and starts no process.
fn reading(command: impl FnOnce() -> anyhow::Result<Status>) -> anyhow::Result<Status> {
    crate::threads::start();
    command()
}

/// For a command that starts processes, and so must end them when it is interrupted.
fn supervising(command: impl FnOnce(&Cancel) -> anyhow::Result<Status>) -> anyhow::Result<Status> {
    let (interrupt, _supervision) =
        process::prepare().context("cannot start a process or thread")?;
    match reading(|| command(&interrupt)) {
        // An error after an interruption is a consequence of it.
        Err(_) if interrupt.is_triggered() => Ok(Status::Interrupted),
        status => status,
    }
}
