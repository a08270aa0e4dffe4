//! Reuses a cached build, or only its cached link, and stores new ones.

use std::time::Duration;

use super::executor::Cancelled;
use super::link_trials::Trial;
use super::planned::KeptOutput;
use super::work_directory::{self, Contents};
use super::{Planned, build, place};
use crate::cache::{self, Artifacts, Aspect, Cache, Input, Recorder, Recording};
use crate::digest::{self, Digest, DigestBuilder};
use crate::model::{BuildStatus, Built, Step};
use crate::process::{Command, Environment};
use crate::record::Reuse;
use crate::scratch;

/// A build that may go into the cache.
struct Attempt {
    built: Built,
    reused: Reuse,
    /// The files that the build read. `None` unless all of them are known for certain.
    inputs: Option<Vec<Input>>,
}

impl From<Built> for Attempt {
    fn from(built: Built) -> Attempt {
        Attempt { built, reused: Reuse::Nothing, inputs: None }
    }
}

/// One build, with the cache.
struct CachedBuild<'a> {
    planned: &'a Planned<'a>,
    cache: &'a Cache,
    recording: Recording,
}

pub(super) fn build_or_reuse(
    test: &Planned,
    cache: Option<&Cache>,
) -> Result<(Built, Reuse), Cancelled> {
    let (steps, compiler) =
        (test.plan.build_and_run_steps().0, &test.toolchain.tool().fingerprint());
    let cache = cache.filter(|_| !test.plan.never_cached);
    let cached = cache.map(|cache| CachedBuild {
        planned: test,
        cache,
        recording: cache.policy.recording(compiler),
    });
    let Some(cached) = cached.filter(|cached| cached.recording != Recording::Nothing) else {
        return Ok((build::build(test, steps, None)?, Reuse::Nothing));
    };
    let cache = cached.cache;
    let before =
        (cached.recording == Recording::Everything).then(|| Contents::of(test.work)).flatten();
    let key = before
        .as_ref()
        .and_then(|before| cached.key(compiler, steps.iter().map(|step| &step.command), before));
    let in_time = |built: &Built| test.timeout().is_none_or(|limit| built.longest_step < limit);
    if let Some(hit) = key.and_then(|key| cache.restore(&key, test.work, in_time)) {
        return Ok((hit.value, Reuse::Build));
    } else if !cache.policy.should_observe(compiler, test.executor.cancel) {
        return Ok((build::build(test, steps, None)?, Reuse::Nothing));
    }

    let Attempt { built, reused, inputs } = cached.build()?;
    let Some((key, before)) = key.zip(before) else { return Ok((built, reused)) };
    let is_about_the_source = match built.report.status {
        BuildStatus::Accepted => built.binary.is_some() || test.plan.products.is_empty(),
        BuildStatus::Rejected => {
            !built.in_precompile && built.report.errors().all(|error| error.line.is_some())
        }
        _ => false,
    };
    let stored = inputs
        .filter(|_| is_about_the_source)
        .and_then(|inputs| cached.store(&key, &built, &before, inputs));
    match stored {
        Some(()) => cache.policy.note_stored(compiler),
        None if is_about_the_source => cache.policy.note_unstored(compiler),
        None => {}
    }
    Ok((built, reused))
}

