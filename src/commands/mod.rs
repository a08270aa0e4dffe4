//! The commands: each resolves its arguments and wires the layers together.

mod choose;
mod compare;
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
mod slurm;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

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
    let status = match process::prepare() {
        Ok(interrupt) => match dispatch(cli, &typed, &interrupt) {
            // Whatever went wrong then, the interruption is why.
            Err(_) if interrupt.is_triggered() => Ok(Status::Interrupted),
            status => status,
        },
        Err(error) => Err(error.into()),
    };
    let status = status.unwrap_or_else(|error| {
        report::error(format!("{error:#}"));
        Status::Misused
    });
    ExitCode::from(status as u8)
}

fn dispatch(cli: Cli, typed: &Typed, interrupt: &Cancel) -> anyhow::Result<Status> {
    match cli.command {
        None if cli.run.list => inspect::list(&cli.run.session),
        None if cli.run.dry_run => repro::dry_run(&cli.run.session, interrupt),
        None if cli.run.watch => watch::watch(&cli.run, typed, interrupt),
        None => run::run(&cli.run, typed, interrupt),
        Some(Command::Compare(args)) => compare::compare(&args, typed, interrupt),
        Some(Command::Merge(args)) => merge::merge(args, typed),
        Some(Command::Lint(args)) => inspect::lint(args),
        Some(Command::Repro(args)) => repro::repro(*args, interrupt),
        Some(Command::Init) => init::init(interrupt),
        Some(Command::Doctor(args)) => doctor::doctor(*args, interrupt),
        Some(Command::Cache { action }) => inspect::cache(action),
        Some(Command::Completions { shell }) => print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli::command(), "testtool", &mut script);
            out.write_all(&script)
        }),
        Some(Command::Man) => print(|out| clap_mangen::Man::new(cli::command()).render(out)),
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
