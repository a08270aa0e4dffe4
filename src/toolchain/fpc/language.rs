//! Pascal's comments, and how to tell a unit from a program.

use crate::lexer::{self, Kind, Strings, Syntax};
use crate::model::{Conventions, Language, Outline, SourceKind};

pub(crate) fn language() -> Language {
    Language {
        name: "Pascal".into(),
        toolchains: Vec::new(),
        extensions: vec!["pp".into(), "pas".into()],
        syntax: syntax(),
        conventions: Conventions {
            outline,
            exit_words: &["halt", "runerror"],
            ..Conventions::NONE
        },
    }
}

pub(crate) fn syntax() -> Syntax {
    Syntax {
        block_comments: vec![("{".into(), "}".into()), ("(*".into(), "*)".into())],
        nested_comments: true,
        strings: Strings::Pascal,
        ..Syntax::c_like()
    }
}

fn outline(source: &[u8]) -> Outline {
    let syntax = syntax();
    let first = lexer::tokens(source, &syntax)
        .find(|token| !token.is_comment() && token.kind != Kind::Directive);
    let kind = match first.map(|token| token.body.to_ascii_lowercase()).as_deref() {
        Some(b"unit") => SourceKind::Unit,
        Some(b"library") => SourceKind::Library,
        _ => SourceKind::Program,
    };
    Outline { kind, ..Outline::default() }
}
