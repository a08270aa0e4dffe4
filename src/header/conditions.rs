//! Finds conditions that would skip a test everywhere, so that it never runs and nobody notices.

use super::flags::{Flag, Key};
use super::vocabulary::{TargetPart, Vocabulary};
use crate::model::{Condition, Finding};

pub fn faults(conditions: &[Condition], flags: &[Flag], vocabulary: &Vocabulary) -> Vec<Finding> {
    let line = |key| flags.iter().find(|flag| flag.key == key).map_or(1, |flag| flag.line);
    let mut findings = Vec::new();
    for condition in conditions {
        let (key, names, part) = match condition {
            Condition::Cpu(names) => (Key::Cpu, &names[..], TargetPart::Processor),
            Condition::NotCpu(names) => (Key::SkipCpu, &names[..], TargetPart::Processor),
            Condition::Os(names) => (Key::Target, &names[..], TargetPart::System),
            Condition::NotOs(names) => (Key::SkipTarget, &names[..], TargetPart::System),
            Condition::AtLeast(_) => (Key::Version, &[][..], TargetPart::System),
            _ => continue,
        };
        let flag = key.info().name;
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
            findings.push(Finding::error(line(key), message));
        }
        if conditions.iter().any(|other| rules_out(condition, other)) {
            let message = format!(
                "with the other conditions, %{flag} skips the test everywhere; write one list"
            );
            findings.push(Finding::error(line(key), message));
        }
    }
    findings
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
