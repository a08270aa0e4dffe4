//! Walks through a plan until something decides the verdict.

use std::io::BufReader;

use super::executor::Cancelled;
use super::log::ExecutionLog;
use super::output::{self, reader};
use super::placement::require_regular_file;
use super::planned::KeptOutput;
use super::{Planned, build, evidence, normalise, place, reuse};
use crate::cache::Cache;
use crate::judge::{self, Subtest};
use crate::model::{
    BuildStatus, Built, ExpectedExit, Goal, Job, Outcome, Phase, Reason, Role, RunSpec, Spec, Step,
    SubtestReport, Verdict, Work,
};
use crate::process::{Command, ExitStatus, ProcessOutput};
use crate::{files, text, toolchain};

pub(super) fn same_for_all(job: &Job, outcome: Outcome) -> Vec<Subtest> {
    let subtest = |name: String| Subtest {
        report: SubtestReport { name, ..SubtestReport::default() },
        outcome: outcome.clone(),
    };
    match &job.work {
        Work::File => vec![subtest(String::new())],
        Work::Subtests(names) => names.iter().cloned().map(subtest).collect(),
    }
}

pub(super) fn run_steps(
    test: &Planned,
    cache: Option<&Cache>,
    log: &mut ExecutionLog,
) -> Result<Vec<Subtest>, Cancelled> {
    let mut subtests = match (place(&test.plan.files), test.plan.steps.last()) {
        (Err(error), _) => same_for_all(test.job, placement_failure(error)),
        (Ok(()), Some(Step { role: Role::Harness, command })) => harness(test, command, log)?,
        (Ok(()), _) => same_for_all(test.job, file(test, cache, log)?),
    };
    evidence::mark_unjudged(test, &mut subtests)?;
    // Only some subtests of the function ran. They may pass even though it has a known bug.
    let partial = test.job.nested.as_ref().map(|_| Spec { is_partial: true, ..test.spec.clone() });
    judge::known_bugs(
        partial.as_ref().unwrap_or(test.spec),
        &test.job.case.subtests,
        &mut subtests,
    );
    subtests.retain(|subtest| test.job.covers(&subtest.report.name));
    if let Some(nested) = &test.job.nested {
        judge::narrow(nested, &mut subtests);
    }
    Ok(subtests)
}

fn placement_failure(error: std::io::Error) -> Outcome {
    match error.kind() {
        std::io::ErrorKind::NotFound | std::io::ErrorKind::InvalidInput => missing_input(error),
        _ => Outcome::environment(0, error.to_string()),
    }
}

fn harness(
    test: &Planned,
    command: &Command,
    log: &mut ExecutionLog,
) -> Result<Vec<Subtest>, Cancelled> {
    log.note(command);
    let finished = spawn_with_source_lock(test, command, KeptOutput::Whole)?;
    let mut report = test.toolchain.read_harness(&finished).unwrap_or_default();
    log.output = Some(report.transcript.take().unwrap_or_else(|| finished.excerpt()));
    let as_compiler = matches!(finished.exit_status, ExitStatus::Exited(_))
        .then(|| build::read_build(test, &finished));
    let build = as_compiler.and_then(|built| test.judge_build(&built));
    if let Some(mismatch) = build.clone().filter(|build| build.phase == Phase::Diagnostics) {
        return Ok(same_for_all(test.job, mismatch));
    }
    let expected = test.job.subset().unwrap_or(&test.job.case.subtests);
    Ok(judge::harness(
        expected,
        report,
        &finished.exit_status,
        build,
        test.executor.settings.deny_leaks,
    ))
}

fn file(
    test: &Planned,
    cache: Option<&Cache>,
    log: &mut ExecutionLog,
) -> Result<Outcome, Cancelled> {
    if let Some(Err(error)) =
        test.spec.run().and_then(|run| run.stdin.as_ref()).map(|path| require_regular_file(path))
    {
        return Ok(missing_input(error));
    }
    let (builds, runs) = test.plan.build_and_run_steps();
    if !builds.is_empty() {
        let (built, reused) = reuse::build_or_reuse(test, cache)?;
        log.reused = reused;
        for line in &built.commands {
            log.commands.extend(
                super::work_directory::unmasked(line, test.work).into_iter().chain([b'\n']),
            );
        }
        let built = log.built.insert(built);
        if let Some(outcome) =
            after_build(test, built, || built.output.clone().into()).or_else(|| assembly(test))
        {
            return Ok(outcome);
        }
    }
    if matches!(test.spec.goal, Goal::Build)
        && let Some(outcome) = evidence::missing_evidence_of_build(test)?
    {
        return Ok(outcome);
    }
    let mut outcome = judge::build_only(test.spec);
    for Step { role, command } in runs {
        let product = test.product();
        outcome = match (role, test.plan.products.first()) {
            (Role::Run, _)
                if product.is_some_and(|product| test.plan.not_runnable.contains(product)) =>
            {
                return Ok(Outcome::pass(Phase::Compile, 0));
            }
            (Role::Run, Some(program)) if product.is_none() => {
                let name = text::path(program.strip_prefix(test.work).unwrap_or(program));
                Outcome::fail(Phase::Run, 127, Reason::NoProduct(format!("executable {name}")))
            }
            _ => step(test, *role, command, log)?,
        };
        if outcome.verdict != Verdict::Pass {
            return Ok(outcome);
        }
    }
    Ok(binary(test, outcome.exit)
        .filter(|_| outcome.phase != Phase::ExpectedFail)
        .unwrap_or(outcome))
}

