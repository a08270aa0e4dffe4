//! Reads a test in testtool's own dialect.

use super::annotations::{self, Annotations};
use super::directives::{self, DirectiveMatches};
use super::{
    Draft, Flag, FlagInfo, FlagRole, ParsedTest, Source, expected_output, flags, goal, native,
    near_miss,
};
use crate::model::{HeaderDiagnostic, KnownBug, Language, Outline, Packages, SourceKind};
use crate::text;

pub(crate) fn read(bytes: &[u8], source: &Source) -> ParsedTest {
    let Language { syntax, conventions, .. } = source.language;
    let (directive_matches, rest) = directives::read(bytes, source.directives);
    let mut header = native::read(&rest, syntax, source.vocabulary);
    let annotations = annotations::read(&rest, syntax, &mut header.problems);
    header.problems.extend(near_miss::in_code(&rest, syntax));
    let mut outline = (conventions.outline)(bytes);
    header.problems.append(&mut outline.problems);
    let unread_marker = super::foreign::unread_marker(&rest, source);
    ParsedTest {
        unread_marker,
        ..interpret(source, outline, header, annotations, directive_matches)
    }
}

/// Reads a package, given as the name and contents of each file. One process runs them all,
/// so the flags of any file are the directory's. Only `%XFAIL` stays with its own file's functions.
pub(crate) fn read_package(
    test_files: &[(String, Vec<u8>)],
    packages: Packages,
    source: &Source,
) -> ParsedTest {
    let (mut tests, mut benchmarks, mut known_bugs) = (Vec::new(), Vec::new(), Vec::new());
    let mut whole = native::Header::default();
    for (name, bytes) in test_files {
        let file = (packages.outline)(bytes);
        let mut header = native::read(bytes, &source.language.syntax, source.vocabulary);
        let annotations = annotations::read(bytes, &source.language.syntax, &mut header.problems);
        let diagnostics =
            annotations.diagnostics.iter().map(|expected| expected.place.line().unwrap_or(1));
        let unread = diagnostics.chain(annotations.checks.iter().map(|check| check.line));
        let message = format!(
            "annotations are not checked in a {} file; move this to a program",
            packages.suffix
        );
        header.problems.extend(
            unread.map(|line| HeaderDiagnostic::error(line, &message)).chain(file.problems),
        );
        if let Some(flag) = flags::find(&header.flags, "XFAIL") {
            let functions = Some([&file.subtests[..], &file.benchmarks].concat());
            known_bugs.push(KnownBug { reason: text::brief(&flag.value), functions });
        }
        tests.extend(file.subtests);
        benchmarks.extend(file.benchmarks);
        whole.has_flags |= header.has_flags;
        whole.flags.extend(header.flags);
        whole.problems.extend(header.problems.into_iter().map(|problem| HeaderDiagnostic {
            message: format!("in {name}: {}", problem.message),
            ..problem
        }));
    }
    // Benchmarks run only when asked for, so they are the subtests only if there are no tests.
    let subtests = if tests.is_empty() { benchmarks } else { tests };
    let outline = Outline { kind: SourceKind::Package, subtests, ..Outline::default() };
    let mut parsed =
        interpret(source, outline, whole, Annotations::default(), DirectiveMatches::default());
    if let Some(spec) = parsed.spec.as_mut().filter(|_| !known_bugs.is_empty()) {
        spec.known_bugs = known_bugs;
    }
    parsed
}

/// Reads the `flags` of a rule.
pub(crate) fn read_rule(written: &str) -> Result<Vec<Flag>, String> {
    let flags = native::parse(written)?;
    Draft::check(&flags).map(|()| flags)
}

/// Adds `winners` to `flags`, and removes the flags that they override: those with the same name,
/// except `%OPT`, and those that set a competing goal.
pub(crate) fn override_flags(flags: &mut Vec<Flag>, winners: &[Flag]) {
    let same_kind = |a: &FlagInfo, b: &FlagInfo| {
        let both_check_run = a.role == FlagRole::ChecksRun && b.role == FlagRole::ChecksRun;
        (a == b && a.name != "OPT") || (a.role.sets_goal() && b.role.sets_goal() && !both_check_run)
    };
    flags.retain(|flag| !winners.iter().any(|winner| same_kind(flag.info, winner.info)));
    flags.extend_from_slice(winners);
}

fn interpret(
    source: &Source,
    mut outline: Outline,
    header: native::Header,
    mut annotations: Annotations,
    mut directive_matches: DirectiveMatches,
) -> ParsedTest {
    let native::Header { flags: mut own, mut problems, has_flags } = header;
    let has_flags =
        has_flags || !annotations.diagnostics.is_empty() || !annotations.checks.is_empty();
    own.append(&mut directive_matches.flags);
    annotations.diagnostics.append(&mut directive_matches.diagnostics);
    problems.append(&mut directive_matches.problems);
    let mut flags = source.rule_flags.clone();
    if annotations.expect_error() {
        flags.retain(|flag| !flag.info.role.sets_goal());
    }
    override_flags(&mut flags, &own);
    flags::sort(&mut flags);
    let unmarked = own.is_empty()
        && problems.is_empty()
        && outline.subtests.is_empty()
        && outline.comment_expectation.is_none()
        && source.stdout_file.is_none()
        && source.stderr_file.is_none()
        && source.errors_file.is_none()
        && directive_matches.first_output_line.is_none()
        && !source.output.expected_file.as_ref().is_some_and(|file| file.exists())
        && annotations.diagnostics.is_empty()
        && annotations.checks.is_empty()
        && !flags
            .iter()
            .any(|flag| matches!(flag.info.role, FlagRole::Rejects | FlagRole::BuildsOnly));
    let mut draft = Draft::of(&flags, source.location(), &mut problems);
    let expected_output =
        expected_output::resolve(&mut draft, source, &directive_matches, &mut problems);
    let spec = goal::resolve(draft, &flags, &mut outline, annotations, source, &mut problems);
    problems.extend(expected_output::never_checked(&spec, source, expected_output));
    ParsedTest {
        unmarked,
        has_flags,
        is_helper: directive_matches.is_helper,
        ..ParsedTest::new(outline, spec, problems)
    }
}
