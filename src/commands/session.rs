//! What running tests takes, whichever command asks: temporary folders, the cache, the
//! toolchains, and the settings from the command line and `testtool.toml`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use super::choose::Chosen;
use super::compilers::Compilers;
use super::project::Project;
use crate::cache::{self, Cache, Outlook};
use crate::cli::SessionArgs;
use crate::discover::Suite;
use crate::execute::{self, Executor, SourceLocks};
use crate::model::{Language, Timeout};
use crate::pool::{Event, Pool, Task};
use crate::process::{Cancel, Stopwatch};
use crate::record::{Record, TestResult};
use crate::report::{self, Progress, Verbosity};
use crate::scratch::Scratch;
use crate::toolchain::Toolchains;
use crate::{clock, text};

pub struct Session<'a> {
    pub project: &'a Project,
    pub suite: &'a Suite,
    pub args: &'a SessionArgs,
    pub cancel: &'a Cancel,
    pub options: execute::Options,
    pub cache: Option<Cache>,
    pub scratch: Scratch,
    started: String,
    began: Stopwatch,
    source_locks: SourceLocks,
}

impl<'a> Session<'a> {
    pub fn start(
        project: &'a Project,
        suite: &'a Suite,
        args: &'a SessionArgs,
        cancel: &'a Cancel,
    ) -> anyhow::Result<Session<'a>> {
        let (exec, config) = (&args.exec, &project.config);
        let scratch = match exec.temp_dir.as_ref().filter(|_| args.cluster.slurm.is_none()) {
            Some(folder) => Scratch::create(folder)?,
            None => Scratch::create(&project.temp_folder())?,
        };
        let options = execute::Options {
            timeout: exec
                .timeout
                .or(config.timeout)
                .unwrap_or(Timeout(Some(Duration::from_secs(30)))),
            memory_limit: exec.memory_limit.or(config.memory_limit).map(|size| size.0),
            strict: exec.strict,
            deny_leaks: exec.deny_leaks,
            keep_temp: exec.keep_temp,
            keep_compiler_output: args.report.verbosity() == Verbosity::Verbose,
            retries: 0,
            repeat: 1,
        };
        let (started, began) = (clock::now(), Stopwatch::start());
        Ok(Session {
            project,
            suite,
            args,
            cancel,
            options,
            cache: None,
            scratch,
            started,
            began,
            source_locks: SourceLocks::default(),
        })
    }

    /// A run goes on without the cache where it cannot have one.
    pub fn open_cache(&mut self, outlook: Option<Outlook>) {
        let Session { project, suite, args, .. } = self;
        if args.exec.no_cache {
            return;
        }
        let ours = [project.logs.clone(), project.temp_folder(), project.state_folder()];
        let reports =
            args.report.junit.iter().chain(&args.report.html).flat_map(std::path::absolute);
        let settings = cache::Settings {
            folder: project.cache_folder(),
            size_limit: project.config.cache_size.map_or(cache::DEFAULT_SIZE, |size| size.0),
            run_folder: self.scratch.path().into(),
            own_files: suite.ignored.iter().cloned().chain(ours).chain(reports).collect(),
            outlook,
        };
        let opened = project.make_state_folder().and_then(|()| Cache::open(settings));
        self.cache =
            opened.inspect_err(|error| report::warn(format!("no build cache: {error}"))).ok();
    }

    /// Each set of toolchains in a session needs a `name` of its own.
    pub fn toolchains(
        &self,
        compilers: &Compilers,
        languages: &[&Language],
        name: &str,
    ) -> anyhow::Result<Toolchains> {
        Toolchains::open(
            languages,
            &compilers.setting(self.project, &self.scratch.path().join(name), self.cancel),
        )
    }

    pub fn executor<'b>(&'b self, toolchains: &'b Toolchains) -> Executor<'b> {
        Executor {
            suite: self.suite,
            toolchains,
            cache: self.cache.as_ref(),
            blessings: None,
            options: self.options,
            spool: self.scratch.path(),
            cancel: self.cancel,
            run_began: self.began,
            source_locks: &self.source_locks,
            rejects_nonsense: Default::default(),
            link_trials: Default::default(),
        }
    }

    /// Takes back the verdicts of tests whose compiler or sources changed during the run. `blessed`
    /// are the files that the run changed itself.
    pub fn invalidate_changed(
        &self,
        chosen: &Chosen,
        toolchains: &Toolchains,
        blessed: &[PathBuf],
        results: &mut [TestResult],
    ) {
        let mut changed = chosen.stamps.changed(self.suite);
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
    pub fn workers(&self) -> usize {
        let allotted = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"]
            .iter()
            .find_map(|name| std::env::var(name).ok()?.parse().ok());
        let chosen = self.args.exec.parallel.or(allotted).or(self.project.config.parallel);
        chosen.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn pool(&self) -> Pool<'_> {
        Pool {
            scratch: &self.scratch,
            workers: self.workers(),
            max_failures: None,
            baseline: None,
            announces_starts: false,
        }
    }

    pub fn say_opening(
        &self,
        toolchains: impl IntoIterator<Item = String>,
        tests: usize,
        on: String,
    ) {
        if self.args.report.verbosity() == Verbosity::Quiet {
            return;
        }
        toolchains.into_iter().for_each(report::say);
        if let Some(root) = &self.suite.upstream_root {
            report::say(format!(
                "dialect dotest: the rules of Free Pascal's own suite, at {}",
                report::shown(root)
            ));
        }
        let shard =
            self.args.select.shard.map(|shard| format!(" (shard {shard})")).unwrap_or_default();
        report::say(format!("running {}{shard} on {on}", text::count(tests, "test")));
    }

    /// A record of this session so far, still without results.
    pub fn record(
        &self,
        chosen: &Chosen,
        compilers: &Compilers,
        toolchains: Option<&Toolchains>,
    ) -> Record {
        let words = |words: &[OsString]| text::one_line(text::shell_words(words));
        let when = |holds: bool, value: String| if holds { value } else { String::new() };
        let execute::Options { timeout, memory_limit, strict, deny_leaks, retries, repeat, .. } =
            self.options;
        let runner_args = compilers
            .runner
            .iter()
            .map(|word| Path::new(word).file_name().unwrap_or(word).to_owned());
        let options = [
            ("config", self.project.config.digest.clone()),
            ("deny-leaks", when(deny_leaks, "true".into())),
            ("dialect", format!("{:?}", self.suite.dialect).to_lowercase()),
            ("memory-limit", memory_limit.map(|bytes| bytes.to_string()).unwrap_or_default()),
            ("mode", compilers.fpc.patch.to_string()),
            ("norun", when(self.suite.build_only, "true".into())),
            ("opt", words(&compilers.options)),
            ("repeat", when(repeat > 1, repeat.to_string())),
            ("retries", when(retries > 0, retries.to_string())),
            ("runner", words(&runner_args.collect::<Vec<_>>())),
            ("strict", when(strict, "true".into())),
            ("timeout", timeout.0.unwrap_or_default().as_secs_f64().to_string()),
        ];
        Record {
            testtool: env!("CARGO_PKG_VERSION").into(),
            suite: self.project.suite_name(self.suite),
            started: self.started.clone(),
            duration_ms: self.began.elapsed().as_millis() as u64,
            toolchains: toolchains.map(Toolchains::identities).unwrap_or_default(),
            missing_toolchains: toolchains.map(Toolchains::missing).unwrap_or_default(),
            options: options
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| (name.into(), value))
                .collect(),
            selection: chosen.digest.clone(),
            shard: self.args.select.shard,
            whole_suite: chosen.is_whole,
            ..Record::default()
        }
    }
}

/// Runs tasks with the console showing it, and hands each one's results to `collect`.
pub fn run_tasks(
    pool: Pool,
    tasks: &[Task],
    mut progress: Progress,
    mut collect: impl FnMut(usize, Vec<TestResult>),
) -> anyhow::Result<()> {
    let pool = Pool { announces_starts: progress.has_bar(), ..pool };
    let ran = pool.run(tasks, |event| match event {
        Event::Started { task, worker } => {
            progress.started(worker, tasks[task].job.id(None).as_str())
        }
        Event::Finished { task, worker, results } => {
            progress.finished(worker, tasks[task].job.results_expected(), &results);
            collect(task, results);
        }
        Event::Tick => progress.redraw(),
    });
    ran.context("cannot start a worker")
}
