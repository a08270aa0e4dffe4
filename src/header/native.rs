//! Reads the `%FLAG` words of testtool's own dialect. A word that looks like a flag is either
//! read or reported as an error, never passed over.

use bstr::ByteSlice;

use super::{Flag, FlagInfo, Shape, Value, Vocabulary, flags};
use crate::lexer::{self, Kind, Syntax, Token};
use crate::model::HeaderDiagnostic;
use crate::{limits, pattern, text};

/// The flags of one file.
#[derive(Default)]
pub(super) struct Header {
    pub flags: Vec<Flag>,
    pub problems: Vec<HeaderDiagnostic>,
    /// The header names a real flag, even if it is misspelt or its value is unusable.
    pub has_flags: bool,
}

pub(super) fn read(source: &[u8], syntax: &Syntax, vocabulary: &Vocabulary) -> Header {
    let mut reader = Reader { header: Header::default(), vocabulary };
    let Some(last_percent) = source.rfind_byte(b'%') else { return reader.header };
    let has_shebang = source.starts_with(b"#!") && !source.starts_with(b"#![");
    let mut before_code = true;
    // Adjacent line comments are read as one, to detect a value that continues on the next line.
    let (mut comment, mut lines) = (Vec::new(), 0..0);
    for token in lexer::tokens(source, syntax) {
        if token.span.start > last_percent && !(before_code && token.line == lines.end) {
            break;
        } else if token.line == 1 && has_shebang {
            continue;
        } else if token.kind == Kind::Directive {
            reader.check_unread(&token);
        } else if !token.is_comment() {
            before_code = false;
        } else if !before_code || super::annotations::is_annotation(&token) {
            reader.check_unread(&token);
        } else {
            if token.kind != Kind::LineComment || token.line != lines.end {
                reader.read_comment(&std::mem::take(&mut comment), lines.start);
                lines.start = token.line;
            }
            comment.extend(without_decoration(token.body).iter().chain(b"\n"));
            lines.end = if token.kind == Kind::LineComment { token.line + 1 } else { 0 };
        }
    }
    reader.read_comment(&comment, lines.start);
    reader.header
}

/// Parses a string of flags, as in a `[[rule]]`. Unlike in a header, every word must be a flag.
pub(crate) fn parse(written: &str) -> Result<Vec<Flag>, String> {
    let mut reader = Reader { header: Header::default(), vocabulary: &Vocabulary::default() };
    reader.read_comment(written.as_bytes(), 1);
    let Header { flags, problems, .. } = reader.header;
    match problems.into_iter().next() {
        Some(problem) => Err(problem.message),
        None if (Words { rest: written.as_bytes(), line: 1 }).count() > flags.len() => {
            Err("every word must be a known %FLAG; `testtool --help` lists them".into())
        }
        None => Ok(flags),
    }
}

/// Doc comments and banners repeat a comment mark: `///`, `/**`, `##`, `;;`.
fn without_decoration(comment: &[u8]) -> &[u8] {
    &comment[comment.iter().take_while(|byte| b"/*!#;-".contains(byte)).count()..]
}

struct Reader<'a> {
    header: Header,
    vocabulary: &'a Vocabulary,
}

