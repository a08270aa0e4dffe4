//! Turns the bytes of a test into what its author expects, or into findings that say why not.

mod annotations;
mod conditions;
mod dotest;
pub mod flags;
mod go;
mod goal;
mod native;
mod near_miss;
mod outline;
#[cfg(test)]
mod tests;
mod values;
mod vocabulary;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use annotations::Annotations;
use flags::{Flag, Key};
use outline::Outline;
use values::{Context, Draft};
pub use vocabulary::Vocabulary;

use crate::model::{Dialect, Finding, Form, Gravity, KnownBug, Language, Spec};
use crate::text;

/// A test's file, and what else bears on its expectations.
pub struct Source<'a> {
    pub path: &'a Path,
    pub language: &'a Language,
    pub dialect: Dialect,
    pub suite_root: &'a Path,
    /// From the rules in `testtool.toml` that match it.
    pub rule_flags: Vec<Flag>,
    pub vocabulary: &'a Vocabulary,
    pub stdout_file: Option<PathBuf>,
    pub stderr_file: Option<PathBuf>,
    /// `--norun`.
    pub build_only: bool,
}

#[derive(Debug)]
pub struct Reading {
    pub form: Form,
    pub parts: Vec<String>,
    pub spec: Option<Spec>,
    pub findings: Vec<Finding>,
    /// Nothing in or about the file says that it is a test, apart from its form.
    pub unmarked: bool,
    /// It has flags or annotations of its own, which make it a test whatever a rule says.
    pub has_flags: bool,
}

impl Reading {
    pub fn unreadable(why: String) -> Reading {
        let findings = vec![Finding::error(1, why)];
        Reading {
            form: Form::Program,
            parts: Vec::new(),
            spec: None,
            findings,
            unmarked: false,
            has_flags: false,
        }
    }
}

pub fn read(bytes: &[u8], source: &Source) -> Reading {
    if text::is_utf16(bytes) {
        return Reading::unreadable("the file is saved as UTF-16; save it as UTF-8".into());
    }
    let (mut header, mut annotations) = <(native::Header, Annotations)>::default();
    match source.dialect {
        Dialect::Dotest => {
            header.flags = dotest::read(bytes, &mut header.findings);
            header.has_flags = !header.flags.is_empty();
        }
        Dialect::Testtool => {
            let syntax = &source.language.syntax;
            header = native::read(bytes, syntax, source.vocabulary);
            annotations = annotations::read(bytes, syntax, &mut header.findings);
            header.findings.extend(near_miss::in_code(bytes, syntax));
        }
    }
    let outline = outline::read(bytes, source.language, &mut header.findings);
    interpret(source, outline, header, annotations)
}

/// A folder of Go tests, given as the name and contents of each file. One process runs them all,
/// so the flags of any file are the folder's. Only `%XFAIL` stays with its own file's functions.
pub fn read_package(test_files: &[(String, Vec<u8>)], source: &Source) -> Reading {
    let (mut tests, mut benchmarks, mut known_bugs) = (Vec::new(), Vec::new(), Vec::new());
    let mut whole = native::Header::default();
    for (name, bytes) in test_files {
        let file = go::read(bytes);
        let mut header = native::read(bytes, &source.language.syntax, source.vocabulary);
        let annotations = annotations::read(bytes, &source.language.syntax, &mut header.findings);
        let diagnostics =
            annotations.diagnostics.iter().map(|expected| expected.place.line().unwrap_or(1));
        let unread = diagnostics.chain(annotations.checks.iter().map(|check| check.line));
        let message = "annotations are not checked in a _test.go file; move this to a program";
        header
            .findings
            .extend(unread.map(|line| Finding::error(line, message)).chain(file.near_misses));
        if let Some(flag) = header.flags.iter().find(|flag| flag.key == Key::Xfail) {
            let functions = Some([&file.tests[..], &file.benchmarks].concat());
            known_bugs.push(KnownBug { reason: text::brief(&flag.value), functions });
        }
        tests.extend(file.tests);
        benchmarks.extend(file.benchmarks);
        whole.has_flags |= header.has_flags;
        whole.flags.extend(header.flags);
        whole.findings.extend(header.findings.into_iter().map(|finding| Finding {
            message: format!("in {name}: {}", finding.message),
            ..finding
        }));
    }
    // Benchmarks run only when asked for, so they stand for a folder only when it has no tests.
    let parts = if tests.is_empty() { benchmarks } else { tests };
    let outline = Outline { form: Form::Package, parts, marker: None, lacks_main: false };
    let mut reading = interpret(source, outline, whole, Annotations::default());
    if let Some(spec) = reading.spec.as_mut().filter(|_| !known_bugs.is_empty()) {
        spec.known_bugs = known_bugs;
    }
    reading
}

