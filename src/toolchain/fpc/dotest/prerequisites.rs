//! Finds the earlier tests whose products a test of Free Pascal's suite uses.
//!
//! dotest runs a directory in name order in one output directory. Here each test builds what it
//! needs into its own, so tests run in any order and alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Passes, layout};
use crate::discover::Suite;
use crate::lexer::{self, Kind};
use crate::model::{Prerequisite, SourceKind, TestCase};
use crate::{files, limits, pattern};

/// The sources in one directory, by their stem in lower case.
pub(super) type Neighbours = HashMap<Vec<u8>, PathBuf>;

/// The sources and data files that a source mentions, directly or through other sources.
#[derive(Default)]
struct Dependencies {
    sources: BTreeMap<PathBuf, TestCase>,
    /// Strings that look like the name of a data file.
    data_files: BTreeSet<Vec<u8>>,
}

/// The earlier tests that `case` needs, in the order in which dotest would run them.
pub(super) fn prerequisites(
    suite: &Suite,
    case: &TestCase,
    neighbours: &Neighbours,
) -> Vec<Prerequisite> {
    let mut found = dependencies(suite, case, neighbours);
    let mut to_run = BTreeSet::new();
    for sibling in
        earlier_siblings(case, neighbours).filter_map(|path| neighbour(suite, path, case))
    {
        let Some(spec) = &sibling.spec else { continue };
        let needed_after = Passes::of(spec).needed_after;
        if !needed_after && found.data_files.is_empty() {
            continue;
        }
        let theirs = dependencies(suite, &sibling, neighbours);
        // A sibling that names the same data file may be the one that writes it.
        let runs = sibling.kind == SourceKind::Program && spec.run().is_some();
        let may_write_input = runs && !theirs.data_files.is_disjoint(&found.data_files);
        if needed_after || may_write_input {
            to_run.extend(may_write_input.then(|| sibling.path.clone()));
            found.sources.extend(theirs.sources);
            found.sources.insert(sibling.path.clone(), sibling);
        }
    }
    // A unit that is not an earlier test is left out, since fpc compiles it when a source uses it.
    let is_earlier_test = |other: &TestCase| {
        let builds = other.spec.as_ref().is_some_and(|spec| !spec.goal.wants_rejection());
        builds && layout::is_test_name(&other.path) && other.path < case.path
    };
    let earlier = found.sources.into_values().filter(is_earlier_test);
    earlier.map(|case| Prerequisite { runs: to_run.contains(&case.path), case }).collect()
}

fn neighbour(suite: &Suite, path: &Path, of: &TestCase) -> Option<TestCase> {
    suite.read_alone(path, &of.language)
}

fn dependencies(suite: &Suite, case: &TestCase, neighbours: &Neighbours) -> Dependencies {
    let mut found = Dependencies::default();
    let mut pending = mentions(case, neighbours, &mut found.data_files);
    while let Some((path, as_file)) = pending.pop() {
        if *path == case.path || found.sources.contains_key(path) {
            continue;
        }
        // An identifier can name a unit or a library, but only a string can name a program.
        if let Some(other) = neighbour(suite, path, case)
            .filter(|other| as_file || other.kind != SourceKind::Program)
        {
            pending.extend(mentions(&other, neighbours, &mut found.data_files));
            found.sources.insert(path.clone(), other);
        }
    }
    found
}

pub(super) fn list(directory: &Path) -> Neighbours {
    let sources = files::entries(directory).filter(|path| files::extension(path) == "pp");
    sources.map(|path| (stem(&path), path)).collect()
}

fn stem(path: &Path) -> Vec<u8> {
    path.file_stem().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase()
}

/// The tests whose names differ only in an earlier last letter: `tw1a` and `tw1b` for `tw1c`.
fn earlier_siblings<'a>(
    case: &TestCase,
    neighbours: &'a Neighbours,
) -> impl Iterator<Item = &'a PathBuf> {
    let mut family = stem(&case.path);
    let letter = family.pop().filter(u8::is_ascii_lowercase).unwrap_or(b'a');
    (b'a'..letter).filter_map(move |earlier| neighbours.get(&[&family[..], &[earlier]].concat()))
}

/// The neighbours that a source names, each with whether it does so as a file: in a string
/// without spaces, or in a flag.
fn mentions<'a>(
    case: &TestCase,
    neighbours: &'a Neighbours,
    data_files: &mut BTreeSet<Vec<u8>>,
) -> Vec<(&'a PathBuf, bool)> {
    let source = files::read(&case.path, limits::SOURCE).unwrap_or_default().to_ascii_lowercase();
    let mut mentioned = BTreeSet::new();
    let mut add = |text: &[u8], as_file: bool| {
        let named = |word: &[u8]| {
            neighbours.get(word).or_else(|| neighbours.get(word.strip_prefix(b"lib")?))
        };
        mentioned.extend(lexer::words(text).filter_map(named).map(|path| (path, as_file)));
    };
    case.spec
        .iter()
        .flat_map(|spec| &spec.flags)
        .for_each(|flag| add(&flag.value.to_ascii_lowercase(), true));
    for token in lexer::tokens(&source, &case.language.syntax).filter(|token| !token.is_comment()) {
        let as_file = token.kind == Kind::String && !token.body.contains(&b' ');
        add(token.body, as_file);
        if as_file && pattern!(r"^'[\w-]+\.(txt|dat|tmp|bin|log|ini|out)'$").is_match(token.body) {
            data_files.insert(token.body.to_vec());
        }
    }
    mentioned.into_iter().collect()
}
