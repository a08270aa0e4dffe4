//! Reads expectations that stand among the code: `//~ ERROR text` and `// CHECK: text`.

use std::fmt::Write;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use crate::lexer::{self, Kind, Syntax, Token};
use crate::model::{Check, CheckKind, ExpectedDiagnostic, HeaderDiagnostic, Place, Severity};
use crate::{pattern, text};

#[derive(Default)]
pub(super) struct Annotations {
    pub diagnostics: Vec<ExpectedDiagnostic>,
    pub checks: Vec<Check>,
}

impl Annotations {
    fn add(&mut self, comment: &Token, with_mark: &[u8], tilde: &str) -> Result<(), String> {
        if let Some((name, expected)) = check_directive(comment) {
            self.checks.push(check(name, expected, comment.line, &self.checks)?);
            return Ok(());
        }
        for written in with_mark.split_str(tilde).skip(1) {
            self.diagnostics.extend(diagnostic(written, comment.line, self.diagnostics.last())?);
        }
        Ok(())
    }

    pub(super) fn expect_error(&self) -> bool {
        self.diagnostics.iter().any(|expected| expected.severity == Some(Severity::Error))
    }
}

pub(super) fn is_annotation(comment: &Token) -> bool {
    comment.body.starts_with(b"~") || check_directive(comment).is_some()
}

pub(super) fn read(
    source: &[u8],
    syntax: &Syntax,
    problems: &mut Vec<HeaderDiagnostic>,
) -> Annotations {
    let mut found = Annotations::default();
    let tilde = format!("{}~", syntax.line_comment.as_deref().unwrap_or("//"));
    for comment in lexer::tokens(source, syntax).filter(Token::is_comment) {
        let before = (found.diagnostics.len(), found.checks.len(), problems.len());
        if comment.kind == Kind::LineComment {
            let added = found.add(&comment, &source[comment.span.clone()], &tilde);
            problems
                .extend(added.err().map(|problem| HeaderDiagnostic::error(comment.line, problem)));
        }
        if before == (found.diagnostics.len(), found.checks.len(), problems.len()) {
            problems.extend(super::near_miss::in_comment(&comment, syntax));
        }
    }
    found
}

/// `None` for other uses of `//~`, such as code that an editor commented out.
fn diagnostic(
    written: &[u8],
    own_line: u32,
    previous: Option<&ExpectedDiagnostic>,
) -> Result<Option<ExpectedDiagnostic>, String> {
    let shape = pattern!(r"(?s)^[ \t]*(\^*|\||\?)[ \t]*([A-Za-z][A-Za-z0-9_]*)(?:$|\s|:\s|:$)(.*)");
    let Some((_, [pointer, word, expected])) = shape.captures(written).map(|c| c.extract()) else {
        return Ok(None);
    };
    let Some(severity) = Severity::parse(word) else {
        let word = text::brief(word);
        let near = |kind: &&str| strsim::damerau_levenshtein(&word.to_uppercase(), kind) <= 1;
        let is_capitals = word.len() > 2 && word == word.to_uppercase();
        if pointer.is_empty() && !is_capitals && !["ERROR", "WARNING"].iter().any(near) {
            return Ok(None);
        }
        return Err(format!("unknown annotation `{word}`; write ERROR, WARNING, NOTE or HINT"));
    };
    let place = match pointer {
        b"?" => Some(Place::Elsewhere),
        b"|" => previous.map(|previous| previous.place),
        carets => {
            own_line.checked_sub(carets.len() as u32).filter(|line| *line > 0).map(Place::Line)
        }
    };
    let place = place.ok_or("the annotation points at no line; check its ^ or | marks")?;
    let text = text::one_line(expected.trim_ascii());
    Ok(Some(ExpectedDiagnostic { severity: Some(severity), place, text }))
}

fn check_directive<'a>(comment: &Token<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let (name, expected) = comment.body.trim_ascii().split_once_str(":")?;
    let is_name = |byte: &u8| byte.is_ascii_uppercase() || b"-_0123456789".contains(byte);
    let suffix = name.strip_prefix(b"CHECK")?;
    (matches!(suffix, [] | [b'-' | b'_', ..]) && suffix.iter().all(is_name))
        .then_some((name, expected.trim_ascii()))
}

fn check(name: &[u8], expected: &[u8], line: u32, earlier: &[Check]) -> Result<Check, String> {
    let text = format!("{}: {}", text::brief(name), text::brief(expected));
    let kind = match name {
        b"CHECK" => CheckKind::Somewhere,
        b"CHECK-NEXT" => CheckKind::Next,
        b"CHECK-NOT" => CheckKind::Not,
        _ => {
            return Err(format!(
                "`{text}` would never be checked; use CHECK, CHECK-NEXT or CHECK-NOT"
            ));
        }
    };
    if expected.is_empty() {
        return Err(format!("`{text}` has no pattern; give it one"));
    }
    if kind == CheckKind::Next && earlier.iter().all(|check| check.kind == CheckKind::Not) {
        return Err(format!("`{text}` follows no CHECK; make it a CHECK"));
    }
    let pattern = compile(expected).map_err(|problem| format!("`{text}`: {problem}"))?;
    Ok(Check { kind, pattern, text, line })
}

/// Text is literal, except that any run of blanks matches any other, and `{{...}}` is a regex.
fn compile(mut expected: &[u8]) -> Result<Regex, String> {
    let mut pattern = String::new();
    loop {
        let (literal, regex) = match expected.split_once_str("{{") {
            Some((literal, regex)) => (literal, Some(regex)),
            None => (expected, None),
        };
        if pattern!(r"\[\[(#|@LINE|\$?[A-Za-z_]\w*(:|\]\]))").is_match(literal) {
            return Err(
                r"FileCheck's [[variables]] are not supported; write {{\[\[}} for brackets".into(),
            );
        }
        let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
        for run in literal.chunk_by(|a, b| is_blank(a) && is_blank(b)) {
            if is_blank(&run[0]) {
                pattern.push_str("[ \t]+");
            } else {
                _ = write!(pattern, "\\x{:02X}", run[0]);
            }
        }
        let Some(regex) = regex else { break };
        let close = regex.find("}}").ok_or("{{ is not closed; add }}")?;
        // In `{{a{2}}}` the first brace belongs to the regex.
        let close = close + regex[close + 2..].iter().take_while(|byte| **byte == b'}').count();
        let (regex, rest) = (regex[..close].to_str_lossy(), &regex[close + 2..]);
        _ = write!(pattern, "(?{}:{regex})", if regex.is_ascii() { "" } else { "u" });
        expected = rest;
    }
    RegexBuilder::new(&pattern).unicode(false).build().map_err(|error| {
        let error = error.to_string();
        format!("correct the regex ({})", text::brief(error.lines().last().unwrap_or_default()))
    })
}
