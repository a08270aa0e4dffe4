//! Mettle's comments, and how to find `main` and the `@test` functions.

use crate::lexer::{self, Kind, Syntax};
use crate::model::{Conventions, Language, Outline, SourceKind};
use crate::text;

pub(crate) fn language() -> Language {
    Language {
        name: "Mettle".into(),
        toolchains: Vec::new(),
        extensions: vec!["mettle".into()],
        syntax: syntax(),
        conventions: Conventions { outline, files_have_subtests: true, ..Conventions::NONE },
    }
}

fn syntax() -> Syntax {
    Syntax { nested_comments: true, ..Syntax::c_like() }
}

fn outline(source: &[u8]) -> Outline {
    let mut outline = Outline { kind: SourceKind::Unit, ..Outline::default() };
    let (mut previous, mut in_test): (&[u8], bool) = (b"", false);
    for token in lexer::tokens(source, &syntax()) {
        // An unclosed comment may have swallowed `main`, and the compiler should say so.
        if token.kind == Kind::BlockComment && !source[token.span.clone()].ends_with(b"*/") {
            outline.kind = SourceKind::Program;
        } else if !token.is_comment() {
            let word = &source[token.span];
            match (std::mem::replace(&mut previous, word), word) {
                (b"@", b"test") => in_test = true,
                (b"fn", name) if std::mem::take(&mut in_test) => {
                    outline.subtests.push(text::one_line(name))
                }
                (b"fn", b"main") => outline.kind = SourceKind::Program,
                _ => {}
            }
        }
    }
    outline
}
