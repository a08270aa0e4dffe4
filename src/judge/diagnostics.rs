//! Matches the compiler's diagnostics with those that the test expects.

use std::collections::{HashMap, HashSet};

use crate::model::{BuildReport, Diagnostic, ExpectedDiagnostic, Reason, Severity, Spec};

/// All mismatches, in the order of the source.
pub fn mismatches(spec: &Spec, report: &BuildReport, source: &str) -> Vec<Reason> {
    let candidates = |wanted| {
        let actual = report.diagnostics.iter().enumerate();
        actual.filter(|(_, actual)| meets(actual, wanted, source)).map(|(index, _)| index).collect()
    };
    let mut pairing = Pairing {
        candidates: spec.diagnostics.iter().map(candidates).collect(),
        owners: HashMap::new(),
    };
    let mut reasons = Vec::new();
    for (index, wanted) in spec.diagnostics.iter().enumerate() {
        // One without a line says only that there is such a message, so it claims none.
        let is_met = match wanted.line {
            Some(_) => pairing.claim(index, &mut HashSet::new()),
            None => !pairing.candidates[index].is_empty(),
        };
        if !is_met {
            let ExpectedDiagnostic { severity, line, text } = wanted.clone();
            reasons.push(Reason::MissingDiagnostic { severity, line, text });
        }
    }
    for (index, actual) in report.diagnostics.iter().enumerate() {
        let needs_annotation = spec.all_errors_annotated && actual.severity == Severity::Error;
        if needs_annotation && !pairing.owners.contains_key(&index) {
            reasons.push(Reason::UnexpectedError(actual.clone()));
        }
    }
    reasons.sort_by_key(|reason| reason.line(source));
    reasons
}

/// Gives each annotation a diagnostic of its own, where that can be done.
struct Pairing {
    /// For each annotation, the diagnostics that meet it.
    candidates: Vec<Vec<usize>>,
    /// The annotation that has each diagnostic.
    owners: HashMap<usize, usize>,
}

impl Pairing {
    /// Takes a free diagnostic, or one whose owner can move to another.
    fn claim(&mut self, annotation: usize, tried: &mut HashSet<usize>) -> bool {
        let mut candidates = self.candidates[annotation].clone();
        candidates.sort_by_key(|diagnostic| self.owners.contains_key(diagnostic));
        let claimed = candidates.into_iter().find(|&diagnostic| {
            tried.insert(diagnostic)
                && self
                    .owners
                    .get(&diagnostic)
                    .copied()
                    .is_none_or(|owner| self.claim(owner, tried))
        });
        claimed.inspect(|&diagnostic| _ = self.owners.insert(diagnostic, annotation)).is_some()
    }
}

fn meets(actual: &Diagnostic, wanted: &ExpectedDiagnostic, source: &str) -> bool {
    let Some(severity) = wanted.severity else {
        return actual.code.trim_start_matches('0') == wanted.text.trim_start_matches('0');
    };
    let in_place = wanted.line.is_none() || (wanted.line == actual.line && actual.is_in(source));
    in_place
        && severity == actual.severity
        && (actual.message.contains(&wanted.text) || actual.code.contains(&wanted.text))
}
