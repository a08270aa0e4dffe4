//! Sets up the two sides of a comparison, and runs those that are compilers.

use std::path::Path;

use anyhow::{Context, ensure};

use super::confirm::{self, Side};
use super::is_saved;
use super::sides::{self, Vanished, load, narrow};
use crate::cluster::{self, ShardReport};
use crate::config::Words;
use crate::difference::Comparison;
use crate::options::{CompareArgs, RawArgs};
use crate::process::Cancel;
use crate::project::Project;
use crate::record::{self, State};
use crate::report::{self, Progress};
use crate::session::{SelectedJobs, Session, selected};

/// Compares two saved records.
pub(crate) fn of_saved_runs(project: &Project, args: &CompareArgs) -> anyhow::Result<Comparison> {
    let mut sides = [load(&args.old, &args.old_opt)?, load(&args.new, &args.new_opt)?];
    let select = &args.session.select;
    if select.only_failed
        || select.limit.is_some()
        || select.shard.is_some()
        || !args.session.suite.paths.is_empty()
    {
        // Only these options need the suite's files to be present.
        let selected =
            SelectedJobs::choose(project, &project.suite(&args.session)?, &args.session)?;
        sides.iter_mut().for_each(|side| match &selected {
            Some(selected) => narrow(side, selected, Vanished::Drop),
            None => side.results.clear(),
        });
    }
    let selection = selected::selection(project, &args.session)?;
    sides.iter_mut().for_each(|side| side.results.retain(|result| selection.passes(&result.id)));
    let [old, new] = sides;
    let compared = confirm::unconfirmed(old, new);
    ensure_overlap(&compared, args)?;
    if !compared.differences.is_empty() {
        report::warn("both sides are saved runs, so no difference was confirmed by a rerun");
    }
    Ok(compared)
}

/// Fails if the sides have no test in common, since exit 0 would then suggest that tests were
/// compared and none regressed.
fn ensure_overlap(compared: &Comparison, args: &CompareArgs) -> anyhow::Result<()> {
    let select = &args.session.select;
    let in_common = compared.new.results.len() > compared.count(crate::difference::Kind::OnlyNew);
    let may_be_empty = select.allow_empty
        || select.only_failed
        || select.shard.is_some()
        || compared.new.state == State::Interrupted;
    ensure!(
        in_common || may_be_empty,
        "the two sides have no test in common (--allow-empty permits that)"
    );
    Ok(())
}

/// `None` when `--only-failed` selects nothing.
pub(crate) fn with_a_compiler(
    project: &Project,
    args: &CompareArgs,
    raw_args: &RawArgs,
    cancel: &Cancel,
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<Option<Comparison>> {
    let (session_args, select) = (&args.session, &args.session.select);
    let suite = project.suite(session_args)?;
    let Some(mut selected) = SelectedJobs::choose(project, &suite, session_args)? else {
        return Ok(None);
    };
    let mut session = Session::start(project, &suite, session_args, cancel)?;
    // Here `--strict` is about differences. A header warning would fail both sides alike.
    session.settings.strict = false;

    let compilers: Vec<_> =
        [&*args.old, &args.new].into_iter().filter(|side| !is_saved(side)).collect();
    let language = sides::language_of(
        &compilers,
        args.toolchain.as_deref(),
        &selected.languages(),
        project,
        cancel,
    )?;
    selected.jobs.retain(|job| *job.case.language == *language);
    selected.elsewhere.retain(|job| *job.case.language == *language);
    ensure!(
        !(selected.jobs.is_empty() && selected.elsewhere.is_empty()) || select.allow_empty,
        "no selected test is for {}",
        language.name
    );
    if session_args.cluster.slurm.is_some() {
        let compared = on_cluster(&session, &selected, raw_args)?;
        return ensure_overlap(&compared, args).map(|()| Some(compared));
    }

    let side = |path: &Path, options: &[Words], name: &str| -> anyhow::Result<Side> {
        if is_saved(path) {
            let mut saved = load(path, options)?;
            // A result whose file has no known extension belongs to a package, which is a
            // directory.
            let is_ours = |file: &str| {
                suite
                    .language_of(file.as_ref())
                    .map_or(language.conventions.packages.is_some(), |owner| **owner == *language)
            };
            saved.results.retain(|result| is_ours(&result.file));
            let sees_all = select.limit.is_none()
                && selected.selection.only.is_none()
                && suite.paths.is_empty();
            let reports_vanished = sees_all && select.shard.is_none_or(|shard| shard.index == 1);
            narrow(
                &mut saved,
                &selected,
                if reports_vanished { Vanished::Keep } else { Vanished::Drop },
            );
            return Ok(Side::Saved(Box::new(saved)));
        }
        let mut settings = session.settings.clone();
        settings.compiler = vec![(sides::toolchain_of(language, path, cancel).into(), path.into())];
        settings.opt.extend_from_slice(options);
        let toolchains = session
            .toolchains(&settings, &[language], name)
            .with_context(|| format!("the {name} side"))?;
        Ok(Side::Live(Box::new(settings), toolchains))
    };
    let (old, new) = rayon::join(
        || side(&args.old, &args.old_opt, "old"),
        || side(&args.new, &args.new_opt, "new"),
    );
    let sides = [old?, new?];
    session.open_cache(None);
    selected::history(project, &suite).order(&mut selected.jobs, None);
    let compared = confirm::run(&session, &selected, sides, shard_report)?;
    ensure_overlap(&compared, args).map(|()| Some(compared))
}

fn on_cluster(
    session: &Session,
    selected: &SelectedJobs,
    raw_args: &RawArgs,
) -> anyhow::Result<Comparison> {
    let mut progress = Progress::new(selected.results_expected(), session.args.report.verbosity())
        .without_results();
    let mut seen = std::collections::HashSet::new();
    let is_whole = |part: &Comparison| part.new.state != State::Interrupted;
    let shards = cluster::collect(session, selected, raw_args, is_whole, |event| match event {
        cluster::ShardEvent::Notice(line) => progress.print(&line),
        cluster::ShardEvent::Result(result) if seen.insert(result.id.clone()) => {
            progress.finished(0, 1, &[*result])
        }
        cluster::ShardEvent::Result(_) => {}
    })?;
    let mut whole = Comparison::default();
    let Some(shards) = shards else {
        whole.new.state = State::Interrupted;
        return Ok(whole);
    };
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (name, part) in shards {
        old.push((name.clone(), part.old));
        new.push((name, part.new));
        whole.differences.extend(part.differences);
        whole.time_outliers.extend(part.time_outliers);
        whole.side_by_side = part.side_by_side;
    }
    whole.differences.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(Comparison { old: record::merge(old)?, new: record::merge(new)?, ..whole })
}