/// Reads the `flags` of a rule. Unlike a header, a rule has no room for prose or typos.
pub fn read_rule(written: &str) -> Result<Vec<Flag>, String> {
    let native::Header { flags, mut findings, .. } = native::parse(written.as_bytes());
    let here = Path::new(".");
    fill(
        &flags,
        &Context { path: here, dialect: Dialect::Testtool, suite_root: here },
        &mut findings,
    );
    match findings.into_iter().next() {
        Some(finding) => Err(finding.message),
        None if text::split_words(written.as_bytes()).is_ok_and(|w| w.len() > flags.len()) => {
            Err("every word must be a known %FLAG; `testtool --help` lists them".into())
        }
        None => Ok(flags),
    }
}

/// Adds `winners` to `flags`, in place of those that say the same kind of thing.
pub fn overrule(flags: &mut Vec<Flag>, winners: &[Flag]) {
    let same_kind = |a: Key, b: Key| {
        a == b || (a.sets_goal() && b.sets_goal() && !(a.checks_run() && b.checks_run()))
    };
    flags.retain(|flag| !winners.iter().any(|winner| same_kind(flag.key, winner.key)));
    flags.extend_from_slice(winners);
}

fn interpret(
    source: &Source,
    mut outline: Outline,
    header: native::Header,
    annotations: Annotations,
) -> Reading {
    let native::Header { flags: own, mut findings, has_flags } = header;
    let has_flags =
        has_flags || !annotations.diagnostics.is_empty() || !annotations.checks.is_empty();
    let mut flags = source.rule_flags.clone();
    if annotations.expect_error() {
        flags.retain(|flag| !flag.key.sets_goal());
    }
    overrule(&mut flags, &own);
    flags.sort_by_key(|flag| flag.key);
    let unmarked = own.is_empty()
        && findings.is_empty()
        && outline.parts.is_empty()
        && outline.marker.is_none()
        && source.stdout_file.is_none()
        && source.stderr_file.is_none()
        && annotations.diagnostics.is_empty()
        && annotations.checks.is_empty()
        && !flags.iter().any(|flag| matches!(flag.key, Key::Fail | Key::NoRun | Key::Error));

    let Source { path, dialect, suite_root, .. } = *source;
    let draft = fill(&flags, &Context { path, dialect, suite_root }, &mut findings);
    let spec = goal::settle(draft, &flags, &mut outline, annotations, source, &mut findings);
    findings.sort_by_key(|finding| finding.line);
    let usable = findings.iter().all(|finding| finding.gravity < Gravity::Error);
    let Outline { form, parts, .. } = outline;
    Reading { form, parts, spec: usable.then_some(spec), findings, unmarked, has_flags }
}

fn fill(flags: &[Flag], context: &Context, findings: &mut Vec<Finding>) -> Draft {
    let mut draft = Draft::default();
    let mut previous: Option<&Flag> = None;
    for flag in flags {
        let (name, value) = (flag.key.info().name, text::brief(&flag.value));
        if draft.apply(flag, context).is_none() {
            let example = flag.key.info().example();
            let message = format!("%{name}={value} is unusable; write it like {example}");
            findings.push(Finding::error(flag.line, message));
        }
        let single = [Key::Timeout, Key::Result, Key::Stdin, Key::Trace, Key::Returns];
        if single.contains(&flag.key)
            && previous.is_some_and(|p| p.key == flag.key && p.value != flag.value)
        {
            let message = format!("%{name} is given twice, and only the last counts; remove one");
            findings.push(Finding::error(flag.line, message));
        }
        if matches!(flag.key, Key::CheckbinHas | Key::CheckbinLacks) && value.contains(", ") {
            let message =
                format!("in %{name} the space after a comma is searched for too; remove it");
            findings.push(Finding::error(flag.line, message));
        }
        let equals = if value.is_empty() { "" } else { "=" };
        _ = write!(draft.spec.tags, " (%{name}{equals}{value})");
        previous = Some(flag);
    }
    draft
}
