//! Groups failures by their cause, for every report. One bug in a compiler fails many tests, with
//! messages that differ only in names, numbers and paths.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::ByteSlice;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::TestResult;
use crate::model::{Phase, TestId};
use crate::pattern;

/// Results with one cause.
pub(crate) struct Cause<'a> {
    pub phase: Phase,
    /// Their message, with `…` for the parts in which they differ.
    pub message: String,
    /// The smallest source first.
    pub tests: Vec<&'a TestResult>,
}

/// A cause as `results.json` lists it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredCause {
    phase: Phase,
    message: String,
    tests: Vec<TestId>,
}

/// Quoted names, paths, file names and numbers.
fn variable_part() -> &'static Regex {
    pattern!(
        r#""[^"]*"|`[^`]*['`]|\B'[^']*'|\xE2\x80\x98.*?\xE2\x80\x99|[^\s:]*[/\\][^\s:,]*|[^\s:]+\.[A-Za-z]+\b|\$?\b\d\w*"#
    )
}

pub(crate) fn masked(message: &str) -> String {
    variable_part().replace_all(message.as_bytes(), "…".as_bytes()).to_str_lossy().into()
}

/// The largest first.
pub(crate) fn causes<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Vec<Cause<'a>> {
    let mut groups: BTreeMap<_, Vec<&TestResult>> = BTreeMap::new();
    for result in results {
        // In these phases the signature is not masked, because its numbers and directories
        // distinguish one cause from another.
        let is_exact = matches!(result.phase, Phase::CompileCrash | Phase::Run | Phase::Skip);
        let key = if is_exact { result.signature().into() } else { masked(result.signature()) };
        groups.entry((result.phase as u8, key)).or_default().push(result);
    }
    let cause = |mut tests: Vec<&'a TestResult>| {
        tests.sort_by_key(|result| (result.source_bytes, &result.id));
        Cause { phase: tests[0].phase, message: common_message(&tests), tests }
    };
    let mut causes: Vec<_> = groups.into_values().map(cause).collect();
    causes.sort_by_key(|cause| (Reverse(cause.tests.len()), &cause.tests[0].id));
    causes
}

fn common_message(tests: &[&TestResult]) -> String {
    let parts = |result: &TestResult| {
        Vec::from_iter(
            variable_part()
                .find_iter(result.signature().as_bytes())
                .map(|part| part.as_bytes().to_vec()),
        )
    };
    let mut common: Vec<_> = parts(tests[0]);
    for other in tests[1..].iter().filter(|other| other.signature() != tests[0].signature()) {
        common
            .iter_mut()
            .zip(parts(other))
            .filter(|(own, other)| *own != other)
            .for_each(|(own, _)| *own = "…".into());
    }
    let mut common = common.into_iter();
    let message = variable_part()
        .replace_all(tests[0].signature().as_bytes(), |_: &regex::bytes::Captures| {
            common.next().unwrap_or_default()
        });
    message.to_str_lossy().into()
}

impl Cause<'_> {
    /// Such as `sets (12), strings (3) and 4 more`.
    pub(crate) fn directories(&self, most: usize) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        self.tests.iter().for_each(|result| *counts.entry(result.directory()).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| Reverse(*count));
        let name = |directory| if directory == "." { "the top directory" } else { directory };
        let named =
            counts.iter().take(most).map(|(path, count)| format!("{} ({count})", name(*path)));
        let named: Vec<_> = named.collect();
        let rest = counts.len().checked_sub(most).filter(|rest| *rest > 0);
        named.join(", ") + &rest.map(|rest| format!(" and {rest} more")).unwrap_or_default()
    }

    /// For a wrong exit code: the source line at which the smallest test ended.
    pub(crate) fn exit_line(&self) -> Option<&str> {
        Some(self.tests[0].exit_line.as_str()).filter(|line| !line.is_empty())
    }

    pub(crate) fn stored(&self) -> StoredCause {
        StoredCause {
            phase: self.phase,
            message: self.message.clone(),
            tests: self.tests.iter().map(|result| result.id.clone()).collect(),
        }
    }
}
