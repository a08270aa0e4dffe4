//! Takes one job through its plan: gathers the facts, and has them judged.

mod attempts;
mod build;
mod describe;
mod evidence;
mod output;
mod reuse;
mod source_locks;
mod steps;
mod work_folder;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use build::place;
pub use output::Blessings;
pub use reuse::LinkTrials;
pub use source_locks::SourceLocks;
use steps::Trail;

use crate::cache::{Cache, Recorder, Stamp};
use crate::discover::Suite;
use crate::memo::Memo;
use crate::model::{
    Built, Job, Outcome, Phase, Plan, Prerequisite, Reason, Spec, Timeout, Verdict,
};
use crate::process::{
    self, Cancel, Command, Ending, Environment, Finished, Limits, Observer, Stopwatch,
};
use crate::record::TestResult;
use crate::scratch::Workspace;
use crate::toolchain::{NoPlan, Request, Toolchain, Toolchains};
use crate::{clock, judge, text};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub timeout: Timeout,
    pub memory_limit: Option<u64>,
    pub strict: bool,
    pub deny_leaks: bool,
    pub keep_temp: bool,
    pub keep_compiler_output: bool,
    pub retries: u32,
    pub repeat: u32,
}

pub struct Executor<'a> {
    pub suite: &'a Suite,
    pub toolchains: &'a Toolchains,
    pub cache: Option<&'a Cache>,
    pub blessings: Option<&'a Blessings>,
    pub options: Options,
    /// Where long output is kept while it is checked.
    pub spool: &'a Path,
    pub cancel: &'a Cancel,
    pub run_began: Stopwatch,
    pub source_locks: &'a SourceLocks,
    pub link_trials: LinkTrials,
    /// By toolchain, and whether the test is a folder.
    pub rejects_nonsense: Memo<(String, bool), Option<bool>>,
}

/// The run was interrupted, and the job has no result.
#[derive(Debug)]
pub struct Cancelled;

/// A job that is going to be built, with all that its steps need.
pub struct Planned<'a> {
    executor: &'a Executor<'a>,
    toolchain: &'a dyn Toolchain,
    job: &'a Job,
    spec: &'a Spec,
    work: &'a Path,
    prerequisites: Vec<Prerequisite>,
    /// Products that were there before the build.
    left_over: Vec<(PathBuf, Stamp)>,
    pub plan: Plan,
}

impl<'a> Executor<'a> {
    /// Does what the toolchains need before the first test.
    pub fn set_up(&self) -> std::io::Result<()> {
        for plan in self.toolchains.ready().map(Toolchain::setup) {
            place(&plan.files)?;
            // It may do the work of many tests, such as compiling a standard library.
            let timeout = self.options.timeout.0.map(|limit| limit.max(Duration::from_secs(600)));
            let limits = Limits { timeout, ..Limits::default() };
            plan.steps
                .iter()
                .for_each(|step| _ = process::run(&step.command, &limits, self.cancel));
        }
        Ok(())
    }

    /// The job's plan for the folder `work`, or the outcome that needs none.
    pub fn plan(&'a self, job: &'a Job, work: &'a Path) -> Result<Planned<'a>, Outcome> {
        let spec = judge::header(&job.case, self.options.strict)?;
        let toolchain =
            self.toolchains.of(&job.case.language).map_err(|why| Outcome::skip(why.into()))?;
        let tool = toolchain.tool();
        let target = toolchain.target(&Request { job, spec, work, prerequisites: &[] });
        if let Some(outcome) = judge::conditions(spec, &target, tool.emulator().as_deref()) {
            return Err(outcome);
        }
        let mut prerequisites = self.suite.prerequisites(&job.case);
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
        // A compiler's temporary files go where they are cleaned up, and count as its own.
        let builds = plan.phases().0.len();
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
        Ok(Planned { executor: self, toolchain, job, spec, work, prerequisites, left_over, plan })
    }

    /// One try at the job. Without a cache, it really compiles.
    fn attempt(
        &self,
        job: &Job,
        workspace: &mut Workspace,
        cache: Option<&Cache>,
    ) -> Result<Vec<TestResult>, Cancelled> {
        let (started, began) = (clock::now(), self.run_began.elapsed());
        let mut trail = Trail::default();
        let folder = workspace.fresh();
        let planned = match &folder {
            Ok(work) => self.plan(job, work),
            Err(error) => Err(Outcome::environment(0, error.to_string())),
        };
        let parts = match planned {
            Ok(planned) => planned.carry_out(cache, &mut trail)?,
            Err(outcome) => steps::same_for_all(job, outcome),
        };
        let shortener = describe::Shortener { work: folder.ok(), root: &self.suite.root };
        let mut results = describe::results(job, parts, trail, &shortener, self.options);

        let milliseconds = |duration: Duration| duration.as_micros() as f64 / 1e3;
        let share = (self.run_began.elapsed() - began) / results.len().max(1) as u32;
        let failed = results
            .iter()
            .any(|result| result.verdict == Verdict::Fail && result.phase != Phase::Header);
        let kept = (self.options.keep_temp && failed).then(|| text::path(&workspace.keep()));
        for (result, index) in results.iter_mut().zip(0..) {
            result.started.clone_from(&started);
            result.start_ms = milliseconds(began + share * index);
            result.duration_ms = milliseconds(share);
            result.kept = kept.clone().unwrap_or_default();
        }
        Ok(results)
    }
}

impl Planned<'_> {
    fn request(&self) -> Request<'_> {
        Request {
            job: self.job,
            spec: self.spec,
            work: self.work,
            prerequisites: &self.prerequisites,
        }
    }

    fn timeout(&self) -> Option<Duration> {
        self.spec.timeout.unwrap_or(self.executor.options.timeout).0
    }

    fn judge_build(&self, built: &Built) -> Option<Outcome> {
        judge::build(self.spec, built, &text::path(&self.job.case.path))
    }

    /// `whole` keeps all of the output, for a check.
    fn spawn(&self, command: &Command, whole: bool) -> Result<Finished, Cancelled> {
        self.spawn_observed(command, whole, None)
    }

    fn spawn_observed(
        &self,
        command: &Command,
        whole: bool,
        recorder: Option<&mut Recorder>,
    ) -> Result<Finished, Cancelled> {
        let Executor { options, spool, cancel, .. } = self.executor;
        let limits = Limits {
            timeout: self.timeout(),
            memory: options.memory_limit,
            spool: whole.then_some(spool),
            ..Limits::default()
        };
        let mut observer = recorder.map(|recorder| |observation| recorder.observe(observation));
        let observer = observer.as_mut().map(|observer| observer as Observer);
        let finished = process::run_observed(command, &limits, cancel, observer);
        if finished.ending == Ending::Cancelled { Err(Cancelled) } else { Ok(finished) }
    }
}
