//! JUnit XML, written as a stream so that its size costs no memory.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::model::Verdict;
use crate::record::{Record, State, TestResult};

pub(crate) fn write(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let counts = record.counts();
    // A reader of this file alone must not take a run that was cut short for a green one.
    let interrupted = record.state == State::Interrupted;
    let notices = [
        interrupted.then(|| ("error", "interrupted".to_owned())),
        record.left_out_notice().map(|notice| ("skipped", notice)),
    ];
    let totals = [
        ("name", "testtool".into()),
        ("tests", (counts.total + notices.iter().flatten().count()).to_string()),
        ("failures", (counts.failed - counts.known).to_string()),
        ("errors", usize::from(interrupted).to_string()),
        ("time", seconds(record.duration_ms as f64)),
    ];
    let totals = || totals.iter().map(|(name, value)| (*name, value.as_str()));
    let skipped = counts.skipped + counts.expected_failures + counts.known;
    let skipped = (skipped + usize::from(counts.left_out > 0)).to_string();
    let timestamp = record.started.replace(' ', "T");

    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals());
        let suite =
            suite.with_attributes([("skipped", skipped.as_str()), ("timestamp", &timestamp)]);
        suite.write_inner_content(|xml| {
            record.results.iter().try_for_each(|result| case(result, xml))?;
            for (element, message) in notices.iter().flatten() {
                let case = xml
                    .create_element("testcase")
                    .with_attributes([("name", "the run"), ("classname", "testtool")]);
                case.write_inner_content(|xml| {
                    xml.create_element(*element)
                        .with_attribute(("message", message.as_str()))
                        .write_empty()
                        .map(drop)
                })?;
            }
            Ok(())
        })?;
        Ok(())
    })?;
    writeln!(xml.into_inner())
}

fn case(result: &TestResult, xml: &mut Writer<&mut dyn Write>) -> io::Result<()> {
    let directory = result.file.rsplit_once('/').map_or("testtool", |(directory, _)| directory);
    let time = seconds(result.duration_ms);
    let case = xml.create_element("testcase").with_attributes([
        ("name", result.id.as_str()),
        ("classname", directory),
        ("time", &time),
    ]);
    let (element, prefix) = match result.verdict {
        Verdict::Pass if result.flaky => ("flakyFailure", "flaky: "),
        Verdict::Pass => return case.write_empty().map(drop),
        Verdict::Fail if result.known => ("skipped", "known failure: "),
        Verdict::Fail => ("failure", if result.flaky { "flaky: " } else { "" }),
        Verdict::Xfail => ("skipped", "expected failure: "),
        Verdict::Skip => ("skipped", ""),
    };
    let (message, phase) = (format!("{prefix}{}", result.cause), result.phase.to_string());
    case.write_inner_content(|xml| {
        let detail = xml.create_element(element).with_attribute(("message", message.as_str()));
        match element {
            "skipped" => detail.write_empty()?,
            _ => detail
                .with_attribute(("type", phase.as_str()))
                .write_text_content(BytesText::new(&result.notes()))?,
        };
        Ok(())
    })?;
    Ok(())
}

fn seconds(milliseconds: f64) -> String {
    format!("{:.3}", milliseconds / 1e3)
}
