//! Matches the compiler's diagnostics with those that the test expects.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::model::{BuildReport, Diagnostic, ExpectedDiagnostic, Place, Reason, Severity, Spec};

/// All mismatches, in the order of the source.
pub(super) fn mismatches(spec: &Spec, report: &BuildReport, source: &str) -> Vec<Reason> {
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
        // `%ERROR` and `WholeLine` need only some matching diagnostic, and do not use it up.
        let is_met = match wanted.place {
            Place::Anywhere | Place::WholeLine(_) => !pairing.candidates[index].is_empty(),
            Place::Line(_) | Place::Elsewhere => pairing.claim(index, &mut HashSet::new()),
        };
        if !is_met {
            let ExpectedDiagnostic { severity, place, text } = wanted.clone();
            reasons.push(Reason::MissingDiagnostic { severity, line: place.line(), text });
        }
    }
    for (index, actual) in report.diagnostics.iter().enumerate() {
        let needs_annotation = spec.all_errors_annotated && actual.severity == Severity::Error;
        // An error that no line of the test can annotate may be named by `%ERROR`.
        let is_named = || {
            let is_elsewhere = place_of(actual, source) == Place::Elsewhere;
            let may_name_it = |place| {
                matches!(place, Place::WholeLine(_)) || (place == Place::Anywhere && is_elsewhere)
            };
            spec.diagnostics
                .iter()
                .any(|wanted| may_name_it(wanted.place) && meets(actual, wanted, source))
        };
        if needs_annotation && !pairing.owners.contains_key(&index) && !is_named() {
            reasons.push(Reason::UnexpectedError(actual.clone()));
        }
    }
    reasons.sort_by_key(|reason| reason.line(source));
    reasons
}

/// A maximum bipartite matching between annotations and diagnostics.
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
    let contains = |text: &str| with_plain_quotes(text).contains(&*with_plain_quotes(&wanted.text));
    (wanted.place == Place::Anywhere || wanted.place.line() == place_of(actual, source).line())
        && severity == actual.severity
        && (contains(&actual.message) || contains(&actual.code))
}

fn place_of(actual: &Diagnostic, source: &str) -> Place {
    actual.line.filter(|_| actual.is_in(source)).map_or(Place::Elsewhere, Place::Line)
}

/// gcc's quotes depend on the locale in which the test's author saw them.
fn with_plain_quotes(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace(['‘', '’'], "'").into() }
}
