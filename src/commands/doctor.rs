//! `testtool doctor`: shows each toolchain, and tries it as a run would.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::compilers::Compilers;
use super::project::Project;
use super::session::Session;
use super::{Status, init};
use crate::cli::{DoctorArgs, SessionArgs};
use crate::discover::Suite;
use crate::model::{Dialect, Language, Phase, Placement, Verdict};
use crate::process::Cancel;
use crate::record::TestResult;
use crate::report::{self, summary};
use crate::select::Selection;
use crate::toolchain::{self, Unavailable};
use crate::{execute, text};

pub(super) fn doctor(args: DoctorArgs, cancel: &Cancel) -> anyhow::Result<Status> {
    let args = SessionArgs { suite: args.suite, build: args.build, ..SessionArgs::default() };
    let project = Project::of(&args)?;
    let own_suite =
        project.suite(&args).inspect_err(|why| report::say(format!("tests: {why}"))).ok();
    let cases = own_suite.as_ref().map(|suite| suite.discover(|_| true).cases).unwrap_or_default();
    if let Some(suite) = &own_suite {
        report::say(format!(
            "tests: {} in {}",
            text::count(cases.len(), "file"),
            report::shown(&suite.root)
        ));
    }
    let needed: HashSet<_> = cases.iter().map(|case| &case.language.name).collect();

    let folder = tempfile::tempdir()?;
    let samples = sample_suite(&dunce::canonicalize(folder.path())?, project.config.languages());
    let session = Session::start(&project, &samples, &args, cancel)?;
    let compilers = Compilers::resolve(&project, &samples, &args)?;
    let (mut any_works, mut any_fault) = (false, false);
    for language in &samples.languages {
        let opened =
            toolchain::open(language, &compilers.setting(&project, session.scratch.path(), cancel));
        let (fine, lines) = match opened {
            Ok(toolchain) => {
                let (works, finding) = try_sample(&session, &compilers, language)?;
                any_works |= works;
                (works, format!("{}\n    {finding}", summary::identity(&toolchain.tool().identity)))
            }
            Err(missing @ Unavailable::Missing { optional, .. }) => {
                let is_named = compilers.programs.contains_key(&language.name);
                let matters = !optional && (is_named || needed.contains(&language.name));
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
        report::say(lines);
    }
    report::say(format!("cache: {}", super::inspect::cache_status(cancel)));
    Ok(Status::failed_if(any_fault || !any_works))
}

fn sample_suite(root: &Path, languages: Vec<Arc<Language>>) -> Suite {
    Suite {
        root: root.into(),
        project_root: root.into(),
        dialect: Dialect::Testtool,
        upstream_root: None,
        languages,
        rules: Vec::new(),
        rules_must_match: false,
        vocabulary: Default::default(),
        paths: Vec::new(),
        ignored: Vec::new(),
        build_only: false,
        neighbours: Default::default(),
    }
}

fn try_sample(
    session: &Session,
    compilers: &Compilers,
    language: &Language,
) -> anyhow::Result<(bool, String)> {
    let Some((name, source)) = init::samples(language).next() else {
        return Ok((true, "it is there; testtool has no sample in its language to try".into()));
    };
    execute::place(&[Placement::Write {
        to: session.suite.root.join(name),
        contents: source.into(),
    }])?;
    let toolchains = session.toolchains(compilers, &[language], &language.name)?;
    let cases = session.suite.discover(|_| true).cases;
    let jobs = Selection::new(&[name.into()], &[]).jobs(&cases);
    let (executor, mut workspace) = (session.executor(&toolchains), session.scratch.workspace());
    executor.set_up()?;
    let results: Result<Vec<_>, _> =
        jobs.iter().map(|job| executor.execute(job, &mut workspace)).collect();
    let results = results.map_err(|_| anyhow::anyhow!("interrupted"))?;
    Ok(match results.iter().flatten().find(|result| result.verdict != Verdict::Pass) {
        None => (true, "ok: it built and ran a tiny program".into()),
        Some(failure) => {
            (false, format!("FAILED on a tiny program: {}\n    {}", failure.cause, mend(failure)))
        }
    })
}

fn mend(failure: &TestResult) -> &'static str {
    match failure.phase {
        _ if failure.cause.contains("find unit") => "or install the RTL (Debian: fp-units-rtl)",
        _ if failure.cause.contains("not found") => {
            "install the linker and assembler (Debian: binutils)"
        }
        Phase::Run => "if it builds for another machine, give an emulator with --runner",
        _ => {
            "`testtool init` writes the sample, and `testtool -v` shows its commands and their output"
        }
    }
}
