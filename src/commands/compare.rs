//! `testtool compare`: sets up the two sides, and publishes their differences.

use anyhow::bail;

use crate::cluster::ShardReport;
use crate::compare::{is_saved, of_saved_runs, with_a_compiler};
use crate::model::Verdict;
use crate::options::{CompareArgs, RawArgs};
use crate::process::Cancel;
use crate::project::Project;
use crate::record::State;
use crate::report::{self, comparison, github, html, junit, logs};
use crate::session::{Status, publish, selected};

pub(super) fn compare(
    args: &CompareArgs,
    raw_args: &RawArgs,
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
        let Some(compared) =
            with_a_compiler(&project, args, raw_args, cancel, shard_report.as_ref())?
        else {
            report::print(selected::NOTHING_FAILED);
            return Ok(Status::Passed);
        };
        compared
    };
    if let Some(report) = shard_report {
        return report.finish(&compared);
    }

    let (reports, strict) = (&args.session.report, args.session.settings.strict);
    let suite_root = project.root.join(&compared.new.suite);
    let as_run = compared.as_record(strict);
    let sides = ["compare".into(), args.old.clone().into(), args.new.clone().into()];
    let rerun = publish::rerun(&project, &suite_root, raw_args, &sides);
    let staged = publish::stage([
        (Some(&log), &|out| comparison::log(&compared, out)),
        (reports.junit.as_ref(), &|out| junit::write(&as_run, out)),
        (reports.html.as_ref(), &|out| {
            html::comparison(&compared, &as_run, &suite_root, &rerun, out)
        }),
    ]);
    let annotated = github::publish(&as_run, &comparison::totals(&compared), &suite_root);
    comparison::console(&compared, &as_run, &rerun, reports.verbosity());
    publish::commit(staged?)?;
    annotated?;
    let mut tried = compared.old.results.iter().filter(|result| result.verdict != Verdict::Skip);
    if let Some(first) =
        tried.next().filter(|first| first.unjudged && tried.all(|rest| rest.unjudged))
    {
        bail!("the old side built nothing, so no regression could show: {}", first.cause);
    }
    Ok(match as_run.state {
        State::Interrupted => Status::Interrupted,
        _ => Status::failed_if(as_run.results.iter().any(|result| result.is_new_failure())),
    })
}
