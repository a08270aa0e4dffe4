//! Turns the outcome of a job into results for the record.

use std::cell::LazyCell;
use std::fmt::Write;
use std::path::{MAIN_SEPARATOR_STR, Path};

use bstr::ByteSlice;

use super::log::ExecutionLog;
use super::{Keep, locate};
use crate::judge::Subtest;
use crate::model::{Job, Outcome, Reason, Spec, SubtestStatus, Verdict, Work};
use crate::process::ExitStatus;
use crate::record::TestResult;
use crate::{files, limits, text};

/// Makes output printable, and removes the directory names that differ between machines and runs.
pub(super) struct Shortener<'a> {
    pub work: Option<&'a Path>,
    pub root: &'a Path,
}

impl Shortener<'_> {
    pub(super) fn shorten(&self, output: &[u8]) -> String {
        if !output.contains_str(MAIN_SEPARATOR_STR) {
            return text::printable(output);
        }
        let mut output = match self.work {
            Some(work) => output.replace(work.as_os_str().as_encoded_bytes(), "$TMP"),
            None => output.to_vec(),
        };
        if self.root.parent().is_some() {
            output = output.replace(
                [self.root.as_os_str().as_encoded_bytes(), MAIN_SEPARATOR_STR.as_bytes()].concat(),
                "",
            );
        }
        text::printable(output)
    }
}

pub(super) fn results(
    job: &Job,
    subtests: Vec<Subtest>,
    log: ExecutionLog,
    shortener: &Shortener,
    keep: Keep,
) -> Vec<TestResult> {
    let case = &job.case;
    let source = text::path(&case.path);
    // Only a failure quotes the source.
    let contents = LazyCell::new(|| files::read(&case.path, limits::SOURCE).unwrap_or_default());
    let shared = TestResult {
        file: case.id.clone(),
        flags: case.spec.as_ref().map(Spec::tags).unwrap_or_default(),
        commands: text::printable(log.commands.trim_ascii_end()).into(),
        is_partial: case.spec.as_ref().is_some_and(|spec| spec.is_partial),
        reused: log.reused,
        source_digest: case.digest,
        ..TestResult::default()
    };
    let describe = |Subtest { report, outcome }: Subtest| {
        let unjudged = outcome.is_unjudged();
        let Outcome { verdict, phase, exit, reasons } = outcome;
        let failed = matches!(verdict, Verdict::Fail | Verdict::Xfail);
        let leaks =
            report.leaks.iter().map(|&(bytes, line)| Reason::Leaked { bytes, line }.to_string());
        let remark = || {
            leaks
                .chain((!report.message.is_empty()).then(|| report.message.clone()))
                .take(8)
                .collect::<Vec<_>>()
                .join("; ")
        };
        let cause = reasons.first().map_or_else(remark, Reason::to_string);
        // A function that never reported has only the output of the whole process to show.
        let output = match log.output.as_ref().filter(|_| report.status == SubtestStatus::Started) {
            Some(output) if job.work == Work::File || failed => output,
            _ => &report.output,
        };
        let mut result = TestResult {
            id: job.id((job.work != Work::File).then_some(&report.name)),
            verdict,
            phase,
            exit,
            line: reasons.iter().find_map(|reason| reason.line(&source)).or(report.line),
            cause: text::brief(shortener.shorten(cause.as_bytes())),
            details: details(&reasons, &source, |line| line_of(&contents, line)).into(),
            output: shortener.shorten(output).into(),
            leaks: report.leaks.len(),
            unjudged,
            ..shared.clone()
        };
        if failed {
            result.signature = locate::signature(&result, reasons.first(), log.built.as_ref());
            result.source_bytes = case.path.metadata().map_or(0, |file| file.len());
        }
        if let Some(Reason::ProgramEnded { exit_status: ExitStatus::Exited(code @ 1..), .. }) =
            reasons.first()
            && let Some(line) = locate::exit_line(&contents, &case.language, *code)
        {
            let text = line_of(&contents, line).unwrap_or_default();
            result.details = quoted(line, &text).into();
            (result.line, result.exit_line) = (Some(line), text.trim_start().into());
        }
        if let Some(built) = &log.built {
            const MOST_DIAGNOSTICS: usize = 100;
            let diagnostics = built.report.diagnostics.iter().take(MOST_DIAGNOSTICS);
            let cut = (built.report.diagnostics.len() > MOST_DIAGNOSTICS)
                .then(|| "[... the rest was cut ...]\n".into());
            result.diagnostics = diagnostics
                .map(|diagnostic| format!("{diagnostic}\n"))
                .chain(cut)
                .collect::<String>()
                .into();
            result.compile_ms = (!built.cpu.is_zero()).then(|| built.cpu.as_micros() as f64 / 1e3);
            result.binary.clone_from(&built.binary);
            if keep.compiler_output || (failed && log.output.is_none()) {
                result.compiler_output = built.output.clone().into();
            }
        }
        result
    };
    subtests.into_iter().map(describe).collect()
}

fn line_of(source: &[u8], line: u32) -> Option<String> {
    source.lines().nth((line as usize).checked_sub(1)?).map(text::brief)
}

fn quoted(line: u32, text: &str) -> String {
    format!("{line:>5} | {text}\n")
}

/// What the one-line cause leaves out: further reasons, their source lines, and diffs.
fn details(reasons: &[Reason], path: &str, source_line: impl Fn(u32) -> Option<String>) -> String {
    let file_name = path.rsplit('/').next().unwrap_or_default();
    const MOST_REASONS: usize = 50;
    let quotes_source = |reason: &Reason| {
        matches!(reason, Reason::MissingDiagnostic { .. } | Reason::UnexpectedError(_))
    };
    let mut details = String::new();
    for reason in reasons.iter().take(MOST_REASONS) {
        let line = reason.line(path);
        match (reason, line) {
            (Reason::UnexpectedError(elsewhere), None) => {
                _ = writeln!(details, "unexpected: {elsewhere}")
            }
            (Reason::Rejected(_), _) => {}
            (_, Some(line)) if reasons.len() > 1 || quotes_source(reason) => {
                _ = writeln!(details, "{file_name}:{line}: {reason}")
            }
            _ if reasons.len() > 1 => _ = writeln!(details, "{reason}"),
            _ => {}
        }
        if let Some(line) = line.filter(|_| quotes_source(reason)) {
            details.extend(source_line(line).map(|text| quoted(line, &text)));
        }
        if let Reason::CheckFailed { context, .. } = reason {
            details.push_str(context);
        }
        if let Reason::Differs { diff, .. } = reason {
            _ = writeln!(details, "--- expected\n+++ actual\n{}", diff.unified);
        }
    }
    if reasons.len() > MOST_REASONS {
        _ = writeln!(details, "[... and {} more ...]", reasons.len() - MOST_REASONS);
    }
    details
}
