//! A FileCheck line, and the search for its pattern.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use fancy_regex::{BytesMode, Regex, RegexBuilder};

use crate::{pattern, text};

#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub kind: CheckKind,
    pub pattern: CheckPattern,
    /// As written, for messages.
    pub text: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckKind {
    /// `CHECK`, or `CHECK-COUNT-n`.
    Times(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

#[derive(Clone, Debug)]
pub(crate) enum PatternPiece {
    Text(Vec<u8>),
    /// `{{regex}}`.
    Regex(String),
    /// `[[NAME:regex]]`.
    Definition {
        name: String,
        regex: String,
    },
    /// `[[NAME]]`.
    Use(String),
}

impl PatternPiece {
    pub(crate) fn defines(&self, variable: &str) -> bool {
        matches!(self, PatternPiece::Definition { name, .. } if name == variable)
    }
}

/// The text that each variable matched last.
pub(crate) type Variables = HashMap<String, Vec<u8>>;

/// It is matched against text in which each run of blanks is one space.
#[derive(Clone, Debug)]
pub(crate) struct CheckPattern(Vec<PatternPiece>);

impl CheckPattern {
    /// Fails for a regex that is not valid.
    pub(crate) fn new(pieces: Vec<PatternPiece>) -> Result<CheckPattern, String> {
        let pattern = CheckPattern(pieces);
        if pattern
            .0
            .iter()
            .any(|piece| matches!(piece, PatternPiece::Regex(_) | PatternPiece::Definition { .. }))
        {
            pattern.compile(&Variables::new())?;
        }
        Ok(pattern)
    }

    pub(crate) fn pieces(&self) -> &[PatternPiece] {
        &self.0
    }

    /// The first match in `text`. The variables that it defines are stored.
    pub(crate) fn find(
        &self,
        text: &[u8],
        variables: &mut Variables,
    ) -> Result<Option<Range<usize>>, String> {
        if let [PatternPiece::Text(plain)] = self.0.as_slice() {
            let plain = single_spaced(plain);
            return Ok(text.find(&plain).map(|start| start..start + plain.len()));
        }
        let regex = self.compile(variables)?;
        let Some(found) = regex.captures(text).map_err(|error| error.to_string())? else {
            return Ok(None);
        };
        for (index, piece) in self.0.iter().enumerate() {
            if let (PatternPiece::Definition { name, .. }, Some(value)) =
                (piece, found.name(&format!("v{index}")))
            {
                variables.insert(name.clone(), text[value.range()].to_vec());
            }
        }
        Ok(found.get(0).map(|whole| whole.range()))
    }

    fn compile(&self, variables: &Variables) -> Result<Regex, String> {
        let mut source = String::new();
        for (index, piece) in self.0.iter().enumerate() {
            _ = match piece {
                PatternPiece::Text(plain) => write!(source, "{}", literal(&single_spaced(plain))),
                PatternPiece::Regex(regex) => write!(source, "(?:{})", translated(regex)),
                PatternPiece::Definition { regex, .. } => {
                    write!(source, "(?<v{index}>{})", translated(regex))
                }
                PatternPiece::Use(name) => {
                    match self.0[..index].iter().rposition(|piece| piece.defines(name)) {
                        Some(definition) => write!(source, r"\k<v{definition}>"),
                        None => write!(
                            source,
                            "{}",
                            literal(variables.get(name).map_or(&[], Vec::as_slice))
                        ),
                    }
                }
            };
        }
        let mode = if source.is_ascii() { BytesMode::Ascii } else { BytesMode::UnicodeBytes };
        let built = RegexBuilder::new(&source).bytes_mode(mode).multi_line(true).build();
        built.map_err(|error| text::brief(error.to_string()))
    }
}

/// Each run of spaces and tabs becomes one space.
pub(crate) fn single_spaced(text: &[u8]) -> Vec<u8> {
    let mut spaced: Vec<_> =
        text.iter().map(|byte| if *byte == b'\t' { b' ' } else { *byte }).collect();
    spaced.dedup_by(|a, b| *a == b' ' && *b == b' ');
    spaced
}

/// A regex for exactly these bytes.
fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.utf8_chunks().map(|chunk| {
        fancy_regex::escape(chunk.valid()).into_owned()
            + &"[^\\x00-\\x7F]".repeat(chunk.invalid().len())
    });
    escaped.collect()
}

/// As in FileCheck, a negated class does not match a line break, and tabs count as spaces.
fn translated(regex: &str) -> String {
    let regex = single_spaced(regex.as_bytes());
    let replaced =
        pattern!(r"\\.|\[\^[\]-]?").replace_all(&regex, |found: &regex::bytes::Captures| {
            match &found[0] {
                br"\t" => b" ".to_vec(),
                class @ [b'[', ..] => [class, br"\n"].concat(),
                escape => escape.to_vec(),
            }
        });
    replaced.to_str_lossy().into()
}
