//! The verdict on a build.

use super::diagnostics;
use crate::model::{BuildStatus, Built, Goal, Outcome, Phase, Reason, Severity, Spec};
use crate::process::ExitStatus;

/// `source` is the test's path. It separates the test's own diagnostics from those in other files.
pub(crate) fn build(spec: &Spec, built: &Built, source: &str) -> Option<Outcome> {
    let Built { report, exit, in_precompile, .. } = built;
    let mismatches = || {
        Outcome::fail_if(Phase::Diagnostics, *exit, diagnostics::mismatches(spec, report, source))
    };
    let is_wanted = match report.status {
        _ if *in_precompile => false,
        BuildStatus::Rejected => spec.goal.wants_rejection(),
        BuildStatus::Refused(_) | BuildStatus::LinkFailed(_) => {
            matches!(spec.goal, Goal::AnyFailure)
        }
        _ => false,
    };
    if is_wanted {
        let needs_source_error = matches!(spec.goal, Goal::Reject)
            && spec.diagnostics.iter().all(|d| d.severity != Some(Severity::Error));
        let unnamed =
            report.errors().next().filter(|_| needs_source_error && !report.has_source_error());
        if let Some(error) = unnamed {
            return Some(Outcome::fail(Phase::Compile, *exit, Reason::UnnamedError(error.clone())));
        }
        return mismatches().or(Some(Outcome::pass(Phase::ExpectedFail, *exit)));
    }
    let (phase, reason) = match report.status.clone() {
        BuildStatus::Accepted if !spec.goal.wants_rejection() => return mismatches(),
        BuildStatus::Accepted => (Phase::Compile, Reason::Accepted),
        // If there is no error, the compiler treated a warning as an error, so report that warning.
        BuildStatus::Rejected => match report.errors().chain(&report.diagnostics).next() {
            Some(error) => (Phase::Compile, Reason::Rejected(error.clone())),
            None => (Phase::Compile, Reason::Other("the compiler rejected the file".into())),
        },
        BuildStatus::Refused(what) => (Phase::Compile, Reason::Refused(what)),
        BuildStatus::LinkFailed(what) => (Phase::Compile, Reason::LinkFailed(what)),
        BuildStatus::Unexplained(what) => (Phase::Compile, Reason::Unexplained(what)),
        BuildStatus::Miscompiled(what) => (Phase::Verify, Reason::Other(what)),
        BuildStatus::Crashed(what) => (Phase::CompileCrash, Reason::CompilerCrashed(what)),
        BuildStatus::Broken(what) => return Some(Outcome::environment(*exit, what)),
        BuildStatus::Recompiled(unit) => (Phase::Precompile, Reason::Recompiled(unit)),
        BuildStatus::TimedOut(limit) => {
            (Phase::CompileTimeout, Reason::CompilerEnded(ExitStatus::TimedOut(limit)))
        }
        BuildStatus::OutOfMemory(limit) => {
            (Phase::CompileMemory, Reason::CompilerEnded(ExitStatus::OutOfMemory(limit)))
        }
    };
    let mut outcome =
        Outcome::fail(if *in_precompile { Phase::Precompile } else { phase }, *exit, reason);
    if report.status == BuildStatus::Accepted {
        outcome.reasons.extend(diagnostics::mismatches(spec, report, source));
    }
    Some(outcome)
}

/// The verdict on a test that built and has nothing to run.
pub(crate) fn build_only(spec: &Spec) -> Outcome {
    match &spec.goal {
        Goal::BuildThenSkip(why) => Outcome::skip(why.clone()),
        _ => Outcome::pass(Phase::Compile, 0),
    }
}
