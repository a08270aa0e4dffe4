//! Settles how far a test goes, and refuses expectations that would never be checked there.

use super::Source;
use super::annotations::Annotations;
use super::flags::{Flag, Key};
use super::go::Marker;
use super::outline::Outline;
use super::values::{self, Draft};
use crate::model::{
    Condition, Dialect, Ends, ExpectedText, Finding, Form, Goal, LanguageKind, RunSpec, Spec,
};

pub fn settle(
    draft: Draft,
    flags: &[Flag],
    outline: &mut Outline,
    annotations: Annotations,
    source: &Source,
    findings: &mut Vec<Finding>,
) -> Spec {
    let Draft { mut spec, mut run } = draft;
    let find = |key| flags.iter().find(|flag| flag.key == key);
    let dotest = source.dialect == Dialect::Dotest;
    let rejects = find(Key::Fail).or(find(Key::Error)).is_some() || annotations.expect_error();
    let stops_early = if rejects {
        Some("the file must be rejected")
    } else {
        find(Key::NoRun).map(|_| "the test has %NORUN")
    };
    // dotest goes by what the compiler made, since conditionals can hide the form.
    let has_no_program =
        (outline.form != Form::Program && !dotest).then_some("there is no program to run");
    let never_runs = stops_early.or(has_no_program);
    if !dotest {
        let reach =
            Reach { rejects, stops_early, never_runs, has_parts: !outline.parts.is_empty() };
        findings.extend(flags.iter().filter_map(|flag| reach.objection(flag, flags, source)));
        findings.extend(super::conditions::faults(&spec.conditions, flags, source.vocabulary));
        findings.extend(reach.unreached(&annotations, find(Key::CheckAsm), source));
    }

    spec.all_errors_annotated = annotations.expect_error();
    spec.diagnostics.extend(annotations.diagnostics);
    match find(Key::CheckAsm) {
        Some(_) => spec.assembly = annotations.checks,
        None => run.checks = annotations.checks,
    }
    run.stdout = source.stdout_file.clone().map(ExpectedText::File).or(run.stdout);
    run.stderr = source.stderr_file.clone().map(ExpectedText::File);
    if source.language.kind == LanguageKind::Go {
        follow_go_conventions(&mut spec, &mut run, outline, stops_early.is_none(), findings);
    }

    let is_empty_package = outline.form == Form::Package && outline.parts.is_empty();
    let would_run = never_runs.is_none() || !outline.parts.is_empty() || spec.trace.is_some();
    spec.cut_short = source.build_only && stops_early.is_none() && would_run;
    if stops_early.is_some() || source.build_only {
        outline.parts.clear();
        spec.trace = None;
    }
    spec.goal = match find(Key::KnownRunError) {
        _ if rejects && dotest => Goal::FailAnyhow,
        _ if rejects => Goal::Reject,
        _ if is_empty_package => Goal::BuildThenSkip("it has no test functions".into()),
        _ if never_runs.is_some() => Goal::Build,
        _ if source.build_only && run.ends != Ends::default() && outline.marker.is_some() => {
            spec.conditions.push(Condition::Never("its error may come only when it runs".into()));
            Goal::Build
        }
        _ if source.build_only => Goal::Build,
        Some(flag) => Goal::BuildThenSkip(values::known_bug(&flag.value)),
        None => Goal::Run(Box::new(run)),
    };
    spec
}

fn follow_go_conventions(
    spec: &mut Spec,
    run: &mut RunSpec,
    outline: &Outline,
    runs: bool,
    findings: &mut Vec<Finding>,
) {
    match outline.marker.clone() {
        Some(Marker::Skip(why)) => return spec.conditions.push(Condition::Never(why)),
        Some(Marker::Error(_)) if !runs || run.checks_output() || run.ends != Ends::default() => {
            let message = "an Error: comment is the whole expectation; remove it, or the others";
            findings.push(Finding::error(1, message));
        }
        Some(Marker::Error(error)) if outline.form == Form::Program => {
            return run.ends = Ends::WithError(error);
        }
        Some(_) if outline.form != Form::Program && runs => {
            findings.push(Finding::error(1, "its last comment expects a run; use package main"));
        }
        Some(Marker::Output(_)) if run.stdout.is_some() => {
            let message = "an Output: comment and a .stdout file both give the output; remove one";
            findings.push(Finding::error(1, message));
        }
        Some(Marker::Output(output)) => run.stdout = Some(ExpectedText::Exact(output)),
        None if !run.checks_output() => run.stdout = Some(ExpectedText::Exact(Vec::new())),
        _ => {}
    }
    if outline.lacks_main && runs {
        findings.push(Finding::error(1, "package main has no main function; add one"));
    }
}

