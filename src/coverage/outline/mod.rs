//! Divides a compiler's source into routines and the rest, without a full parser. What it does not
//! recognise counts as a global declaration, whose edit makes every test run.

mod braces;
mod nesting;
mod pascal;

use std::path::Path;

use super::inventory::Inventory;
use crate::files;
use crate::lexer::{self, Kind, Syntax, Token};
use braces::Grammar;
pub(super) use nesting::Part;
use nesting::Routine;

/// A language that a compiler is written in.
#[derive(Clone, Copy)]
pub(super) enum Language {
    Pascal,
    /// Also C++.
    C,
    Rust,
    Go,
}

impl Language {
    /// `compiler` has the other sources, which tell the language of an `.inc` file.
    pub(super) fn of(path: &Path, compiler: &Inventory) -> Option<Language> {
        let is_pascal = |path: &Path| matches!(&*files::extension(path), "pas" | "pp" | "lpr");
        Some(match &*files::extension(path) {
            _ if is_pascal(path) => Language::Pascal,
            "inc" if compiler.sources.keys().any(|path| is_pascal(path)) => Language::Pascal,
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inl" | "inc" => Language::C,
            "rs" => Language::Rust,
            "go" => Language::Go,
            _ => return None,
        })
    }
}

pub(super) struct Outline<'a> {
    /// Every line of the source, except blank lines and lines with only comments.
    pub lines: Vec<Line<'a>>,
    pub routines: Vec<Routine>,
}

pub(super) struct Line<'a> {
    pub number: u32,
    /// The column of its first token. A conditional directive has that of the next line.
    pub indent: usize,
    pub tokens: Vec<&'a [u8]>,
    pub part: Part,
}

impl<'a> Outline<'a> {
    pub(super) fn of(source: &'a [u8], language: Language) -> Outline<'a> {
        let syntax = match language {
            Language::Pascal => Syntax::pascal(),
            Language::C => Syntax::c_like(),
            Language::Rust => Syntax::rust(),
            Language::Go => Syntax::go(),
        };
        let tokens = lexer::tokens(source, &syntax).filter(|token| !token.is_comment());
        // Each token keeps its delimiters, such as `{$` and `}`, so that none is empty.
        let tokens = tokens.map(|token| Token { body: &source[token.span.clone()], ..token });
        let tokens: Vec<_> = tokens.collect();
        let parsed = match language {
            Language::Pascal => pascal::parse(&tokens),
            Language::C => braces::parse(&tokens, Grammar::C),
            Language::Rust => braces::parse(&tokens, Grammar::Rust),
            Language::Go => braces::parse(&tokens, Grammar::Go),
        };
        let (parts, mut routines) =
            parsed.unwrap_or((vec![Part::Global; tokens.len()], Vec::new()));

        let tokens: Vec<_> = tokens.iter().zip(parts).collect();
        let mut lines: Vec<Line> = Vec::new();
        for line in tokens.chunk_by(|(a, _), (b, _)| a.line == b.line).rev() {
            let (first, part) = line[0];
            let is_directive = first.kind == Kind::Directive || first.body == b"#";
            let next = lines.last().filter(|_| is_directive).map(|next| next.indent);
            let has_global = line.iter().any(|(_, part)| *part == Part::Global);
            lines.push(Line {
                number: first.line,
                indent: next.unwrap_or_else(|| column(source, first.span.start)),
                tokens: line.iter().map(|(token, _)| token.body).collect(),
                part: if has_global { Part::Global } else { part },
            });
        }
        lines.reverse();
        for (index, line) in lines.iter().enumerate() {
            if let Some(extent) = line.part.routine().map(|routine| &mut routines[routine].lines) {
                *extent = if extent.end == 0 { index } else { extent.start }..index + 1;
            }
        }
        Outline { lines, routines }
    }

    /// Empty for a line outside any routine.
    pub(super) fn routine_name(&self, line: &Line) -> &str {
        line.part.routine().map_or("", |routine| &self.routines[routine].name)
    }
}

fn column(source: &[u8], offset: usize) -> usize {
    let start = memchr::memrchr(b'\n', &source[..offset]).map_or(0, |at| at + 1);
    let advance = |column, byte: &u8| if *byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 };
    source[start..offset].iter().fold(0, advance)
}

