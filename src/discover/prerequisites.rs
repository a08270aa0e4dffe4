//! Finds the earlier tests whose library, unit or program a test of Free Pascal's suite uses.
//!
//! dotest runs a folder in name order in one output folder. Here each test builds what it
//! needs into its own, so tests run in any order and alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Sidecars, Suite, upstream};
use crate::model::{Dialect, Form, TestCase};
use crate::{files, lexer, limits};

/// The sources in one folder, by their stem in lower case.
pub type Neighbours = HashMap<Vec<u8>, PathBuf>;

impl Suite {
    /// In the order in which dotest would have built them.
    pub fn prerequisites(&self, case: &TestCase) -> Vec<TestCase> {
        if self.dialect != Dialect::Dotest {
            return Vec::new();
        }
        let neighbours = self.neighbours.get(case.folder(), || Arc::new(list(case.folder())));
        let mut needed = BTreeMap::new();
        let mut seen = BTreeSet::from([&case.path]);
        let mut pending = mentions(case, &neighbours);
        while let Some((path, by_name)) = pending.pop() {
            if seen.contains(path) {
                continue;
            }
            let other =
                self.read_file(&self.id_of(path), path, &case.language, &Sidecars::new(), false);
            let Some(other) = other else { continue };
            let Some(spec) = &other.spec else { continue };
            let needed_after = spec.passes.as_ref().is_some_and(|passes| passes.needed_after);
            if !needed_after && (other.form == Form::Program || !by_name) {
                continue;
            }
            seen.insert(path);
            pending.extend(mentions(&other, &neighbours));
            // A unit that is a later test, or none, is compiled when it is used.
            if upstream::is_test_name(path) && *path < case.path && !spec.goal.wants_rejection() {
                needed.insert(path, other);
            }
        }
        needed.into_values().collect()
    }
}

fn list(folder: &Path) -> Neighbours {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let sources = paths.filter(|path| files::extension(path) == "pp");
    sources.map(|path| (stem(&path), path)).collect()
}

fn stem(path: &Path) -> Vec<u8> {
    path.file_stem().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase()
}

/// The neighbours that a test names in its code or flags (`true`), and its siblings by
/// name, such as `tw1a` for `tw1b` (`false`).
fn mentions<'a>(case: &TestCase, neighbours: &'a Neighbours) -> Vec<(&'a PathBuf, bool)> {
    let source = files::read(&case.path, limits::SOURCE).unwrap_or_default().to_ascii_lowercase();
    let flags = case.spec.as_ref().map(|spec| spec.tags.to_lowercase()).unwrap_or_default();
    let code = lexer::tokens(&source, &case.language.syntax).filter(|token| !token.is_comment());
    let words = code.map(|token| token.body).chain([flags.as_bytes()]).flat_map(lexer::words);
    let named = words.filter_map(|word| {
        neighbours.get(word).or_else(|| neighbours.get(word.strip_prefix(b"lib")?))
    });
    let mut mentioned: BTreeSet<_> = named.map(|path| (path, true)).collect();
    if let [family @ .., letter @ b'b'..=b'z'] = stem(&case.path).as_slice() {
        let siblings =
            (b'a'..*letter).filter_map(|earlier| neighbours.get(&[family, &[earlier]].concat()));
        mentioned.extend(siblings.map(|path| (path, false)));
    }
    mentioned.into_iter().collect()
}