impl Reader<'_> {
    fn error(&mut self, line: u32, message: String) {
        self.header.problems.push(HeaderDiagnostic::error(line, message));
    }

    /// Reports a flag in a place where none is read. In the middle of a sentence it is prose.
    fn check_unread(&mut self, comment: &Token) {
        for (text, line) in comment.body.lines().zip(comment.line..) {
            let words: Vec<_> =
                without_decoration(text).fields().filter(|word| *word != b"*").collect();
            let is_flag = |(index, written): (usize, &&[u8])| {
                let word = FlagWord::at(written.strip_prefix(b"%")?)?;
                let is_exact =
                    flags::named(word.name).is_some_and(|info| word.name == info.name.as_bytes());
                let is_meant = match index {
                    0 if line == comment.line => word.meant().is_some() || word.has_value,
                    0 => is_exact,
                    _ => {
                        is_exact
                            && (word.has_value
                                || (index + 1 == words.len()
                                    && written.len() == word.name.len() + 1))
                    }
                };
                (is_meant && !self.ignores(&word)).then(|| text::brief(word.name))
            };
            if let Some(name) = words.iter().enumerate().find_map(is_flag) {
                return self.error(
                    line,
                    format!("%{name} is not read here; move it to a comment above the code"),
                );
            }
        }
    }

    fn ignores(&self, word: &FlagWord) -> bool {
        flags::named(word.name).is_none() && self.vocabulary.ignores_flag(word.name)
    }

    fn read_comment(&mut self, comment: &[u8], line: u32) {
        if !comment.contains(&b'%') {
            return;
        } else if comment.len() as u64 > limits::HEADER {
            let limit = limits::describe(limits::HEADER);
            let message = format!("the header is larger than the limit of {limit}; shorten it");
            return self.error(line, message);
        }
        let words: Vec<_> = Words { rest: comment, line }.collect();
        for (index, &(word, line)) in words.iter().enumerate() {
            let following = &words[index + 1..];
            let written = word.strip_prefix(b"%").unwrap_or_default();
            let (name, value) = match written.split_once_str("=") {
                Some((name, value)) => (name, Some(value)),
                None => (written, None),
            };
            let Some(info) = flags::named(name) else {
                self.check_prose(word, following.first().map(|next| next.0), line);
                continue;
            };
            self.header.has_flags = true;
            match flag(info, value, line) {
                Ok(flag) => {
                    let lost = check_value_continuation(&flag, following, self.vocabulary);
                    lost.into_iter().for_each(|message| self.error(line, message));
                    self.header.flags.push(flag);
                }
                Err(message) => self.error(line, message),
            }
        }
    }

    /// Reports a flag that is unknown, or hidden in a longer word. Quoted prose and URLs are
    /// exempt.
    fn check_prose(&mut self, word: &[u8], next: Option<&[u8]>, line: u32) {
        if word.starts_with(b"\"") && word.rfind_byte(b'"') > Some(0)
            || (word.contains_str("://") && !word.starts_with(b"%"))
        {
            return;
        }
        if word == b"%"
            && let Some(next) = next.and_then(FlagWord::at)
            && let Some(info) = flags::named(next.name)
            && (next.has_value || next.name == info.name.as_bytes())
        {
            self.header.has_flags = true;
            return self.error(line, format!("`% {0}` is not read; write %{0}", info.name));
        }
        let mut candidates = word.split_str("%").skip(1).filter_map(FlagWord::at);
        let Some(found) = candidates.find(|word| word.looks_like_flag() && !self.ignores(word))
        else {
            return;
        };
        self.header.has_flags |= found.meant().is_some();
        let name = text::brief(found.name);
        let ignore = format!("add \"%{name}\" to ignore_flags in testtool.toml");
        let message = match (flags::named(found.name), found.meant()) {
            (Some(_), _) => format!(
                "%{name} is not read inside `{}`; put spaces around it, or quotes if it is prose",
                text::brief(word)
            ),
            _ if let Some(dialect) = self.vocabulary.dialect_of(found.name) => {
                format!("%{name} is a flag of {dialect}; use --dialect={dialect}, or {ignore}")
            }
            (None, Some(meant)) => format!("unknown flag %{name}; did you mean %{}?", meant.name),
            (None, None) => format!("unknown flag %{name}; use one from --help, or {ignore}"),
        };
        self.error(line, message);
    }
}

/// The name that follows a `%`.
struct FlagWord<'a> {
    name: &'a [u8],
    has_value: bool,
}

impl<'a> FlagWord<'a> {
    fn at(after_percent: &'a [u8]) -> Option<FlagWord<'a>> {
        let name = pattern!(r"^[A-Za-z]\w*(?:-\w+)*").find(after_percent)?.as_bytes();
        Some(FlagWord { name, has_value: after_percent.get(name.len()) == Some(&b'=') })
    }

    fn meant(&self) -> Option<&'static FlagInfo> {
        super::nearest(self.name, flags::FLAGS)
    }

    /// `%t2` and `%d` are prose.
    fn looks_like_flag(&self) -> bool {
        self.has_value || !self.name.iter().any(u8::is_ascii_lowercase) || self.meant().is_some()
    }
}

