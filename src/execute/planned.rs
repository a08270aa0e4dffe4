//! One job with its plan, and the limits under which its commands run.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::executor::Cancelled;
use super::{Executor, path_encoding};
use crate::cache::Recorder;
use crate::coverage::Trace;
use crate::model::{Built, Job, Outcome, Phase, Plan, Prerequisite, Reason, Spec};
use crate::process::{self, Command, Environment, ExitStatus, Limits, ProcessOutput};
use crate::stamp::Stamp;
use crate::toolchain::{NoPlan, Request, Toolchain};
use crate::{judge, text};

/// A job that is going to be built, with all that its steps need.
pub(crate) struct Planned<'a> {
    pub(super) executor: &'a Executor<'a>,
    pub(super) toolchain: &'a dyn Toolchain,
    pub(super) job: &'a Job,
    pub(super) spec: &'a Spec,
    pub(super) work: &'a Path,
    pub(super) prerequisites: Vec<Prerequisite>,
    /// Products that were there before the build.
    left_over: Vec<(PathBuf, Stamp)>,
    pub plan: Plan,
    /// Set while coverage is recorded.
    pub(super) trace: Option<&'a Mutex<Trace>>,
}
/// How much of a command's output is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeptOutput {
    /// For a check.
    Whole,
    /// For the logs.
    StartAndEnd,
}

impl<'a> Planned<'a> {
    /// Plans the job for the directory `work`. The `Err` is the outcome of a job that is decided
    /// without a command, such as a skip.
    pub(crate) fn new(
        executor: &'a Executor<'a>,
        job: &'a Job,
        work: &'a Path,
    ) -> Result<Planned<'a>, Outcome> {
        let spec = judge::header(&job.case, executor.settings.strict)?;
        let toolchain =
            executor.toolchains.of(&job.case.language).map_err(|why| Outcome::skip(why.into()))?;
        let tool = toolchain.tool();
        let target = toolchain.target(&Request { job, spec, work, prerequisites: &[] });
        if let Some(outcome) = judge::conditions(spec, &target, tool.emulator().as_deref()) {
            return Err(outcome);
        }
        let mut prerequisites = executor.suite.prerequisites(&job.case);
        prerequisites.retain(|Prerequisite { case, .. }| {
            case.spec.as_ref().is_some_and(|spec| judge::conditions(spec, &target, None).is_none())
        });
        let unusable =
            |message| Outcome::fail(Phase::Header, 0, Reason::Header { line: 1, message });
        let mut plan =
            match toolchain.plan(&Request { job, spec, work, prerequisites: &prerequisites }) {
                Ok(plan) => plan,
                Err(NoPlan::Skip(why)) => return Err(Outcome::skip(why)),
                Err(NoPlan::Unsupported(why)) => return Err(unusable(why)),
            };
        // A compiler's temporary files go to the worker's directory. There they are cleaned up, and
        // the cache does not take them for inputs.
        let builds = plan.build_and_run_steps().0.len();
        for step in plan.steps[..builds]
            .iter_mut()
            .filter(|step| step.command.environment == Environment::Compiler)
        {
            step.command.env.insert(0, ("TMPDIR".into(), work.into()));
        }
        let name = &tool.identity.name;
        if !spec.assembly.is_empty() && plan.assembly.is_none() {
            return Err(unusable(format!("%CHECKASM needs assembly, and {name} gives none")));
        } else if !spec.binary.is_empty()
            && plan.products.is_empty()
            && !spec.goal.wants_rejection()
        {
            return Err(unusable(format!("%CHECKBIN needs a built file, and {name} makes none")));
        }
        let outside = plan.products.iter().filter(|product| !product.starts_with(work));
        let left_over = outside.filter_map(|path| Some((path.clone(), Stamp::of(path)?))).collect();
        Ok(Planned {
            executor,
            toolchain,
            job,
            spec,
            work,
            prerequisites,
            left_over,
            plan,
            trace: None,
        })
    }

    /// The file that this build made. One that an earlier build left outside the worker's directory
    /// does not count.
    pub(super) fn product(&self) -> Option<&PathBuf> {
        let is_left_over = |product: &PathBuf| {
            self.left_over
                .iter()
                .any(|(path, stamp)| path == product && Stamp::of(path) == Some(*stamp))
        };
        self.plan.products.iter().find(|product| product.is_file() && !is_left_over(product))
    }

    pub(super) fn request(&self) -> Request<'_> {
        Request {
            job: self.job,
            spec: self.spec,
            work: self.work,
            prerequisites: &self.prerequisites,
        }
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.spec.timeout.or(self.executor.settings.timeout)?.0
    }

    pub(super) fn judge_build(&self, built: &Built) -> Option<Outcome> {
        judge::build(self.spec, built, &text::path(&self.job.case.path))
    }

    pub(super) fn spawn(
        &self,
        command: &Command,
        output: KeptOutput,
    ) -> Result<ProcessOutput, Cancelled> {
        self.spawn_observed(command, output, None)
    }

    pub(super) fn spawn_observed(
        &self,
        command: &Command,
        output: KeptOutput,
        recorder: Option<&mut Recorder>,
    ) -> Result<ProcessOutput, Cancelled> {
        let Executor { settings, spool, cancel, .. } = self.executor;
        let limits = Limits {
            timeout: self.timeout(),
            memory: settings.memory_limit.map(|size| size.0),
            spool: (output == KeptOutput::Whole).then_some(spool),
            ..Limits::default()
        };
        // The program that the test built is no part of the compiler.
        let trace = self.trace.filter(|_| !command.program.starts_with(self.work));
        let mut finished = match trace.and_then(|trace| trace.lock().ok()) {
            Some(mut trace) => {
                process::run_observed(&Trace::adapt(command), &limits, cancel, Some(&mut *trace))
            }
            None => process::run_observed(command, &limits, cancel, recorder.map(|it| it as _)),
        };
        if cfg!(windows) {
            let (case, suite) = (&self.job.case, self.executor.suite);
            let directories = [self.work, case.directory(), &suite.root, &suite.project_root]
                .map(Path::as_os_str);
            let products =
                self.plan.products.iter().chain([&case.path]).filter_map(|path| path.file_name());
            path_encoding::to_utf8(
                &mut finished,
                &Vec::from_iter(directories.into_iter().chain(products)),
                spool,
            );
        }
        if finished.exit_status == ExitStatus::Cancelled { Err(Cancelled) } else { Ok(finished) }
    }
}
