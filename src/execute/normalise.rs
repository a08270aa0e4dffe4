//! Normalises output before it is checked, removing what differs between machines and runs.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use bstr::ByteSlice;

use super::Planned;
use crate::config::{Normalize, Pattern, Placeholder};
use crate::judge::SourceNameMask;
use crate::model::{Normalizer, single_spaced};
use crate::process::Capture;
use crate::{limits, text};

/// The directories that differ from one run or checkout to the next, each with its placeholder.
fn directory_names<'a>(test: &'a Planned) -> Vec<(&'a [u8], &'static str)> {
    let suite = test.executor.suite;
    let outside =
        (!suite.root.starts_with(&suite.project_root)).then_some((&*suite.root, "$TESTS"));
    let directories =
        [(test.work, "$TMP")].into_iter().chain(outside).chain([(&*suite.project_root, "$ROOT")]);
    let below_top = directories.filter(|(directory, _)| directory.parent().is_some());
    below_top.map(|(directory, name)| (directory.as_os_str().as_encoded_bytes(), name)).collect()
}

pub(super) fn source_name_mask<'a>(
    test: &Planned,
    checks: impl Iterator<Item = &'a [u8]>,
) -> SourceNameMask {
    let mut directories: Vec<_> =
        directory_names(test).into_iter().map(|(directory, _)| directory).collect();
    directories.push(b"$TMP");
    SourceNameMask::new(&test.job.case.path, &directories, checks)
}

/// A copy of a stream, with each line rewritten.
pub(super) fn rewritten(
    test: &Planned,
    stream: impl BufRead,
    rewrite: impl Fn(&[u8]) -> Cow<[u8]>,
) -> io::Result<Capture> {
    let mut copy = Capture::new(Some(test.executor.spool));
    copy_lines(stream, &mut copy, rewrite).map(|()| copy)
}

fn copy_lines(
    mut stream: impl BufRead,
    out: &mut dyn Write,
    rewrite: impl Fn(&[u8]) -> Cow<[u8]>,
) -> io::Result<()> {
    let mut line = Vec::new();
    while stream.by_ref().take(limits::CHECKED_LINE).read_until(b'\n', &mut line)? > 0 {
        out.write_all(&rewrite(&line))?;
        line.clear();
    }
    Ok(())
}

fn with_lf(line: &[u8]) -> Cow<'_, [u8]> {
    line.strip_suffix(b"\r\n").map_or(line.into(), |text| [text, b"\n"].concat().into())
}

/// A copy of the stream without a byte-order mark, with LF for CRLF, with the test's normalizers
/// applied, and with placeholders such as `$TMP` for directories.
pub(super) fn normalised(test: &Planned, stream: io::Result<impl BufRead>) -> io::Result<Capture> {
    let (mut stream, directories) = (stream?, directory_names(test));
    text::skip_bom(&mut stream)?;
    let with_names = |line: Cow<[u8]>| {
        let present = directories.iter().filter(|(directory, _)| line.contains_str(directory));
        present.fold(line.to_vec(), |line, (directory, name)| {
            replace_directory(&line, directory, name)
        })
    };
    let normalizers = test.spec.run().map_or(&[][..], |run| &run.normalizers);
    if normalizers.is_empty() {
        return rewritten(test, stream, |line| with_names(with_lf(line)).into());
    }
    let mut whole = in_memory(stream, with_lf)?;
    for Normalizer { pattern, replacement } in normalizers {
        let source = Normalize::source(pattern, |placeholder| value_of(test, placeholder));
        let pattern = test
            .executor
            .patterns
            .get(&source, || Pattern::try_from(source.clone()))
            .map_err(io::Error::other)?;
        if let Cow::Owned(replaced) = pattern.0.replace_all(&whole, replacement.as_bytes()) {
            whole = replaced;
        }
    }
    rewritten(test, whole.as_slice(), |line| with_names(line.into()).into())
}

fn value_of(test: &Planned, placeholder: Placeholder) -> std::ffi::OsString {
    let root: &Path = &test.executor.suite.project_root;
    match placeholder {
        Placeholder::Tmp => test.work.into(),
        Placeholder::Exe => test.plan.products.first().cloned().unwrap_or_default().into(),
        _ => placeholder.of_source(&test.job.case.path, root).unwrap_or_default(),
    }
}

/// The text that `CHECK` lines see. Lines for which `is_echo` holds repeat the test's source.
pub(super) fn for_checks(
    stream: impl BufRead,
    own_name: &SourceNameMask,
    is_echo: fn(&[u8]) -> bool,
) -> io::Result<Vec<u8>> {
    in_memory(stream, |line| {
        if is_echo(line) {
            Cow::default()
        } else {
            single_spaced(&own_name.hide(&with_lf(line))).into()
        }
    })
}

/// Patterns may span lines, so they need all of the text at once.
fn in_memory(stream: impl BufRead, rewrite: impl Fn(&[u8]) -> Cow<[u8]>) -> io::Result<Vec<u8>> {
    let (mut limited, mut whole) = (stream.take(limits::SEARCHED_OUTPUT + 1), Vec::new());
    copy_lines(&mut limited, &mut whole, rewrite)?;
    if limited.limit() == 0 { Err(limits::exceeded(limits::SEARCHED_OUTPUT)) } else { Ok(whole) }
}

/// Replaces `directory` only where it is a whole path prefix: `/a/b` does not match in `/a/bc` or
/// `/x/a/b`.
fn replace_directory(line: &[u8], directory: &[u8], name: &str) -> Vec<u8> {
    let continues_name =
        |byte: Option<&u8>| byte.is_some_and(|byte| crate::lexer::is_word(*byte) || *byte == b'-');
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in line.find_iter(directory) {
        let follows_path = line[..start]
            .rsplit(|byte| !continues_name(Some(byte)) && *byte != b'/')
            .next()
            .is_some_and(|word| word.starts_with(b"/") && !word.ends_with(b"/"));
        if !follows_path && !continues_name(line.get(start + directory.len())) {
            replaced.extend(&line[copied..start]);
            replaced.extend(name.as_bytes());
            copied = start + directory.len();
        }
    }
    replaced.extend(&line[copied..]);
    replaced
}
