//! Converts the paths that testtool gave to a process, where they appear in its output, from a
//! Windows code page to UTF-8. The rest of the output stays as it is, since one line can mix a path
//! with UTF-8 from the source.

use std::ffi::OsStr;
use std::io::{BufRead, Read};
use std::path::Path;

use bstr::ByteSlice;

use crate::code_page::CodePage;
use crate::limits;
use crate::process::{Capture, ProcessOutput};

/// `paths` must have the longer of two nested paths first. Long output is kept in `spool`.
pub(super) fn to_utf8(finished: &mut ProcessOutput, paths: &[&OsStr], spool: &Path) {
    let spellings = paths.iter().filter(|path| !path.is_ascii()).flat_map(|path| {
        [CodePage::Ansi, CodePage::Console].map(|page| (page.encode(path), path.as_encoded_bytes()))
    });
    let spellings: Vec<_> = spellings.filter(|(legacy, own)| legacy != own).collect();
    if spellings.is_empty() {
        return;
    }
    let rewrite = |text: Vec<u8>| {
        spellings.iter().fold(text, |text, (legacy, own)| text.replace(legacy, own))
    };
    for stream in [&mut finished.stdout, &mut finished.stderr] {
        let whole = stream.reader().and_then(|mut reader| {
            let (mut copy, mut line) = (Capture::new(Some(spool)), Vec::new());
            while reader.by_ref().take(limits::CHECKED_LINE).read_until(b'\n', &mut line)? > 0 {
                copy.push(&rewrite(std::mem::take(&mut line)));
            }
            Ok(copy)
        });
        // Output that was not kept whole is not checked, so it can stay as it is.
        if let Ok(whole) = whole {
            *stream = whole;
        }
    }
}
