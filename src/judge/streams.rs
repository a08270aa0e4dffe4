//! Checks on streams of any length, in bounded memory.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use bstr::ByteSlice;
use similar::{ChangeTag, TextDiff};

use crate::model::{Diff, Reason, Substrings};
use crate::text;

const CONTEXT_LINES: usize = 3;
/// After this long, the diff algorithm stops looking for a minimal diff and approximates it.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(200);

/// `flags` are the flag names to use in messages: first for `has`, then for `lacks`.
pub(crate) fn substrings(
    wanted: &Substrings,
    flags: [&'static str; 2],
    stream: io::Result<impl Read>,
) -> Vec<Reason> {
    if wanted.is_empty() {
        return Vec::new();
    }
    let needles: Vec<_> = wanted.has.iter().chain(&wanted.lacks).collect();
    let found = match stream.and_then(|stream| crate::files::find_all(&needles, stream)) {
        Ok(found) => found,
        Err(error) => return vec![Reason::unchecked(&flags.join(" and "), error)],
    };
    let offences = needles.iter().zip(found).enumerate().filter_map(|(index, (needle, found))| {
        match (index < wanted.has.len(), found, text::one_line(needle)) {
            (true, false, text) => Some(Reason::TextMissing { flag: flags[0], text }),
            (false, true, text) => Some(Reason::TextFound { flag: flags[1], text }),
            _ => None,
        }
    });
    offences.collect()
}

/// A diff from the first place where two streams differ, if they do.
pub(crate) fn difference(
    mut expected: impl BufRead,
    mut actual: impl BufRead,
) -> io::Result<Option<Diff>> {
    const KEPT: usize = 1024;
    const SHOWN: u64 = 16 * 1024;
    let (mut common_end, mut common_lines) = (Vec::<u8>::new(), 0);
    loop {
        let (left, right) = (expected.fill_buf()?, actual.fill_buf()?);
        if left.is_empty() && right.is_empty() {
            return Ok(None);
        }
        let shorter = left.len().min(right.len());
        let same = if left[..shorter] == right[..shorter] {
            shorter
        } else {
            left.iter().zip(right).take_while(|(a, b)| a == b).count()
        };
        if same == 0 {
            break;
        }
        common_lines += memchr::memchr_iter(b'\n', &left[..same]).count();
        common_end.extend(&left[same.saturating_sub(KEPT)..same]);
        common_end.drain(..common_end.len().saturating_sub(KEPT));
        expected.consume(same);
        actual.consume(same);
    }
    let context_start = common_end.rfind_iter("\n").nth(CONTEXT_LINES).map_or(0, |at| at + 1);
    let context = &common_end[context_start..];
    let mut is_cut = false;
    let mut rest = |stream: &mut dyn Read| -> io::Result<String> {
        let mut bytes = context.to_vec();
        is_cut |= stream.take(SHOWN).read_to_end(&mut bytes)? as u64 == SHOWN;
        // Where line ends are compared exactly, a carriage return has to show.
        Ok(text::printable(bytes.replace("\r", "\\x0D")))
    };
    let skipped = common_lines - context.find_iter("\n").count();
    let (old, new) = (rest(&mut expected)?, rest(&mut actual)?);
    if !is_cut {
        return Ok(Some(diff(&old, &new, skipped)));
    }
    let (old, new) = up_to_last_common_line(&old, &new);
    let unified = unified_diff(old, new, skipped) + "\n[... later lines were not compared ...]";
    Ok(Some(Diff { unified, is_white_space: false }))
}

/// Two texts that were cut at different lines would seem to differ at their ends.
fn up_to_last_common_line<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let last_common = diff.ops().iter().skip(1).rfind(|op| op.tag() == similar::DiffTag::Equal);
    let first_lines =
        |text: &'a str, count| &text[..text.split_inclusive('\n').take(count).map(str::len).sum()];
    last_common.map_or((old, new), |op| {
        (first_lines(old, op.old_range().end), first_lines(new, op.new_range().end))
    })
}

pub(super) fn diff(old: &str, new: &str, skipped: usize) -> Diff {
    let visible = |text: &str| text.replace("\\x0D", "").split_whitespace().collect::<String>();
    Diff { unified: unified_diff(old, new, skipped), is_white_space: visible(old) == visible(new) }
}

/// `skipped` lines that are the same in both come before these texts.
pub(crate) fn unified_diff(old: &str, new: &str, skipped: usize) -> String {
    const MOST_LINES: usize = 80;
    const LONGEST_LINE: usize = 1400;
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let span = |start: usize, end: usize| format!("{},{}", skipped + start + 1, end - start);
        let (old, new) = (
            span(first.old_range().start, last.old_range().end),
            span(first.new_range().start, last.new_range().end),
        );
        lines.push(format!("@@ -{old} +{new} @@"));
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let line = change.value().trim_end_matches('\n');
            lines.push(format!("{}{}", change.tag(), text::shortened(line, LONGEST_LINE)));
            if change.missing_newline() && change.tag() != ChangeTag::Equal {
                lines.push("\\ No newline at end of file".into());
            }
        }
    }
    let mut shown = lines[..lines.len().min(MOST_LINES)].join("\n");
    if lines.len() > MOST_LINES {
        _ = write!(shown, "\n[... the rest of the diff was cut ...]");
    }
    shown
}