fn after_build(
    test: &Planned,
    built: &Built,
    error_text: impl FnOnce() -> Vec<u8>,
) -> Option<Outcome> {
    match test.spec.run().map(|run| &run.expected_exit) {
        Some(ExpectedExit::Error(expected)) if built.report.status == BuildStatus::Rejected => {
            Some(judge::expected_error(expected, &error_text(), Phase::ExpectedFail, built.exit))
        }
        _ => test.judge_build(built).map(|outcome| {
            let mismatch = (outcome.phase == Phase::ExpectedFail)
                .then(|| output::pinned_errors_mismatch(test, built));
            mismatch
                .flatten()
                .map_or(outcome, |reason| Outcome::fail(Phase::Diagnostics, built.exit, reason))
        }),
    }
}

fn step(
    test: &Planned,
    role: Role,
    command: &Command,
    log: &mut ExecutionLog,
) -> Result<Outcome, Cancelled> {
    log.note(command);
    // An interpreter also runs a compile-fail test, which has no `RunSpec`.
    let default_run = RunSpec::default();
    let run = test.spec.run().unwrap_or(&default_run);
    let is_read = role != Role::Run || run.checks_output();
    let finished = spawn_with_source_lock(
        test,
        command,
        if is_read { KeptOutput::Whole } else { KeptOutput::StartAndEnd },
    )?;
    log.output.get_or_insert_default().extend(finished.excerpt());
    if let (Role::Trace, Some(trace)) = (role, &test.spec.trace) {
        let returned = test.toolchain.read_trace(trace, &finished);
        return Ok(judge::trace(trace, &finished.exit_status, returned)
            .unwrap_or(Outcome::pass(Phase::Trace, 0)));
    }
    if role == Role::Interpret
        && let Some(outcome) = as_compiler(test, &finished, log)
    {
        return Ok(outcome);
    }
    let exit = finished.exit_status.shell_code();
    Ok(judge::exit(&run.expected_exit, &finished).unwrap_or_else(|| match &run.expected_exit {
        ExpectedExit::Error(expected) => {
            judge::expected_error(expected, &test.toolchain.error_text(&finished), Phase::Run, exit)
        }
        ExpectedExit::Code(_) | ExpectedExit::AnyCode => {
            Outcome::fail_if(Phase::Output, exit, output::output_mismatches(test, run, &finished))
                .unwrap_or(Outcome::pass(Phase::Run, exit))
        }
    }))
}

fn spawn_with_source_lock(
    test: &Planned,
    command: &Command,
    output: KeptOutput,
) -> Result<ProcessOutput, Cancelled> {
    let shares_directory = !command.cwd.starts_with(test.work);
    let _lock = shares_directory.then(|| test.executor.source_locks.lock(&test.job.case.path));
    test.spawn(command, output)
}

/// Judges an interpreter's run as a build, since one process both compiles and runs the test.
fn as_compiler(
    test: &Planned,
    finished: &ProcessOutput,
    log: &mut ExecutionLog,
) -> Option<Outcome> {
    let wants_rejection = test.spec.goal.wants_rejection();
    if !matches!(finished.exit_status, ExitStatus::Exited(_)) && !wants_rejection {
        return None;
    }
    let mut built = Built { output: String::new(), ..build::read_build(test, finished) };
    // If no source error was printed, the exit code is the program's own, and not a rejection.
    let lacks_source_error =
        built.report.status == BuildStatus::Rejected && !built.report.has_source_error();
    // Errors that are part of the expected output are judged there.
    let expects_errors_in_output =
        test.spec.run().is_some_and(|run| run.merges_stderr && run.stdout.is_some());
    if (lacks_source_error && !wants_rejection)
        || (built.report.status == BuildStatus::Rejected && expects_errors_in_output)
    {
        built.report.status = BuildStatus::Accepted;
    }
    after_build(test, log.built.insert(built), || test.toolchain.error_text(finished))
}

fn assembly(test: &Planned) -> Option<Outcome> {
    let assembly =
        files::open(test.plan.assembly.as_ref()?, u64::MAX).map(|(file, _)| BufReader::new(file));
    output::failed_check(test, &test.spec.assembly, assembly, toolchain::is_source_in_assembly)
        .map(|reason| Outcome::fail(Phase::Checkasm, 0, reason))
}

fn binary(test: &Planned, exit: i32) -> Option<Outcome> {
    if test.spec.binary.is_empty() {
        return None;
    }
    let reasons = match test.product() {
        Some(product) => {
            let wanted = &test.spec.binary;
            let own_name = normalise::source_name_mask(
                test,
                wanted.has.iter().chain(&wanted.lacks).map(Vec::as_slice),
            );
            let contents = fs_err::File::open(product).and_then(|file| {
                normalise::rewritten(test, BufReader::new(file), |line| own_name.hide(line))
            });
            judge::substrings(wanted, ["%CHECKBIN_HAS", "%CHECKBIN_LACKS"], reader(&contents))
        }
        None => vec![Reason::NoProduct("file to inspect".into())],
    };
    Outcome::fail_if(Phase::Checkbin, exit, reasons)
}

fn missing_input(error: std::io::Error) -> Outcome {
    let message =
        format!("cannot use a file that the header names: {}", text::one_line(error.to_string()));
    Outcome::fail(Phase::Header, 0, Reason::Header { line: 1, message })
}
