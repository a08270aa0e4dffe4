//! Shows a test's commands without running them: `testtool repro` and `--dry-run`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};

use super::output::write_stdout;
use crate::discover::{Suite, discover};
use crate::execute::{self, Planned};
use crate::model::{Job, Outcome, Placement, Plan, TestId};
use crate::options::{ReproArgs, RunArgs, SessionArgs};
use crate::process::Cancel;
use crate::project::Project;
use crate::report::{self, script};
use crate::select::Selection;
use crate::session::{self, Session, Status, selected};
use crate::text;
use crate::toolchain::{Toolchain, Toolchains};

pub(super) fn dry_run(run: &RunArgs, cancel: &Cancel) -> anyhow::Result<Status> {
    let args = &run.session;
    let project = Project::of(args)?;
    let suite = project.suite(args)?;
    let Some(selected) = session::preview(&project, &suite, run)? else {
        report::print(selected::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let session = Session::start(&project, &suite, args, cancel)?;
    let toolchains = session.toolchains(&session.settings, &selected.languages(), "shared")?;
    let (executor, work) = (session.executor(&toolchains), session.scratch.path().join("W0"));
    write_stdout(|out| {
        let mut show = |title: &dyn std::fmt::Display, plan: &Plan| {
            writeln!(out, "# {title}")?;
            plan.steps
                .iter()
                .try_for_each(|step| writeln!(out, "{}", text::one_line(step.command.shell_line())))
        };
        for setup in
            toolchains.ready().map(Toolchain::setup).filter(|setup| !setup.steps.is_empty())
        {
            show(&"before the first test", &setup)?;
        }
        selected.jobs.iter().try_for_each(|job| match Planned::new(&executor, job, &work) {
            Ok(planned) => show(&job.id(None), &planned.plan),
            Err(outcome) => {
                show(&format!("{}: {}", job.id(None), why_not(&outcome)), &Plan::default())
            }
        })
    })
}

fn why_not(outcome: &Outcome) -> String {
    let reasons: Vec<_> = outcome.reasons.iter().map(ToString::to_string).collect();
    format!("{} without a command: {}", outcome.verdict, reasons.join("; "))
}

pub(super) fn repro(args: ReproArgs, cancel: &Cancel) -> anyhow::Result<Status> {
    let ReproArgs { id, out, suite, settings } = args;
    let args = SessionArgs { suite, settings, ..SessionArgs::default() };
    let project = Project::of(&args)?;
    let suite = project.suite(&args)?;
    let job = find_job(&project, &suite, &args, id)?;
    let directory = match out {
        Some(out) => std::path::absolute(out)?,
        None => unused_directory(&project.repro_directory(), &job),
    };
    let is_empty =
        std::fs::read_dir(&directory).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} is not empty", report::shown(&directory));

    let session = Session::start(&project, &suite, &args, cancel)?;
    let toolchains = Toolchains::open(
        &[&job.case.language],
        &project.setup(&suite, &session.settings, &directory, cancel),
    )?;
    let executor = session.executor(&toolchains);
    let mut plan = Planned::new(&executor, &job, &directory)
        .map_err(|outcome| anyhow!("{}: {}", job.id(None), why_not(&outcome)))?
        .plan;
    let setup = toolchains.ready().map(Toolchain::setup).next().unwrap_or_default();

    // The source is copied for use in a bug report. The commands still name the original, unless
    // the source is patched.
    let copy = directory.join(job.case.path.file_name().unwrap_or_default());
    if plan.files.iter().all(|placement| *placement.target() != copy) && job.case.path.is_file() {
        plan.files.push(Placement::Copy { from: job.case.path.clone(), to: copy });
    }
    let script_path = directory.join(script::FILE_NAME);
    let contents = script::script(&format!("The commands of {}", job.id(None)), &setup, &plan);
    plan.files.push(Placement::Write { to: script_path.clone(), contents });
    execute::place(&[setup.files, plan.files].concat())?;
    #[cfg(unix)]
    fs_err::set_permissions(&script_path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    report::print(report::shown(&script_path));
    Ok(Status::Passed)
}

/// Finds the job with exactly this id, or else the only job that `id` matches as a filter.
fn find_job(
    project: &Project,
    suite: &Suite,
    args: &SessionArgs,
    id: std::ffi::OsString,
) -> anyhow::Result<Job> {
    let mut exact = selected::selection(project, args)?;
    exact.only = Some([TestId::from(text::path(id.as_ref()))].into());
    let mut by_filter = Selection::new(std::slice::from_ref(&id), &[]);
    by_filter.variants.clone_from(&exact.variants);
    let cases = discover(suite, |file| exact.may_want(file) || by_filter.may_want(file)).cases;
    let jobs = Some(exact.jobs(&cases))
        .filter(|jobs| !jobs.is_empty())
        .unwrap_or_else(|| by_filter.jobs(&cases));
    match jobs.as_slice() {
        [job] => Ok(job.clone()),
        [] => bail!("no test has the id {}", id.display()),
        [first, second, ..] => bail!(
            "{} tests match, such as {} and {}; give a whole id",
            jobs.len(),
            first.ids()[0],
            second.ids()[0]
        ),
    }
}

/// An earlier directory may hold someone's work on the bug, so it is never reused.
fn unused_directory(base: &Path, job: &Job) -> PathBuf {
    let name = job.case.path.file_stem().unwrap_or_default().to_string_lossy();
    let candidates =
        (1..).map(|n| base.join(if n == 1 { name.to_string() } else { format!("{name}-{n}") }));
    candidates.into_iter().find(|directory| !directory.exists()).unwrap_or_default()
}
