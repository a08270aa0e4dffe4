//! Matches `CHECK` lines against a text, by FileCheck's rules.

use std::ops::Range;

use bstr::ByteSlice;

use crate::model::{Check, CheckKind, Reason, Variables};
use crate::text;

/// The first check that fails. In `text`, each run of blanks must be one space.
pub(crate) fn checks(checks: &[Check], text: &[u8]) -> Option<Reason> {
    let mut matcher = Matcher { text, variables: Variables::new(), at: 0, end: text.len() };
    // Labels are found first. The checks between two of them see only the text between the two.
    let check_section = |section: &[Check]| {
        matcher.end = text.len();
        if let Some(label) = section.last().filter(|check| check.kind == CheckKind::Label) {
            matcher.end = matcher.require(label, matcher.at)?.end;
        }
        matcher.section(section)?;
        matcher.at = matcher.end;
        Ok(())
    };
    checks.split_inclusive(|check| check.kind == CheckKind::Label).try_for_each(check_section).err()
}

struct Matcher<'a> {
    text: &'a [u8],
    variables: Variables,
    /// The end of the previous match.
    at: usize,
    /// The end of the section.
    end: usize,
}

impl Matcher<'_> {
    fn section(&mut self, checks: &[Check]) -> Result<(), Reason> {
        let mut forbidden: &[Check] = &[];
        for group in checks
            .chunk_by(|a, b| a.kind == b.kind && matches!(a.kind, CheckKind::Not | CheckKind::Dag))
        {
            let found = match group[0].kind {
                CheckKind::Not => {
                    forbidden = group;
                    continue;
                }
                CheckKind::Dag => self.in_any_order(group)?,
                _ => self.in_order(&group[0])?,
            };
            self.forbid(std::mem::take(&mut forbidden), found.start)?;
            self.at = found.end;
        }
        self.forbid(forbidden, self.end)
    }

    fn in_order(&mut self, check: &Check) -> Result<Range<usize>, Reason> {
        let mut found = self.require(check, self.at)?;
        let line_breaks = || self.text[self.at..found.start].find_iter("\n").count();
        let misplaced = match check.kind {
            CheckKind::Next | CheckKind::Empty if line_breaks() != 1 => {
                "is not on the line after the previous match"
            }
            CheckKind::Same if line_breaks() != 0 => "is not on the line of the previous match",
            CheckKind::Times(count) => {
                for _ in 1..count {
                    found.end = self.require(check, found.end)?.end;
                }
                return Ok(found);
            }
            _ => return Ok(found),
        };
        Err(self.failure(
            check,
            format!("the first match {misplaced}"),
            self.at,
            ("first match", Some(found.start)),
        ))
    }

    /// The matches may not overlap. This gives the range from the first to the last.
    fn in_any_order(&mut self, checks: &[Check]) -> Result<Range<usize>, Reason> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for check in checks {
            let mut found = self.require(check, self.at)?;
            let mut index = 0;
            while let Some(other) =
                taken.get(index).filter(|other| other.start < found.end || other.end <= found.start)
            {
                if found.start < other.end {
                    found = self.require(check, other.end)?;
                }
                index += 1;
            }
            taken.insert(index, found);
        }
        Ok(taken[0].start..taken[taken.len() - 1].end)
    }

    fn forbid(&mut self, checks: &[Check], end: usize) -> Result<(), Reason> {
        for check in checks {
            if let Some(found) = self.find(check, self.at..end)? {
                let problem = format!(
                    "line {} ({}) matches",
                    self.line_number(found.start),
                    self.line_at(found.start)
                );
                return Err(self.failure(check, problem, self.at, ("", None)));
            }
        }
        Ok(())
    }

    fn require(&mut self, check: &Check, from: usize) -> Result<Range<usize>, Reason> {
        let found = self.find(check, from..self.end)?;
        found.ok_or_else(|| {
            self.failure(
                check,
                "nothing matches".into(),
                from,
                ("nearest line", self.nearest(check, from)),
            )
        })
    }

    fn find(
        &mut self,
        check: &Check,
        within: Range<usize>,
    ) -> Result<Option<Range<usize>>, Reason> {
        let text = &self.text[within.clone()];
        let found = match check.kind {
            CheckKind::Empty => text
                .find_iter("\n")
                .map(|at| at + 1..at + 1)
                .find(|empty| matches!(text.get(empty.start), None | Some(b'\n'))),
            _ => check
                .pattern
                .find(text, &mut self.variables)
                .map_err(|why| Reason::unchecked(&check.text, why))?,
        };
        Ok(found.map(|found| within.start + found.start..within.start + found.end))
    }

    /// The start of the line that has most in common with the check, among the next few.
    fn nearest(&self, check: &Check, from: usize) -> Option<usize> {
        const LINES_SEARCHED: usize = 500;
        let wanted = check.text.split_once(": ")?.1;
        let starts = self.text[from..self.end].find_iter("\n").map(|at| from + at + 1);
        let lines = [from].into_iter().chain(starts).take(LINES_SEARCHED);
        let scored =
            lines.map(|start| (strsim::sorensen_dice(wanted, &self.line_at(start)), start));
        scored
            .filter(|(score, _)| *score > 0.0)
            .min_by(|a, b| b.0.total_cmp(&a.0))
            .map(|(_, start)| start)
    }

    fn failure(
        &self,
        check: &Check,
        problem: String,
        from: usize,
        other: (&str, Option<usize>),
    ) -> Reason {
        let places = [("the search started in", Some(from)), other].into_iter();
        let quoted = places.filter_map(|(title, at)| {
            Some(format!("{title:>21} {:>5} | {}\n", self.line_number(at?), self.line_at(at?)))
        });
        Reason::CheckFailed {
            line: check.line,
            text: check.text.clone(),
            problem,
            context: quoted.collect(),
        }
    }

    fn line_number(&self, at: usize) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text[..at]).count()
    }

    fn line_at(&self, at: usize) -> String {
        let start = self.text[..at].rfind_byte(b'\n').map_or(0, |before| before + 1);
        text::brief(self.text[start..].lines().next().unwrap_or_default())
    }
}
