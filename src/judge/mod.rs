//! Turns facts into verdicts. It opens no file and starts nothing; long output arrives as a reader.
//!
//! Most functions return `Some` outcome when they decide the test, and `None` to go on.

mod build;
mod checks;
mod diagnostics;
mod harness;
mod own_name;
mod run;
mod streams;
#[cfg(test)]
mod tests;

pub use build::{build, build_only};
pub use checks::checks;
pub use harness::{Part, harness};
pub use own_name::OwnName;
pub use run::{ending, expected_error, trace};
pub use streams::{difference, substrings, unified_diff};

use crate::model::{
    Condition, Gravity, KnownBug, Outcome, Phase, Reason, Spec, Target, TestCase, Verdict, Version,
};

/// The test's expectations, or the failure that its header earns.
pub fn header(case: &TestCase, strict: bool) -> Result<&Spec, Outcome> {
    let least = if strict { Gravity::Warning } else { Gravity::Error };
    let mut faults: Vec<_> = case.findings.iter().filter(|f| f.gravity >= least).collect();
    faults.sort_by_key(|finding| std::cmp::Reverse(finding.gravity));
    let reasons =
        faults.iter().map(|f| Reason::Header { line: f.line, message: f.message.clone() });
    match &case.spec {
        Some(spec) if faults.is_empty() => Ok(spec),
        _ => Err(Outcome {
            verdict: Verdict::Fail,
            phase: Phase::Header,
            exit: 0,
            reasons: reasons.collect(),
        }),
    }
}

pub fn conditions(spec: &Spec, target: &Target, emulator: Option<&str>) -> Option<Outcome> {
    let Target { os, cpu, version } = target;
    // fpc has one name for each Windows; authors of other tests expect one for all.
    let lists_os =
        |list: &[String]| list.iter().any(|o| o == os || (o == "windows" && os.starts_with("win")));
    spec.conditions.iter().find_map(|condition| {
        let why = match (condition, || Version::find(version)) {
            (Condition::Never(why), _) => why.clone(),
            (Condition::Cpu(list), _) if !list.contains(cpu) => {
                format!("target cpu {cpu} not in %CPU list")
            }
            (Condition::NotCpu(list), _) if list.contains(cpu) => {
                format!("target cpu {cpu} in %SKIPCPU list")
            }
            (Condition::Os(list), _) if !lists_os(list) => {
                format!("target {os} not in %TARGET list")
            }
            (Condition::NotOs(list), _) if lists_os(list) => {
                format!("target {os} in %SKIPTARGET list")
            }
            (Condition::NotEmulator(list), _)
                if list.iter().any(|name| Some(name.as_str()) == emulator) =>
            {
                "the emulator is in the %SKIPEMU list".into()
            }
            (Condition::AtLeast(_) | Condition::AtMost(_), actual) if actual().is_none() => {
                let (what, why) =
                    ("the compiler's version".into(), "the toolchain gives none".into());
                return Some(Outcome::fail(Phase::Header, 0, Reason::Unchecked { what, why }));
            }
            (Condition::AtLeast(least), actual) if actual()? < *least => {
                format!("needs version {least} or later")
            }
            (Condition::AtMost(most), actual) if actual()? > *most => {
                format!("needs version {most} or earlier")
            }
            _ => return None,
        };
        Some(Outcome::skip(why))
    })
}

/// Applies `%XFAIL` to the outcomes of one job. One failing function among those that a known bug
/// covers is enough to meet it.
pub fn known_bugs(spec: &Spec, functions: &[String], parts: &mut [Part]) {
    for KnownBug { reason, functions: covered } in &spec.known_bugs {
        let covered = covered.as_deref().unwrap_or(functions);
        let function =
            |part: &Part| part.report.name.split('/').next().unwrap_or_default().to_owned();
        let is_covered = |part: &&mut Part| {
            part.report.name.is_empty() || covered == functions || covered.contains(&function(part))
        };
        let mut own: Vec<_> = parts.iter_mut().filter(is_covered).collect();
        let all_ran = own.iter().any(|part| part.report.name.is_empty())
            || covered.iter().all(|name| own.iter().any(|part| part.report.name == *name));
        let any_failed = own.iter().any(|part| part.outcome.verdict == Verdict::Fail);
        for Part { outcome, .. } in &mut own {
            match outcome.verdict {
                Verdict::Fail if may_be_known_bug(outcome) => outcome.verdict = Verdict::Xfail,
                Verdict::Pass if all_ran && !any_failed && !spec.cut_short => {
                    *outcome = Outcome::fail(
                        Phase::UnexpectedPass,
                        outcome.exit,
                        Reason::UnexpectedPass(reason.clone()),
                    );
                }
                _ => {}
            }
        }
    }
}

/// Only a failure that shows how the compiler treats the test can be the bug that it describes.
fn may_be_known_bug(outcome: &Outcome) -> bool {
    outcome.phase != Phase::Header
        && !outcome.is_unjudged()
        && !matches!(outcome.reasons.first(), Some(Reason::Refused(_) | Reason::Unchecked { .. }))
}

fn unchecked(what: &str, why: impl ToString) -> Reason {
    Reason::Unchecked { what: what.into(), why: why.to_string() }
}
