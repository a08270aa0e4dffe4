//! Ends a run, whether it was local, merged or on a cluster: baseline, logs, reports,
//! history and exit status.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::{Status, selected};
use crate::files::{self, Staged};
use crate::model::Job;
use crate::options::{BaselineArgs, RawArgs, ReportArgs};
use crate::project::Project;
use crate::record::{self, Baseline, Cause, History, Record, State};
use crate::report::{self, Rerun, github, html, junit, logs, summary};

pub(crate) struct Publisher<'a> {
    project: &'a Project,
    args: &'a ReportArgs,
    raw_args: &'a RawArgs,
    baseline: Option<(PathBuf, Baseline)>,
    updates_baseline: bool,
    /// The baseline was named in `testtool.toml`, so it lists tests of the configured test
    /// directory.
    is_configured: bool,
}

impl<'a> Publisher<'a> {
    pub(crate) fn new(
        project: &'a Project,
        baseline_args: &BaselineArgs,
        args: &'a ReportArgs,
        raw_args: &'a RawArgs,
    ) -> anyhow::Result<Publisher<'a>> {
        let baseline = match project.baseline_file(baseline_args) {
            Some(path) if baseline_args.update_baseline && !path.exists() => {
                Some((path, Baseline::new()))
            }
            Some(path) => Some((path.clone(), Baseline::load(&path)?)),
            None => None,
        };
        ensure!(
            baseline.is_some() || !baseline_args.update_baseline,
            "--update-baseline needs --baseline=FILE"
        );
        Ok(Publisher {
            project,
            args,
            raw_args,
            baseline,
            updates_baseline: baseline_args.update_baseline,
            is_configured: baseline_args.baseline.is_none(),
        })
    }

    pub(crate) fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref().map(|(_, baseline)| baseline)
    }

    fn baseline_file(&self) -> Option<&Path> {
        self.baseline.as_ref().map(|(path, _)| path.as_path())
    }

    pub(crate) fn check_outputs(&self) -> anyhow::Result<()> {
        let baseline =
            self.baseline.iter().filter(|_| self.updates_baseline).map(|(path, _)| path.clone());
        let logs = logs::RUN_LOGS.map(|name| self.project.logs.join(name));
        check_outputs(self.project, self.args, baseline.chain(logs))
    }

    /// `jobs` are those that finished, where that is known.
    pub(crate) fn publish(mut self, mut record: Record, jobs: &[&Job]) -> anyhow::Result<Status> {
        let suite_root = self.project.root.join(&record.suite);
        let lists_this_suite =
            !self.is_configured || suite_root == self.project.default_test_root();
        let complete = self.baseline().filter(|_| record.has_every_test() && lists_this_suite);
        let gone = complete.map(|baseline| baseline.gone(&record.results)).unwrap_or_default();
        let unjudged =
            record.results.iter().find(|result| result.unjudged).filter(|_| self.updates_baseline);
        let refusal = unjudged
            .map(|result| anyhow!("the baseline was not updated: {}: {}", result.id, result.cause));
        let updates =
            self.updates_baseline && record.state != State::Interrupted && refusal.is_none();
        if let Some((_, baseline)) = self.baseline.as_mut().filter(|_| updates) {
            baseline.update(&record.results, &gone);
        }
        let nothing_known = Baseline::default();
        let baseline = self.baseline().unwrap_or(&nothing_known);
        record.results.iter_mut().for_each(|result| baseline.mark(result));
        record.causes = record.new_failures().iter().map(Cause::stored).collect();

        let written = self.write(&record, jobs, updates);
        let annotated = github::publish(&record, &record.counts().to_string(), &suite_root);
        if let Some((path, _)) = self.baseline.as_ref().filter(|_| updates && written.is_ok()) {
            report::print(format!("updated {}", report::shown(path)));
        }
        summary::gone(
            &gone,
            if updates {
                "it was removed from the baseline"
            } else {
                "--update-baseline removes it from the baseline"
            },
        );
        summary::closing(
            &record,
            &rerun(self.project, &suite_root, self.raw_args, &[]),
            &baseline.fixed(&record.results),
            self.args.verbosity(),
        );
        written?;
        annotated?;
        refusal.map_or(Ok(()), Err)?;
        Ok(match record.state {
            State::Interrupted => Status::Interrupted,
            State::Stopped => Status::Failed,
            State::Complete => {
                Status::failed_if(record.results.iter().any(|result| result.is_new_failure()))
            }
        })
    }

    /// Every file is written before any is replaced, so a full disk leaves the old set whole.
    fn write(&self, record: &Record, jobs: &[&Job], updates_baseline: bool) -> anyhow::Result<()> {
        let _lock = self.project.lock();
        let (logs, suite_root) = (&self.project.logs, self.project.root.join(&record.suite));
        let failures = logs.join(logs::FAILURES);
        let any_failed = record.counts().failed > 0;
        let baseline = self.baseline.as_ref().filter(|_| updates_baseline);
        let staged = stage([
            (Some(&logs.join(logs::TESTS)), &|out| logs::tests(record, out)),
            (any_failed.then_some(&failures), &|out| logs::failures(record, out)),
            (Some(&logs.join(logs::RESULTS)), &|out| record::write_json(record, out)),
            (self.args.junit.as_ref(), &|out| junit::write(record, out)),
            (self.args.html.as_ref(), &|out| {
                html::run(
                    record,
                    self.baseline_file(),
                    &suite_root,
                    &rerun(self.project, &suite_root, self.raw_args, &[]),
                    out,
                )
            }),
            (baseline.map(|(path, _)| path), &|out| {
                baseline.map_or(Ok(()), |(_, baseline)| baseline.write(out))
            }),
        ])?;

        // The history is saved before the logs are replaced, so a kill in between loses no failure.
        let history_path = self.project.history_file(&record.suite);
        let mut history = History::load(&history_path);
        history.adopt(selected::logged_failures(self.project).unwrap_or_default());
        history.update(jobs, &record.results);
        if record.has_every_test() {
            history.keep_only(&record.results);
        }
        history.save(&history_path).unwrap_or_else(|error| report::warn(format!("{error:#}")));

        commit(staged)?;
        if !any_failed && failures.exists() {
            match std::fs::remove_file(&failures) {
                Err(error) if files::is_held_open(&error) => {
                    commit(stage([(Some(&failures), &|_| Ok(()))])?)?
                }
                removed => {
                    removed.with_context(|| format!("cannot remove {}", failures.display()))?
                }
            }
        }
        Ok(())
    }
}

