//! Walks through a plan until something decides the verdict.

use super::output::reader;
use super::{Cancelled, Planned, build};
use crate::cache::Cache;
use crate::judge::{self, Part};
use crate::model::{
    BuildReport, BuildStatus, Built, Ends, Goal, Job, Outcome, PartReport, Phase, Reason, Role,
    RunSpec, Step, Verdict, Work,
};
use crate::process::{Command, Ending, Finished};
use crate::record::Reuse;
use crate::{files, pattern, text};
use std::io::BufReader;

/// What happened on the way, for the record.
#[derive(Default)]
pub struct Trail {
    pub commands: Vec<u8>,
    pub built: Option<Built>,
    pub reused: Reuse,
    /// What ran printed this. `None` when nothing ran.
    pub output: Option<Vec<u8>>,
}

impl Trail {
    fn note(&mut self, command: &Command) {
        self.commands.extend(command.shell_line());
        self.commands.push(b'\n');
    }
}

pub fn same_for_all(job: &Job, outcome: Outcome) -> Vec<Part> {
    let part = |name: String| Part {
        report: PartReport { name, ..PartReport::default() },
        outcome: outcome.clone(),
    };
    match &job.work {
        Work::File => vec![part(String::new())],
        Work::Parts(names) => names.iter().cloned().map(part).collect(),
    }
}

