//! The commands: each resolves its arguments and wires the layers together.

mod choose;
mod compare;
mod compilers;
mod confirm;
mod doctor;
mod init;
mod inspect;
mod merge;
mod project;
mod publish;
mod repro;
mod run;
mod session;
mod sides;
mod slurm;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;

use crate::cli::{self, Cli, Command, Typed};
use crate::process::{self, Cancel};
use crate::report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Passed = 0,
    Failed = 1,
    Misused = 2,
    Interrupted = 130,
}

impl Status {
    fn failed_if(failed: bool) -> Status {
        if failed { Status::Failed } else { Status::Passed }
    }
}

pub fn main() -> ExitCode {
    let (cli, typed) = cli::parse();
    if typed.options(|name| name == "no-color").next().is_some() {
        anstream::ColorChoice::Never.write_global();
    }
    let status = dispatch(cli, &typed).unwrap_or_else(|error| {
        report::error(format!("{error:#}"));
        Status::Misused
    });
    ExitCode::from(status as u8)
}

fn dispatch(cli: Cli, typed: &Typed) -> anyhow::Result<Status> {
    let run = &cli.run;
    match cli.command {
        None if run.list => reading(|| inspect::list(&run.session)),
        None if run.dry_run => supervising(|interrupt| repro::dry_run(&run.session, interrupt)),
        None if run.watch => supervising(|interrupt| watch::watch(run, typed, interrupt)),
        None => supervising(|interrupt| run::run(run, typed, interrupt, None)),
        Some(Command::Compare(args)) => {
            supervising(|interrupt| compare::compare(&args, typed, interrupt))
        }
        Some(Command::Merge(args)) => merge::merge(args, typed),
        Some(Command::Lint(args)) => reading(|| inspect::lint(args)),
        Some(Command::Repro(args)) => supervising(|interrupt| repro::repro(*args, interrupt)),
        Some(Command::Init) => supervising(init::init),
        Some(Command::Doctor(args)) => supervising(|interrupt| doctor::doctor(*args, interrupt)),
        Some(Command::Cache { action }) => {
            supervising(|interrupt| inspect::cache(action, interrupt))
        }
        Some(Command::Completions { shell }) => print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli::command(), "testtool", &mut script);
            out.write_all(&script)
        }),
        Some(Command::Man) => print(|out| clap_mangen::Man::new(cli::command()).render(out)),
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
        // Whatever went wrong then, the interruption is why.
        Err(_) if interrupt.is_triggered() => Ok(Status::Interrupted),
        status => status,
    }
}

/// For output that is the whole point of a command. A reader such as `head` may leave early.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<Status> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Status::Passed),
    }
}