/// Checks before the work starts that the outputs can be written, and clears what a killed run had
/// half written.
pub(crate) fn check_outputs(
    project: &Project,
    args: &ReportArgs,
    others: impl Iterator<Item = PathBuf>,
) -> anyhow::Result<()> {
    let _lock = project.lock();
    files::clear_abandoned(&project.state_directory());
    others.chain(args.junit.clone()).chain(args.html.clone()).try_for_each(|path| {
        files::clear_abandoned(files::directory_of(&path));
        files::check_writable(&path)
    })
}

type Writer<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Writes each file that has a path.
pub(crate) fn stage<const N: usize>(
    outputs: [(Option<&PathBuf>, Writer); N],
) -> anyhow::Result<Vec<Staged>> {
    outputs.into_iter().filter_map(|(path, writer)| Some(Staged::write(path?, writer))).collect()
}

/// A report that a viewer holds open does not change the outcome of the run.
pub(crate) fn commit(staged: Vec<Staged>) -> anyhow::Result<()> {
    for file in staged {
        if let Some(beside) = file.commit_or_leave_beside()? {
            let locked = report::shown(&beside.with_extension(""));
            report::warn(format!(
                "{locked} is in use, so this run wrote {} instead",
                report::shown(&beside)
            ));
        }
    }
    Ok(())
}

/// This command line without its selection. `command` is the subcommand and its arguments.
pub(crate) fn rerun(
    project: &Project,
    suite_root: &Path,
    raw_args: &RawArgs,
    command: &[OsString],
) -> Rerun {
    let mut words: Vec<_> = std::env::args_os().take(1).chain(command.iter().cloned()).collect();
    if suite_root != project.default_test_root() {
        words.push(format!("--path={}", report::shown(suite_root)).into());
    }
    // Each result adds its own variant.
    let is_kept = |name: &str| {
        (raw_args.is_setting(name) && name != "variant")
            || ["old-opt", "new-opt", "toolchain"].contains(&name)
    };
    words.extend(raw_args.options(is_kept));
    Rerun(words)
}
