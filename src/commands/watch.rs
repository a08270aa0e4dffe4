//! `--watch`: runs again when a test, a helper or the compiler changes.

use anyhow::Context;

use super::run::{self, Watched};
use crate::cache::Observing;
use crate::options::{RawArgs, RunArgs};
use crate::process::Cancel;
use crate::project::Project;
use crate::session::Status;
use crate::watch::{ChangeWatcher, Scope};
use crate::{report, toolchain};

pub(super) fn watch(
    args: &RunArgs,
    raw_args: &RawArgs,
    interrupt: &Cancel,
) -> anyhow::Result<Status> {
    let mut watcher = ChangeWatcher::new(scope(args, interrupt)?);
    let mut watched = Watched { observing: Observing::EveryBuild, inputs: Vec::new() };
    loop {
        watcher.remember();
        let is_complete = run_until_stale(args, raw_args, &mut watcher, &mut watched, interrupt)?;
        if is_complete && !watched.inputs.is_empty() {
            watched.observing = Observing::WhenWorthCaching;
        }
        watcher.add_inputs(std::mem::take(&mut watched.inputs));
        if is_complete {
            let changes = watcher.after_run();
            for path in changes.new_scratch_files {
                report::print(format!(
                    "{} changes in every run, so it is taken for a scratch file",
                    report::shown(&path)
                ));
            }
            if !changes.needs_rerun {
                report::print("watching for changes; Ctrl-C ends it");
                watcher.wait_for_change(interrupt);
            }
        }
        watcher.wait_until_quiet(interrupt);
        if interrupt.is_triggered() {
            return Ok(Status::Interrupted);
        }
        // If the configuration is unusable now, the next run says why.
        if let Ok(scope) = scope(args, interrupt) {
            watcher.scope = scope;
        }
        report::print("");
    }
}

fn scope(args: &RunArgs, interrupt: &Cancel) -> anyhow::Result<Scope> {
    let project = Project::of(&args.session)?;
    let suite = project.suite(&args.session)?;
    let reports = &args.session.report;
    let outputs = reports.junit.iter().chain(&reports.html).flat_map(std::path::absolute);
    let outputs =
        outputs.chain(report::logs::RUN_LOGS.map(|name| project.logs.join(name))).collect();

    let (settings, scratch) = (project.settings(&suite, &args.session)?, project.temp_directory());
    let setup = project.setup(&suite, &settings, &scratch, interrupt);
    let mut tools = vec![project.config_file.clone()];
    tools.extend(
        settings.compiler.iter().map(|(_, path)| path.clone()).chain(project.config.inputs()),
    );
    tools.extend(suite.languages.iter().flat_map(|language| toolchain::programs(language, &setup)));
    // A `--changed` run builds few tests, so it may not read all of the compiler's files. The
    // coverage map lists them all.
    if let Some(map) = project.coverage_store(&suite).map().filter(|_| args.changed) {
        tools.extend(map.programs_and_inputs().cloned());
    }
    Ok(Scope { suite, tools, outputs, writes_snapshots: args.bless })
}

/// False if a change or an interruption cancelled the run. An error ends the run but not the watch,
/// since the compiler may be half built.
fn run_until_stale(
    args: &RunArgs,
    raw_args: &RawArgs,
    watcher: &mut ChangeWatcher,
    watched: &mut Watched,
    interrupt: &Cancel,
) -> anyhow::Result<bool> {
    let (stale, over) = (Cancel::new()?, Cancel::new()?);
    std::thread::scope(|scope| {
        let guard = || {
            let stop = |interval| over.wait(interval) || interrupt.is_triggered();
            if watcher.wait_until_stale(stop) || interrupt.is_triggered() {
                stale.trigger();
            }
        };
        std::thread::Builder::new().spawn_scoped(scope, guard).context("cannot start a thread")?;
        if let Err(error) = run::run(args, raw_args, &stale, Some(watched))
            && !stale.is_triggered()
        {
            report::error(format!("{error:#}"));
        }
        over.trigger();
        Ok(!stale.is_triggered())
    })
}
