//! `testtool coverage`: a run that records which lines of the compiler each test reaches.

use anyhow::{bail, ensure};

use crate::coverage::{OwnFiles, Recorder, Revision};
use crate::digest::DigestBuilder;
use crate::execute::{self, Executor};
use crate::options::{CoverageArgs, RawArgs, Verbosity};
use crate::pool::Pool;
use crate::process::{self, Cancel};
use crate::project::Project;
use crate::record::State;
use crate::report::coverage::{LineCounts, print_unreached};
use crate::session::{self, Publisher, SelectedJobs, Session, Status, selected};
use crate::{files, report, text};

pub(super) fn coverage(
    args: &CoverageArgs,
    raw_args: &RawArgs,
    cancel: &Cancel,
) -> anyhow::Result<Status> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "coverage can be recorded only on Linux on x86-64; run the whole suite with `testtool` here"
    );
    ensure!(
        args.session.cluster.slurm.is_none(),
        "coverage is recorded on one machine; drop --slurm"
    );
    if let Some(why) = process::why_cannot_observe(cancel) {
        bail!("coverage cannot be recorded here: {why}");
    }
    let project = Project::of(&args.session)?;
    let suite = project.suite(&args.session)?;
    let session = Session::start(&project, &suite, &args.session, cancel)?;
    let Some(mut selected) = SelectedJobs::choose(&project, &suite, &args.session)? else {
        report::print(selected::NOTHING_FAILED);
        return Ok(Status::Passed);
    };
    let publisher = Publisher::new(&project, &args.baseline, &args.session.report, raw_args)?;
    publisher.check_outputs()?;
    args.lcov.iter().try_for_each(|path| files::check_writable(path))?;
    // A line that many of the first tests reach counts as reached by all tests. Sorting by a hash
    // of the id makes those first tests a fair sample of the suite.
    selected
        .jobs
        .sort_by_cached_key(|job| (job.is_serial(), DigestBuilder::of(job.id(None).as_str())));

    let own_files = OwnFiles(session.own_files());
    let toolchains = session.toolchains(&session.settings, &selected.languages(), "shared")?;
    let recorder = Recorder::new(&suite, &own_files);
    let executor = Executor { coverage: Some(&recorder), ..session.executor(&toolchains) };
    execute::find_compiler(&executor, &recorder, &selected.jobs, &mut session.scratch.workspace())?;
    let sources = recorder.sources()?;
    let revision =
        args.diff.as_ref().map(|name| Revision::find(name, &sources, cancel)).transpose()?;

    let pool = Pool { baseline: publisher.baseline(), ..session.pool() };
    let (record, finished) =
        session::run_locally(&session, &selected, &executor, pool, |_, _, _| ())?;
    let state = record.state;
    let status = publisher.publish(record, &finished)?;
    if state != State::Complete {
        return Ok(status);
    }

    let (store, conditions) =
        (project.coverage_store(&suite), project.conditions(&suite, &args.session)?);
    let _lock = project.lock();
    let map = recorder.finish(&store, conditions)?;
    let counts = LineCounts::of(&map, &store)?;
    if args.session.report.verbosity() != Verbosity::Quiet {
        counts.print_by_file();
    }
    report::print(counts.total());
    args.lcov.iter().try_for_each(|path| files::replace(path, |out| counts.write_lcov(out)))?;
    if let Some((revision, name)) = revision.zip(args.diff.as_ref()) {
        let changed = revision.changed_lines(&map, &store, session.scratch.path(), cancel)?;
        print_unreached(&changed, &text::one_line(name.as_encoded_bytes()));
    }
    Ok(status)
}
