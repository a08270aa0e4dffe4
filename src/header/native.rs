//! Finds the flags of testtool's own dialect, and the traps around them.

use bstr::ByteSlice;

use super::flags::{self, Flag, Key, Value};
use crate::lexer::{self, Kind, Token};
use crate::model::{Dialect, Finding, Language, LanguageKind};
use crate::{limits, text};

pub fn read(source: &[u8], language: &Language, findings: &mut Vec<Finding>) -> Vec<Flag> {
    let Some(last_percent) = source.rfind_byte(b'%') else { return Vec::new() };
    let pascal = language.kind == LanguageKind::Pascal;
    let mut flags = Vec::new();
    let (mut in_header, mut before_code) = (true, true);
    for token in lexer::tokens(source, &language.syntax) {
        if token.span.start > last_percent {
            break;
        } else if token.line == 1 && source.starts_with(b"#!") && !source.starts_with(b"#![") {
            continue;
        } else if !token.is_comment() {
            in_header = false;
            before_code &= token.kind == Kind::Directive;
        } else if in_header && (!pascal || source[token.span.start] == b'{') {
            if !super::annotations::is_annotation(&token) {
                // Doc comments begin with one mark more.
                let marks = token.body.iter().take_while(|byte| b"/*!".contains(byte)).count();
                flags.extend(parse(&token.body[marks..], token.line, findings));
            }
            in_header = !pascal;
        } else {
            findings.extend(unread_flag(&token, pascal, before_code));
        }
    }
    flags
}

/// Among the code, a flag that does not begin its comment is taken for prose.
fn unread_flag(comment: &Token, pascal: bool, before_code: bool) -> Option<Finding> {
    let mut words = comment.body.fields().take(if before_code { usize::MAX } else { 1 });
    let named = |word: &[u8]| flags::named(&lexer::split_directive(word.strip_prefix(b"%")?).0);
    let name = words.find_map(named)?.name;
    let place = match comment.kind {
        Kind::BlockComment if pascal => "the first { } comment, before any code or directive",
        _ if pascal => "a { } comment at the top of the file",
        _ => "the comments at the top of the file",
    };
    Some(Finding::warning(comment.line, format!("%{name} is not read here; move it into {place}")))
}

/// Reads the flags in a comment that begins on `line`.
pub fn parse(comment: &[u8], line: u32, findings: &mut Vec<Finding>) -> Vec<Flag> {
    if comment.len() as u64 > limits::HEADER && comment.contains(&b'%') {
        let limit = limits::describe(limits::HEADER);
        let message = format!("the header is larger than the limit of {limit}; shorten it");
        findings.push(Finding::error(line, message));
        return Vec::new();
    }
    let mut flags = Vec::new();
    let mut words = Words { rest: comment, line }.peekable();
    while let Some((word, line)) = words.next() {
        let Some(written) = word.strip_prefix(b"%") else { continue };
        let (next, next_line) = words.peek().copied().unwrap_or_default();
        if written.is_empty()
            && let Some(info) = flags::named(next.split_str("=").next().unwrap_or_default())
            && next.starts_with(info.name.as_bytes())
        {
            let name = info.name;
            findings.push(Finding::warning(line, format!("`% {name}` is not read; write %{name}")));
        }
        match flag(written, line) {
            Ok(flag) => {
                findings.extend(dropped_word(&flag, next, next_line == line));
                flags.push(flag);
            }
            Err(finding) => findings.extend(finding),
        }
    }
    flags
}

