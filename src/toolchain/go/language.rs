//! Reads Go sources: the package, the test functions, and the expectation in the last comment.

use bstr::ByteSlice;

use crate::lexer::{self, Kind, Syntax, Token};
use crate::model::{
    CommentExpectation, Conventions, HeaderDiagnostic, Language, Outline, Packages, SourceKind,
};
use crate::{pattern, text};

pub(crate) fn language() -> Language {
    let packages = Some(Packages { suffix: "_test.go", outline: outline_of_test_file });
    Language {
        name: "Go".into(),
        toolchains: Vec::new(),
        extensions: vec!["go".into()],
        syntax: Syntax::go(),
        conventions: Conventions { outline, packages, exit_words: &["exit"], ..Conventions::NONE },
    }
}

fn outline(source: &[u8]) -> Outline {
    let GoFile { package, has_main, comment_expectation, near_misses, .. } = read(source);
    let outline = Outline { comment_expectation, expects_silence: true, ..Outline::default() };
    if package.is_some_and(|package| package != b"main") {
        return Outline { kind: SourceKind::Unit, ..outline };
    }
    // mvm runs such a file without complaint.
    let cannot_run = (!has_main).then_some("package main has no main function; add one");
    Outline { problems: near_misses, cannot_run, ..outline }
}

fn outline_of_test_file(source: &[u8]) -> Outline {
    let GoFile { tests, benchmarks, near_misses, .. } = read(source);
    Outline { subtests: tests, benchmarks, problems: near_misses, ..Outline::default() }
}

#[derive(Debug, Default)]
struct GoFile {
    pub package: Option<Vec<u8>>,
    pub has_main: bool,
    /// The functions that `go test` runs.
    pub tests: Vec<String>,
    pub benchmarks: Vec<String>,
    pub comment_expectation: Option<CommentExpectation>,
    /// Comments that look like an `Output:` or `Error:` expectation, and are not read as one.
    pub near_misses: Vec<HeaderDiagnostic>,
}

fn read(source: &[u8]) -> GoFile {
    let syntax = Syntax::go();
    let mut file = GoFile::default();
    let mut group = CommentGroup::default();
    let mut previous: Option<Token> = None;
    let mut example = None;
    let (mut depth, mut code_tokens) = (0_usize, 0);
    for (index, token) in lexer::tokens(source, &syntax).enumerate() {
        if token.is_comment() {
            if !group.continues_with(&token, index) {
                let is_unread = |text: &[u8]| match example {
                    Some(_) => resembles_expectation(text, &["output"]),
                    None => pattern!(r"\A\s*((Unordered output|Output):|Error:\n)").is_match(text),
                };
                file.near_misses.extend(group.near_miss(is_unread));
            }
            group.add(token, index, previous.as_ref());
            continue;
        }
        code_tokens += 1;
        match (previous.as_ref().map(|previous| previous.body), token.body) {
            (Some(b"package"), name) if code_tokens == 2 => file.package = Some(name.to_vec()),
            (Some(b"func"), name) if depth == 0 && token.kind == Kind::Word => {
                file.has_main |= name == b"main";
                example = has_prefix(name, "Example").then_some((name, index));
                if (has_prefix(name, "Test") && name != b"TestMain") || has_prefix(name, "Fuzz") {
                    file.tests.push(text::one_line(name));
                } else if has_prefix(name, "Benchmark") {
                    file.benchmarks.push(text::one_line(name));
                }
            }
            (_, b"{") => depth += 1,
            (_, b"}") => {
                depth = depth.saturating_sub(1);
                // An example runs only if the last comment in it gives its output.
                if let Some((name, start)) = example.take_if(|_| depth == 0)
                    && group.last_index > start
                {
                    if pattern!(r"(?i)^\s*(unordered )?output:").is_match(&group.text()) {
                        file.tests.push(text::one_line(name));
                    } else {
                        file.near_misses.extend(
                            group.near_miss(|text| resembles_expectation(text, &["output"])),
                        );
                    }
                    group.comments.clear();
                }
            }
            _ => {}
        }
        previous = Some(token);
    }
    // Go's parser yields no comments for a file that does not begin with a package clause.
    file.comment_expectation =
        file.package.as_ref().and_then(|_| comment_expectation(&group.text()));
    match file.comment_expectation {
        Some(CommentExpectation::Skip(_)) => file.near_misses.clear(),
        Some(_) => {}
        None if file.tests.is_empty() => file
            .near_misses
            .extend(group.near_miss(|text| resembles_expectation(text, &["output", "error"]))),
        None => file
            .near_misses
            .extend(group.near_miss(|text| resembles_expectation(text, &["output"]))),
    }
    file
}

/// Whether the comment begins with one of `words`, allowing one typo, or any line of it begins with
/// exactly that word and a colon.
fn resembles_expectation(comment: &[u8], words: &[&str]) -> bool {
    let is_near = |written: &[u8], distance| {
        let written = text::brief(written).to_lowercase();
        words.iter().any(|word| strsim::damerau_levenshtein(&written, word) <= distance)
    };
    let first = pattern!(r"(?m)\A\s*(?i:unordered )?(\w+)[ \t]*(?::|$|\d)").captures(comment);
    let mut later = pattern!(r"(?m)^\s*(Output|Error):").captures_iter(comment);
    first.is_some_and(|found| is_near(&found[1], 1)) || later.any(|found| is_near(&found[1], 0))
}

