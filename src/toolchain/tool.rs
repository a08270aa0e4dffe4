//! What every toolchain has: a program, its identity, and the user's settings for it.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Request, Setup, target};
use crate::digest::{self, DigestBuilder};
use crate::model::{Identity, Job, Placement, Plan, Role};
use crate::process::{self, Cancel, Command, Environment};
use crate::stamp::Stamp;
use crate::text;

pub(crate) struct Tool {
    pub identity: Identity,
    pub(super) program: PathBuf,
    pub real_path: PathBuf,
    pub(super) root: PathBuf,
    pub(super) scratch: PathBuf,
    pub(super) test_args: Vec<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) cancel: Cancel,
    runner: Vec<OsString>,
    options: Vec<OsString>,
    /// How many files at the start of `watched_files` every test uses. The rest are compilers that
    /// only some tests select.
    shared_file_count: usize,
    /// The files that make up the compiler, as they were when they were first used.
    watched_files: Mutex<Vec<(PathBuf, Option<Stamp>)>>,
}

impl Tool {
    /// The target is this machine's until the toolchain has asked its compiler.
    pub(super) fn new(name: &str, program: PathBuf, setup: &Setup) -> Result<Tool, String> {
        let config = setup.config.toolchain(name).cloned().unwrap_or_default();
        let real_path = dunce::canonicalize(&program).map_err(|error| error.to_string())?;
        let stamp = Stamp::of(&program);
        let identity = Identity {
            name: name.into(),
            path: text::path(&real_path),
            target: target::named(std::env::consts::OS, std::env::consts::ARCH),
            digest: digest::hex(
                &digest::digest_of_file(&real_path).map_err(|error| error.to_string())?,
            ),
        };
        Ok(Tool {
            watched_files: Mutex::new(vec![(program.clone(), stamp)]),
            identity,
            program,
            real_path,
            root: setup.root.into(),
            scratch: setup.scratch.into(),
            test_args: config.test_args.0,
            env: config.env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            cancel: setup.cancel.clone(),
            runner: setup.settings.runner.clone().unwrap_or_default().0,
            options: [config.opt.0, setup.settings.options()].concat(),
            shared_file_count: 1,
        })
    }

    /// Counts one more file as part of the compiler. Call it before any test is planned.
    pub(super) fn add_part(&mut self, path: &Path) {
        self.watch_file(path);
        self.shared_file_count += 1;
    }

    /// Makes the run notice if this file changes.
    pub(super) fn watch_file(&self, path: &Path) {
        self.watched_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((path.into(), Stamp::of(path)));
    }

    /// A file of the compiler that has changed since the run first used it.
    pub(crate) fn changed_file(&self) -> Option<PathBuf> {
        let watched_files = self.watched_files.lock().unwrap_or_else(PoisonError::into_inner);
        watched_files
            .iter()
            .find(|(path, stamp)| Stamp::of(path) != *stamp)
            .map(|(path, _)| path.clone())
    }

    /// The name of the program that `--runner` starts, in lower case.
    pub(crate) fn emulator(&self) -> Option<String> {
        Some(Path::new(self.runner.first()?).file_stem()?.to_string_lossy().to_lowercase())
    }

    pub(super) fn command(&self, cwd: &Path) -> Command {
        Command {
            env: self.env.clone(),
            environment: Environment::Compiler,
            ..Command::new(&self.program, cwd)
        }
    }

    pub(super) fn capture_stdout(&self, args: &[&str]) -> Result<String, String> {
        process::capture_stdout(&self.command(&self.root).args(args), &self.cancel)
            .map(text::printable)
    }

    /// The options of the whole run.
    pub(super) fn run_options(&self) -> &[OsString] {
        &self.options
    }

    /// Whether the run or the job's variant gives the compiler any option.
    pub(crate) fn has_run_options(&self, job: &Job) -> bool {
        !self.options.is_empty() || job.variant.is_some()
    }

    /// The options of the run and of the job's variant.
    pub(super) fn shared_options(&self, request: &Request) -> Vec<OsString> {
        let variant = request.job.variant.as_deref().unwrap_or_default();
        [self.options.clone(), text::split_words(variant.as_bytes()).unwrap_or_default()].concat()
    }

    /// The options of the run, of the job's variant and of the test, in that order.
    pub(super) fn options(&self, request: &Request) -> Vec<OsString> {
        let mut options = self.shared_options(request);
        options.extend(request.spec.options_for(&self.identity.target).cloned());
        options
    }

    pub(crate) fn executable(&self, request: &Request) -> PathBuf {
        let mut name = request.job.case.path.file_stem().unwrap_or_default().to_owned();
        name.push(target::executable_suffix(&self.identity.target.os));
        request.work.join(name)
    }

    /// Adds the step that runs the test's program, with the inputs that the test asks for.
    pub(super) fn plan_run(
        &self,
        request: &Request,
        plan: &mut Plan,
        role: Role,
        mut command: Command,
    ) {
        let Some(run) = request.spec.run() else {
            // An interpreter has to run the source even to reject it.
            if role == Role::Interpret {
                plan.push(role, command);
            }
            return;
        };
        if !run.files.is_empty() && command.cwd != request.work {
            command.cwd = request.work.join("run.d");
        }
        let copies = run.files.iter().map(|(from, name)| (from.clone(), command.cwd.join(name)));
        plan.files.extend(copies.map(|(from, to)| Placement::Copy { from, to }));
        command.args.extend(run.args.iter().cloned());
        command.env.extend(run.env.iter().cloned());
        command.stdin = run.stdin.clone();
        command.environment = Environment::Neutral;
        command.split = (command.split || run.checks_output()) && !run.merges_stderr;
        plan.push(role, if role == Role::Run { self.through_runner(command) } else { command });
    }

    pub(super) fn through_runner(&self, program: Command) -> Command {
        program.with_wrapper(&self.runner)
    }

    /// A digest that changes whenever the compiler, or a file given to `add_part`, changes.
    pub(crate) fn fingerprint(&self) -> String {
        let mut key = DigestBuilder::default();
        let watched_files = self.watched_files.lock().unwrap_or_else(PoisonError::into_inner);
        watched_files[..self.shared_file_count]
            .iter()
            .flat_map(|(_, stamp)| stamp)
            .for_each(|stamp| stamp.add_to(&mut key));
        digest::hex(&key.add(&self.identity.digest).digest())
    }
}

/// Machine code, not a script.
pub(super) fn is_native(program: &Path) -> bool {
    let mut magic = [0; 4];
    let read = std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut magic));
    let elf_pe_or_mach_o = matches!(
        magic,
        [0x7F, b'E', b'L', b'F']
            | [b'M', b'Z', ..]
            | [_, 0xFA, 0xED, 0xFE]
            | [0xCA, 0xFE, 0xBA, 0xBE]
    );
    read.is_ok() && elf_pe_or_mach_o
}
