//! The verdicts that need no compiler: on the header, and on conditions.

use crate::model::{
    Condition, Level, Outcome, Phase, Reason, Spec, Target, TestCase, Verdict, Version,
};

/// The test's expectations, or a failure if its header is unusable.
pub(crate) fn header(case: &TestCase, strict: bool) -> Result<&Spec, Outcome> {
    let least = if strict { Level::Warning } else { Level::Error };
    let mut faults: Vec<_> = case.problems.iter().filter(|f| f.level >= least).collect();
    faults.sort_by_key(|problem| std::cmp::Reverse(problem.level));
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

pub(crate) fn conditions(spec: &Spec, target: &Target, emulator: Option<&str>) -> Option<Outcome> {
    let Target { os, cpu, version } = target;
    // `windows` stands for `win32`, `win64` and `wince`.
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
