//! Matches the compiler's diagnostics with those that the test expects.

use std::cmp::Reverse;

use crate::model::{BuildReport, Diagnostic, ExpectedDiagnostic, Reason, Severity, Spec};

/// All mismatches, in the order of the source.
pub fn mismatches(spec: &Spec, report: &BuildReport, file_name: &str) -> Vec<Reason> {
    let mut claimed = vec![false; report.diagnostics.len()];
    let mut reasons = Vec::new();
    // The longest text chooses first, so that a vaguer one does not take its diagnostic.
    let mut expected: Vec<_> = spec.diagnostics.iter().collect();
    expected.sort_by_key(|expected| Reverse(expected.text.len()));
    for wanted in expected {
        // One without a line says only that there is such a message, so it claims none.
        let found = (report.diagnostics.iter().zip(&mut claimed)).find(|(actual, claimed)| {
            !(**claimed && wanted.line.is_some()) && meets(actual, wanted, file_name)
        });
        match found {
            Some((_, claimed)) => *claimed |= wanted.line.is_some(),
            None => {
                let ExpectedDiagnostic { severity, line, text } = wanted.clone();
                reasons.push(Reason::MissingDiagnostic { severity, line, text });
            }
        }
    }
    if spec.all_errors_annotated {
        let actual = report.diagnostics.iter().zip(claimed);
        let unclaimed =
            actual.filter(|(actual, claimed)| actual.severity == Severity::Error && !claimed);
        reasons.extend(unclaimed.map(|(actual, _)| Reason::UnexpectedError(actual.clone())));
    }
    reasons.sort_by_key(|reason| reason.line(file_name));
    reasons
}

fn meets(actual: &Diagnostic, wanted: &ExpectedDiagnostic, file_name: &str) -> bool {
    let Some(severity) = wanted.severity else {
        return actual.code.trim_start_matches('0') == wanted.text.trim_start_matches('0');
    };
    let in_place =
        wanted.line.is_none() || (wanted.line == actual.line && actual.file_name() == file_name);
    let says_it = actual.message.contains(&wanted.text) || actual.code.contains(&wanted.text);
    severity == actual.severity && in_place && says_it
}