/// `Testing` is no test; `Test`, `TestX` and `Test_x` are.
fn has_prefix(name: &[u8], prefix: &str) -> bool {
    let rest = name.strip_prefix(prefix.as_bytes());
    rest.is_some_and(|rest| !rest.chars().next().is_some_and(char::is_lowercase))
}

fn comment_expectation(comment: &[u8]) -> Option<CommentExpectation> {
    let after = |start: &str| comment.strip_prefix(start.as_bytes());
    after("skip:")
        .map(|why| CommentExpectation::Skip(text::brief(why.replace("\n", " "))))
        .or_else(|| after("Error:\n").map(|error| CommentExpectation::Error(error.to_vec())))
        .or_else(|| after("Output:\n").map(|output| CommentExpectation::Output(output.to_vec())))
}

/// The latest run of comments with no code and no blank line between them.
#[derive(Default)]
struct CommentGroup<'a> {
    comments: Vec<Token<'a>>,
    last_index: usize,
    /// The group began after code on the same line, so a comment on the next line is not part of
    /// it.
    trails_code: bool,
}

impl<'a> CommentGroup<'a> {
    fn continues_with(&self, comment: &Token, index: usize) -> bool {
        let reach = u32::from(!self.trails_code);
        index == self.last_index + 1
            && self.comments.last().is_some_and(|last| comment.line <= last.last_line + reach)
    }

    fn near_miss(&self, resembles: impl Fn(&[u8]) -> bool) -> Option<HeaderDiagnostic> {
        let message = "this expectation is not read; make it the last comment, and begin it with \
        `Output:` or `Error:` on a line of its own";
        let first = self.comments.first().filter(|_| resembles(&self.text()))?;
        Some(HeaderDiagnostic::error(first.line, message))
    }

    fn add(&mut self, comment: Token<'a>, index: usize, code_before: Option<&Token>) {
        if !self.continues_with(&comment, index) {
            self.comments.clear();
            self.trails_code = code_before.is_some_and(|code| code.last_line == comment.line);
        }
        self.comments.push(comment);
        self.last_index = index;
    }

    fn text(&self) -> Vec<u8> {
        let directive = pattern!(r"^(line |extern |export |[a-z0-9]+:[a-z0-9])");
        let bodies = self.comments.iter().filter_map(|comment| match comment.kind {
            Kind::LineComment if directive.is_match(comment.body) => None,
            Kind::LineComment => Some(comment.body.strip_prefix(b" ").unwrap_or(comment.body)),
            _ => Some(comment.body),
        });
        let mut text = Vec::new();
        let mut gap = false;
        for line in bodies.flat_map(|body| body.split_str("\n")).map(<[u8]>::trim_ascii_end) {
            if !line.is_empty() {
                text.extend(gap.then_some(b'\n').iter().chain(line).chain(b"\n"));
            }
            gap = line.is_empty() && !text.is_empty();
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_comment_group_gives_the_expectation() {
        let output = |text: &str| Some(CommentExpectation::Output(text.into()));
        let cases = [
            ("// Output:\n// a\n//  b\n//\tc", output("a\n b\n\tc\n")),
            ("//Output:  \r\n// a \r\n//\r\n//\r\n// b\r\n//\r\n", output("a\n\nb\n")),
            ("/*\nOutput:\n a\n*/", output(" a\n")),
            ("/*Output:\na*/", output("a\n")),
            ("// Output:", output("")),
            ("// Output:\n//key:val\n// key:val\n//Key:val", output("key:val\nKey:val\n")),
            ("func f() { // why\n// Output:\n// a\n}", output("a\n")),
            ("// Output:\n// a\nvar s = `// b`", output("a\n")),
            ("// Error:\n// boom", Some(CommentExpectation::Error("boom\n".into()))),
            ("//skip: why", Some(CommentExpectation::Skip("why".into()))),
            ("//skip:why", None),
            ("// Output: 42", None),
            ("// output:\n// a", None),
            ("//  Output:\n// a", None),
            ("/* Output:\na */", None),
            ("// Unordered output:\n// a", None),
            ("// prose\n// Output:\n// a", None),
            ("// Output:\n// a\n\n//go:generate x", None),
        ];
        for (tail, expected) in cases {
            assert_eq!(
                read(format!("package main\n\n{tail}").as_bytes()).comment_expectation,
                expected,
                "{tail}"
            );
        }
        assert_eq!(
            read(b"#!/usr/bin/env mvm\npackage main\n// Output:\n// a").comment_expectation,
            None
        );
        assert_eq!(read(b"func main() {}\n// Output:\n// a").comment_expectation, None);
    }

    #[test]
    fn an_example_that_would_never_run_is_reported() {
        let misses = |code: &str| {
            read(format!("package p\nfunc TestA() {{}}\n{code}").as_bytes()).near_misses.len()
        };
        for comment in ["// Ouput: 2", "// Output 2", "// prints\n// Output: 2"] {
            assert_eq!(
                misses(&format!("func ExampleA() {{\n{comment}\n}}\n// Next.")),
                1,
                "{comment}"
            );
        }
        assert_eq!(
            misses("// Error: returns the message.\nfunc TestB() {\n// Error: must be nil\n}"),
            0
        );
    }

    #[test]
    fn only_functions_that_go_test_runs_are_listed() {
        let source = "package p\nfunc TestA(t *T) {}\nfunc Testing() {}\nfunc TestMain(m *M) {}\n\
            func (r R) TestB() {}\nfunc ExampleA() {\n// Output: 1\n}\nfunc ExampleB() {}\nfunc FuzzC(f *F) {}";
        assert_eq!(read(source.as_bytes()).tests, ["TestA", "ExampleA", "FuzzC"]);
    }
}
