//! Finds conditions that would skip a test everywhere, so that it never runs and nobody notices.

use super::vocabulary::{TargetPart, Vocabulary};
use super::{Flag, flags};
use crate::model::{Condition, HeaderDiagnostic};

pub(super) fn faults(
    conditions: &[Condition],
    flags: &[Flag],
    vocabulary: &Vocabulary,
) -> Vec<HeaderDiagnostic> {
    let line = |name| flags::find(flags, name).map_or(1, |flag| flag.line);
    let mut problems = Vec::new();
    for condition in conditions {
        let (flag, names, part) = match condition {
            Condition::Cpu(names) => ("CPU", &names[..], TargetPart::Processor),
            Condition::NotCpu(names) => ("SKIPCPU", &names[..], TargetPart::Processor),
            Condition::Os(names) => ("TARGET", &names[..], TargetPart::System),
            Condition::NotOs(names) => ("SKIPTARGET", &names[..], TargetPart::System),
            Condition::AtLeast(_) => ("VERSION", &[][..], TargetPart::System),
            _ => continue,
        };
        for name in names.iter().filter(|name| !vocabulary.knows(part, name)) {
            let nearest =
                part.known_names().min_by_key(|known| strsim::damerau_levenshtein(name, known));
            let meant = match name.as_str() {
                "amd64" | "x64" => "x86_64",
                "arm64" => "aarch64",
                _ => nearest.unwrap_or_default(),
            };
            let message = format!(
                "%{flag} names `{name}`, which is no known target; did you mean {meant}? \
         A new one goes in extra_targets in testtool.toml"
            );
            problems.push(HeaderDiagnostic::error(line(flag), message));
        }
        if conditions.iter().any(|other| rules_out(condition, other)) {
            let message = format!(
                "with the other conditions, %{flag} skips the test everywhere; change one of them"
            );
            problems.push(HeaderDiagnostic::error(line(flag), message));
        }
    }
    problems
}

fn rules_out(wanted: &Condition, other: &Condition) -> bool {
    match (wanted, other) {
        (Condition::Cpu(wanted), Condition::NotCpu(skipped))
        | (Condition::Os(wanted), Condition::NotOs(skipped)) => {
            wanted.iter().all(|name| skipped.contains(name))
        }
        (Condition::Cpu(wanted), Condition::Cpu(also))
        | (Condition::Os(wanted), Condition::Os(also)) => {
            !wanted.iter().any(|name| also.contains(name) || name.starts_with("win"))
        }
        (Condition::AtLeast(least), Condition::AtMost(most)) => least > most,
        _ => false,
    }
}
