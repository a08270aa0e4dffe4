//! `tests.log` and `fail.log`, in the Pascal testtool's format.

use std::io::{self, BufRead, Write};

use crate::model::{TestId, Verdict};
use crate::record::{Record, TestResult};
use crate::{pattern, text};

pub(crate) const TESTS: &str = "tests.log";
pub(crate) const FAILURES: &str = "fail.log";
pub(crate) const RESULTS: &str = "results.json";
pub(crate) const COMPARISON: &str = "compare.log";
pub(crate) const RUN_LOGS: [&str; 3] = [TESTS, FAILURES, RESULTS];

pub(crate) fn tests(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    record.results.iter().try_for_each(|result| heading(result, out))?;
    let notice = record.left_out_notice();
    notice.iter().try_for_each(|notice| writeln!(out, "[{}] [NOTE] {notice}", record.started))
}

pub(crate) fn failures(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    for result in record.results.iter().filter(|result| result.verdict == Verdict::Fail) {
        heading(result, out)?;
        let place = result.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        let kept =
            if result.kept.is_empty() { String::new() } else { format!("kept in {}", result.kept) };
        indented(&format!("{place}{}\n{}\n{kept}", result.cause, result.notes()), out)?;
    }
    Ok(())
}

/// The indent is what keeps a test's output from being read as an entry.
pub(super) fn indented(text: &str, out: &mut dyn Write) -> io::Result<()> {
    text.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "  {line}"))
}

fn heading(result: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    let TestResult { started, verdict, id, phase, exit, flags, cause, .. } = result;
    write!(out, "[{started}] [{verdict}] {id} phase={phase} exit={exit}")?;
    if !flags.is_empty() {
        write!(out, " {flags}")?;
    }
    let explains = match verdict {
        Verdict::Pass => !cause.is_empty() && !result.flaky,
        Verdict::Skip => flags.is_empty(),
        _ => false,
    };
    let notes = [(result.known, "known"), (result.flaky, "flaky"), (explains, cause)];
    notes.iter().filter(|(holds, _)| *holds).try_for_each(|(_, note)| write!(out, " ({note})"))?;
    writeln!(out)
}

/// The ids in a `fail.log`, ours or the Pascal testtool's.
pub(crate) fn failed_ids(log: impl BufRead) -> io::Result<Vec<TestId>> {
    let entry = pattern!(r"(?:^|\r)\[[^\]]*\] \[FAIL\] (.+?) phase=[a-z-]+ exit=");
    let mut ids = Vec::new();
    for line in log.split(b'\n') {
        for found in entry.captures_iter(text::strip_bom(&line?)) {
            let id = text::one_line(&found[1]);
            // On Windows the Pascal testtool writes `\` as the path separator, while testtool uses
            // it to escape unprintable bytes. So both readings are tried.
            ids.extend(id.contains('\\').then(|| TestId::from(id.replace('\\', "/"))));
            ids.push(TestId::from(id));
        }
    }
    Ok(ids)
}
