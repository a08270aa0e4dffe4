//! The resources that every command needs to run tests: temporary directories, the cache, the
//! toolchains, and the settings from the command line and `testtool.toml`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;

use super::selected::SelectedJobs;
use crate::cache::{self, Cache, Observing};
use crate::discover::Suite;
use crate::execute::{self, Executor, SourceLocks};
use crate::model::Language;
use crate::options::{RunSettings, SessionArgs, Verbosity};
use crate::pool::{Event, Pool, Task};
use crate::process::{Cancel, Stopwatch};
use crate::project::Project;
use crate::record::{Record, TestResult};
use crate::report::{self, Progress};
use crate::scratch::Scratch;
use crate::toolchain::Toolchains;
use crate::{clock, text};

pub(crate) struct Session<'a> {
    pub project: &'a Project,
    pub suite: &'a Suite,
    pub args: &'a SessionArgs,
    pub cancel: &'a Cancel,
    /// Those of the command line, completed from `testtool.toml`.
    pub settings: RunSettings,
    pub cache: Option<Cache>,
    pub scratch: Scratch,
    started: String,
    began: Stopwatch,
    source_locks: SourceLocks,
}

impl<'a> Session<'a> {
    pub(crate) fn start(
        project: &'a Project,
        suite: &'a Suite,
        args: &'a SessionArgs,
        cancel: &'a Cancel,
    ) -> anyhow::Result<Session<'a>> {
        let (exec, settings) = (&args.exec, project.settings(suite, args)?);
        let scratch = match exec.temp_dir.as_ref().filter(|_| args.cluster.slurm.is_none()) {
            Some(directory) => Scratch::create(directory)?,
            None => Scratch::create(&project.temp_directory())?,
        };
        let (started, began) = (clock::now(), Stopwatch::start());
        Ok(Session {
            project,
            suite,
            args,
            cancel,
            settings,
            cache: None,
            scratch,
            started,
            began,
            source_locks: SourceLocks::default(),
        })
    }

    /// The files and directories that testtool writes.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let Session { project, suite, args, .. } = self;
        let ours = [project.logs.clone(), project.temp_directory(), project.state_directory()];
        let reports =
            args.report.junit.iter().chain(&args.report.html).flat_map(std::path::absolute);
        suite.ignored.iter().cloned().chain(ours).chain(reports).collect()
    }

    /// A run goes on without the cache where it cannot have one.
    pub(crate) fn open_cache(&mut self, observing: Option<Observing>) {
        let Session { project, args, .. } = *self;
        if args.exec.no_cache {
            return;
        }
        let settings = cache::Settings {
            directory: project.cache_directory(),
            size_limit: project.cache_size(),
            run_directory: self.scratch.path().into(),
            own_files: self.own_files(),
            observing,
        };
        let opened = project.make_state_directory().and_then(|()| Cache::open(settings));
        self.cache =
            opened.inspect_err(|error| report::warn(format!("no build cache: {error}"))).ok();
    }

    /// Opens the toolchains. `name` is that of their temporary directory, so it must differ for
    /// each set of toolchains in a session.
    pub(crate) fn toolchains(
        &self,
        settings: &RunSettings,
        languages: &[&Language],
        name: &str,
    ) -> anyhow::Result<Toolchains> {
        Toolchains::open(
            languages,
            &self.project.setup(self.suite, settings, &self.scratch.path().join(name), self.cancel),
        )
    }

    pub(crate) fn executor<'b>(&'b self, toolchains: &'b Toolchains) -> Executor<'b> {
        Executor {
            suite: self.suite,
            toolchains,
            cache: self.cache.as_ref(),
            blessings: None,
            coverage: None,
            settings: &self.settings,
            keep: execute::Keep {
                products: self.args.exec.keep_temp,
                compiler_output: self.args.report.verbosity() == Verbosity::Verbose,
            },
            spool: self.scratch.path(),
            cancel: self.cancel,
            run_began: self.began,
            source_locks: &self.source_locks,
            rejects_nonsense: Default::default(),
            link_trials: Default::default(),
            patterns: Default::default(),
        }
    }

    /// Invalidates the results of tests whose compiler or sources changed during the run. `blessed`
    /// are the files that the run changed itself.
    pub(crate) fn invalidate_changed(
        &self,
        selected: &SelectedJobs,
        toolchains: &Toolchains,
        blessed: &[PathBuf],
        results: &mut [TestResult],
    ) {
        let mut changed = selected.stamps.changed(self.suite);
        changed.retain(|file| !blessed.contains(&file.path));
        let compiler = toolchains.ready().find_map(|toolchain| toolchain.tool().changed_file());
        for result in results {
            let source = changed
                .iter()
                .find(|file| file.test.as_ref().is_none_or(|test| *test == result.file));
            if let Some(path) = compiler.as_ref().or(source.map(|file| &file.path)) {
                result.invalidate(&format!("{} changed during the run", report::shown(path)));
            }
        }
    }

    /// Slurm does not always confine a job to the cores that it gave, but it says how many.
    pub(crate) fn workers(&self) -> usize {
        let allotted = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"]
            .iter()
            .find_map(|name| std::env::var(name).ok()?.parse().ok());
        let wanted = self.args.exec.parallel.or(allotted).or(self.project.config.parallel);
        wanted.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub(crate) fn pool(&self) -> Pool<'_> {
        Pool {
            scratch: &self.scratch,
            workers: self.workers(),
            max_failures: None,
            baseline: None,
            announces_starts: false,
        }
    }

    pub(crate) fn print_opening(
        &self,
        toolchains: impl IntoIterator<Item = String>,
        tests: usize,
        on: String,
    ) {
        if self.args.report.verbosity() == Verbosity::Quiet {
            return;
        }
        toolchains.into_iter().for_each(report::print);
        if let Some(dialect) = &self.suite.dialect {
            report::print(format!(
                "dialect {}: {}, at {}",
                dialect.name(),
                dialect.title(),
                report::shown(dialect.root())
            ));
        }
        let shard =
            self.args.select.shard.map(|shard| format!(" (shard {shard})")).unwrap_or_default();
        report::print(format!("running {}{shard} on {on}", text::count(tests, "test")));
    }

    /// A record of this session so far, still without results.
    pub(crate) fn record(
        &self,
        selected: &SelectedJobs,
        settings: &RunSettings,
        toolchains: Option<&Toolchains>,
    ) -> Record {
        Record {
            testtool: env!("CARGO_PKG_VERSION").into(),
            suite: self.project.suite_name(self.suite),
            started: self.started.clone(),
            duration_ms: self.began.elapsed().as_millis() as u64,
            toolchains: toolchains.map(Toolchains::identities).unwrap_or_default(),
            missing_toolchains: toolchains.map(Toolchains::missing).unwrap_or_default(),
            options: settings.for_record(&self.project.config, &self.project.root),
            selection: selected.digest.clone(),
            shard: self.args.select.shard,
            whole_suite: selected.is_whole,
            ..Record::default()
        }
    }
}

/// Runs tasks, shows their progress, and passes each one's results to `collect`.
pub(crate) fn run_tasks(
    pool: Pool,
    tasks: &[Task],
    mut progress: Progress,
    mut collect: impl FnMut(usize, Vec<TestResult>, &Progress),
) -> anyhow::Result<()> {
    let pool = Pool { announces_starts: progress.has_bar(), ..pool };
    let ran = pool.run(tasks, |event| match event {
        Event::Started { task, worker } => {
            progress.started(worker, tasks[task].job.id(None).as_str())
        }
        Event::Done { task, worker, results } => {
            progress.finished(worker, tasks[task].job.results_expected(), &results);
            collect(task, results, &progress);
        }
        Event::Tick => progress.redraw(),
    });
    ran.context("cannot start a worker")
}
