//! Annotations and the job summary, under GitHub Actions.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::print;
use crate::record::{self, Cause, Record, TestResult};
use crate::text;

/// GitHub shows this many errors, and as many warnings, for a step.
const MOST_ANNOTATED: usize = 10;
/// GitHub limits a step's summary to 1 MiB, so only this many causes are listed.
const MOST_LISTED: usize = 50;

pub(crate) fn publish(record: &Record, headline: &str, suite_root: &Path) -> io::Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Ok(());
    }
    let workspace = std::env::var_os("GITHUB_WORKSPACE").map_or(".".into(), PathBuf::from);
    let workspace = dunce::canonicalize(workspace).unwrap_or_default();
    let mut notable: Vec<_> =
        record.results.iter().filter(|result| result.is_new_failure() || result.flaky).collect();
    notable.sort_by_key(|result| !result.is_new_failure());
    let levels = notable.chunk_by(|a, b| a.is_new_failure() == b.is_new_failure());
    for result in levels.flat_map(|level| level.iter().take(MOST_ANNOTATED)) {
        let path = suite_root.join(&result.file);
        print(annotation(result, &text::path(path.strip_prefix(&workspace).unwrap_or(&path))));
    }
    match std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        Some(path) => {
            let mut file = fs_err::File::options().append(true).create(true).open(path)?;
            file.write_all(summary(record, headline).as_bytes())
        }
        None => Ok(()),
    }
}

fn annotation(result: &TestResult, file: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = if result.is_new_failure() { "error" } else { "warning" };
    let title = format!(
        "{} ({})",
        result.id,
        if result.flaky { "flaky".into() } else { result.phase.to_string() }
    );
    let message = format!("{}\n{}", result.cause, result.notes());
    let message = text::shortened(message.trim_end(), 2000);
    format!(
        "::{level} file={},line={},title={}::{}",
        property(file),
        result.line.unwrap_or(1),
        property(&title),
        data(&message)
    )
}

fn summary(record: &Record, headline: &str) -> String {
    let mut markdown = format!("### testtool: {headline}\n\n");
    markdown.extend(record.left_out_notice().map(|notice| format!("{}\n\n", cell(&notice))));
    let flaky = record::causes(
        record.results.iter().filter(|result| result.flaky && !result.is_new_failure()),
    );
    let causes: Vec<_> = record.new_failures().into_iter().chain(flaky).collect();
    if !causes.is_empty() {
        markdown.push_str("| Tests | Phase | Cause | Directories | Smallest test |\n| --- | --- | --- | --- | --- |\n");
    }
    for cause @ Cause { phase, message, tests } in causes.iter().take(MOST_LISTED) {
        let flaky = if tests[0].flaky { " (flaky)" } else { "" };
        let [message, directories, smallest] =
            [message, &cause.directories(5), tests[0].id.as_str()].map(cell);
        _ = writeln!(
            markdown,
            "| {} | {phase}{flaky} | {message} | {directories} | {smallest} |",
            tests.len()
        );
    }
    if causes.len() > MOST_LISTED {
        _ = writeln!(markdown, "\nAnd {} more causes.", causes.len() - MOST_LISTED);
    }
    markdown + "\n"
}

/// Escapes text for a table cell. Character references keep punctuation from being read as
/// Markdown, and `<code>` keeps GitHub from turning the text into links.
fn cell(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        c if c.is_ascii_punctuation() && !"./-,".contains(c) => format!("&#{};", u32::from(c)),
        c => c.into(),
    });
    format!("<code>{}</code>", escaped.collect::<String>())
}
