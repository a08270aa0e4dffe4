//! Recognises what runtime libraries print when a test's program fails.

use bstr::ByteSlice;

use crate::{pattern, text};

/// A runtime's own report of a failure, as opposed to what the program chose to print.
pub(crate) fn failure_report() -> &'static regex::bytes::Regex {
    pattern!(
        r"(?m)^(?:Runtime error \d+|E[A-Z]\w+: |panic: |Fatal error|.*[Aa]ssertion.* failed).*"
    )
}

/// Where a compiler crashed: the innermost frame of the backtrace in its output.
pub(crate) fn top_frame(output: &str) -> Option<String> {
    let innermost_first = pattern!(
        r"(?m)^ +(\$[0-9A-F]{8,}.*)|^ *#0 0x\w+ in (\S+)|panicked at (\S+:\d+)|^\s+at (\S+\(.*\))|^goroutine .*\n(?:(?:panic|runtime).*\n\t.*\n)*([^\s(]+)"
    );
    let innermost_last = pattern!(r#"(?m)^  File "(?:.*[/\\])?(.*)""#);
    let python = || {
        innermost_last
            .find_iter(output.as_bytes())
            .last()
            .and_then(|frame| output[frame.start()..].lines().next())
    };
    let frame = innermost_first
        .captures(output.as_bytes())
        .and_then(|found| found.iter().skip(1).flatten().next());
    frame.map(|frame| text::brief(frame.as_bytes())).or_else(|| python().map(text::brief))
}

/// The line that best says what went wrong, without addresses, which differ between programs.
pub(crate) fn failure_line(output: &[u8]) -> String {
    let is_backtrace =
        |line: &[u8]| pattern!(r"^\s*(\$[0-9A-F]{8,}|note: run with|$)").is_match(line);
    let line = failure_report().find(output).map(|found| found.as_bytes());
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
