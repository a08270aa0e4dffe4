//! Recognises what runtime libraries print when a test's program fails.

use bstr::ByteSlice;

use crate::{pattern, text};

/// The line that best says what went wrong, without addresses, which differ between programs.
pub(crate) fn failure_line(output: &[u8]) -> String {
    let telling = pattern!(
        r"(?m)^(?:Runtime error \d+|E[A-Z]\w+: |panic: |Fatal error|.*[Aa]ssertion.* failed).*"
    );
    let is_backtrace =
        |line: &[u8]| pattern!(r"^\s*(\$[0-9A-F]{8,}|note: run with|$)").is_match(line);
    let line = telling.find(output).map(|found| found.as_bytes());
    let line = line.or_else(|| output.lines().rfind(|line| !is_backtrace(line)));
    text::brief(pattern!(r" at \$[0-9A-F]{8,}").replace(line.unwrap_or_default(), b""))
}

/// Removes backtraces and code addresses, which move with any change to the code.
pub(crate) fn without_addresses(output: &str) -> String {
    let frames = pattern!(r"(?m)^ +\$[0-9A-F]{8,16}\b.*\n?|^ *#\d+ +0x[0-9a-f]+.*\n?");
    let addresses =
        pattern!(r"( at )\$[0-9A-F]{8,16}| \+0x[0-9a-f]+\b|\b0x(?:7f|55|56|c0)[0-9a-f]{8,10}\b");
    let output = frames.replace_all(output.as_bytes(), b"");
    addresses.replace_all(&output, b"${1}[address]").to_str_lossy().into()
}
