//! Finds text that was meant as a flag or an annotation, but is not parsed as one.

use bstr::ByteSlice;

use super::flags;
use crate::lexer::{self, Kind, Strings, Syntax, Token};
use crate::model::HeaderDiagnostic;
use crate::{pattern, text};

/// For a comment in which no annotation was found.
pub(super) fn in_comment(comment: &Token, syntax: &Syntax) -> Option<HeaderDiagnostic> {
    let mark = syntax.line_comment.as_deref().unwrap_or("//");
    let (line, form) = comment.body.lines().zip(comment.line..).find_map(|(text, line)| {
        let form = if resembles_diagnostic(text) {
            "~ ERROR text"
        } else if resembles_check(text) {
            " CHECK: text"
        } else {
            return None;
        };
        Some((line, form))
    })?;
    let message = format!("this comment checks nothing; write it on its own, like `{mark}{form}`");
    Some(HeaderDiagnostic::error(line, message))
}

fn resembles_diagnostic(line: &[u8]) -> bool {
    line.iter().any(|byte| b"~^".contains(byte))
    && pattern!(
        r"(?x) (?:^|//|\#|--) [\s/*!]* (?:\[[\w,]+\])? ~\S*?\s* (?:ERROR|WARN|NOTE|HINT|HELP|(?i:error|warning)(?:$|[^\w(]))
             | ^~\s*(?:\^+\s|[A-Z]{3,}\[|[a-z]+(?:\ [a-z]+)+\s*$)
             | ^\s*\^+\s*(?:ERROR|WARNING)\b"
    )
    .is_match(line)
}

fn resembles_check(line: &[u8]) -> bool {
    if !line.contains(&b'H') && !line.contains_str("CK") && !line.contains(&b'-') {
        return false;
    }
    let directive = pattern!(
        r"(?x) \bCHECK (?:[-_\ ]?[A-Z0-9]+|-[a-z]+)* (?:\{\w+\})? \s*:
        | ^[\s/*!]* CHECK (?:-[A-Z]+|NEXT\b|NOT\b|\s|;|$)
        | ^[\s/*!]* [A-Z][A-Z0-9_-]*-(?:NEXT|NOT|SAME|LABEL|DAG|EMPTY):
        | ^[\s/*!]* (?i:check-(?:next|not|same|label|dag|empty)):"
    );
    let misspelt = pattern!(r"^[\s/*!]*([A-Z]{4,6})(?:-[A-Z]+)?:")
        .captures(line)
        .is_some_and(|word| strsim::damerau_levenshtein(&text::brief(&word[1]), "CHECK") <= 1);
    misspelt || directive.is_match(line)
}

/// Finds flags and annotations that the lexer does not see as comments: those after a comment mark
/// that the toolchain does not declare, or after a stray backquote in Pascal code that is
/// conditionally compiled out.
pub(super) fn in_code(source: &[u8], syntax: &Syntax) -> Option<HeaderDiagnostic> {
    let expectation = pattern!(
        r"(?mx) (?: ^[\ \t]* (?<leading> \#+|--|;+|//|/\*|\(\*|\{-?|<!--|!|%+\ |'|(?i:rem)\ ) (?:.*?[\ \t])??
                  | [\ \t] (?<trailing> \#|--|;|//|/\*|\(\*) [\ \t]* )
          (?<what> %(?<flag>[A-Z_]+)\b | CHECK(?:-[A-Z]+)?: | ~[\^|?]*[\ \t]*(?:ERROR|WARNING|NOTE|HINT)\b )"
    );
    if !(source.contains(&b'%') || source.contains(&b'~') || source.contains_str("CHECK")) {
        return None;
    }
    let mut tokens = lexer::tokens(source, syntax).peekable();
    for found in expectation.captures_iter(text::strip_bom(source)) {
        let (what, mark) = (found.name("what")?, found.name("leading").or(found.name("trailing"))?);
        if found.name("flag").is_some_and(|name| flags::named(name.as_bytes()).is_none()) {
            continue;
        }
        let at = what.start() + source.len() - text::strip_bom(source).len();
        while tokens.next_if(|token| token.span.end <= at).is_some() {}
        let token = tokens.peek()?;
        let (what, mark) = (text::brief(what.as_bytes()), text::brief(mark.as_bytes()));
        let message = match token.kind {
            Kind::Word | Kind::Symbol => format!(
                "`{what}` is not read, because `{mark}` does not start a comment for this \
                 toolchain; set its line_comment or block_comment in testtool.toml"
            ),
            Kind::String if syntax.strings == Strings::Pascal && token.body.starts_with(b"`") => {
                format!(
                    "`{what}` is not read, because the backquote on line {} starts a string; remove that",
                    token.line
                )
            }
            _ => continue,
        };
        return Some(HeaderDiagnostic::error(
            1 + source[..at].find_iter("\n").count() as u32,
            message,
        ));
    }
    None
}
