//! Turns the edit of one source into lines of the coverage map.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use similar::DiffOp;

use super::outline::Part;
use super::version::{Unmapped, Version};

#[derive(Default)]
pub(super) struct Edit {
    /// A test that the edit can affect reaches one of these lines of the map.
    pub lines: BTreeSet<u32>,
    /// The first change that may affect any test: its line in the new source, and what it is.
    pub affects_all_tests: Option<(u32, &'static str)>,
    /// The added or removed routines that this file does not call, each with the nearest code.
    pub uncalled: Vec<(String, Option<u32>)>,
    /// The words of the statements that changed.
    pub words: HashSet<String>,
}

/// The lines that one change removes, or those that it adds.
struct Side<'a> {
    version: &'a Version<'a>,
    lines: Range<usize>,
    is_removed: bool,
}

impl Edit {
    /// `changes` lead from `old` to `new`.
    pub(super) fn between(old: &Version, mut new: Version, changes: &[DiffOp]) -> Edit {
        for change in changes.iter().filter(|change| !change.new_range().is_empty()) {
            new.code[change.new_range().start] = equivalent_line(old, &new, change);
        }
        let mut edit = Edit::default();
        let (mut references, mut first_reference) = ([HashSet::new(), HashSet::new()], None);
        for change in changes {
            let at = new.outline.lines.get(change.new_range().start).or(new.outline.lines.last());
            let number = at.map_or(1, |line| line.number);
            let sides = [
                Side { version: old, lines: change.old_range(), is_removed: true },
                Side { version: &new, lines: change.new_range(), is_removed: false },
            ];
            let only_moves_blocks = sides.iter().all(|side| {
                side.lines.clone().all(|index| side.version.line(index).is_block_delimiter())
            });
            for (side, references) in sides.iter().zip(&mut references) {
                for index in side.lines.clone() {
                    let line = side.version.line(index);
                    let added = match line.part {
                        Part::Global => Err("global data, a type or a constant"),
                        Part::Reference => {
                            references.extend(line.words());
                            first_reference.get_or_insert(number);
                            Ok(())
                        }
                        Part::Body(_) if line.is_block_delimiter() && !only_moves_blocks => Ok(()),
                        _ => edit.add(side, index),
                    };
                    let number = if side.is_removed { number } else { line.number };
                    edit.affects_all_tests =
                        edit.affects_all_tests.or(added.err().map(|what| (number, what)));
                }
            }
        }
        // Adding or removing a name has no effect without a change where it is used. Replacing one
        // may change what other lines mean.
        let [removed, added] = references;
        if !removed.is_subset(&added) && !added.is_subset(&removed) {
            let replaced = first_reference.map(|line| (line, "an import or a prototype"));
            edit.affects_all_tests = edit.affects_all_tests.or(replaced);
        }
        edit
    }

    /// Adds a changed line of a routine. The error says what it is, if it may affect any test.
    fn add(&mut self, side: &Side, index: usize) -> Result<(), &'static str> {
        let Side { version, lines, is_removed } = side;
        let line = version.line(index);
        let Some(routine) = line.part.routine().map(|at| &version.outline.routines[at]) else {
            return Ok(());
        };
        if matches!(line.part, Part::Body(_)) {
            self.words.extend(line.words().filter(|word| *word != routine.name));
        }
        let following = version.code_from(index).filter(|_| !routine.is_inlined);
        if *is_removed && line.is_arm() && matches!(line.part, Part::Body(_)) && following.is_some()
        {
            // Only the tests that took an arm notice that it is gone.
            self.lines.extend(following);
            return Ok(());
        } else if line.is_block_delimiter() && following.is_some() {
            // Moving the end of a block changes when the code on both sides of it runs.
            self.lines.extend(following.into_iter().chain(version.nearest_code(index)));
        }
        match version.map_line(index, &mut self.lines) {
            Ok(()) => Ok(()),
            Err(Unmapped::Inlined) => Err("an inline routine"),
            Err(Unmapped::Unknown) if lines.contains(&routine.lines.start) => {
                if index == routine.lines.start {
                    self.uncalled.push((routine.name.clone(), version.nearest_code(index)));
                }
                Ok(())
            }
            Err(Unmapped::Unknown) => Err("a routine that the coverage map does not know"),
        }
    }
}

/// A line of the map that is reached by the same tests as the first line that `change` adds. It is
/// the line that was replaced, or the one before which the new line was inserted.
fn equivalent_line(old: &Version, new: &Version, change: &DiffOp) -> Option<u32> {
    let (added, start) = (new.line(change.new_range().start), change.old_range().start);
    let displaced = old.outline.lines.get(start)?;
    let is_same_routine = new.outline.routine_name(added) == old.outline.routine_name(displaced);
    let is_comparable = match (added.part, displaced.part) {
        (Part::Header(_), Part::Header(_)) => true,
        (Part::Body(_), Part::Body(_)) if added.is_arm() || displaced.is_arm() => {
            // A new label may take over tests from any other arm, so an arm matches only if it
            // replaces one with the same label.
            !change.old_range().is_empty() && added.label() == displaced.label()
        }
        (Part::Body(_), Part::Body(_)) => {
            added.starts_with_else() == displaced.starts_with_else()
                && !added.is_closing()
                && !displaced.is_closing()
        }
        _ => false,
    };
    let opens_block =
        |at: &usize| old.line(*at).is_block_delimiter() && !old.line(*at).is_closing();
    let first = (start..old.code.len()).find(|at| old.code[*at].is_some() || !opens_block(at))?;
    old.code[first].filter(|_| is_same_routine && is_comparable && !old.line(first).is_closing())
}

/// Compares two sources as a run would, if every second line of the first had code.
#[cfg(any(test, fuzzing))]
pub(crate) fn lines_of_any_edit(old: &[u8], new: &[u8]) -> BTreeSet<u32> {
    use super::outline::{Language, Outline};
    let lines = |language| {
        let old = Version::recorded(Outline::of(old, language), |line| line % 2 == 0);
        let (new, changes) = old.then(Outline::of(new, language));
        Edit::between(&old, new, &changes).lines
    };
    [Language::Pascal, Language::C, Language::Rust, Language::Go]
        .into_iter()
        .flat_map(lines)
        .collect()
}
