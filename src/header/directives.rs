//! Reads expectations that a suite writes in its own way, by the `directives` of its toolchain.

use std::borrow::Cow;

use bstr::ByteSlice;
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

use super::{Draft, Flag, flags, native};
use crate::model::{ExpectedDiagnostic, HeaderDiagnostic, Place, Severity};
use crate::{pattern, text};

/// One entry of `directives`, as it is written.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    pattern: String,
    stdout: Option<String>,
    stderr_has: Vec<String>,
    diagnostic: Option<String>,
    text: String,
    line: String,
    flags: String,
    helper: bool,
}

/// A pattern for a line of a source, and what a match expects.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub(crate) struct Directive {
    pattern: Regex,
    severity: Option<Severity>,
    /// Groups are filled into the values after parsing, so a test's text cannot become a flag.
    flags: Vec<Flag>,
    entry: Entry,
}

impl TryFrom<Entry> for Directive {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Directive, String> {
        let pattern = RegexBuilder::new(&entry.pattern)
            .unicode(!entry.pattern.is_ascii())
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| error.to_string())?;
        if pattern.is_match(b"") {
            return Err("a directive needs a `pattern` that does not match an empty line".into());
        }
        let texts = [&entry.text, &entry.line, &entry.flags]
            .into_iter()
            .chain(&entry.stdout)
            .chain(&entry.stderr_has);
        let groups: Vec<_> =
            texts.flat_map(|text| reference().captures_iter(text.as_bytes())).collect();
        if let Some(missing) =
            groups.iter().find(|found| group_number(found) >= Some(pattern.captures_len()))
        {
            return Err(format!("the pattern has no group {}", text::brief(&missing[0])));
        }
        let severity = entry
            .diagnostic
            .as_ref()
            .map(|word| {
                Severity::parse(word.as_bytes())
                    .ok_or("`diagnostic` must be error, warning, note or hint")
            })
            .transpose()?;
        if severity.is_none() && !(entry.text.is_empty() && entry.line.is_empty()) {
            return Err("`text` and `line` need a `diagnostic`".into());
        }
        let flags = native::parse(&entry.flags)?;
        let fixed: Vec<_> =
            flags.iter().filter(|flag| !flag.value.contains(&b'$')).cloned().collect();
        Draft::check(&fixed)?;
        Ok(Directive { pattern, severity, flags, entry })
    }
}

/// `$1`, `$line`, or `$$` for a dollar sign.
fn reference() -> &'static Regex {
    pattern!(r"\$(\d{1,3}|line|\$)")
}

fn group_number(reference: &Captures) -> Option<usize> {
    reference[1].to_str().ok()?.parse().ok()
}

/// What the directives find in one source.
#[derive(Default)]
pub(super) struct DirectiveMatches {
    pub flags: Vec<Flag>,
    pub diagnostics: Vec<ExpectedDiagnostic>,
    /// `Some` if the toolchain has a directive for output, even if none matched.
    pub stdout: Option<Vec<u8>>,
    pub first_output_line: Option<u32>,
    pub is_helper: bool,
    pub problems: Vec<HeaderDiagnostic>,
}

/// Applies the directives. Also returns the source with the matched words blanked out, so that they
/// are not parsed again as flags or annotations. Lines and comment marks stay in place.
pub(super) fn read<'a>(
    source: &'a [u8],
    directives: &[Directive],
) -> (DirectiveMatches, Cow<'a, [u8]>) {
    let stdout = directives.iter().any(|directive| directive.entry.stdout.is_some()).then(Vec::new);
    let (mut directive_matches, source) =
        (DirectiveMatches { stdout, ..DirectiveMatches::default() }, text::strip_bom(source));
    let mut lines: Vec<_> = directives
        .iter()
        .flat_map(|directive| {
            lines_to_search(source, directive).map(move |start| (start, directive))
        })
        .collect();
    lines.sort_by_key(|(start, _)| *start);
    let (mut rest, mut line, mut counted) = (Cow::Borrowed(source), 1, 0);
    for (start, directive) in lines {
        line +=
            source[std::mem::replace(&mut counted, start)..start].find_iter("\n").count() as u32;
        for found in
            directive.pattern.captures_iter(source[start..].lines().next().unwrap_or_default())
        {
            directive_matches.add(directive, &found, line);
            let read = rest.to_mut()[start..][found.get_match().range()].iter_mut();
            read.filter(|byte| crate::lexer::is_word(**byte) || b"%~".contains(byte))
                .for_each(|byte| *byte = b' ');
        }
    }
    (directive_matches, rest)
}

/// The starts of the lines in which a match begins. One search of the whole source finds them many
/// times faster than a search of each line.
fn lines_to_search(source: &[u8], directive: &Directive) -> impl Iterator<Item = usize> {
    let mut from = Some(0);
    std::iter::from_fn(move || {
        let at = directive.pattern.find_at(source, from?)?.start();
        from = source[at..].find_byte(b'\n').map(|end| at + end + 1);
        Some(source[..at].rfind_byte(b'\n').map_or(0, |end| end + 1))
    })
}

impl DirectiveMatches {
    fn add(
        &mut self,
        Directive { severity, flags, entry, .. }: &Directive,
        found: &Captures,
        line: u32,
    ) {
        let fill = |template: &[u8]| {
            let value = |reference: &Captures| match (group_number(reference), &reference[1]) {
                (Some(group), _) => {
                    found.get(group).map_or(Vec::new(), |group| group.as_bytes().into())
                }
                (None, b"line") => line.to_string().into(),
                (None, dollar) => dollar.into(),
            };
            reference().replace_all(template, value).into_owned()
        };
        if let Some((expected, template)) = self.stdout.as_mut().zip(entry.stdout.as_ref()) {
            expected.extend(fill(template.as_bytes()).into_iter().chain([b'\n']));
            self.first_output_line.get_or_insert(line);
        }
        let stderr_has = |text: &String| {
            Some(Flag {
                info: flags::named(b"STDERR_HAS")?,
                value: fill(text.as_bytes()),
                quoted: true,
                line,
            })
        };
        self.flags.extend(entry.stderr_has.iter().filter_map(stderr_has));
        self.flags.extend(flags.iter().map(|flag| Flag {
            value: fill(&flag.value),
            line,
            ..flag.clone()
        }));
        self.is_helper |= entry.helper;
        if severity.is_some() {
            let (written, text) = (
                text::brief(fill(entry.line.as_bytes())),
                text::one_line(fill(entry.text.as_bytes()).trim_ascii()),
            );
            let Some(at) = target_line(&written, line) else {
                return self
                    .problems
                    .push(HeaderDiagnostic::error(line, format!("`{written}` points at no line")));
            };
            let place = if text.is_empty() { Place::WholeLine(at) } else { Place::Line(at) };
            self.diagnostics.push(ExpectedDiagnostic { severity: *severity, place, text });
        }
    }
}

/// Parses a line number, or an offset such as `+1` from the line `own`. Empty text means `own`.
fn target_line(written: &str, own: u32) -> Option<u32> {
    match written.as_bytes() {
        [] => Some(own),
        [b'+' | b'-', ..] => own.checked_add_signed(written.parse().ok()?).filter(|line| *line > 0),
        _ => written.parse().ok(),
    }
}
