//! Turns the bytes of a test into what its author expects, or into findings that say why not.

mod annotations;
mod conditions;
mod dotest;
pub mod flags;
mod go;
mod goal;
mod native;
mod outline;
#[cfg(test)]
mod tests;
mod values;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use annotations::Annotations;
use flags::{Flag, Key};
use outline::Outline;
use values::{Context, Draft};

use crate::model::{Dialect, Finding, Form, Gravity, Language, Spec};
use crate::text;

/// A test's file, and what else bears on its expectations.
pub struct Source<'a> {
    pub path: &'a Path,
    pub language: &'a Language,
    pub dialect: Dialect,
    pub suite_root: &'a Path,
    /// From the rules in `testtool.toml` that match it.
    pub rule_flags: Vec<Flag>,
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
}

impl Reading {
    pub fn unreadable(why: String) -> Reading {
        let findings = vec![Finding::error(1, why)];
        Reading { form: Form::Program, parts: Vec::new(), spec: None, findings, unmarked: false }
    }
}

pub fn read(bytes: &[u8], source: &Source) -> Reading {
    if text::is_utf16(bytes) {
        return Reading::unreadable("the file is saved as UTF-16; save it as UTF-8".into());
    }
    let mut findings = Vec::new();
    let (own, annotations) = match source.dialect {
        Dialect::Dotest => (dotest::read(bytes, &mut findings), Annotations::default()),
        Dialect::Testtool => (
            native::read(bytes, source.language, &mut findings),
            annotations::read(bytes, &source.language.syntax, &mut findings),
        ),
    };
    interpret(source, outline::read(bytes, source.language), own, annotations, findings)
}

/// A folder of Go tests. One process runs them all, so the flags of any file are the folder's.
pub fn read_package(test_files: &[Vec<u8>], source: &Source) -> Reading {
    let (mut tests, mut benchmarks) = (Vec::new(), Vec::new());
    let (mut own, mut findings) = (Vec::new(), Vec::new());
    for bytes in test_files {
        let file = go::read(bytes);
        tests.extend(file.tests);
        benchmarks.extend(file.benchmarks);
        own.extend(native::read(bytes, source.language, &mut findings));
    }
    // Benchmarks run only when asked for, so they stand for a folder only when it has no tests.
    let parts = if tests.is_empty() { benchmarks } else { tests };
    let outline = Outline { form: Form::Package, parts, marker: None, lacks_main: false };
    interpret(source, outline, own, Annotations::default(), findings)
}

/// Reads the `flags` of a rule. Unlike a header, a rule has no room for prose or typos.
pub fn read_rule(flags: &str) -> Result<Vec<Flag>, String> {
    let mut findings = Vec::new();
    let parsed = native::parse(flags.as_bytes(), 1, &mut findings);
    let here = Path::new(".");
    let context = Context { path: here, dialect: Dialect::Testtool, suite_root: here };
    fill(&parsed, &context, &mut findings);
    match findings.into_iter().find(|finding| finding.gravity > Gravity::Lint) {
        Some(finding) => Err(finding.message),
        None if text::split_words(flags.as_bytes()).is_ok_and(|w| w.len() > parsed.len()) => {
            Err("every word must be a known %FLAG; `testtool --help` lists them".into())
        }
        None => Ok(parsed),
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
    own: Vec<Flag>,
    annotations: Annotations,
    mut findings: Vec<Finding>,
) -> Reading {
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
    Reading { form, parts, spec: usable.then_some(spec), findings, unmarked }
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
        if single.contains(&flag.key) && previous.is_some_and(|p| p.key == flag.key && p != flag) {
            let message = format!("%{name} is given twice, and only the last counts; remove one");
            findings.push(Finding::warning(flag.line, message));
        }
        if matches!(flag.key, Key::CheckbinHas | Key::CheckbinLacks) && value.contains(", ") {
            let message =
                format!("in %{name} the space after a comma is searched for too; remove it");
            findings.push(Finding::warning(flag.line, message));
        }
        let equals = if value.is_empty() { "" } else { "=" };
        _ = write!(draft.spec.tags, " (%{name}{equals}{value})");
        previous = Some(flag);
    }
    draft
}
