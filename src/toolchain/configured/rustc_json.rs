//! Reads rustc's `--error-format=json`, the only format that gives each note a line number.

use serde::Deserialize;

use crate::model::{Diagnostic, Severity};
use crate::toolchain::output::{self, OutputClassifier, note};
use crate::{pattern, text};

#[derive(Deserialize)]
struct Message {
    message: String,
    code: Option<Code>,
    level: String,
    spans: Vec<Span>,
    children: Vec<Message>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    is_primary: bool,
    label: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

fn parse(line: &[u8]) -> Option<Message> {
    line.starts_with(b"{\"").then(|| serde_json::from_slice(line).ok())?
}

/// The line as rustc would have printed it for people.
pub(super) fn rendered(line: &[u8]) -> Option<String> {
    parse(line)?.rendered
}

#[derive(Default)]
pub(super) struct Reader {
    errors_without_place: Vec<Diagnostic>,
    /// Whether rustc printed "aborting due to". A failed compile ends with that, unless rustc could
    /// not parse its options.
    has_read_source: bool,
}

impl Reader {
    /// False for a line that is not one of rustc's messages.
    pub(super) fn read(&mut self, line: &[u8], classifier: &mut OutputClassifier) -> bool {
        let Some(message) = parse(line) else { return false };
        let said = message.message.as_bytes();
        let own = message.diagnostic(None);
        if message.level.contains("internal compiler error") {
            note(&mut classifier.crash, said);
        } else if said.starts_with(b"aborting due to") {
            self.has_read_source = true;
        } else if pattern!(r"^can't find crate for `(std|core)`").is_match(said)
            || (own.line.is_none() && output::is_environment_fault(said))
        {
            note(&mut classifier.broken, said);
        } else if said.starts_with(b"linking with") {
            let notes = message.children.iter().flat_map(|child| child.message.lines());
            notes.for_each(|line| classifier.note_other(line.as_bytes()));
            note(&mut classifier.link_failure, said);
        } else if own.line.is_none() && message.level == "error" {
            self.errors_without_place.push(own);
        } else if message.level != "failure-note" {
            message.add_with_notes(own, classifier);
        }
        true
    }

    pub(super) fn finish(self, classifier: &mut OutputClassifier) {
        for error in self.errors_without_place {
            if self.has_read_source {
                // Only errors about the source have a code.
                classifier
                    .report
                    .add(Diagnostic { counts_only_if_expected: error.code.is_empty(), ..error });
            } else {
                note(&mut classifier.refusal, error.message.as_bytes());
            }
        }
    }
}

impl Message {
    /// A note without a source position takes that of its `parent`.
    fn diagnostic(&self, parent: Option<&Diagnostic>) -> Diagnostic {
        let primary = self.spans.iter().find(|span| span.is_primary);
        let label = primary.and_then(|span| span.label.as_ref());
        let place =
            primary.map(Span::place).or(parent.map(|parent| (parent.file.clone(), parent.line)));
        let (file, line) = place.unwrap_or_default();
        Diagnostic {
            severity: Severity::parse(self.level.as_bytes()).unwrap_or(Severity::Note),
            file,
            line,
            code: self.code.as_ref().map(|code| text::one_line(&code.code)).unwrap_or_default(),
            message: text::one_line(match label {
                Some(label) => format!("{}: {label}", self.message),
                None => self.message.clone(),
            }),
            counts_only_if_expected: false,
        }
    }

    fn add_with_notes(&self, own: Diagnostic, classifier: &mut OutputClassifier) {
        let labels = self.spans.iter().filter(|span| !span.is_primary).filter_map(|span| {
            let ((file, line), message) = (span.place(), text::one_line(span.label.as_ref()?));
            Some(Diagnostic {
                severity: Severity::Note,
                file,
                line,
                message,
                ..Diagnostic::default()
            })
        });
        let children = self.children.iter().map(|child| child.diagnostic(Some(&own)));
        [own.clone()]
            .into_iter()
            .chain(labels)
            .chain(children)
            .for_each(|found| classifier.report.add(found));
    }
}

impl Span {
    /// For a macro of the standard library, the place where it was called.
    fn place(&self) -> (String, Option<u32>) {
        match &self.expansion {
            Some(call)
                if self.file_name.contains("/library/") && self.file_name.contains("rust") =>
            {
                call.span.place()
            }
            _ => (text::one_line(&self.file_name), Some(self.line_start)),
        }
    }
}
