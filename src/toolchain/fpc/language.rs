//! Pascal's comments, and how to tell a unit from a program.

use crate::lexer::{self, Kind, Syntax};
use crate::model::{Conventions, Language, Outline, SourceKind};

pub(crate) fn language() -> Language {
    Language {
        name: "Pascal".into(),
        toolchains: Vec::new(),
        extensions: vec!["pp".into(), "pas".into()],
        syntax: Syntax::pascal(),
        conventions: Conventions {
            outline,
            exit_words: &["halt", "runerror"],
            ..Conventions::NONE
        },
    }
}

fn outline(source: &[u8]) -> Outline {
    let syntax = Syntax::pascal();
    let first = lexer::tokens(source, &syntax)
        .find(|token| !token.is_comment() && token.kind != Kind::Directive);
    let kind = match first.map(|token| token.body.to_ascii_lowercase()).as_deref() {
        Some(b"unit") => SourceKind::Unit,
        Some(b"library") => SourceKind::Library,
        _ => SourceKind::Program,
    };
    Outline { kind, ..Outline::default() }
}
