//! From the selection options to the jobs of this run.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};

use crate::digest::{self, DigestBuilder};
use crate::discover::{SourceStamps, Suite, check_rules, digest_of_support_files, discover};
use crate::model::{Job, Language, TestId};
use crate::options::SessionArgs;
use crate::project::Project;
use crate::record::{self, History, Record};
use crate::report::{self, logs};
use crate::select::Selection;
use crate::{coverage, files, limits, shard, text};

pub(crate) struct SelectedJobs {
    pub selection: Selection,
    /// This shard's jobs, in the order of their ids.
    pub jobs: Vec<Job>,
    /// Those of other shards.
    pub elsewhere: Vec<Job>,
    /// The same on every shard of one run.
    pub digest: String,
    /// Nothing narrows the selection, apart from the shard.
    pub is_whole: bool,
    pub stamps: SourceStamps,
}

pub(crate) fn selection(project: &Project, args: &SessionArgs) -> anyhow::Result<Selection> {
    let mut selection = Selection::new(&args.select.filter, &args.select.exclude);
    selection.ids = args.select.id.iter().map(|id| text::one_line(id.as_encoded_bytes())).collect();
    // The Pascal testtool takes 0 for no limit.
    selection.limit = args.select.limit.filter(|limit| *limit > 0);
    let variants = if args.settings.variant.is_empty() {
        &project.config.variants
    } else {
        &args.settings.variant
    };
    for variant in variants {
        text::split_words(variant.as_bytes())
            .map_err(|why| anyhow!("in the variant `{variant}`, {why}"))?;
        selection.variants.push(Arc::from(variant.trim()));
    }
    Ok(selection)
}

pub(crate) fn logged_failures(project: &Project) -> anyhow::Result<Vec<TestId>> {
    let path = project.logs.join(logs::FAILURES);
    match files::open(&path, limits::RECORD) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        opened => opened
            .and_then(|(file, _)| logs::failed_ids(BufReader::new(file)))
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

pub(crate) fn history(project: &Project, suite: &Suite) -> History {
    History::load(&project.history_file(&project.suite_name(suite)))
}

impl SelectedJobs {
    /// `None` when there is nothing to do, and that is no error. The caller then says so.
    pub(crate) fn choose(
        project: &Project,
        suite: &Suite,
        args: &SessionArgs,
    ) -> anyhow::Result<Option<SelectedJobs>> {
        let select = &args.select;
        let mut selection = selection(project, args)?;
        if select.only_failed {
            let mut failures = BTreeSet::from_iter(logged_failures(project)?);
            let history = history(project, suite);
            failures.extend(history.failures().cloned());
            if failures.iter().any(|id| id.file_in(&suite.root).is_none()) {
                let moved = history.moved(&failures, &suite.root, &discover(suite, |_| true).cases);
                failures.extend(moved);
            }
            selection.only = Some(failures);
        } else if let Some(listed) = &select.only_listed {
            selection.only = Some(record::load_json(listed)?);
        }
        let discovery = discover(suite, |file| selection.may_want(file));
        discovery.warnings.iter().for_each(report::warn);
        check_rules(suite, &discovery)?;
        let mut jobs = selection.jobs(&discovery.cases);
        if !select.reaches.is_empty() {
            coverage::keep_reaching(&mut jobs, &select.reaches, &project.coverage_store(suite))?;
        }

        let is_narrowed = !(select.id.is_empty()
            && select.filter.is_empty()
            && select.exclude.is_empty()
            && select.reaches.is_empty()
            && suite.paths.is_empty());
        if jobs.is_empty()
            && select.only_failed
            && (!is_narrowed || selection.only.iter().all(BTreeSet::is_empty))
        {
            return Ok(None);
        } else if jobs.is_empty() && !select.allow_empty {
            let why = if !select.reaches.is_empty() {
                "that line is reached by no selected test"
            } else if is_narrowed || select.only_failed {
                "the selection matches no test"
            } else {
                "there is no test"
            };
            bail!("{why} in {} (--allow-empty permits that)", report::shown(&suite.root));
        }
        // Warn about a path without tests, which would go unnoticed among other paths that have
        // some.
        let has_tests = |path: &&std::path::PathBuf| {
            discovery
                .cases
                .iter()
                .any(|case| case.path.starts_with(path) || path.starts_with(&case.path))
        };
        if let Some(empty) =
            suite.paths.iter().find(|path| !has_tests(path)).filter(|_| !select.allow_empty)
        {
            report::warn(format!("{} has no selected test", report::shown(empty)));
        }

        let timings = select.timings.as_deref().map(Record::load).transpose()?;
        let shards = match select.shard {
            Some(shard) => shard::assign(&jobs, suite, timings.as_ref(), shard.count),
            None => vec![1; jobs.len()],
        };
        let mut digest = DigestBuilder::default();
        if select.shard.is_some() {
            digest.add(digest_of_support_files(
                suite,
                &jobs.iter().map(|job| &*job.case).collect::<Vec<_>>(),
            ));
        }
        let (mut ours, mut elsewhere) = (Vec::new(), Vec::new());
        for (job, shard) in jobs.into_iter().zip(shards) {
            job.ids().iter().for_each(|id| {
                _ = digest.add(id.as_str()).add_number(job.case.digest).add_number(shard as u64)
            });
            let is_ours = select.shard.is_none_or(|ours| ours.index == shard);
            if is_ours { &mut ours } else { &mut elsewhere }.push(job);
        }
        let is_whole = !is_narrowed && selection.only.is_none() && selection.limit.is_none();
        let stamps = SourceStamps::take(suite, &ours, &discovery.files, is_whole);
        let digest = digest::hex(&digest.digest());
        Ok(Some(SelectedJobs { selection, jobs: ours, elsewhere, digest, is_whole, stamps }))
    }

    /// The languages of all shards' jobs, so that every shard checks and records the same
    /// toolchains.
    pub(crate) fn languages(&self) -> Vec<&Language> {
        let mut languages: Vec<&Language> = Vec::new();
        for job in self.jobs.iter().chain(&self.elsewhere).filter(|job| job.case.spec.is_some()) {
            if languages.iter().all(|known| **known != *job.case.language) {
                languages.push(&job.case.language);
            }
        }
        languages
    }

    pub(crate) fn results_expected(&self) -> usize {
        self.jobs.iter().map(Job::results_expected).sum()
    }
}

pub(crate) const NOTHING_FAILED: &str = "no failed tests to rerun";