impl Line<'_> {
    pub(super) fn is_one_of(token: &[u8], words: &[&str]) -> bool {
        words.iter().any(|word| token.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// Its identifiers and keywords, in lower case.
    pub(super) fn words(&self) -> impl Iterator<Item = String> {
        let words = self.tokens.iter().filter(|token| lexer::is_word(token[0]));
        words.map(|word| String::from_utf8_lossy(word).to_lowercase())
    }

    pub(super) fn mentions(&self, name: &str) -> bool {
        self.tokens.iter().any(|token| token.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// Whether it has `name` as a value, as a table of routines does, and not as a declaration.
    pub(super) fn lists(&self, name: &str) -> bool {
        let is_name = |at: &usize| self.tokens[*at].eq_ignore_ascii_case(name.as_bytes());
        (0..self.tokens.len()).filter(is_name).any(|at| {
            let is_assigned = at > 0 && Line::is_one_of(self.tokens[at - 1], &["=", "@", "&"]);
            is_assigned
                || self
                    .tokens
                    .get(at + 1)
                    .is_none_or(|next| Line::is_one_of(next, &[",", "}", ")", "]"]))
        })
    }

    /// It only opens or closes a block or a branch.
    pub(super) fn is_block_delimiter(&self) -> bool {
        let marks = ["begin", "end", "else", "then", "do", "{", "}", "(", ")", ";", ","];
        self.tokens.iter().all(|token| Line::is_one_of(token, &marks))
    }

    /// It starts with `else` or `} else`.
    pub(super) fn starts_with_else(&self) -> bool {
        let closes = |token: &&&[u8]| Line::is_one_of(token, &["}", "end"]);
        self.tokens
            .iter()
            .find(|token| !closes(token))
            .is_some_and(|t| Line::is_one_of(t, &["else"]))
    }

    /// It ends a block that began on an earlier line.
    pub(super) fn is_closing(&self) -> bool {
        let closers = ["end", "}", "until", "except", "finally"];
        Line::is_one_of(self.tokens[0], &closers) && !self.starts_with_else()
    }

    /// It may be an arm of a `case`, `switch` or `match`, which is reached by a jump.
    pub(super) fn is_arm(&self) -> bool {
        self.label().is_some()
    }

    /// The tokens before the `:` or `=>` of such an arm.
    pub(super) fn label(&self) -> Option<&[&[u8]]> {
        let token = |index: Option<usize>| self.tokens.get(index?).copied();
        let end = (0..self.tokens.len()).find(|at| {
            match (token(at.checked_sub(1)), self.tokens[*at], token(Some(at + 1))) {
                (_, b"=", Some(b">")) => true,
                (Some(b":"), b":", _) | (_, b":", Some(b":" | b"=")) => false,
                (_, mark, _) => mark == b":",
            }
        });
        let is_statement =
            |token: &&[u8]| Line::is_one_of(token, &["?", "let", "var", "for", "on"]);
        Some(&self.tokens[..end?]).filter(|label| !label.iter().any(is_statement))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line starts with its part: Global, Reference, Header, Variables or Body.
    #[track_caller]
    fn check(language: Language, marked: &str) {
        let source: String =
            marked.lines().map(|line| format!("{}\n", &line.trim_start()[2..])).collect();
        let outline = Outline::of(source.as_bytes(), language);
        assert_eq!(outline.lines.len(), marked.lines().count());
        for (line, marked) in outline.lines.iter().zip(marked.lines().map(str::trim_start)) {
            assert_eq!(format!("{:?}", line.part)[..1], marked[..1], "{marked}");
        }
    }

    #[test]
    fn pascal_routines_end_where_their_blocks_do() {
        let source = "G unit u; interface
            R uses a, b;
            G type TEvent = procedure(a: Byte) of object; TLater = class; EBad = class(Exception);
            G   TNode = class(TObject) procedure Run; virtual; end;
            G   TBoth = record case Byte of 0: (a: Byte); end;
            R procedure Exported(var a: Byte);
            G implementation
            R procedure Early; forward;
            H class procedure TNode.Run;
            H const Size = 1;
            V var callback: procedure;
            V   pair: record a: Byte; end;
            H   function Nested: Byte;
            B   begin end;
            B begin
            B {$ifdef A} if a then begin
            B {$else} if b then begin
            B {$endif} case a.end of 1: try finally end; end; end;
            G {$define B}
            B end;
            G var counter: Byte = 0;
            B finalization
            B end.";
        check(Language::Pascal, source);
    }

    #[test]
    fn c_functions_are_told_from_data_and_types() {
        let source = "R #include <stdio.h>
            G #define BODY(x) { \\
            G   x; }
            R struct node *parse(const char *text);
            G int (*callback)(int);
            G REGISTER(parse);
            G struct __attribute__((packed)) node { int kind; };
            G static struct node table[] = { { size(1) } };
            H struct node *parse(const char *text)
            H {
            B #if A
            B   if (a) {
            B #else
            B   if (b) {
            B #endif
            B   } return '}';
            B }
            G constexpr int twice(int a) {
            G   if (a) { } }
            G namespace n { class A { int field = f();
            H   int get() const {
            B   }
            G }; }";
        check(Language::C, source);
    }

    #[test]
    fn rust_and_go_functions_are_told_from_data_and_types() {
        let rust = "R use a::{b, c};
            G static HOOK: fn() = || { };
            G const fn size() -> usize { 1 }
            G macro_rules! make { () => { fn made() {} } }
            G impl<'a> Node<'a> {
            H   #[inline]
            H   fn all(&self) -> impl Iterator<Item = u8> {
            B   }
            G }";
        check(Language::Rust, rust);
        let go = "G package main
            R import (
            R   \"os\")
            G var hook = func() {
            G }
            H func (n *node) value() interface{} {
            B   return `}`
            B }
            G type node struct { kind int }";
        check(Language::Go, go);
    }

    #[test]
    fn a_source_whose_blocks_do_not_close_is_all_global() {
        check(Language::C, "G int f() {\nG return 1;");
        check(Language::Pascal, "G procedure P;\nG begin begin end;");
    }
}