/// How far a test gets, and why no further.
struct Reach {
    rejects: bool,
    stops_early: Option<&'static str>,
    never_runs: Option<&'static str>,
    has_parts: bool,
}

impl Reach {
    fn objection(&self, flag: &Flag, flags: &[Flag], source: &Source) -> Option<Finding> {
        let (key, line, name) = (flag.key, flag.line, flag.key.info().name);
        let has = |key| flags.iter().any(|flag| flag.key == key);
        let is_own = !source.rule_flags.contains(flag);
        let idle =
            |why: &str| format!("%{name} has no effect, because {why}; remove one of the two");
        let language = source.language.kind;
        match key {
            Key::Trace if language != LanguageKind::Mettle => {
                Some(Finding::error(line, "%TRACE is for Mettle only; remove it"))
            }
            Key::Precompile if language != LanguageKind::Pascal => {
                Some(Finding::error(line, "%PRECOMPILE is for Pascal only; remove it"))
            }
            Key::Returns if !has(Key::Trace) => {
                Some(Finding::error(line, "%RETURNS needs a function to trace; add %TRACE"))
            }
            Key::Xfail
                if self.has_parts
                    && self.stops_early.is_none()
                    && (self.never_runs.is_none() || has(Key::Trace)) =>
            {
                let message = "%XFAIL cannot tell the file's own result from its test functions; split the file";
                Some(Finding::error(line, message))
            }
            Key::Trace => self.stops_early.map(|why| Finding::error(line, idle(why))),
            // The Pascal testtool lets %FAIL win over %NORUN, and suites rely on it.
            Key::NoRun if self.rejects => {
                self.stops_early.map(|why| Finding::warning(line, idle(why)))
            }
            Key::CheckbinHas | Key::CheckbinLacks if self.rejects && !is_own => None,
            Key::CheckAsm | Key::CheckbinHas | Key::CheckbinLacks if self.rejects => {
                self.stops_early.map(|why| Finding::error(line, idle(why)))
            }
            Key::CheckbinHas | Key::CheckbinLacks
                if self.has_parts && self.stops_early.is_none() =>
            {
                self.never_runs.map(|why| Finding::error(line, idle(why)))
            }
            _ if key.checks_run() && is_own => {
                self.never_runs.map(|why| Finding::error(line, idle(why)))
            }
            _ if key.feeds_run() && is_own => {
                self.never_runs.map(|why| Finding::warning(line, idle(why)))
            }
            _ => None,
        }
    }

    /// Expectations outside the header that the test never gets to.
    fn unreached(
        &self,
        annotations: &Annotations,
        checkasm: Option<&Flag>,
        source: &Source,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        match (checkasm, annotations.checks.first(), self.never_runs) {
            (Some(flag), None, _) => {
                findings.push(Finding::error(flag.line, "%CHECKASM has no CHECK lines; add some"));
            }
            (None, Some(check), Some(why)) => {
                let message = format!("CHECK has no output to match, because {why}; add %CHECKASM");
                findings.push(Finding::error(check.line, message));
            }
            _ => {}
        }
        for file in [&source.stdout_file, &source.stderr_file].into_iter().flatten() {
            let name = crate::text::path(file.file_name().unwrap_or_default().as_ref());
            let unused = |why| {
                format!(
                    "{name} is never compared, because {why}; expect compiler errors with `//~ ERROR text`"
                )
            };
            findings.extend(self.never_runs.map(|why| Finding::error(1, unused(why))));
        }
        findings
    }
}
