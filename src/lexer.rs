//! Splits source text into comments, strings, words and symbols: just enough to find what
//! tests say in their comments. It accepts any bytes and never fails.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;
use serde::Deserialize;

/// Enough of a language's lexical rules to tell comments from code and strings.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub line_comment: Option<String>,
    pub block_comments: Vec<(String, String)>,
    pub nested_comments: bool,
    pub strings: Strings,
}

impl Syntax {
    pub(crate) fn c_like() -> Syntax {
        Syntax {
            line_comment: Some("//".into()),
            block_comments: vec![("/*".into(), "*/".into())],
            nested_comments: false,
            strings: Strings::C,
        }
    }
    pub(crate) fn pascal() -> Syntax {
        Syntax {
            block_comments: vec![("{".into(), "}".into()), ("(*".into(), "*)".into())],
            nested_comments: true,
            strings: Strings::Pascal,
            ..Syntax::c_like()
        }
    }

    pub(crate) fn go() -> Syntax {
        Syntax { strings: Strings::Go, ..Syntax::c_like() }
    }

    pub(crate) fn rust() -> Syntax {
        Syntax { strings: Strings::Rust, nested_comments: true, ..Syntax::c_like() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Strings {
    /// `"..."` and `'.'`, with backslash escapes, on one line.
    C,
    /// As C, and raw strings in backquotes.
    Go,
    /// As C, but over many lines, and `r#"..."#`.
    Rust,
    /// `'...'` without escapes, and the multi-line forms of newer compilers.
    Pascal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    LineComment,
    BlockComment,
    /// Pascal's `{$...}`.
    Directive,
    String,
    Word,
    Symbol,
}

#[derive(Clone, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub span: Range<usize>,
    /// Without the marks around a comment or directive.
    pub body: &'a [u8],
    pub line: u32,
    pub last_line: u32,
}

impl<'a> Token<'a> {
    pub(crate) fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::BlockComment)
    }

    /// A directive's name in lower case, and its argument.
    pub(crate) fn directive(&self) -> Option<(Vec<u8>, &'a [u8])> {
        (self.kind == Kind::Directive).then(|| split_directive(self.body))
    }
}

pub(crate) fn split_directive(body: &[u8]) -> (Vec<u8>, &[u8]) {
    let (name, argument) = body.split_at(body.iter().take_while(|byte| is_word(**byte)).count());
    (name.to_ascii_lowercase(), argument.trim_ascii())
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Every run of word characters, comments and strings included.
pub(crate) fn words(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    source.split(|byte| !is_word(*byte) || !byte.is_ascii()).filter(|word| !word.is_empty())
}

pub(crate) struct Lexer<'a> {
    source: &'a [u8],
    syntax: &'a Syntax,
    at: usize,
    line: u32,
    nesting: bool,
    /// A nested comment ran to the end of the file. Trying again would take quadratic time.
    nesting_failed: bool,
}

pub(crate) fn tokens<'a>(source: &'a [u8], syntax: &'a Syntax) -> Lexer<'a> {
    let at = source.len() - crate::text::strip_bom(source).len();
    Lexer { source, syntax, at, line: 1, nesting: syntax.nested_comments, nesting_failed: false }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let blank = self.source[self.at..].iter().take_while(|byte| **byte <= b' ').count();
        self.advance(blank);
        let (start, line) = (self.at, self.line);
        let rest = self.source.get(start..).filter(|rest| !rest.is_empty())?;
        let (kind, length, body) = self.comment(rest).unwrap_or_else(|| {
            let (kind, length) = match self.string(rest) {
                Some(length) => (Kind::String, length),
                None if is_word(rest[0]) => {
                    (Kind::Word, rest.iter().take_while(|byte| is_word(**byte)).count())
                }
                None => (Kind::Symbol, 1),
            };
            (kind, length, &rest[..length])
        });
        self.advance(length);
        Some(Token { kind, span: start..self.at, body, line, last_line: self.line })
    }
}

impl<'a> Lexer<'a> {
    fn advance(&mut self, length: usize) {
        let passed = &self.source[self.at..self.at + length];
        self.line += passed.iter().filter(|byte| **byte == b'\n').count() as u32;
        self.at += length;
    }

