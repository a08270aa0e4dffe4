//! Reads the values of flags into a draft of the spec. Each function gives `None` for a value that
//! is unusable.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use bstr::ByteSlice;

use super::{Draft, Flag};
use crate::model::{
    CompilerOption, Condition, ExpectedDiagnostic, ExpectedText, KnownBug, NamedFile, Place,
    Severity, Trace,
};
use crate::text;

pub(crate) fn set<T>(field: &mut T, value: T) -> Option<()> {
    *field = value;
    Some(())
}

pub(crate) fn add<T>(field: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Option<()> {
    field.extend(values);
    Some(())
}

pub(crate) fn condition(draft: &mut Draft, condition: Condition) -> Option<()> {
    add(&mut draft.spec.conditions, [condition])
}

pub(crate) fn parsed<T: FromStr>(flag: &Flag) -> Option<T> {
    flag.value.trim_ascii().to_str().ok()?.parse().ok()
}

fn list(value: &[u8]) -> Option<Vec<&[u8]>> {
    let items: Vec<_> = value.split_str(",").filter(|item| !item.is_empty()).collect();
    (!items.is_empty()).then_some(items)
}

/// A list with commas, in lower case.
pub(crate) fn names(value: &[u8]) -> Option<Vec<String>> {
    Some(list(value)?.into_iter().map(|name| text::brief(name).to_lowercase()).collect())
}

pub(crate) fn byte_strings(flag: &Flag) -> Option<Vec<Vec<u8>>> {
    Some(list(&flag.value)?.into_iter().map(Vec::from).collect())
}

/// Output is full of commas, so a value in quotes is one text.
pub(crate) fn substrings(flag: &Flag) -> Option<Vec<Vec<u8>>> {
    if flag.quoted { Some(vec![flag.value.clone()]) } else { byte_strings(flag) }
}

pub(crate) fn remark(flag: &Flag, default: &str) -> String {
    if flag.value.is_empty() { default.into() } else { text::brief(&flag.value) }
}

/// A header may use `\` on any system.
pub(crate) fn path(name: &[u8]) -> PathBuf {
    text::os_string(&name.replace("\\", "/")).into()
}

/// The name of a copy. One that would leave the private directory keeps only its last part.
pub(crate) fn name_of_copy(name: &Path) -> Option<PathBuf> {
    let stays = name.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
    name.file_name().map(|last| if stays { name.to_owned() } else { last.into() })
}

/// Notes that `flag` needs a file beside the test, and gives its path.
fn require_file_beside(draft: &mut Draft, flag: &Flag, name: impl AsRef<Path>) -> PathBuf {
    let path = crate::files::directory_of(draft.location.source).join(name);
    draft.spec.named_files.push(NamedFile {
        path: path.clone(),
        flag: flag.info.name,
        line: flag.line,
    });
    path
}

pub(super) fn options(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let words = text::split_words(&flag.value).ok()?;
    add(
        &mut draft.spec.options,
        words.into_iter().map(|text| CompilerOption { only_on: Vec::new(), text }),
    )
}

pub(super) fn precompile(draft: &mut Draft, flag: &Flag) -> Option<()> {
    for name in list(&flag.value)? {
        require_file_beside(draft, flag, path(name));
        draft.spec.precompile.push(path(name));
    }
    Some(())
}

pub(super) fn known_bug(draft: &mut Draft, flag: &Flag) -> Option<()> {
    set(
        &mut draft.spec.known_bugs,
        vec![KnownBug { reason: remark(flag, "known bug"), functions: None }],
    )
}

pub(super) fn error(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let expected = ExpectedDiagnostic {
        severity: Some(Severity::Error),
        place: Place::Anywhere,
        text: text::one_line(&flag.value),
    };
    add(&mut draft.spec.diagnostics, [expected])
}

pub(super) fn snapshot(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let name = draft.location.source.with_extension("stdout");
    let path = require_file_beside(draft, flag, name.file_name().unwrap_or_default());
    set(&mut draft.run.stdout, Some(ExpectedText::File(path)))
}

pub(super) fn stdin(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let path = require_file_beside(draft, flag, path(&flag.value));
    set(&mut draft.run.stdin, Some(path))
}

pub(super) fn variable(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let (name, value) = flag.value.split_once_str("=").filter(|(name, _)| !name.is_empty())?;
    add(&mut draft.run.env, [(text::os_string(name), text::os_string(value))])
}

pub(super) fn files(draft: &mut Draft, flag: &Flag) -> Option<()> {
    for name in list(&flag.value)?.into_iter().map(path) {
        let from = require_file_beside(draft, flag, &name);
        draft.run.files.push((from, name_of_copy(&name)?));
    }
    Some(())
}

pub(super) fn trace(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let mut words = flag.value.fields().map(text::one_line);
    let trace = Trace { function: words.next()?, args: words.collect(), returns: None };
    set(&mut draft.spec.trace, Some(Box::new(trace)))
}

/// Without `%TRACE` this does nothing, and `goal.rs` reports the error.
pub(super) fn returns(draft: &mut Draft, flag: &Flag) -> Option<()> {
    if let Some(trace) = &mut draft.spec.trace {
        trace.returns = Some(text::brief(&flag.value));
    }
    Some(())
}
