//! One version of a source, related to the version that the coverage map describes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::outline::{Line, Outline, Part};

pub(super) struct Version<'a> {
    pub outline: Outline<'a>,
    /// For each line of `outline`: its line number in the coverage map, if the map has machine code
    /// for it. In this file, "code" means machine code.
    pub code: Vec<Option<u32>>,
}

/// Stands for a set of changed lines: every test that they can affect reaches one of `lines`, or
/// calls one of `routines`.
#[derive(Default)]
pub(super) struct Mapped {
    /// Lines of the map, in the same file.
    pub lines: BTreeSet<u32>,
    /// The names of routines that have no code of their own in the map.
    pub routines: BTreeSet<String>,
}

/// Says what a line is, if a change of it may affect any test.
pub(super) type AffectsAll = &'static str;

pub(super) const GLOBAL: AffectsAll = "global data, a type or a constant";

/// How `new` differs from `old`, apart from comments and layout.
fn diff<'a>(old: &'a Outline, new: &'a Outline) -> Vec<DiffOp> {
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
        let mut changes = diff(&self.outline, &outline);
        let mut later = Version { code: vec![None; outline.lines.len()], outline };
        for change in changes.iter().filter(|change| !change.new_range().is_empty()) {
            let (old, new) = (change.old_range(), change.new_range());
            match change {
                DiffOp::Equal { .. } => later.code[new].copy_from_slice(&self.code[old]),
                _ => later.code[new.start] = self.equivalent_line(old, &later, new.start),
            }
        }
        changes.retain(|change| !matches!(change, DiffOp::Equal { .. }));
        (later, changes)
    }

    /// A line of the map that is reached by the same tests as line `first_added` of `later`, which
    /// takes the place of the lines `replaced`. It is the first of those, or the line after them.
    fn equivalent_line(
        &self,
        replaced: Range<usize>,
        later: &Version,
        first_added: usize,
    ) -> Option<u32> {
        let (added, displaced) = (later.line(first_added), self.outline.lines.get(replaced.start)?);
        let is_same_routine =
            later.outline.routine_name(added) == self.outline.routine_name(displaced);
        let is_comparable = match (added.part, displaced.part) {
            (Part::Header(_), Part::Header(_)) => true,
            // A new label may take over tests from any other arm.
            (Part::Body(_), Part::Body(_)) if added.is_arm() || displaced.is_arm() => {
                !replaced.is_empty() && added.label() == displaced.label()
            }
            (Part::Body(_), Part::Body(_)) => {
                added.starts_with_else() == displaced.starts_with_else()
                    && !added.is_closing()
                    && !displaced.is_closing()
            }
            _ => false,
        };
        let opens_block =
            |at: &usize| self.line(*at).is_block_delimiter() && !self.line(*at).is_closing();
        let first = (replaced.start..self.code.len())
            .find(|at| self.code[*at].is_some() || !opens_block(at))?;
        self.code[first]
            .filter(|_| is_same_routine && is_comparable && !self.line(first).is_closing())
    }

    pub(super) fn line(&self, index: usize) -> &Line<'a> {
        &self.outline.lines[index]
    }

    /// Adds what stands for line `index` in the map.
    pub(super) fn map_line(&self, index: usize, mapped: &mut Mapped) -> Result<(), AffectsAll> {
        let line = self.line(index);
        let number = line.part.routine().ok_or(GLOBAL)?;
        let routine = &self.outline.routines[number];
        let own_lines =
            routine.lines.clone().filter(|at| self.line(*at).part.routine() == Some(number));
        let entry = match own_lines.filter_map(|at| self.code[at]).next() {
            Some(_) if routine.is_inlined && !routine.is_nested => return Err("an inline routine"),
            None if routine.is_called_implicitly => {
                return Err("a method or initialiser that is not in the coverage map");
            }
            Some(entry) if !routine.is_inlined => entry,
            _ => {
                mapped.routines.insert(routine.name.clone());
                return Ok(());
            }
        };
        if let Part::Variables(_) = line.part {
            let names = declared_names(line);
            let is_use = |at: &usize| {
                matches!(self.line(*at).part, Part::Body(_))
                    && names.iter().any(|name| self.line(*at).mentions(name))
            };
            let mut uses = routine.lines.clone().filter(is_use).peekable();
            if uses.peek().is_some() || line.words().eq(["var"]) {
                return uses.try_for_each(|at| self.map_line(at, mapped));
            }
        }
        mapped
            .lines
            .insert(self.code[index].or_else(|| self.dominating_line(index)).unwrap_or(entry));
        Ok(())
    }

    /// The lines that call a routine, or that put it in a global table.
    pub(super) fn uses_of(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.code.len()).filter(move |at| match self.line(*at) {
            line @ Line { part: Part::Global, .. } => line.lists(name),
            line @ Line { part: Part::Body(_) | Part::Header(_), .. } => {
                self.outline.routine_name(line) != name && line.mentions(name)
            }
            _ => false,
        })
    }

    /// The first line of the condition that line `index` is a part of.
    pub(super) fn start_of_condition(&self, index: usize) -> usize {
        let continues = |at: &usize| {
            let ends_open = self.line(at - 1).tokens.last().is_some_and(|last| is_connective(last));
            ends_open || is_connective(self.line(*at).tokens[0])
        };
        (1..=index).rev().take_while(continues).last().map_or(index, |at| at - 1)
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

/// Whether a token joins or groups the parts of a condition.
pub(super) fn is_connective(token: &[u8]) -> bool {
    Line::is_one_of(token, &["and", "or", "&", "|", "?", "("])
}

/// The `a` and `b` of `var a, b: T`.
fn declared_names(line: &Line) -> Vec<String> {
    let declarations = line.tokens.split(|token| *token == b";");
    let names = declarations.flat_map(|tokens| tokens.iter().take_while(|token| **token != b":"));
    let names = names.filter(|token| crate::lexer::is_word(token[0]));
    names.map(|name| String::from_utf8_lossy(name).into()).collect()
}