    fn comment(&mut self, rest: &'a [u8]) -> Option<(Kind, usize, &'a [u8])> {
        let syntax = self.syntax;
        // Try block comments first, because Lua's `--[[` begins with its line comment mark, `--`.
        let block = syntax.block_comments.iter().find(|(open, _)| rest.starts_with_str(open));
        let Some((open, close)) = block else {
            let mark = syntax.line_comment.as_ref().filter(|mark| rest.starts_with_str(mark))?;
            let body = &rest[mark.len()..];
            let length = match syntax.strings {
                Strings::Pascal => body.find_byteset(b"\r\n"),
                _ => body.find_byte(b'\n'),
            };
            let body = &body[..length.unwrap_or(body.len())];
            return Some((Kind::LineComment, mark.len() + body.len(), body));
        };
        let inside = &rest[open.len()..];
        let end = self.nested_end(inside, open, close).or_else(|| inside.find(close));
        let body = &inside[..end.unwrap_or(inside.len())];
        let length = rest.len().min(open.len() + body.len() + close.len());
        let directive = body.strip_prefix(b"$").filter(|_| syntax.strings == Strings::Pascal);
        let Some(directive) = directive else { return Some((Kind::BlockComment, length, body)) };
        let (name, mode) = split_directive(directive);
        if name == b"mode" {
            let flat = ["delphi", "delphiunicode", "tp", "macpas", "iso", "extendedpascal"];
            self.nesting = !flat.iter().any(|flat| mode.eq_ignore_ascii_case(flat.as_bytes()));
        }
        Some((Kind::Directive, length, directive))
    }

    fn nested_end(&mut self, inside: &[u8], open: &str, close: &str) -> Option<usize> {
        if !self.nesting || self.nesting_failed {
            return None;
        }
        let (mut depth, mut at) = (1, 0);
        while at < inside.len() {
            if inside[at..].starts_with_str(close) {
                depth -= 1;
                if depth == 0 {
                    return Some(at);
                }
                at += close.len();
            } else if inside[at..].starts_with_str(open) {
                depth += 1;
                at += open.len();
            } else {
                at += 1;
            }
        }
        self.nesting_failed = true;
        None
    }

    /// The length of the string or character literal that starts here. An unclosed quote is usually
    /// not taken as a literal, so that it does not hide the comments after it.
    fn string(&self, rest: &[u8]) -> Option<usize> {
        let until = |from: usize, close: &[u8]| {
            memmem::find(&rest[from..], close).map(|at| from + at + close.len())
        };
        match (self.syntax.strings, rest) {
            (Strings::Pascal | Strings::Go, [b'`', ..]) => until(1, b"`"),
            (Strings::Pascal, [b'\'', b'\'', b'\'', b'\r' | b'\n', ..]) => until(3, b"'''"),
            (Strings::Pascal, [b'\'', inside @ ..]) => {
                inside.find_byteset(b"'\r\n").filter(|at| inside[*at] == b'\'').map(|at| at + 2)
            }
            (Strings::Pascal, _) => None,
            (Strings::Rust, [b'r', after @ ..]) => {
                let hashes = after.iter().take_while(|byte| **byte == b'#').count();
                let close = [b"\"", &after[..hashes]].concat();
                (after.get(hashes) == Some(&b'"'))
                    .then(|| until(2 + hashes, &close).unwrap_or(rest.len()))
            }
            (strings, [b'"', ..]) => escaped_string(rest, strings == Strings::Rust),
            // A lone quote is a Rust lifetime or a C digit separator.
            (_, [b'\'', b'\\', _, b'\'', ..]) => Some(4),
            (_, [b'\'', _, b'\'', ..]) => Some(3),
            _ => None,
        }
    }
}

fn escaped_string(rest: &[u8], spans_lines: bool) -> Option<usize> {
    let mut at = 1;
    loop {
        match rest.get(at) {
            Some(b'"') => return Some(at + 1),
            Some(b'\n') if !spans_lines => return None,
            // Trying again at each escaped quote would take quadratic time.
            None => return Some(rest.len()),
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comments(source: &str, syntax: &Syntax) -> Vec<String> {
        let comments = tokens(source.as_bytes(), syntax).filter(Token::is_comment);
        comments.map(|token| token.body.to_str_lossy().into()).collect()
    }

    #[test]
    fn pascal_comments_nest_until_a_flat_mode() {
        let source = "{a{b}c} '{no}' (*d*) {$mode delphi} {e{f} x } // g";
        assert_eq!(comments(source, &Syntax::pascal()), ["a{b}c", "d", "e{f", " g"]);
    }

    #[test]
    fn marks_in_strings_are_not_comments() {
        assert_eq!(comments("\"\\\"//\" '\"' `\n//` /*a/*b*/ //c", &Syntax::go()), ["a/*b", "c"]);
        assert_eq!(comments("&'a r#\"\"//\"# \"\n//\" /*a/*b*/*/", &Syntax::rust()), ["a/*b*/"]);
    }
}
