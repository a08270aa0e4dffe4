//! Settles what a test's output is compared with, and reports expected output that would go unread.

use std::path::Path;

use super::directives::DirectiveMatches;
use super::{Draft, Source};
use crate::model::{ExpectedText, HeaderDiagnostic, Severity, Spec};
use crate::text;

/// Where expected output comes from: a line number, and a description for error messages.
type Origin = (u32, String);

/// Sets the expected output in the draft. Returns where it came from, so that the caller can report
/// it if the program never runs.
pub(super) fn resolve(
    Draft { spec, run, .. }: &mut Draft,
    source: &Source,
    directive_matches: &DirectiveMatches,
    problems: &mut Vec<HeaderDiagnostic>,
) -> Vec<Origin> {
    let rules = &source.output;
    let configured = rules
        .expected_file
        .as_ref()
        .filter(|file| file.exists() && Some(*file) != source.stdout_file.as_ref());
    let files = source.stdout_file.iter().chain(configured).map(|file| (1, name(file)));
    let mut origins: Vec<_> = directive_matches
        .first_output_line
        .map(|line| (line, "this comment".into()))
        .into_iter()
        .chain(files)
        .collect();
    if let [(line, first), (_, second), ..] = origins.as_slice() {
        problems.push(HeaderDiagnostic::error(
            *line,
            format!("{first} and {second} both give the output; move it all into one"),
        ));
    }
    if rules.expected_file.is_some() {
        spec.named_files.retain(|file| file.flag != "STDOUT");
    }
    let file = source
        .stdout_file
        .clone()
        .or(rules.expected_file.clone())
        .map(ExpectedText::File)
        .or(run.stdout.take());
    let lines = directive_matches.stdout.clone().map(ExpectedText::Lines);
    run.stdout = if directive_matches.first_output_line.is_some() { lines } else { file.or(lines) };
    run.stderr = source.stderr_file.clone().map(ExpectedText::File);
    (run.merges_stderr, run.normalizers) = (rules.merges_stderr, rules.normalizers.clone());
    if run.merges_stderr && (run.stderr.is_some() || !run.stderr_substrings.is_empty()) {
        problems.push(HeaderDiagnostic::error(
            1,
            "with merge_stderr, standard error is part of the output; expect it there",
        ));
    }
    spec.pinned_errors.clone_from(&source.errors_file);
    origins.extend(source.stderr_file.iter().map(|file| (1, name(file))));
    origins
}

pub(super) fn never_checked(
    spec: &Spec,
    source: &Source,
    origins: Vec<Origin>,
) -> Vec<HeaderDiagnostic> {
    let hint = match spec.goal.wants_rejection() {
        true if spec
            .diagnostics
            .iter()
            .any(|expected| expected.severity == Some(Severity::Error)) =>
        {
            "the file must be rejected"
        }
        true => "the file must be rejected; expect compiler errors with `//~ ERROR text`",
        false => "no program runs",
    };
    let unread = origins.into_iter().filter(|_| spec.run().is_none());
    let unread = unread.map(|(line, what)| {
        HeaderDiagnostic::error(line, format!("{what} is never compared, because {hint}"))
    });
    let pinned = source.errors_file.iter().filter(|_| !spec.goal.wants_rejection());
    unread
        .chain(pinned.map(|file| {
            HeaderDiagnostic::error(
                1,
                format!("{} is never compared, because the test has no %FAIL", name(file)),
            )
        }))
        .collect()
}

fn name(file: &Path) -> String {
    text::path(file.file_name().unwrap_or_default().as_ref())
}
