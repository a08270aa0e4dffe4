//! Matches `CHECK` lines in order, one line of the text at a time.

use std::io::{self, BufRead, Read};

use crate::model::{Check, CheckKind, Reason};
use crate::{limits, text};

/// Lines for which `is_echo` holds repeat the test's source, and are not there to be matched.
pub(crate) fn checks(
    checks: &[Check],
    stream: io::Result<impl BufRead>,
    is_echo: fn(&[u8]) -> bool,
) -> Option<Reason> {
    if checks.is_empty() {
        return None;
    }
    let mut matcher = Matcher { rest: checks, lines_since_match: 0 };
    let scan = |mut stream: Box<dyn BufRead>| {
        let mut line = Vec::new();
        for number in 1_u64.. {
            line.clear();
            match stream.by_ref().take(limits::CHECKED_LINE).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                limits::CHECKED_LINE => {
                    let limit = limits::describe(limits::CHECKED_LINE);
                    return Err(io::Error::other(format!(
                        "line {number} is longer than the limit of {limit}"
                    )));
                }
                _ => {}
            }
            let line = line.strip_suffix(b"\n").unwrap_or(&line);
            if !is_echo(line)
                && let Err((check, problem)) =
                    matcher.line(line.strip_suffix(b"\r").unwrap_or(line))
            {
                return Ok(Some(failed(
                    check,
                    format!("line {number} ({}) {problem}", text::brief(line)),
                )));
            } else if matcher.rest.is_empty() {
                break;
            }
        }
        let unmet = matcher.rest.iter().find(|check| check.kind != CheckKind::Not);
        Ok(unmet.map(|check| failed(check, "nothing matches".into())))
    };
    let boxed = stream.map(|stream| Box::new(stream) as Box<dyn BufRead>);
    boxed.and_then(scan).unwrap_or_else(|error| Some(Reason::unchecked("the CHECK lines", error)))
}

fn failed(check: &Check, problem: String) -> Reason {
    Reason::CheckFailed { line: check.line, text: check.text.clone(), problem }
}

struct Matcher<'a> {
    rest: &'a [Check],
    lines_since_match: u64,
}

impl<'a> Matcher<'a> {
    fn line(&mut self, line: &[u8]) -> Result<(), (&'a Check, &'static str)> {
        self.lines_since_match += 1;
        let mut from = 0;
        loop {
            let forbidden =
                self.rest.iter().take_while(|check| check.kind == CheckKind::Not).count();
            let (forbidden, wanted) = self.rest.split_at(forbidden);
            let next = wanted.first();
            let may_match =
                |check: &&Check| check.kind != CheckKind::Next || self.lines_since_match == 1;
            let found = next.filter(may_match).and_then(|check| check.pattern.find_at(line, from));
            let before = &line[..found.map_or(line.len(), |found| found.start())];
            if let Some(check) =
                forbidden.iter().find(|check| check.pattern.is_match_at(before, from))
            {
                return Err((check, "matches"));
            }
            match (found, next.filter(may_match)) {
                (Some(found), _) => {
                    (self.rest, self.lines_since_match, from) = (&wanted[1..], 0, found.end())
                }
                (None, Some(check)) if check.kind == CheckKind::Next => {
                    return Err((check, "does not match"));
                }
                (None, _) => return Ok(()),
            }
        }
    }
}
