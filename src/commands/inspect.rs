//! Commands that need no compiler: `--list`, `lint` and `cache`.

use super::output::write_stdout;
use crate::cli::CacheAction;
use crate::discover::{check_rules, discover};
use crate::model::Job;
use crate::options::{LintArgs, RunArgs, RunSettings, SessionArgs};
use crate::process::{self, Cancel};
use crate::project::Project;
use crate::session::{self, Status, selected};
use crate::{cache, limits, report, text};

pub(super) fn list(args: &RunArgs) -> anyhow::Result<Status> {
    let project = Project::of(&args.session)?;
    let Some(selected) = session::preview(&project, &project.suite(&args.session)?, args)? else {
        report::warn(selected::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let mut ids: Vec<_> = selected.jobs.iter().flat_map(Job::ids).collect();
    ids.sort();
    write_stdout(|out| ids.iter().try_for_each(|id| writeln!(out, "{id}")))
}

pub(super) fn lint(LintArgs { suite, config, dialect }: LintArgs) -> anyhow::Result<Status> {
    let args = SessionArgs {
        suite,
        settings: RunSettings { config, dialect, ..RunSettings::default() },
        ..SessionArgs::default()
    };
    let suite = Project::of(&args)?.suite(&args)?;
    let discovery = discover(&suite, |_| true);
    discovery.warnings.iter().for_each(report::warn);
    check_rules(&suite, &discovery)?;
    anyhow::ensure!(
        !discovery.cases.is_empty(),
        "there is no test in {}",
        report::shown(&suite.root)
    );
    let lines: Vec<_> = discovery.cases.iter().flat_map(|case| crate::lint::lint(case)).collect();
    let (problems, files) =
        (text::count(lines.len(), "problem"), text::count(discovery.cases.len(), "test file"));
    write_stdout(|out| {
        lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out, "{problems} in {files}")
    })?;
    Ok(Status::failed_if(!lines.is_empty()))
}

pub(super) fn cache(action: CacheAction, cancel: &Cancel) -> anyhow::Result<Status> {
    let project = Project::open(None, None)?;
    let directory = project.cache_directory();
    let cache::Usage { entries, bytes } = cache::usage(&directory);
    let held = format!("{entries} stored builds and links, {}", limits::describe(bytes));
    report::print(match action {
        CacheAction::Info => {
            let limit = project.cache_size();
            format!(
                "{}: {held} of at most {}\n{}",
                text::path(&directory),
                limits::describe(limit),
                cache_status(cancel)
            )
        }
        CacheAction::Clear => cache::clear(&directory).map(|()| format!("removed {held}"))?,
    });
    Ok(Status::Passed)
}

pub(super) fn cache_status(cancel: &Cancel) -> String {
    match process::why_cannot_observe(cancel) {
        Some(why) => format!("builds are not cached: {why}"),
        None => "builds are recorded in the second run with a compiler, and reused from the third"
            .into(),
    }
}
