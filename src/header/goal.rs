//! Decides whether a test must be rejected, built or run, and reports expectations that would then
//! never be checked.

use super::annotations::Annotations;
use super::{Draft, Flag, FlagInfo, FlagRole, Source, flags};
use crate::model::{
    CommentExpectation, Condition, ExpectedExit, ExpectedText, Goal, HeaderDiagnostic, Outline,
    RunSpec, SourceKind, Spec,
};

pub(super) fn resolve(
    draft: Draft,
    flags: &[Flag],
    outline: &mut Outline,
    annotations: Annotations,
    source: &Source,
    problems: &mut Vec<HeaderDiagnostic>,
) -> Spec {
    let Draft { mut spec, mut run, .. } = draft;
    let find = |role| flags.iter().find(|flag| flag.info.role == role);
    let rejects = find(FlagRole::Rejects).is_some() || annotations.expect_error();
    let stops_early = if rejects {
        Some("the file must be rejected")
    } else {
        find(FlagRole::BuildsOnly).map(|_| "the test has %NORUN")
    };
    let never_runs = stops_early
        .or((outline.kind != SourceKind::Program).then_some("there is no program to run"));

    let extent =
        Extent { rejects, stops_early, never_runs, has_subtests: !outline.subtests.is_empty() };
    problems
        .extend(flags.iter().filter_map(|flag| extent.check_flag_has_effect(flag, flags, source)));
    problems.extend(super::conditions::faults(&spec.conditions, flags, source.vocabulary));
    problems.extend(extent.never_checked(&annotations, find(FlagRole::ChecksAssembly)));

    spec.all_errors_annotated = annotations.expect_error();
    spec.diagnostics.extend(annotations.diagnostics);
    match find(FlagRole::ChecksAssembly) {
        Some(_) => spec.assembly = annotations.checks,
        None => run.checks = annotations.checks,
    }
    apply_comment_expectation(&mut spec, &mut run, outline, &extent, problems);

    let is_empty_package = outline.kind == SourceKind::Package && outline.subtests.is_empty();
    if stops_early.is_some() {
        outline.subtests.clear();
        spec.trace = None;
    }
    spec.goal = match never_runs {
        _ if rejects => Goal::Reject,
        _ if is_empty_package => Goal::BuildThenSkip("it has no test functions".into()),
        Some(_) => Goal::Build,
        None => Goal::Run(Box::new(run)),
    };
    spec
}

/// Adds what the language's own conventions expect.
fn apply_comment_expectation(
    spec: &mut Spec,
    run: &mut RunSpec,
    outline: &Outline,
    extent: &Extent,
    problems: &mut Vec<HeaderDiagnostic>,
) {
    let runs = extent.stops_early.is_none();
    match outline.comment_expectation.clone() {
        Some(CommentExpectation::Skip(why)) => return spec.conditions.push(Condition::Never(why)),
        Some(CommentExpectation::Error(_))
            if !runs || run.checks_output() || run.expected_exit != ExpectedExit::default() =>
        {
            let message =
                "an Error: comment cannot be combined with other expectations; remove it or them";
            problems.push(HeaderDiagnostic::error(1, message));
        }
        Some(CommentExpectation::Error(error)) if outline.kind == SourceKind::Program => {
            return run.expected_exit = ExpectedExit::Error(error);
        }
        Some(_) if outline.kind != SourceKind::Program && runs => {
            problems.push(HeaderDiagnostic::error(
                1,
                "the file ends with an Output: or Error: comment, but is not a program; use package main",
            ));
        }
        Some(CommentExpectation::Output(_)) if run.stdout.is_some() => {
            let message = "an Output: comment and a .stdout file both give the output; remove one";
            problems.push(HeaderDiagnostic::error(1, message));
        }
        Some(CommentExpectation::Output(output)) => run.stdout = Some(ExpectedText::Exact(output)),
        None if outline.expects_silence && !run.checks_output() => {
            run.stdout = Some(ExpectedText::Exact(Vec::new()))
        }
        _ => {}
    }
    problems.extend(outline.cannot_run.filter(|_| runs).map(|why| HeaderDiagnostic::error(1, why)));
}

/// Which steps a test reaches. Each string is the reason why it does not run, for messages.
struct Extent {
    rejects: bool,
    stops_early: Option<&'static str>,
    never_runs: Option<&'static str>,
    has_subtests: bool,
}

impl Extent {
    /// Reports a flag that would have no effect.
    fn check_flag_has_effect(
        &self,
        flag: &Flag,
        flags: &[Flag],
        source: &Source,
    ) -> Option<HeaderDiagnostic> {
        let FlagInfo { name, role, language, .. } = *flag.info;
        let error = |message: String| HeaderDiagnostic::error(flag.line, message);
        let warning = |message: String| HeaderDiagnostic::warning(flag.line, message);
        let idle = |why: &str| format!("%{name} has no effect, because {why}; remove it");
        let is_own = !source.rule_flags.contains(flag);
        let is_traced = flags::find(flags, "TRACE").is_some();
        let runs_subtests = self.has_subtests && self.stops_early.is_none();
        match (name, role) {
            _ if let Some(only) = language.filter(|only| *only != source.language.name) => Some(error(format!("%{name} is for {only} only; remove it"))),
            ("RETURNS", _) if !is_traced => Some(error("%RETURNS needs a function to trace; add %TRACE".into())),
            ("XFAIL", _) if runs_subtests && (self.never_runs.is_none() || is_traced) => {
                Some(error("%XFAIL cannot tell the file's own result from its test functions; split the file".into()))
            }
            ("TRACE", _) => self.stops_early.map(idle).map(error),
            // The Pascal testtool lets %FAIL win over %NORUN, and suites rely on it.
            (_, FlagRole::BuildsOnly) if self.rejects && flags.iter().any(|flag| flag.info.role == FlagRole::Rejects) => self.stops_early.map(idle).map(warning),
            (_, FlagRole::ChecksBinary) if self.rejects && !is_own => None,
            (_, FlagRole::ChecksAssembly | FlagRole::ChecksBinary) if self.rejects => self.stops_early.map(idle).map(error),
            (_, FlagRole::ChecksBinary) if runs_subtests => self.never_runs.map(idle).map(error),
            (_, FlagRole::ChecksRun) if is_own => self.never_runs.map(idle).map(error),
            (_, FlagRole::RunInput) if is_own => self.never_runs.map(idle).map(warning),
            _ => None,
        }
    }

    /// Expectations outside the header that the test never gets to.
    fn never_checked(
        &self,
        annotations: &Annotations,
        checkasm: Option<&Flag>,
    ) -> Vec<HeaderDiagnostic> {
        let mut problems = Vec::new();
        match (checkasm, annotations.checks.first(), self.never_runs) {
            (Some(flag), None, _) => {
                problems.push(HeaderDiagnostic::error(
                    flag.line,
                    "%CHECKASM has no CHECK lines; add some",
                ));
            }
            (None, Some(check), Some(why)) => {
                let message = format!("CHECK has no output to match, because {why}; add %CHECKASM");
                problems.push(HeaderDiagnostic::error(check.line, message));
            }
            _ => {}
        }
        problems
    }
}
