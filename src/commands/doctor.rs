//! `testtool doctor`: shows each toolchain, and tries it as a run would.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::discover::{Suite, discover};
use crate::model::{Language, Phase, Placement, Verdict};
use crate::options::{DoctorArgs, SessionArgs};
use crate::process::Cancel;
use crate::project::Project;
use crate::record::TestResult;
use crate::report::{self, summary};
use crate::select::Selection;
use crate::session::{Session, Status};
use crate::toolchain::{self, Unavailable};
use crate::{execute, text};

pub(super) fn doctor(args: DoctorArgs, cancel: &Cancel) -> anyhow::Result<Status> {
    let args = SessionArgs { suite: args.suite, settings: args.settings, ..SessionArgs::default() };
    let project = Project::of(&args)?;
    let own_suite =
        project.suite(&args).inspect_err(|why| report::print(format!("tests: {why}"))).ok();
    let cases = own_suite.as_ref().map(|suite| discover(suite, |_| true).cases).unwrap_or_default();
    if let Some(suite) = &own_suite {
        report::print(format!(
            "tests: {} in {}",
            text::count(cases.len(), "file"),
            report::shown(&suite.root)
        ));
    }
    let needed: HashSet<_> = cases.iter().map(|case| &case.language.toolchains).collect();

    let directory = tempfile::tempdir()?;
    let samples = sample_suite(&dunce::canonicalize(directory.path())?, project.languages.clone());
    let session = Session::start(&project, &samples, &args, cancel)?;
    let (mut any_works, mut any_fault) = (false, false);
    for language in &samples.languages {
        let opened = toolchain::open(
            language,
            &project.setup(&samples, &session.settings, session.scratch.path(), cancel),
        );
        let (fine, lines) = match opened {
            Ok(toolchain) => {
                let (works, problem) = try_sample(&session, language)?;
                any_works |= works;
                (works, format!("{}\n    {problem}", summary::identity(&toolchain.tool().identity)))
            }
            Err(missing @ Unavailable::Missing { optional, .. }) => {
                let is_named =
                    language.toolchains.iter().any(|name| session.settings.program(name).is_some());
                let matters = !optional && (is_named || needed.contains(&language.toolchains));
                let effect = if matters {
                    "the suite cannot run without it"
                } else {
                    "the suite runs without it"
                };
                (!matters, format!("{}\n    {effect}", text::one_line(missing.to_string())))
            }
            Err(broken) => (false, text::one_line(broken.to_string())),
        };
        any_fault |= !fine;
        report::print(lines);
    }
    report::print(format!("cache: {}", super::inspect::cache_status(cancel)));
    Ok(Status::failed_if(any_fault || !any_works))
}

fn sample_suite(root: &Path, languages: Vec<Arc<Language>>) -> Suite {
    Suite {
        root: root.into(),
        project_root: root.into(),
        dialect: None,
        languages,
        rules: Vec::new(),
        tables: Default::default(),
        config_directory: root.into(),
        rules_must_match: false,
        vocabulary: Default::default(),
        paths: Vec::new(),
        ignored: Vec::new(),
        build_only: false,
    }
}

fn try_sample(session: &Session, language: &Language) -> anyhow::Result<(bool, String)> {
    let Some((name, source)) = toolchain::samples(language).next() else {
        return Ok((
            true,
            "found, but not tried: testtool has no sample test in this language".into(),
        ));
    };
    execute::place(&[Placement::Write {
        to: session.suite.root.join(name),
        contents: source.into(),
    }])?;
    let toolchains = session.toolchains(&session.settings, &[language], &language.name)?;
    let cases = discover(session.suite, |_| true).cases;
    let jobs = Selection::new(&[name.into()], &[]).jobs(&cases);
    let (executor, mut workspace) = (session.executor(&toolchains), session.scratch.workspace());
    executor.set_up()?;
    let results: Result<Vec<_>, _> =
        jobs.iter().map(|job| execute::execute(&executor, job, &mut workspace)).collect();
    let results = results.map_err(|_| anyhow::anyhow!("interrupted"))?;
    Ok(match results.iter().flatten().find(|result| result.verdict != Verdict::Pass) {
        None => (true, "ok: it built and ran a tiny program".into()),
        Some(failure) => {
            (false, format!("FAILED on a tiny program: {}\n    {}", failure.cause, hint(failure)))
        }
    })
}

fn hint(failure: &TestResult) -> &'static str {
    match failure.phase {
        Phase::Environment => {
            "a compiler needs its runtime library, a linker and, for another machine, an emulator given with --runner"
        }
        Phase::Run => "if it builds for another machine, give an emulator with --runner",
        _ => {
            "`testtool init` writes the sample, and `testtool -v` shows its commands and their output"
        }
    }
}
