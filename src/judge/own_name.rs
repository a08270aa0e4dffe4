//! Hides a test's own file name and directories from its checks. Compilers copy them into assembly
//! and binaries, where `uses_imul.c` would satisfy `CHECK: imul`.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use crate::files;

pub(crate) struct SourceNameMask(Option<Regex>);

impl SourceNameMask {
    /// `directories` are spelt as the checked text has them. If a check contains the file name, it
    /// is meant to match that name, so nothing is hidden.
    pub(crate) fn new<'a>(
        source: &Path,
        directories: &[&[u8]],
        checks: impl Iterator<Item = &'a [u8]>,
    ) -> SourceNameMask {
        let file_name = source.file_name().unwrap_or_default().as_encoded_bytes();
        let checks: Vec<_> = checks.collect();
        if checks.iter().any(|check| check.contains_str(file_name)) {
            return SourceNameMask(None);
        }
        let stem = source.file_stem().unwrap_or_default().as_encoded_bytes();
        // Binaries store strings without separators, so a name is matched even inside a word. A
        // short name would then match too often, so it must be a whole word.
        let edge = if stem.len() < 4 { r"\b" } else { "" };
        let names_stem = checks
            .iter()
            .any(|check| check.to_ascii_lowercase().contains_str(stem.to_ascii_lowercase()));
        let (stem, file_name) = (literal(stem), literal(file_name));
        let mut file = format!(r"{file_name}{edge}|{stem}\.[os]\b");
        if !names_stem {
            // A module that is named after its file gives that name to its symbols and sections.
            _ = write!(file, r"|(?i:{stem}_?\$|\${stem}\b|\bn_{stem}\b)");
        }
        let own_directory = files::directory_of(source).as_os_str().as_encoded_bytes();
        let mut directories: Vec<_> = directories.iter().copied().chain([own_directory]).collect();
        directories.retain(|directory| directory.len() > 1);
        directories.sort_by_key(|directory| std::cmp::Reverse(directory.len()));
        let directories: Vec<_> = directories.into_iter().map(literal).collect();
        let pattern = format!(
            r"(?:{})(?:[/\\](?:{file}|{stem}\b))?|{edge}(?:[\w.-]+[/\\])*(?:{file})",
            directories.join("|")
        );
        SourceNameMask(RegexBuilder::new(&pattern).unicode(false).build().ok())
    }

    pub(crate) fn hide<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.as_ref().map_or(text.into(), |name| name.replace_all(text, "…".as_bytes()))
    }
}

fn literal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut pattern, byte| {
        _ = write!(pattern, "\\x{byte:02X}");
        pattern
    })
}
