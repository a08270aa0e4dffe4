//! `testtool compare`: sets up the two sides, and publishes their differences.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::choose::{self, Chosen};
use super::compilers::{self, Compilers};
use super::confirm::{self, Side};
use super::project::Project;
use super::session::Session;
use super::sides::{is_saved, language_of, load, narrow, toolchain_of};
use super::slurm::{self, ShardReport};
use super::{Status, publish};
use crate::cli::{CompareArgs, Typed};
use crate::compare::Comparison;
use crate::config::Words;
use crate::files::{self, Staged};
use crate::model::{LanguageKind, Verdict};
use crate::process::Cancel;
use crate::record::{self, State};
use crate::report::{self, Progress, comparison, github, html, junit, logs};

pub(super) fn compare(
    args: &CompareArgs,
    typed: &Typed,
    cancel: &Cancel,
) -> anyhow::Result<Status> {
    let project = Project::of(&args.session)?;
    let shard_report = ShardReport::open(&args.session.cluster)?;
    let log = project.logs.join(logs::COMPARISON);
    if shard_report.is_none() {
        publish::check_outputs(&project, &args.session.report, [log.clone()].into_iter())?;
    }
    let compared = if is_saved(&args.old) && is_saved(&args.new) {
        of_saved_runs(&project, args)?
    } else {
        let Some(compared) = with_a_compiler(&project, args, typed, cancel, shard_report.as_ref())?
        else {
            report::say(choose::NOTHING_FAILED);
            return Ok(Status::Passed);
        };
        compared
    };
    if let Some(report) = shard_report {
        return report.finish(&compared);
    }

    let (reports, strict) = (&args.session.report, args.session.exec.strict);
    let suite_root = project.root.join(&compared.new.suite);
    let gate = compared.as_gate(strict);
    let staged = publish::stage([
        (Some(&log), &|out| comparison::log(&compared, out)),
        (reports.junit.as_ref(), &|out| junit::write(&gate, out)),
        (reports.html.as_ref(), &|out| html::comparison(&compared, &suite_root, out)),
    ]);
    let annotated = github::publish(&gate, &comparison::totals(&compared), &suite_root);
    comparison::console(&compared, strict, reports.verbosity());
    staged?.into_iter().try_for_each(Staged::commit)?;
    annotated?;
    let mut tried = compared.old.results.iter().filter(|result| result.verdict != Verdict::Skip);
    if let Some(first) =
        tried.next().filter(|first| first.untried && tried.all(|rest| rest.untried))
    {
        bail!("the old side built nothing, so no regression could show: {}", first.cause);
    }
    Ok(match gate.state {
        State::Interrupted => Status::Interrupted,
        _ => Status::failed_if(gate.results.iter().any(|result| result.is_new_failure())),
    })
}

fn of_saved_runs(project: &Project, args: &CompareArgs) -> anyhow::Result<Comparison> {
    let mut sides = [load(&args.old, &args.old_opt)?, load(&args.new, &args.new_opt)?];
    let select = &args.session.select;
    if select.only_failed
        || select.limit.is_some()
        || select.shard.is_some()
        || !args.session.suite.paths.is_empty()
    {
        // These options speak of the files, so only they need the suite to be here.
        let chosen = Chosen::choose(project, &project.suite(&args.session)?, &args.session)?;
        sides.iter_mut().for_each(|side| match &chosen {
            Some(chosen) => narrow(side, chosen, false),
            None => side.results.clear(),
        });
    }
    let selection = choose::selection(project, &args.session)?;
    sides.iter_mut().for_each(|side| side.results.retain(|result| selection.passes(&result.id)));
    let [old, new] = sides;
    let compared = confirm::unconfirmed(old, new);
    ensure_overlap(&compared, args)?;
    if !compared.differences.is_empty() {
        report::warn("both sides are saved runs, so no difference was confirmed by a rerun");
    }
    Ok(compared)
}

