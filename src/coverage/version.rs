//! One version of a source, related to the version that the coverage map describes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::outline::{Line, Outline, Part, Routine};

pub(super) struct Version<'a> {
    pub outline: Outline<'a>,
    /// For each line: its number in the map, if it is there and has code.
    pub code: Vec<Option<u32>>,
}

/// Why a source line cannot be matched to a line of the coverage map.
pub(super) enum Unmapped {
    /// Its code is credited to callers that may be in any file.
    Inlined,
    /// Its routine has no code in the map, and its file does not call it.
    Unknown,
}

/// How `new` differs from `old`, apart from comments and layout.
pub(super) fn diff<'a>(old: &'a Outline, new: &'a Outline) -> Vec<DiffOp> {
    // With its routine's name, an `end` is not matched with that of another routine.
    let keys = |outline: &'a Outline| -> Vec<(&str, &[&[u8]])> {
        outline.lines.iter().map(|line| (outline.routine_name(line), &line.tokens[..])).collect()
    };
    // Past the deadline the result is still right, but marks more lines as changed.
    let deadline = Instant::now() + Duration::from_secs(2);
    similar::capture_diff_slices_deadline(Algorithm::Myers, &keys(old), &keys(new), Some(deadline))
}

impl<'a> Version<'a> {
    /// The version that the map describes.
    pub(super) fn recorded(outline: Outline<'a>, has_code: impl Fn(u32) -> bool) -> Version<'a> {
        let code = outline.lines.iter().map(|line| Some(line.number).filter(|n| has_code(*n)));
        Version { code: code.collect(), outline }
    }

    /// A later version, and how it differs from this one.
    pub(super) fn then<'b>(&self, outline: Outline<'b>) -> (Version<'b>, Vec<DiffOp>) {
        let (mut changes, mut code) =
            (diff(&self.outline, &outline), vec![None; outline.lines.len()]);
        changes.retain(|change| {
            let DiffOp::Equal { .. } = change else { return true };
            code[change.new_range()].copy_from_slice(&self.code[change.old_range()]);
            false
        });
        (Version { outline, code }, changes)
    }

    pub(super) fn line(&self, index: usize) -> &Line<'a> {
        &self.outline.lines[index]
    }

    /// Adds lines of the map to `found`, such that every test that line `index` can affect reaches
    /// at least one of them.
    pub(super) fn map_line(&self, index: usize, found: &mut BTreeSet<u32>) -> Result<(), Unmapped> {
        self.map_line_once(index, found, &mut Vec::new())
    }

    /// `callers_seen` are the routines whose callers are already being placed.
    fn map_line_once(
        &self,
        index: usize,
        found: &mut BTreeSet<u32>,
        callers_seen: &mut Vec<usize>,
    ) -> Result<(), Unmapped> {
        let line = self.line(index);
        let routine = line.part.routine().ok_or(Unmapped::Unknown)?;
        let Routine { name, is_inlined, is_nested, lines: extent } =
            &self.outline.routines[routine];
        let is_own = |at: &usize| self.line(*at).part.routine() == Some(routine);
        let entry = extent.clone().filter(is_own).find_map(|at| self.code[at]);
        let mentions = |range: Range<usize>, names: &[String]| -> Vec<_> {
            let is_named = |at: &usize| names.iter().any(|name| self.line(*at).mentions(name));
            range
                .filter(|at| matches!(self.line(*at).part, Part::Body(_)) && is_named(at))
                .collect()
        };
        if *is_inlined && !is_nested && entry.is_some() {
            return Err(Unmapped::Inlined);
        }
        let uses = match (line.part, entry.filter(|_| !is_inlined)) {
            (Part::Variables(_), Some(_)) if line.words().eq(["var"]) => return Ok(()),
            (Part::Variables(_), Some(_)) => mentions(extent.clone(), &declared_names(line)),
            (_, Some(_)) => Vec::new(),
            (_, None) if callers_seen.contains(&routine) => return Ok(()),
            (_, None) => {
                callers_seen.push(routine);
                let calls = mentions(0..self.code.len(), std::slice::from_ref(name));
                calls.into_iter().filter(|at| !is_own(at)).collect()
            }
        };
        if uses.is_empty() {
            let own = self.code[index].or_else(|| self.dominating_line(index));
            found.insert(own.or(entry).ok_or(Unmapped::Unknown)?);
        }
        uses.into_iter().try_for_each(|at| self.map_line_once(at, found, callers_seen))
    }

    /// The nearest code that runs on every path to a statement: an earlier statement of its block,
    /// or the head of a block around it. Blocks are recognised by their indentation.
    fn dominating_line(&self, index: usize) -> Option<u32> {
        let Line { part: body @ Part::Body(_), mut indent, .. } = *self.line(index) else {
            return None;
        };
        for at in (0..index).rev().take_while(|at| self.line(*at).part == body) {
            let line = self.line(at);
            let is_other_branch = line.starts_with_else() || line.is_closing() || line.is_arm();
            if line.indent > indent || (line.indent == indent && is_other_branch) {
                continue;
            }
            if self.code[at].is_some() {
                return self.code[at];
            }
            indent = line.indent;
            // An arm's label has no code, and the tests that take the arm reach its first
            // statement.
            if line.is_arm()
                && let Some(first) = (at..index).find_map(|at| self.code[at])
            {
                return Some(first);
            }
        }
        None
    }

    /// The first code at or after a line, in its routine.
    pub(super) fn code_from(&self, index: usize) -> Option<u32> {
        let routine = self.line(index).part.routine();
        let rest =
            (index..self.code.len()).take_while(|at| self.line(*at).part.routine() == routine);
        rest.filter_map(|at| self.code[at]).next()
    }

    /// The nearest code in the file, at or before a line if there is any.
    pub(super) fn nearest_code(&self, index: usize) -> Option<u32> {
        let (before, after) = self.code.split_at(index);
        before.iter().rev().chain(after).find_map(|code| *code)
    }
}

/// The `a` and `b` of `var a, b: T`.
fn declared_names(line: &Line) -> Vec<String> {
    let declarations = line.tokens.split(|token| *token == b";");
    let names = declarations.flat_map(|tokens| tokens.iter().take_while(|token| **token != b":"));
    let names = names.filter(|token| crate::lexer::is_word(token[0]));
    names.map(|name| String::from_utf8_lossy(name).into()).collect()
}
