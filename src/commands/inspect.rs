//! Commands that need no compiler: `--list`, `lint` and `cache`.

use super::choose::{self, Chosen};
use super::project::Project;
use super::{Status, print};
use crate::cli::{CacheAction, SessionArgs, SuiteArgs};
use crate::model::{Dialect, ExpectedText, Finding, Job, TestCase};
use crate::process::{self, Cancel};
use crate::{cache, limits, report, text};

pub(super) fn list(args: &SessionArgs) -> anyhow::Result<Status> {
    let project = Project::of(args)?;
    let Some(chosen) = Chosen::choose(&project, &project.suite(args)?, args)? else {
        report::warn(choose::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let mut ids: Vec<_> = chosen.jobs.iter().flat_map(Job::ids).collect();
    ids.sort();
    print(|out| ids.iter().try_for_each(|id| writeln!(out, "{id}")))
}

pub(super) fn lint(suite: SuiteArgs) -> anyhow::Result<Status> {
    let args = SessionArgs { suite, ..SessionArgs::default() };
    let suite = Project::of(&args)?.suite(&args)?;
    let discovery = suite.discover(|_| true);
    discovery.warnings.iter().for_each(report::warn);
    suite.check_rules(&discovery)?;
    let is_empty = discovery.cases.is_empty();
    anyhow::ensure!(!is_empty, "there is no test in {}", report::shown(&suite.root));

    let mut lines = Vec::new();
    for case in &discovery.cases {
        let missing =
            if suite.dialect == Dialect::Testtool { missing_files(case) } else { Vec::new() };
        lines.extend(
            case.findings
                .iter()
                .chain(&missing)
                .map(|finding| report::located(&case.path, finding)),
        );
    }
    let (findings, files) =
        (text::count(lines.len(), "finding"), text::count(discovery.cases.len(), "test file"));
    print(|out| {
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))
            .and_then(|()| writeln!(out, "{findings} in {files}"))
    })?;
    Ok(Status::failed_if(!lines.is_empty()))
}

fn missing_files(case: &TestCase) -> Vec<Finding> {
    let Some(spec) = &case.spec else { return Vec::new() };
    let create = "create it or mend the name";
    let mut named: Vec<_> = spec
        .precompile
        .iter()
        .map(|unit| ("%PRECOMPILE", case.folder().join(unit), create))
        .collect();
    if let Some(run) = spec.run() {
        named.extend(run.files.iter().map(|(from, _)| ("%FILES", from.clone(), create)));
        named.extend(run.stdin.iter().map(|path| ("%STDIN", path.clone(), create)));
        if let Some(ExpectedText::File(path)) = &run.stdout {
            named.push(("%STDOUT", path.clone(), "--bless creates it"));
        }
    }
    let missing = named.into_iter().filter(|(_, path, _)| !path.exists());
    let finding = |(flag, path, mend): (&str, std::path::PathBuf, &str)| {
        Finding::error(
            line_of(flag, case),
            format!("{flag} needs {}, which is not there; {mend}", report::shown(&path)),
        )
    };
    missing.map(finding).collect()
}

fn line_of(flag: &str, case: &TestCase) -> u32 {
    use bstr::ByteSlice;
    let source =
        crate::files::read(&case.path, limits::SOURCE).unwrap_or_default().to_ascii_uppercase();
    source
        .lines()
        .zip(1..)
        .find(|(line, _)| line.contains_str(flag))
        .map_or(1, |(_, number)| number)
}

pub(super) fn cache(action: CacheAction, cancel: &Cancel) -> anyhow::Result<Status> {
    let project = Project::open(None, None)?;
    let folder = project.cache_folder();
    let cache::Usage { entries, bytes } = cache::usage(&folder);
    let held = format!("{entries} stored builds and links, {}", limits::describe(bytes));
    report::say(match action {
        CacheAction::Info => {
            let limit = project.config.cache_size.map_or(cache::DEFAULT_SIZE, |size| size.0);
            format!(
                "{}: {held} of at most {}\n{}",
                text::path(&folder),
                limits::describe(limit),
                cache_status(cancel)
            )
        }
        CacheAction::Clear => cache::clear(&folder).map(|()| format!("removed {held}"))?,
    });
    Ok(Status::Passed)
}

pub(super) fn cache_status(cancel: &Cancel) -> String {
    match process::obstacle_to_observing(cancel) {
        Some(why) => format!("builds are not cached: {why}"),
        None => "builds are recorded in the second run with a compiler, and reused from the third"
            .into(),
    }
}