/// With nothing in common there is no regression to find, and exit 0 would say otherwise.
fn ensure_overlap(compared: &Comparison, args: &CompareArgs) -> anyhow::Result<()> {
    let select = &args.session.select;
    let in_common = compared.new.results.len() > compared.count(crate::compare::Kind::OnlyNew);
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

fn with_a_compiler(
    project: &Project,
    args: &CompareArgs,
    typed: &Typed,
    cancel: &Cancel,
    shard_report: Option<&ShardReport>,
) -> anyhow::Result<Option<Comparison>> {
    let (session_args, select) = (&args.session, &args.session.select);
    let suite = project.suite(session_args)?;
    let Some(mut chosen) = Chosen::choose(project, &suite, session_args)? else { return Ok(None) };
    let mut session = Session::start(project, &suite, session_args, cancel)?;
    // Here `--strict` is about differences. A header trap would fail both sides alike.
    session.options.strict = false;

    let compiler = if is_saved(&args.new) { &args.old } else { &args.new };
    let all_languages = suite.languages.clone();
    let language = language_of(
        compiler,
        args.toolchain.as_deref(),
        &chosen.languages(),
        &all_languages,
        project,
    )?;
    chosen.jobs.retain(|job| job.case.language.name == language.name);
    chosen.elsewhere.retain(|job| job.case.language.name == language.name);
    ensure!(
        !(chosen.jobs.is_empty() && chosen.elsewhere.is_empty()) || select.allow_empty,
        "no selected test is for {}",
        language.name
    );
    if session_args.cluster.slurm.is_some() {
        let compared = on_cluster(&session, &chosen, typed)?;
        return ensure_overlap(&compared, args).map(|()| Some(compared));
    }

    let shared = Compilers::resolve(project, &suite, session_args)?;
    let side = |path: &Path, options: &[Words], name: &str| -> anyhow::Result<Side> {
        if is_saved(path) {
            let mut saved = load(path, options)?;
            let extension = |file: &str| files::extension(file.as_ref());
            let owner = |file: &str| {
                all_languages.iter().find(|language| language.extensions.contains(&extension(file)))
            };
            saved.results.retain(|r| {
                owner(&r.file)
                    .map_or(language.kind == LanguageKind::Go, |owner| owner.name == language.name)
            });
            let sees_all =
                select.limit.is_none() && chosen.selection.only.is_none() && suite.paths.is_empty();
            narrow(
                &mut saved,
                &chosen,
                sees_all && select.shard.is_none_or(|shard| shard.index == 1),
            );
            return Ok(Side::Saved(saved));
        }
        let mut compilers = shared.clone();
        compilers.programs.retain(|name, _| !matches!(name.as_str(), "go" | "mvm"));
        compilers.programs.insert(toolchain_of(language, path, cancel), path.into());
        compilers.options.extend(compilers::joined(options));
        let toolchains = session
            .toolchains(&compilers, &[language], name)
            .with_context(|| format!("the {name} side"))?;
        Ok(Side::Live(compilers, toolchains))
    };
    let (old, new) = rayon::join(
        || side(&args.old, &args.old_opt, "old"),
        || side(&args.new, &args.new_opt, "new"),
    );
    let sides = [old?, new?];
    session.open_cache(None);
    choose::history(project, &suite).order(&mut chosen.jobs);
    let compared = confirm::run(&session, &chosen, sides, shard_report)?;
    ensure_overlap(&compared, args).map(|()| Some(compared))
}

fn on_cluster(session: &Session, chosen: &Chosen, typed: &Typed) -> anyhow::Result<Comparison> {
    let mut progress =
        Progress::new(chosen.results_expected(), session.args.report.verbosity()).without_results();
    let mut seen = std::collections::HashSet::new();
    let is_whole = |part: &Comparison| part.new.state != State::Interrupted;
    let shards = slurm::run(session, chosen, typed, is_whole, |news| match news {
        slurm::News::Notice(line) => progress.say(&line),
        slurm::News::Result(result) if seen.insert(result.id.clone()) => {
            progress.finished(0, 1, &[*result])
        }
        slurm::News::Result(_) => {}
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
        whole.time_movers.extend(part.time_movers);
        whole.side_by_side = part.side_by_side;
    }
    whole.differences.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(Comparison { old: record::merge(old)?, new: record::merge(new)?, ..whole })
}
