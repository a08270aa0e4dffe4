//! Says where to look for a failure, and what it has in common with others.

use bstr::ByteSlice;

use crate::lexer;
use crate::model::{Built, Language, Phase, Reason};
use crate::pattern;
use crate::process::ExitStatus;
use crate::record::{self, TestResult};
use crate::toolchain::runtime;

/// The line that ends the program with `code`, as `Halt(5)` does, if there is just one.
pub(super) fn exit_line(source: &[u8], language: &Language, code: i32) -> Option<u32> {
    let tokens: Vec<_> = lexer::tokens(source, &language.syntax)
        .filter(|token| !token.is_comment() && token.body != b"(")
        .collect();
    // `return` ends the program only in `main`, which is usually the last function.
    let main = tokens.iter().rposition(|token| token.body == b"main").unwrap_or(usize::MAX);
    let code = code.to_string();
    let mut lines = tokens.windows(2).enumerate().filter_map(|(index, pair)| {
        let is_exit = language
            .conventions
            .exit_words
            .iter()
            .any(|word| pair[0].body.eq_ignore_ascii_case(word.as_bytes()));
        let is_whole = tokens
            .get(index + 2)
            .is_none_or(|next| next.line > pair[1].line || b");}".contains_str(next.body));
        (is_exit
            && (pair[0].body != b"return" || index > main)
            && pair[1].body == code.as_bytes()
            && is_whole)
            .then_some(pair[0].line)
    });
    lines.next().filter(|_| lines.next().is_none())
}

/// The text by which failures are grouped, or empty to group them by their cause. Crashes are
/// grouped by internal error or top stack frame. Wrong exit codes are grouped by directory, since
/// each test numbers its own checks.
pub(super) fn signature(
    result: &TestResult,
    reason: Option<&Reason>,
    built: Option<&Built>,
) -> String {
    match (result.phase, reason) {
        (Phase::CompileCrash, _) => {
            let varying = pattern!(
                r"^(the compiler crashed: )[^\s:(]+[:(]\d+(?:[:,]\d+)?\)?:? |==\d+==|\b0x\w+| \(\d+\)|\bT\d+\b"
            );
            let cause =
                varying.replace_all(result.cause.as_bytes(), b"$1").to_str_lossy().into_owned();
            let is_numbered = pattern!(r"Internal error \d").is_match(cause.as_bytes());
            match built.and_then(|built| runtime::top_frame(&built.output)).filter(|_| !is_numbered)
            {
                Some(frame) => format!("{cause}, in {frame}"),
                None => cause,
            }
        }
        (
            Phase::Run,
            Some(Reason::ProgramEnded {
                exit_status: ExitStatus::Exited(code), failure_line, ..
            }),
        ) => match failure_line.as_bytes() {
            line if pattern!(r"^Runtime error \d+$").is_match(line) => failure_line.clone(),
            line if runtime::failure_report().is_match(line) => {
                format!("exit code {code}: {}", record::masked(failure_line))
            }
            _ => format!(
                "wrong exit code in {}",
                if result.directory() == "." { "the top directory" } else { result.directory() }
            ),
        },
        (Phase::Run, Some(Reason::ProgramEnded { exit_status, .. })) => {
            format!("the program {exit_status}")
        }
        (Phase::Run, Some(_)) => record::masked(&result.cause),
        _ => String::new(),
    }
}
