//! The verdict on how a program ended.

use bstr::ByteSlice;

use crate::model::{Ends, Outcome, Phase, Reason, Trace};
use crate::process::{Ending, Finished};
use crate::{pattern, text};

pub fn ending(ends: &Ends, finished: &Finished) -> Option<Outcome> {
    let ending = finished.ending.clone();
    if ending == Ending::Exited(127)
        && let Some(found) = pattern!(r"\A[^\n]*: (error while loading shared libraries: .*)")
            .captures(&finished.excerpt())
    {
        return Some(not_started(&Ending::NotStarted(text::brief(&found[1]))));
    }
    let phase = match (&ending, ends) {
        (Ending::Exited(code), Ends::WithCode(expected)) if code == expected => return None,
        (Ending::Exited(0), Ends::WithError(_)) => {
            let reason = Reason::Said("expected an error but the program succeeded".into());
            return Some(Outcome::fail(Phase::Run, 0, reason));
        }
        (Ending::Exited(_), Ends::WithError(_)) => return None,
        (Ending::NotStarted(_), _) => return Some(not_started(&ending)),
        _ => phase_of(&ending),
    };
    let expected = if let Ends::WithCode(code) = ends { *code } else { 0 };
    let last_words =
        if phase == Phase::Run { last_words(&finished.excerpt()) } else { String::new() };
    Some(Outcome::fail(
        phase,
        ending.status(),
        Reason::ProgramEnded { ending, expected, last_words },
    ))
}

pub(super) fn not_started(ending: &Ending) -> Outcome {
    Outcome::environment(ending.status(), format!("the program {ending}"))
}

pub(super) fn phase_of(ending: &Ending) -> Phase {
    match ending {
        Ending::TimedOut(_) => Phase::RunTimeout,
        Ending::OutOfMemory(_) => Phase::RunMemory,
        _ => Phase::Run,
    }
}

/// The line that best says what went wrong, without addresses, which differ between programs.
fn last_words(output: &[u8]) -> String {
    let telling = pattern!(
        r"(?m)^(?:Runtime error \d+|E[A-Z]\w+: |panic: |Fatal error|.*[Aa]ssertion.* failed).*"
    );
    let is_backtrace =
        |line: &[u8]| pattern!(r"^\s*(\$[0-9A-F]{8,}|note: run with|$)").is_match(line);
    let line = telling.find(output).map(|found| found.as_bytes());
    let line = line.or_else(|| output.lines().rfind(|line| !is_backtrace(line)));
    text::brief(pattern!(r" at \$[0-9A-F]{8,}").replace(line.unwrap_or_default(), b""))
}

/// Go's `Error:` comment. `phase` is the one in which the error came.
pub fn expected_error(expected: &[u8], error: &[u8], phase: Phase, exit: i32) -> Outcome {
    if error.contains_str(expected) {
        return Outcome::pass(phase, exit);
    }
    let diff = super::unified_diff(&text::printable(expected), &text::printable(error), 0);
    Outcome::fail(
        Phase::Output,
        exit,
        Reason::Differs { stream: "the error", expected: "the Error: comment".into(), diff },
    )
}

pub fn trace(trace: &Trace, ending: &Ending, returned: Result<String, String>) -> Option<Outcome> {
    let is_float = |value: &str| value.contains(['.', 'e']);
    let same = |a: &str, b: &str| {
        a == b
            || ((is_float(a) || is_float(b)) && a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a)))
    };
    let (phase, why) = match (returned, &trace.returns) {
        _ if matches!(ending, Ending::NotStarted(_)) => return Some(not_started(ending)),
        _ if !matches!(ending, Ending::Exited(_)) => {
            (phase_of(ending), format!("the trace {ending}"))
        }
        (Err(problem), _) => (Phase::Trace, problem),
        (Ok(value), Some(expected)) if !same(&value, expected) => {
            (Phase::Trace, format!("{} returned {value} (expected {expected})", trace.function))
        }
        (Ok(_), _) => return None,
    };
    Some(Outcome::fail(phase, ending.status(), Reason::Said(why)))
}