impl Planned<'_> {
    pub(super) fn carry_out(
        &self,
        cache: Option<&Cache>,
        trail: &mut Trail,
    ) -> Result<Vec<Part>, Cancelled> {
        let mut parts = match (build::place(&self.plan.files), self.plan.steps.last()) {
            (Err(error), _) => same_for_all(self.job, self.unplaced(error)),
            (Ok(()), Some(Step { role: Role::Harness, command })) => {
                self.harness(command, trail)?
            }
            (Ok(()), _) => same_for_all(self.job, self.file(cache, trail)?),
        };
        self.assign_blame(&mut parts)?;
        judge::known_bugs(self.spec, &self.job.case.parts, &mut parts);
        parts.retain(|part| self.job.covers(&part.report.name));
        Ok(parts)
    }

    fn unplaced(&self, error: std::io::Error) -> Outcome {
        match error.kind() {
            std::io::ErrorKind::NotFound | std::io::ErrorKind::InvalidInput => missing_input(error),
            _ => Outcome::environment(0, error.to_string()),
        }
    }

    fn harness(&self, command: &Command, trail: &mut Trail) -> Result<Vec<Part>, Cancelled> {
        trail.note(command);
        let finished = self.run_alone(command, true)?;
        let mut report = self.toolchain.read_harness(&finished).unwrap_or_default();
        trail.output = Some(report.transcript.take().unwrap_or_else(|| finished.excerpt()));
        let as_compiler =
            matches!(finished.ending, Ending::Exited(_)).then(|| self.read_build(&finished));
        let build = as_compiler.and_then(|built| self.judge_build(&built));
        if let Some(mismatch) = build.clone().filter(|build| build.phase == Phase::Diagnostics) {
            return Ok(same_for_all(self.job, mismatch));
        }
        let expected = self.job.subset().unwrap_or(&self.job.case.parts);
        Ok(judge::harness(
            expected,
            report,
            &finished.ending,
            build,
            self.executor.options.deny_leaks,
        ))
    }

    fn file(&self, cache: Option<&Cache>, trail: &mut Trail) -> Result<Outcome, Cancelled> {
        if let Some(Err(error)) = self
            .spec
            .run()
            .and_then(|run| run.stdin.as_ref())
            .map(|path| build::require_regular_file(path))
        {
            return Ok(missing_input(error));
        }
        let (builds, runs) = self.plan.phases();
        if !builds.is_empty() {
            let (built, reused) = self.build_or_reuse(cache)?;
            trail.reused = reused;
            for line in &built.commands {
                trail.commands.extend(
                    super::work_folder::unmasked(line, self.work).into_iter().chain([b'\n']),
                );
            }
            let built = trail.built.insert(built);
            if let Some(outcome) =
                self.after_build(built, || built.output.clone().into()).or_else(|| self.assembly())
            {
                return Ok(outcome);
            }
        }
        if matches!(self.spec.goal, Goal::Build)
            && let Some(outcome) = self.missing_evidence_of_build()?
        {
            return Ok(outcome);
        }
        let mut outcome = judge::build_only(self.spec);
        for Step { role, command } in runs {
            let product = self.product();
            outcome = match (role, self.plan.products.first()) {
                (Role::Run, _)
                    if product.is_some_and(|product| self.plan.inert.contains(product)) =>
                {
                    return Ok(Outcome::pass(Phase::Compile, 0));
                }
                (Role::Run, Some(program)) if product.is_none() => {
                    let name = text::path(program.strip_prefix(self.work).unwrap_or(program));
                    Outcome::fail(Phase::Run, 127, Reason::NoProduct(format!("executable {name}")))
                }
                _ => self.step(*role, command, trail)?,
            };
            if outcome.verdict != Verdict::Pass {
                return Ok(outcome);
            }
        }
        Ok(self
            .binary(outcome.exit)
            .filter(|_| outcome.phase != Phase::ExpectedFail)
            .unwrap_or(outcome))
    }

    fn after_build(&self, built: &Built, error_text: impl FnOnce() -> Vec<u8>) -> Option<Outcome> {
        match self.spec.run().map(|run| &run.ends) {
            Some(Ends::WithError(expected)) if built.report.status == BuildStatus::Rejected => {
                Some(judge::expected_error(
                    expected,
                    &error_text(),
                    Phase::ExpectedFail,
                    built.exit,
                ))
            }
            _ => self.judge_build(built),
        }
    }

    fn step(&self, role: Role, command: &Command, trail: &mut Trail) -> Result<Outcome, Cancelled> {
        trail.note(command);
        let rejecting = RunSpec::default();
        let run = self.spec.run().unwrap_or(&rejecting);
        let finished = self.run_alone(command, role != Role::Run || run.checks_output())?;
        trail.output.get_or_insert_default().extend(finished.excerpt());
        if let (Role::Trace, Some(trace)) = (role, &self.spec.trace) {
            let returned = self.toolchain.read_trace(trace, &finished);
            return Ok(judge::trace(trace, &finished.ending, returned)
                .unwrap_or(Outcome::pass(Phase::Trace, 0)));
        }
        if role == Role::Interpret
            && let Some(outcome) = self.as_compiler(&finished, trail)
        {
            return Ok(outcome);
        }
        let exit = finished.ending.status();
        Ok(judge::ending(&run.ends, &finished).unwrap_or_else(|| match &run.ends {
            Ends::WithError(expected) => judge::expected_error(
                expected,
                &self.toolchain.error_text(&finished),
                Phase::Run,
                exit,
            ),
            Ends::WithCode(_) => {
                Outcome::fail_if(Phase::Output, exit, self.output_mismatches(run, &finished))
                    .unwrap_or(Outcome::pass(Phase::Run, exit))
            }
        }))
    }

    fn run_alone(&self, command: &Command, whole: bool) -> Result<Finished, Cancelled> {
        let shares_folder = !command.cwd.starts_with(self.work);
        let _lock = shares_folder.then(|| self.executor.source_locks.lock(&self.job.case.path));
        self.spawn(command, whole)
    }

    /// An interpreter's one process is also its compile.
    fn as_compiler(&self, finished: &Finished, trail: &mut Trail) -> Option<Outcome> {
        let wants_rejection = self.spec.goal.wants_rejection();
        if !matches!(finished.ending, Ending::Exited(_)) && !wants_rejection {
            return None;
        }
        let mut built = Built { output: String::new(), ..self.read_build(finished) };
        // Without an error to show for it, the exit code is the program's own.
        let is_bare =
            built.report.status == BuildStatus::Rejected && !built.report.has_source_error();
        if is_bare && !wants_rejection {
            built.report = BuildReport::default();
        }
        self.after_build(trail.built.insert(built), || self.toolchain.error_text(finished))
    }

    fn assembly(&self) -> Option<Outcome> {
        let assembly = files::open(self.plan.assembly.as_ref()?, u64::MAX);
        let own_name = self.own_name(self.spec.assembly.iter().map(|check| check.text.as_bytes()));
        let assembly = assembly
            .and_then(|(file, _)| self.rewritten(BufReader::new(file), |line| own_name.hide(line)));
        // With `-al` or `-fverbose-asm` the source is there in comments, CHECK lines and all.
        let is_echo = |line: &[u8]| pattern!(r"^\s*(#|;|//|@) (\[|\S+:\d+: )").is_match(line);
        judge::checks(&self.spec.assembly, reader(&assembly), is_echo)
            .map(|reason| Outcome::fail(Phase::Checkasm, 0, reason))
    }

    fn binary(&self, exit: i32) -> Option<Outcome> {
        if self.spec.binary.is_empty() {
            return None;
        }
        let reasons = match self.product() {
            Some(product) => {
                let wanted = &self.spec.binary;
                let own_name =
                    self.own_name(wanted.has.iter().chain(&wanted.lacks).map(Vec::as_slice));
                let contents = fs_err::File::open(product).and_then(|file| {
                    self.rewritten(BufReader::new(file), |line| own_name.hide(line))
                });
                judge::substrings(wanted, ["%CHECKBIN_HAS", "%CHECKBIN_LACKS"], reader(&contents))
            }
            None => vec![Reason::NoProduct("file to inspect".into())],
        };
        Outcome::fail_if(Phase::Checkbin, exit, reasons)
    }
}

fn missing_input(error: std::io::Error) -> Outcome {
    let message =
        format!("cannot use a file that the header names: {}", text::one_line(error.to_string()));
    Outcome::fail(Phase::Header, 0, Reason::Header { line: 1, message })
}
