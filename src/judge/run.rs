//! The verdict on how a program ended.

use bstr::ByteSlice;

use crate::model::{ExpectedExit, Outcome, Phase, Reason, Trace};
use crate::process::{ExitStatus, ProcessOutput};
use crate::toolchain::runtime;
use crate::{pattern, text};

pub(crate) fn exit(expected_exit: &ExpectedExit, finished: &ProcessOutput) -> Option<Outcome> {
    let exit_status = finished.exit_status.clone();
    if exit_status == ExitStatus::Exited(127)
        && let Some(found) = pattern!(r"\A[^\n]*: (error while loading shared libraries: .*)")
            .captures(&finished.excerpt())
    {
        return Some(not_started(&ExitStatus::NotStarted(text::brief(&found[1]))));
    }
    let phase = match (&exit_status, expected_exit) {
        (ExitStatus::Exited(code), ExpectedExit::Code(expected)) if code == expected => {
            return None;
        }
        (ExitStatus::Exited(0), ExpectedExit::Error(_)) => {
            let reason = Reason::Other("expected an error but the program succeeded".into());
            return Some(Outcome::fail(Phase::Run, 0, reason));
        }
        (ExitStatus::Exited(_), ExpectedExit::Error(_) | ExpectedExit::AnyCode) => {
            return None;
        }
        (ExitStatus::NotStarted(_), _) => return Some(not_started(&exit_status)),
        _ => phase_of(&exit_status),
    };
    let expected = if let ExpectedExit::Code(code) = expected_exit { *code } else { 0 };
    let failure_line = if phase == Phase::Run {
        runtime::failure_line(&finished.excerpt())
    } else {
        String::new()
    };
    Some(Outcome::fail(
        phase,
        exit_status.shell_code(),
        Reason::ProgramEnded { exit_status, expected, failure_line },
    ))
}

pub(super) fn not_started(exit_status: &ExitStatus) -> Outcome {
    Outcome::environment(exit_status.shell_code(), format!("the program {exit_status}"))
}

pub(super) fn phase_of(exit_status: &ExitStatus) -> Phase {
    match exit_status {
        ExitStatus::TimedOut(_) => Phase::RunTimeout,
        ExitStatus::OutOfMemory(_) => Phase::RunMemory,
        _ => Phase::Run,
    }
}

/// Judges an `Error:` comment. `phase` is the one in which the error came.
pub(crate) fn expected_error(expected: &[u8], error: &[u8], phase: Phase, exit: i32) -> Outcome {
    if error.contains_str(expected) {
        return Outcome::pass(phase, exit);
    }
    let diff = super::streams::diff(&text::printable(expected), &text::printable(error), 0);
    Outcome::fail(
        Phase::Output,
        exit,
        Reason::Differs { stream: "the error", expected: "the Error: comment".into(), diff },
    )
}

pub(crate) fn trace(
    trace: &Trace,
    exit_status: &ExitStatus,
    returned: Result<String, String>,
) -> Option<Outcome> {
    let is_float = |value: &str| value.contains(['.', 'e']);
    let same = |a: &str, b: &str| {
        a == b
            || ((is_float(a) || is_float(b)) && a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a)))
    };
    let (phase, why) = match (returned, &trace.returns) {
        _ if matches!(exit_status, ExitStatus::NotStarted(_)) => {
            return Some(not_started(exit_status));
        }
        _ if !matches!(exit_status, ExitStatus::Exited(_)) => {
            (phase_of(exit_status), format!("the trace {exit_status}"))
        }
        (Err(problem), _) => (Phase::Trace, problem),
        (Ok(value), Some(expected)) if !same(&value, expected) => {
            (Phase::Trace, format!("{} returned {value} (expected {expected})", trace.function))
        }
        (Ok(_), _) => return None,
    };
    Some(Outcome::fail(phase, exit_status.shell_code(), Reason::Other(why)))
}
