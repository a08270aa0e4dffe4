//! Turns bytes from tests into text that is safe to show. All escaping for
//! terminals, logs and shells starts here.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;

/// Text with line breaks and tabs, but nothing that a terminal, an XML parser or a CI
/// runner would act on. Bytes that are not UTF-8 stay visible and distinct, as `\xE9`.
pub(crate) fn printable(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let mut chars = chunk.valid().chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\r' if chars.peek() == Some(&'\n') => {}
                // GitHub's runner obeys `##[command]` anywhere in a line.
                '[' if text.ends_with("##") => text.push_str("\\["),
                '\n' | '\t' => text.push(c),
                c if c.is_ascii_control() => _ = write!(text, "\\x{:02X}", u32::from(c)),
                c if c.is_control() || disturbs_layout(c) => text.extend(c.escape_unicode()),
                c => text.push(c),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}

/// Line separators, direction overrides, and the two characters that XML forbids.
fn disturbs_layout(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Like [`printable`], on a single line.
pub(crate) fn one_line(bytes: impl AsRef<[u8]>) -> String {
    let text = printable(bytes);
    if text.contains('\n') { text.replace('\n', "\\n") } else { text }
}

/// One line, short enough to quote in a message.
pub(crate) fn brief(bytes: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 300;
    let bytes = bytes.as_ref().trim_ascii();
    let mut text = one_line(&bytes[..bytes.len().min(4 * LONGEST + 4)]);
    if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(cut.., "...");
    }
    text
}

/// At most `most` bytes of it, and `...` if there were more.
pub(crate) fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        text.into()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(most)]).into()
    }
}

/// A path with `/` on every system, as ids and logs spell it.
pub(crate) fn path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    if cfg!(windows) { one_line(bytes.replace("\\", "/")) } else { one_line(bytes) }
}

pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    bytes.to_os_str_lossy().into_owned()
}

/// `1 test`, `2 tests`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Quotes a word so that this system's shell passes it on unchanged.
pub(crate) fn shell_word(word: &OsStr) -> Cow<'_, [u8]> {
    let bytes = word.as_encoded_bytes();
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=+./:,@".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(|b| plain(b) || (cfg!(windows) && *b == b'\\')) {
        return bytes.into();
    }
    if cfg!(windows) {
        [b"\"", bytes.replace("\"", "\"\"").as_slice(), b"\""].concat().into()
    } else {
        [b"'", bytes.replace("'", r"'\''").as_slice(), b"'"].concat().into()
    }
}

pub(crate) fn shell_words<S: AsRef<OsStr>>(words: impl IntoIterator<Item = S>) -> Vec<u8> {
    bstr::join(" ", words.into_iter().map(|word| shell_word(word.as_ref()).into_owned()))
}

/// Splits at white space outside quotes. A backslash is an ordinary character, as in Windows paths,
/// and so is an apostrophe between two letters, as in `O'Brien`, unless another one closes it.
pub(crate) fn split_words(bytes: &[u8]) -> Result<Vec<OsString>, &'static str> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let is_letter = |at: usize| {
        bytes.get(at).is_some_and(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
    };
    let is_between_letters = |at: usize| is_letter(at.wrapping_sub(1)) && is_letter(at + 1);
    let last_closer = (0..bytes.len()).rfind(|at| bytes[*at] == b'\'' && !is_between_letters(*at));
    for (at, &byte) in bytes.iter().enumerate() {
        match (quote, byte) {
            (None, b'\'') if is_between_letters(at) && last_closer < Some(at) => {
                word.get_or_insert_default().push(byte)
            }
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => (quote, _) = (Some(byte), word.get_or_insert_default()),
            (None, _) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quote.is_some() {
        return Err("a quote is not closed");
    }
    Ok(words.iter().chain(&word).map(|word| os_string(word)).collect())
}

/// UTF-8's byte-order mark.
pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

pub(crate) fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

pub(crate) fn skip_bom(stream: &mut impl std::io::BufRead) -> std::io::Result<()> {
    let start = stream.fill_buf()?;
    let mark = start.len() - strip_bom(start).len();
    stream.consume(mark);
    Ok(())
}

/// Detects UTF-16, which Windows PowerShell and Notepad may write. testtool cannot read it, so
/// callers report an error that names the encoding.
pub(crate) fn is_utf16(bytes: &[u8]) -> bool {
    match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => true,
        [a, 0, b, 0, ..] | [0, a, 0, b, ..] => *a != 0 && *b != 0,
        _ => false,
    }
}

/// A regular expression over bytes, compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            let mut builder = regex::bytes::RegexBuilder::new($pattern);
            builder.unicode(false).build().expect("a pattern written in this crate")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_bytes_become_text() {
        assert_eq!(printable(b"\x1b[31m\0\xe9\r\na\rb"), "\\x1B[31m\\x00\\xE9\na\\x0Db");
        assert_eq!(printable("é\u{FFFF}\u{85}##[error]"), "é\\u{ffff}\\u{85}##\\[error]");
        assert_eq!(one_line("a\nb"), "a\\nb");
    }

    #[test]
    fn long_lines_are_cut_between_characters() {
        assert_eq!(brief("é".repeat(5000)), "é".repeat(300) + "...");
    }

    #[test]
    fn quotes_keep_words_whole() {
        assert_eq!(split_words(br#" a  -Fu"b c"\d '' "#).unwrap(), ["a", r"-Fub c\d", ""]);
        assert!(split_words(b"'a").is_err());
        assert_eq!(split_words(b"-FuO'Brien -FiO'Brien").unwrap(), ["-FuO'Brien", "-FiO'Brien"]);
        assert_eq!(split_words(b"-Fu'a b'").unwrap(), ["-Fua b"]);
    }

    #[cfg(unix)]
    #[test]
    fn shell_words_survive_a_shell() {
        let words = ["plain", "", "a b", "it's", "$(x)", "`y`;*"];
        let line = String::from_utf8(shell_words(words)).unwrap();
        assert_eq!(shlex::split(&line).unwrap(), words);
    }
}
