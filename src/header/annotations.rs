//! Reads expectations that stand among the code: `//~ ERROR text` and `// CHECK: text`.

use bstr::ByteSlice;

use super::check;
use crate::lexer::{self, Kind, Syntax, Token};
use crate::model::{Check, ExpectedDiagnostic, HeaderDiagnostic, Place, Severity};
use crate::{pattern, text};

#[derive(Default)]
pub(super) struct Annotations {
    pub diagnostics: Vec<ExpectedDiagnostic>,
    pub checks: Vec<Check>,
}

impl Annotations {
    fn add(&mut self, comment: &Token, with_mark: &[u8], tilde: &str) -> Result<(), String> {
        if let Some((name, expected)) = check::split(comment.body) {
            self.checks.push(check::read(name, expected, comment.line, &self.checks)?);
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
    comment.body.starts_with(b"~") || check::split(comment.body).is_some()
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