fn flag(info: &'static FlagInfo, value: Option<&[u8]>, line: u32) -> Result<Flag, String> {
    let (name, written) = (info.name, value.unwrap_or_default());
    let quotes = written.iter().filter(|byte| **byte == b'"').count();
    // Text and options lose only their outer quotes, because compiler messages contain quotes, and
    // options are split into words later.
    let (unquoted, has_misplaced_quotes) = match (info.shape, written) {
        (Shape::Text, [b'"', inside @ .., b'"']) => (inside.to_vec(), inside.contains_str("\\\"")),
        (Shape::Options, [b'"', inside @ .., b'"'] | inside) => (inside.to_vec(), false),
        (shape, _) => (written.replace("\"", ""), shape == Shape::Text && quotes > 0),
    };
    let glued = || {
        let unquoted = pattern!(r#""[^"]*""#).replace_all(written, b"");
        let known = |after| {
            flags::named(FlagWord::at(after)?.name).filter(|i| after.starts_with_str(i.name))
        };
        unquoted.split_str("%").skip(1).find_map(known)
    };
    Err(match info.value {
        _ if quotes % 2 == 1 => format!("%{name} has an unclosed quote; close it"),
        _ if let Some(glued) = glued() => {
            format!("%{} is read as part of %{name}; put a space before it", glued.name)
        }
        _ if has_misplaced_quotes => format!(
            "%{name} needs its whole text in quotes, and no \\ before those inside: %{name}=\"no \"x\" here\""
        ),
        _ if name.ends_with("_LACKS") && matches!(written, [b'\'', .., b'\'']) => {
            format!("%{name} would search for the single quotes too; use double quotes")
        }
        Value::None if value.is_some() => format!("%{name} takes no value; write %{name}"),
        Value::Required(_) if unquoted.trim_ascii().is_empty() => {
            format!("%{name} needs a value, such as {}", info.example())
        }
        _ => return Ok(Flag { info, value: unquoted, quoted: quotes > 0, line }),
    })
}

/// An unquoted value ends at the first space. Returns an error if a later word seems meant as part
/// of the value.
fn check_value_continuation(
    flag: &Flag,
    following: &[(&[u8], u32)],
    vocabulary: &Vocabulary,
) -> Option<String> {
    let mut prose = following.iter().take_while(|(word, _)| !word.starts_with(b"%"));
    let &(next, next_line) = prose.clone().next()?;
    let (name, value) = (flag.info.name, text::brief(&flag.value));
    let lost = |word: &[u8], fixed: String| {
        Some(format!("`{}` is not part of %{name}; write {fixed}", text::brief(word)))
    };
    let quoted_with = |word| lost(word, format!("%{name}=\"{value} {}\"", text::brief(word)));
    let item = next.trim_with(|c| c == ',');
    let listed =
        || lost(next, format!("%{name}={},{}", value.trim_end_matches(','), text::brief(item)));
    let adjoins = next_line == flag.line && !flag.quoted && next != b"*";
    match flag.info.shape {
        Shape::Options | Shape::Arguments
            if let Some((option, _)) = prose.find(|(word, line)| {
                (*line == flag.line || *word == next)
                    && pattern!(r"^(--?|@)[A-Za-z]").is_match(word)
            }) =>
        {
            quoted_with(option)
        }
        Shape::Remark => None,
        _ if flag.value.is_empty() => None,
        _ if !flag.quoted && (flag.value.ends_with(b",") || next.starts_with(b",")) => listed(),
        Shape::Arguments | Shape::Words | Shape::Text if adjoins => quoted_with(next),
        Shape::Texts if adjoins => listed(),
        Shape::Text | Shape::Texts if next_line <= flag.line + 1 && next.starts_with(b"\"") => {
            lost(next, format!("%{name} again before it"))
        }
        Shape::Targets
            if adjoins && prose.clone().any(|(word, _)| vocabulary.names_target(word)) =>
        {
            lost(
                next,
                format!("the whole list with commas and no spaces, like {}", flag.info.example()),
            )
        }
        Shape::Paths if adjoins && pattern!(r"\w[./]\w").is_match(next) => listed(),
        _ => None,
    }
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
