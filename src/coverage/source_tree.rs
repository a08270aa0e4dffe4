//! Finds a compiler's sources. Debug information does not name them all: a file of constants,
//! macros or messages has no code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::discover::Suite;
use crate::{files, pattern};

/// The files and directories that testtool writes. They are no sources or inputs of the compiler.
pub(crate) struct OwnFiles(pub Vec<PathBuf>);

impl OwnFiles {
    pub(super) fn contains(&self, path: &Path) -> bool {
        self.0.iter().any(|own| path.starts_with(own))
    }
}

/// The directories to look in.
#[derive(Serialize, Deserialize)]
pub(super) struct SourceTree(BTreeMap<PathBuf, Directory>);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Directory {
    /// The debug information names a file in it.
    Compiled,
    /// It is near one of those, so it may hold headers, tables or messages.
    Near,
}

impl SourceTree {
    /// `named` are the sources that the debug information names, and `build_directories` are the
    /// directories in which they were compiled.
    pub(super) fn around<'a>(
        named: &'a BTreeSet<PathBuf>,
        build_directories: impl Iterator<Item = &'a PathBuf>,
        suite: &Suite,
        own_files: &OwnFiles,
    ) -> SourceTree {
        const DEPTH: usize = 2;
        let compiled: BTreeSet<_> = named.iter().map(|file| files::directory_of(file)).collect();
        let build_directories =
            build_directories.filter_map(|directory| dunce::canonicalize(directory).ok());
        let holds_sources = |top: &PathBuf| compiled.iter().any(|below| below.starts_with(top));
        let tops: BTreeSet<_> = build_directories
            .filter(holds_sources)
            .chain(compiled.iter().map(PathBuf::from))
            .collect();

        let mut tree = BTreeMap::new();
        for top in tops {
            let (root, own_files) = (suite.root.clone(), OwnFiles(own_files.0.clone()));
            let may_hold_sources = move |entry: &walkdir::DirEntry| {
                let path = entry.path();
                let is_other = is_hidden(path) || path == root || own_files.contains(path);
                // Cargo marks its `target` directory so.
                let is_output = || path.join("CACHEDIR.TAG").exists();
                entry.depth() == 0 || (entry.file_type().is_dir() && !is_other && !is_output())
            };
            let below = WalkDir::new(top).max_depth(DEPTH).into_iter();
            let below = below.filter_entry(may_hold_sources).flatten();
            tree.extend(below.map(|entry| (entry.into_path(), Directory::Near)));
        }
        tree.retain(|path, kind| path.to_str().is_some() && sources_in(path, *kind).count() > 0);
        tree.extend(compiled.into_iter().map(|path| (path.into(), Directory::Compiled)));
        SourceTree(tree)
    }

    /// The files that are there now, and have the name of a source.
    pub(super) fn sources(&self, suite: &Suite) -> BTreeSet<PathBuf> {
        let sources = self.0.iter().flat_map(|(directory, kind)| sources_in(directory, *kind));
        let is_test =
            |path: &PathBuf| path.starts_with(&suite.root) && suite.language_of(path).is_some();
        sources.filter(|path| !is_test(path) && !name_of(path).ends_with(b"_test.go")).collect()
    }
}

fn sources_in(directory: &Path, kind: Directory) -> impl Iterator<Item = PathBuf> {
    // The debug information names every compilation unit of the compiler, so files with these
    // extensions count only in a `Compiled` directory.
    let unit = pattern!(r"(?i)\.(pas|pp|lpr|c|cc|cpp|cxx|s|asm)$");
    let other = pattern!(
        r"(?ix) \.(inc|h|hh|hpp|hxx|inl|def|rs|go|y|yy|l|msg|dat|td|tbl|mk)$
        | ^(Makefile|CMakeLists\.txt|Cargo\.(toml|lock)|go\.mod)$"
    );
    files_in(directory).filter(move |path| {
        other.is_match(name_of(path))
            || (kind == Directory::Compiled && unit.is_match(name_of(path)))
    })
}

fn files_in(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(directory).filter(|path| !is_hidden(path) && path.to_str().is_some())
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with(b".")
}
