//! Tells what a source file is: a program, a helper, or a holder of test functions.

use super::go::{self, Marker};
use crate::lexer::{self, Kind};
use crate::model::{Finding, Form, Language, LanguageKind};
use crate::text;

pub struct Outline {
    pub form: Form,
    pub parts: Vec<String>,
    pub marker: Option<Marker>,
    /// Go's `package main` with no `main` function, which mvm runs without complaint.
    pub lacks_main: bool,
}

pub fn read(source: &[u8], language: &Language, findings: &mut Vec<Finding>) -> Outline {
    let mut outline =
        Outline { form: Form::Program, parts: Vec::new(), marker: None, lacks_main: false };
    let mut code = lexer::tokens(source, &language.syntax)
        .filter(|token| !token.is_comment() && token.kind != Kind::Directive)
        .map(|token| token.body);
    match language.kind {
        LanguageKind::Pascal => match code.next().map(<[u8]>::to_ascii_lowercase).as_deref() {
            Some(b"unit") => outline.form = Form::Unit,
            Some(b"library") => outline.form = Form::Library,
            _ => {}
        },
        LanguageKind::Mettle => {
            outline.form = Form::Unit;
            let (mut previous, mut in_test): (&[u8], bool) = (b"", false);
            // An unclosed comment may have swallowed `main`, and the compiler should say so.
            let last = lexer::tokens(source, &language.syntax).last();
            if last.is_some_and(|last| {
                last.kind == Kind::BlockComment && !source[last.span].ends_with(b"*/")
            }) {
                outline.form = Form::Program;
            }
            for word in code {
                match (std::mem::replace(&mut previous, word), word) {
                    (b"@", b"test") => in_test = true,
                    (b"fn", name) if std::mem::take(&mut in_test) => {
                        outline.parts.push(text::one_line(name));
                    }
                    (b"fn", b"main") => outline.form = Form::Program,
                    _ => {}
                }
            }
        }
        LanguageKind::Go => {
            let file = go::read(source);
            if file.package.is_some_and(|package| package != b"main") {
                outline.form = Form::Unit;
            }
            outline.lacks_main = outline.form == Form::Program && !file.has_main;
            outline.marker = file.marker;
            findings.extend(file.near_misses.into_iter().filter(|_| outline.form == Form::Program));
        }
        LanguageKind::Configured => {}
    }
    outline
}
