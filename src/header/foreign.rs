//! Finds the expectations of other test runners that nothing reads.

use bstr::ByteSlice;

use super::Source;
use crate::lexer::{self, Kind};
use crate::model::HeaderDiagnostic;
use crate::{pattern, text};

/// The page of the manual that error messages refer to.
pub(crate) const EXISTING_SUITES_PAGE: &str = "docs/existing-suites.md";

/// Finds other runners' keywords, such as `RUN:` or `expect:`, at the start of a line or after the
/// comment mark of any language. Each comes with its offset.
pub(crate) fn markers(source: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let marker = pattern!(
        r"(?m)(?:^|[/*#;!{%-])[ \t]*(expect:|expect error|expect runtime error|\{ dg-|RUN:)"
    );
    marker
        .captures_iter(source)
        .filter_map(|found| found.get(1))
        .map(|marker| (marker.as_bytes(), marker.start()))
}

/// Reports the first marker that is not in `ignore_markers`. `rest` is the source with the matches
/// of directives blanked out.
pub(super) fn unread_marker(rest: &[u8], source: &Source) -> Option<HeaderDiagnostic> {
    let mut tokens = lexer::tokens(rest, &source.language.syntax).peekable();
    let (marker, at) = markers(rest).find(|&(marker, at)| {
        while tokens.next_if(|token| token.span.end <= at).is_some() {}
        let before = &rest[rest[..at].rfind_byte(b'\n').map_or(0, |end| end + 1)..at];
        let is_comment = match tokens.peek().map(|token| token.kind) {
            Some(Kind::LineComment | Kind::BlockComment) => true,
            // It is code to the lexer if the toolchain does not declare the suite's comment mark.
            Some(Kind::Word | Kind::Symbol) => {
                pattern!(r"(?:^[ \t]*;|#|--|//|/\*|\(\*)[ \t]*$").is_match(before)
            }
            _ => false,
        };
        is_comment && !source.vocabulary.ignores_marker(marker)
    })?;
    let marker = text::brief(marker);
    let message = format!(
        "nothing reads this `{marker}` comment; describe it with `directives` in testtool.toml, as {EXISTING_SUITES_PAGE} shows, or add \"{marker}\" to ignore_markers if it is prose"
    );
    Some(HeaderDiagnostic::error(1 + rest[..at].find_iter("\n").count() as u32, message))
}