fn flag(written: &[u8], line: u32) -> Result<Flag, Option<Finding>> {
    let (name, value) = match written.split_once_str("=") {
        Some((name, value)) => (name, Some(value)),
        None => (written, None),
    };
    let info = flags::named(name).ok_or_else(|| misspelt(name, line))?;
    let (name, example) = (info.name, || info.example());
    if !info.is_in(Dialect::Testtool) {
        let message = format!("%{name} has no effect in this dialect; use --dialect=dotest");
        return Err(Some(Finding::warning(line, message)));
    }
    let written = value.unwrap_or_default();
    let quotes = written.iter().filter(|byte| **byte == b'"').count();
    // Messages quote names, so in a text only the outer quotes are ours.
    let (unquoted, has_odd_quotes) = match written {
        [b'"', inside @ .., b'"'] if info.key.is_text() => {
            (inside.to_vec(), inside.contains_str("\\\""))
        }
        _ => (written.replace("\"", ""), info.key.is_text() && quotes > 0),
    };
    let problem = match info.value {
        _ if quotes % 2 == 1 => format!("%{name} has an unclosed quote; close it"),
        _ if has_odd_quotes => {
            format!(
                "%{name} needs its whole text in quotes, and no \\ before those inside: %{name}=\"no \"x\" here\""
            )
        }
        Value::None if value.is_some() => format!("%{name} takes no value; write %{name}"),
        Value::Required(_) if unquoted.trim_ascii().is_empty() => {
            format!("%{name} needs a value, such as {}", example())
        }
        _ => return Ok(Flag { key: info.key, value: unquoted, quoted: quotes > 0, line }),
    };
    Err(Some(Finding::error(line, problem)))
}

fn misspelt(name: &[u8], line: u32) -> Option<Finding> {
    let (stem, _) = lexer::split_directive(name);
    let meant = flags::named(&stem).or_else(|| flags::nearest(name, Dialect::Testtool))?.name;
    let message = format!("unknown flag %{} is ignored; did you mean %{meant}?", text::brief(name));
    Some(Finding::warning(line, message))
}

/// An unquoted value ends at the first space, and the next word looks like more of it.
fn dropped_word(flag: &Flag, next: &[u8], on_same_line: bool) -> Option<Finding> {
    let is_option = matches!(next, [b'-', letter, ..] if letter.is_ascii_alphabetic())
        || matches!(next, [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic());
    let (name, value, word) = (flag.key.info().name, text::brief(&flag.value), text::brief(next));
    let may_continue = !flag.quoted && next.first().is_some_and(|first| *first != b'%');
    let takes_words = flag.key.is_text() || flag.key == Key::Args;
    let mend = if (matches!(flag.key, Key::Opt | Key::Args) && is_option)
        || (takes_words && may_continue && on_same_line)
    {
        format!("%{name}=\"{value} {word}\"")
    } else if may_continue && flag.value.ends_with(b",") {
        format!("%{name}={value}{word}")
    } else {
        return None;
    };
    Some(Finding::warning(flag.line, format!("`{word}` is not part of %{name}; write {mend}")))
}

/// Words split at white space outside quotes, each with its line.
struct Words<'a> {
    rest: &'a [u8],
    line: u32,
}

impl<'a> Iterator for Words<'a> {
    type Item = (&'a [u8], u32);

    fn next(&mut self) -> Option<Self::Item> {
        self.take_bytes(self.rest.len() - self.rest.trim_ascii_start().len());
        let is_flag = *self.rest.first()? == b'%';
        let mut length = 0;
        while let Some(byte) = self.rest.get(length).filter(|byte| !byte.is_ascii_whitespace()) {
            length += 1;
            let after = &self.rest[length..];
            length += match byte {
                b'"' if is_flag => after.find_byte(b'"').map_or(after.len(), |close| close + 1),
                // A stray quote in prose, as in `5" disk`, must not swallow the flags after it.
                b'"' if length == 1 => after
                    .find_byteset(b"\"\n")
                    .filter(|close| after[*close] == b'"' && !after[..*close].ends_with(b"="))
                    .map_or(0, |close| close + 1),
                _ => 0,
            };
        }
        let line = self.line;
        Some((self.take_bytes(length), line))
    }
}

impl<'a> Words<'a> {
    fn take_bytes(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.iter().filter(|byte| **byte == b'\n').count() as u32;
        self.rest = rest;
        taken
    }
}
