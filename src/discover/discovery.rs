//! Finds the tests of a suite, and reads their headers.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Suite;
use super::snapshots::{self, SnapshotIndex, Snapshots};
use super::suite::{Siblings, is_package_test};
use super::walk::Found;
use crate::files;
use crate::header::ParsedTest;
use crate::model::{ExpectedText, Language, TestCase};

#[derive(Default)]
pub(crate) struct Discovery {
    /// Sorted by id.
    pub cases: Vec<Arc<TestCase>>,
    /// Every file that was listed, with its id, sorted by id.
    pub files: Vec<(String, PathBuf)>,
    pub warnings: Vec<String>,
}

/// A file in a language that some toolchain takes.
#[derive(Clone, Copy)]
struct SourceFile<'a> {
    id: &'a str,
    path: &'a Path,
    language: &'a Arc<Language>,
}

/// `wanted` may rule out a file by its id, so that it is not read.
pub(crate) fn discover(suite: &Suite, wanted: impl Fn(&str) -> bool + Sync) -> Discovery {
    let Found { files, unreadable, warnings } = suite.walk(&suite.paths);
    let test_filter = suite.dialect.as_ref().map(|dialect| dialect.test_filter(suite));
    let mut snapshots = SnapshotIndex::default();
    let mut packages: BTreeMap<&Path, (&Arc<Language>, Vec<&Path>)> = BTreeMap::new();
    let mut sources = Vec::new();
    for (id, path) in &files {
        match (suite.language_of(path), &test_filter) {
            (Some(language), Some(is_test)) => {
                sources.extend(is_test(path).then_some(SourceFile { id, path, language }));
            }
            (Some(language), None) if is_package_test(language, id) => {
                if !suite.is_helper_by_rule(id) {
                    packages
                        .entry(files::directory_of(path))
                        .or_insert((language, Vec::new()))
                        .1
                        .push(path);
                }
            }
            (Some(language), None) => sources.push(SourceFile { id, path, language }),
            (None, None) => snapshots.add(path),
            (None, Some(_)) => {}
        }
    }

    let read = |SourceFile { id, path, language }: SourceFile, snapshots: &Snapshots| {
        let in_package =
            packages.get(files::directory_of(path)).is_some_and(|package| package.0 == language);
        suite.read_file(id, path, language, Siblings { snapshots: snapshots.clone(), in_package })
    };
    let cases = sources.par_iter().filter_map(|&source| {
        // A filter may name a subtest inside the file.
        let may_be_wanted = source.language.conventions.files_have_subtests || wanted(source.id);
        if !(may_be_wanted && suite.is_in_given_paths(source.path)) {
            return None;
        }
        let own = snapshots.of(source.path);
        let mut case = read(source, &own)?;
        let is_test = |other: &SourceFile| read(*other, &Snapshots::default()).is_some();
        let has_snapshot = own.paths().next().is_some() || expects_snapshot(&case);
        let rival =
            has_snapshot.then(|| sources_with_same_stem(&sources, source).find(is_test)).flatten();
        if rival.is_some() && !is_test(&source) {
            return None;
        }
        let is_unread = |file: &&PathBuf| {
            let is_data =
                suite.vocabulary.ignores_marker(format!(".{}", files::extension(file)).as_bytes())
                    || suite.is_helper_by_rule(&suite.id_of(file));
            !is_data && !suite.reads_output_from(&case, file)
        };
        let unread = snapshots
            .needing_configuration(source.path)
            .find(is_unread)
            .map(|file| snapshots::unread(file, source.path));
        for error in rival.map(|rival| snapshots::shared_with(rival.path)).into_iter().chain(unread)
        {
            case.spec = None;
            case.problems.insert(0, error);
        }
        Some(case)
    });
    let mut cases: Vec<_> = cases.collect();
    for (directory, (language, test_files)) in packages {
        if test_files.iter().any(|file| suite.is_in_given_paths(file)) {
            cases.extend(suite.read_package(directory, language, &test_files));
        }
    }

    // An unreadable directory may hold failing tests, and a snapshot without a test is never
    // checked, so each is reported as a failing test.
    let orphans = snapshots.into_orphans(sources.iter().map(|source| source.path)).into_iter();
    let orphans = orphans.filter(|path| !suite.is_helper_by_rule(&suite.id_of(path)));
    let mut orphans: Vec<_> = orphans.collect();
    if !orphans.is_empty() {
        let read: HashSet<_> = cases.iter().flat_map(TestCase::named_files).collect();
        orphans.retain(|path| !read.contains(path));
    }
    let unreadable =
        unreadable.into_iter().map(|(path, why)| (path, format!("cannot read it: {why}")));
    for (path, why) in
        orphans.into_iter().map(|path| (path, snapshots::ORPHAN.into())).chain(unreadable)
    {
        if suite.is_in_given_paths(&path) {
            cases.push(suite.case(
                suite.id_of(&path),
                &path,
                &suite.languages[0],
                ParsedTest::unreadable(why),
                0,
            ));
        }
    }
    cases.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    Discovery { cases: cases.into_iter().map(Arc::new).collect(), files, warnings }
}

fn expects_snapshot(case: &TestCase) -> bool {
    let run = case.spec.as_ref().and_then(|spec| spec.run());
    run.is_some_and(|run| {
        run.stdout == Some(ExpectedText::File(case.path.with_extension("stdout")))
    })
}

/// The other sources that differ from this one only in their extension. `sources` is sorted by id.
fn sources_with_same_stem<'a>(
    sources: &[SourceFile<'a>],
    of: SourceFile,
) -> impl Iterator<Item = SourceFile<'a>> {
    let stem = &of.id[..of.id.rfind('.').map_or(0, |dot| dot + 1)];
    let from_stem = sources[sources.partition_point(|other| other.id < stem)..].iter().copied();
    from_stem
        .take_while(move |other| other.id.starts_with(stem))
        .filter(move |other| other.id != of.id && !other.id[stem.len()..].contains(['.', '/']))
}
