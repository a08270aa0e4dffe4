//! Turns the edit of one source into lines of the coverage map.

use std::collections::HashSet;
use std::ops::Range;

use similar::DiffOp;

use super::outline::{Line, Part};
use super::version::{AffectsAll, Mapped, Version, is_connective};

#[derive(Default)]
pub(super) struct Edit {
    pub mapped: Mapped,
    /// The first change that may affect any test, with its line in the new source.
    pub affects_all_tests: Option<(u32, AffectsAll)>,
    /// The name of each added routine, with the nearest code to it.
    pub added_routines: Vec<(String, Option<u32>)>,
}

/// The lines that one change removes, or those that it adds.
struct Side<'a> {
    version: &'a Version<'a>,
    indices: Range<usize>,
    is_removed: bool,
}

impl Side<'_> {
    fn lines(&self) -> &[Line<'_>] {
        &self.version.outline.lines[self.indices.clone()]
    }

    fn connectives(&self) -> Vec<&[u8]> {
        let tokens = self.lines().iter().flat_map(|line| line.tokens.iter().copied());
        tokens.filter(|token| is_connective(token)).collect()
    }
}

impl Edit {
    /// `changes` lead from `old` to `new`.
    pub(super) fn between(old: &Version, new: &Version, changes: &[DiffOp]) -> Edit {
        let mut edit = Edit::default();
        let (mut references, mut first_reference) = ([HashSet::new(), HashSet::new()], None);
        for change in changes {
            let at = new.outline.lines.get(change.new_range().start).or(new.outline.lines.last());
            let number = at.map_or(1, |line| line.number);
            let sides = [
                Side { version: old, indices: change.old_range(), is_removed: true },
                Side { version: new, indices: change.new_range(), is_removed: false },
            ];
            let only_moves_blocks =
                sides.iter().flat_map(Side::lines).all(Line::is_block_delimiter);
            for (side, references) in sides.iter().zip(&mut references) {
                for (index, line) in side.indices.clone().zip(side.lines()) {
                    let result = match line.part {
                        Part::Reference => {
                            references.extend(
                                line.tokens
                                    .iter()
                                    .filter(|token| {
                                        token.len() > 1 || token[0].is_ascii_alphanumeric()
                                    })
                                    .map(|token| token.to_vec()),
                            );
                            first_reference.get_or_insert(number);
                            Ok(())
                        }
                        Part::Body(_) if line.is_block_delimiter() && !only_moves_blocks => Ok(()),
                        _ => edit.add(side, index),
                    };
                    edit.note(if side.is_removed { number } else { line.number }, result);
                }
            }
            let regrouped = edit.add_regrouped_condition(&sides);
            edit.note(number, regrouped);
        }
        // An import or a prototype that is only added or only removed has no effect without an edit
        // where it is used. Replacing one with another may change what unedited lines mean.
        let [removed, added] = references;
        if let Some(line) =
            first_reference.filter(|_| !removed.is_subset(&added) && !added.is_subset(&removed))
        {
            edit.note(line, Err("an import or a prototype"));
        }
        edit
    }

    pub(super) fn note(&mut self, line: u32, result: Result<(), AffectsAll>) {
        self.affects_all_tests = self.affects_all_tests.or(result.err().map(|what| (line, what)));
    }

    fn add(&mut self, side: &Side, index: usize) -> Result<(), AffectsAll> {
        let Side { version, is_removed, .. } = *side;
        let line = version.line(index);
        let routine = line.part.routine().map(|at| &version.outline.routines[at]);
        let following =
            version.code_from(index).filter(|_| routine.is_some_and(|it| !it.is_inlined));
        match (routine, following) {
            // Only the tests that took an arm notice that it is gone.
            (_, Some(first))
                if is_removed && line.is_arm() && matches!(line.part, Part::Body(_)) =>
            {
                self.mapped.lines.insert(first);
                return Ok(());
            }
            // Moving the end of a block changes when the code on both sides of it runs.
            (_, Some(next)) if line.is_block_delimiter() => {
                self.mapped.lines.extend(version.nearest_code(index).into_iter().chain([next]));
            }
            (Some(routine), None) if !is_removed && index == routine.lines.start => {
                self.added_routines.push((routine.name.clone(), version.nearest_code(index)));
            }
            _ => {}
        }
        version.map_line(index, &mut self.mapped)
    }

    /// A new or removed `or` changes the result also for tests that skipped its line, so the whole
    /// condition counts as changed.
    fn add_regrouped_condition(&mut self, sides: &[Side; 2]) -> Result<(), AffectsAll> {
        let [removed, added] = sides.each_ref().map(Side::connectives);
        let is_or = |token: &&[u8]| Line::is_one_of(token, &["or", "|", "?"]);
        if removed == added || !removed.iter().chain(&added).any(is_or) {
            return Ok(());
        }
        for Side { version, indices, .. } in sides.iter().filter(|side| !side.indices.is_empty()) {
            let start = version.start_of_condition(indices.start);
            if start < indices.start && matches!(version.line(start).part, Part::Body(_)) {
                version.map_line(start, &mut self.mapped)?;
            }
        }
        Ok(())
    }
}

/// Compares two sources as a run would, if every second line of the first had code.
#[cfg(any(test, fuzzing))]
pub(crate) fn lines_of_any_edit(old: &[u8], new: &[u8]) -> Vec<u32> {
    use super::outline::{Language, Outline};
    let lines = |language| {
        let old = Version::recorded(Outline::of(old, language), |line| line % 2 == 0);
        let (new, changes) = old.then(Outline::of(new, language));
        Edit::between(&old, &new, &changes).mapped.lines
    };
    [Language::Pascal, Language::C, Language::Rust, Language::Go]
        .into_iter()
        .flat_map(lines)
        .collect()
}