impl CachedBuild<'_> {
    /// The commands, their whole environment, and what is in the worker's directory beforehand.
    fn key<'a>(
        &self,
        salt: &str,
        commands: impl Iterator<Item = &'a Command>,
        before: &Contents,
    ) -> Option<Digest> {
        let Planned { work, spec, executor, .. } = self.planned;
        let mut key = DigestBuilder::default();
        key.add(salt).add_number(spec.goal.wants_rejection().into());
        key.add_number(executor.settings.memory_limit.map_or(0, |size| size.0));
        for command in commands {
            let line =
                Some(command.shell_line()).filter(|line| !cache::mentions_date_macro(line))?;
            key.add(work_directory::masked(&line, work))
                .add(environment_digest(command.environment));
        }
        before.add_to(&mut key, work)?;
        Some(key.digest())
    }

    fn store(
        &self,
        key: &Digest,
        value: &impl serde::Serialize,
        before: &Contents,
        inputs: Vec<Input>,
    ) -> Option<()> {
        let Planned { work, plan, job, .. } = self.planned;
        let is_needed = |file: &std::path::PathBuf| {
            Some(file) == self.planned.product()
                || !plan.intermediates.contains(&crate::files::extension(file).as_str())
        };
        let products: Vec<_> = before.added_in(work)?.into_iter().filter(is_needed).collect();
        // A product that contains the name of this run's temporary directory cannot be reused,
        // since the next run has another directory.
        if products.iter().any(|file| work_directory::is_named_in(file, work)) {
            return None;
        }
        self.cache.store(key, value, Artifacts { work, products, inputs, source: &job.case.path })
    }

    /// Builds the test. The link runs as a separate step if `LinkTrials` has shown that this gives
    /// the same program.
    fn build(&self) -> Result<Attempt, Cancelled> {
        let (planned, trials) = (self.planned, &self.planned.executor.link_trials);
        let steps = planned.plan.build_and_run_steps().0;
        let Some((steps_without_link, last)) =
            planned.toolchain.steps_without_link(&planned.request(), steps).zip(steps.last())
        else {
            return self.observed_or_uncached(steps);
        };
        let mut options = last.command.clone();
        options.args.pop();
        let options =
            DigestBuilder::of(work_directory::masked(&options.shell_line(), planned.work));
        match trials.claim(options) {
            Trial::UnderWay | Trial::Failed => self.observed_or_uncached(steps),
            Trial::Passed => {
                self.deferred(&steps_without_link)?.map_or_else(|| self.build_uncached(), Ok)
            }
            Trial::Untried => {
                let real = build::build(planned, steps, None)?;
                let product =
                    || planned.product().and_then(|file| digest::digest_of_file(file).ok());
                let Some(expected) =
                    product().filter(|_| real.report.status == BuildStatus::Accepted)
                else {
                    trials.set(options, Trial::Untried);
                    // A rejection can be stored, if it is observed.
                    let is_rejected = real.report.status == BuildStatus::Rejected
                        && self.recording == Recording::Everything;
                    return if is_rejected {
                        self.clear().observed_or_uncached(steps)
                    } else {
                        Ok(real.into())
                    };
                };
                let deferred = self
                    .clear()
                    .deferred(&steps_without_link)?
                    .filter(|_| product() == Some(expected));
                trials.set(options, if deferred.is_some() { Trial::Passed } else { Trial::Failed });
                deferred.map_or_else(|| self.clear().observed_or_uncached(steps), Ok)
            }
        }
    }

    /// Builds while recording the inputs. `None` if the recording may have affected the result, so
    /// that the caller must build again without it.
    fn observed(&self, steps: &[Step]) -> Result<Option<Attempt>, Cancelled> {
        if self.recording != Recording::Everything {
            return Ok(Some(build::build(self.planned, steps, None)?.into()));
        }
        let mut recorder =
            Recorder::new(self.cache, self.planned.work, self.planned.plan.directory_dependence);
        let built = build::build(self.planned, steps, Some(&mut recorder))?;
        let is_trusted = !recorder.is_disturbed()
            && matches!(built.report.status, BuildStatus::Accepted | BuildStatus::Rejected);
        let inputs = recorder.finish(Aspect::Stamp);
        Ok(is_trusted.then_some(Attempt { built, reused: Reuse::Nothing, inputs }))
    }

    fn observed_or_uncached(&self, steps: &[Step]) -> Result<Attempt, Cancelled> {
        self.observed(steps)?.map_or_else(|| self.build_uncached(), Ok)
    }

    /// Builds as a run without the cache would.
    fn build_uncached(&self) -> Result<Attempt, Cancelled> {
        Ok(build::build(self.clear().planned, self.planned.plan.build_and_run_steps().0, None)?
            .into())
    }

    fn clear(&self) -> &Self {
        _ = scratch::empty(self.planned.work).and_then(|()| place(&self.planned.plan.files));
        self
    }

    /// Runs `steps`, which stop before the link, and then links or reuses a cached link. `None`
    /// if the link fails or the recording was disturbed. The compiler must then build and link by
    /// itself, to report any error in its usual form.
    fn deferred(&self, steps: &[Step]) -> Result<Option<Attempt>, Cancelled> {
        let Planned { work, toolchain, .. } = self.planned;
        let mut attempt = match self.observed(steps)? {
            Some(attempt) if attempt.built.report.status == BuildStatus::Accepted => attempt,
            unlinked => return Ok(unlinked),
        };
        let link = steps.last().and_then(|compile| toolchain.deferred_link(work, &compile.command));
        let Some((link, before)) = link.zip(Contents::of(work)) else { return Ok(None) };
        let key = self.key("link", [&link].into_iter(), &before);
        let (cpu, inputs): (Duration, _) =
            match key.and_then(|key| self.cache.restore(&key, work, |_| true)) {
                Some(hit) => {
                    attempt.reused = Reuse::Link;
                    (hit.value, attempt.inputs.is_some().then(|| hit.inputs.concat()))
                }
                None => {
                    let mut recorder = Recorder::new(self.cache, work, Default::default());
                    let finished = self.planned.spawn_observed(
                        &link,
                        KeptOutput::StartAndEnd,
                        Some(&mut recorder),
                    )?;
                    if !finished.succeeded() || recorder.is_disturbed() {
                        return Ok(None);
                    }
                    // A linker ignores modification times, so only the contents of its inputs
                    // count. An RTL that was rebuilt with the same code then still hits the cache.
                    let inputs = recorder.finish(Aspect::Contents);
                    key.zip(inputs.clone())
                        .and_then(|(key, inputs)| self.store(&key, &finished.cpu, &before, inputs));
                    (finished.cpu, inputs)
                }
            };
        attempt.inputs = attempt.inputs.zip(inputs).map(|(compile, link)| [compile, link].concat());
        attempt.built.cpu += cpu;
        attempt.built.commands.push(work_directory::command_line(&link, work));
        attempt.built.binary = build::binary_built(self.planned);
        Ok(attempt.built.binary.is_some().then_some(attempt))
    }
}

fn environment_digest(environment: Environment) -> Digest {
    static DIGESTS: std::sync::LazyLock<crate::memo::Memo<Environment, Digest>> =
        std::sync::LazyLock::new(Default::default);
    DIGESTS.get(&environment, || {
        let mut key = DigestBuilder::default();
        environment
            .variables()
            .iter()
            .for_each(|(name, value)| _ = key.add_path(name).add_path(value));
        // A compiler inherits these too, and reads them without opening a file.
        let inherited =
            crate::pattern!(r"(?m)^(?:Umask:|Max (?:cpu time|\w+ size|address space)).*");
        for file in ["/proc/self/status", "/proc/self/limits"] {
            let listing = std::fs::read(file).unwrap_or_default();
            inherited.find_iter(&listing).for_each(|line| _ = key.add(line.as_bytes()));
        }
        key.digest()
    })
}
