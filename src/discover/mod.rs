//! Finds the tests below a root and reads their headers.

mod prerequisites;
mod rules;
mod snapshots;
mod stamps;
pub mod upstream;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use snapshots::{SnapshotIndex, Snapshots};
pub use stamps::SourceStamps;
use walk::Found;

use crate::config::Rule;
use crate::header::{self, Reading, Source, Vocabulary};
use crate::memo::Memo;
use crate::model::{Dialect, ExpectedText, Form, Language, LanguageKind, TestCase};
use crate::{cache, files, limits, text};

/// A test root, and the rules for reading it.
pub struct Suite {
    pub root: PathBuf,
    pub project_root: PathBuf,
    pub dialect: Dialect,
    /// The `tests` folder of Free Pascal's own suite, at or above `root`.
    pub upstream_root: Option<PathBuf>,
    pub languages: Vec<Arc<Language>>,
    pub rules: Vec<Rule>,
    /// False when the tests are not those that the rules were written for.
    pub rules_must_match: bool,
    pub vocabulary: Vocabulary,
    /// Only the tests at or below these paths. Empty for all.
    pub paths: Vec<PathBuf>,
    /// Folders that testtool writes to.
    pub ignored: Vec<PathBuf>,
    pub build_only: bool,
    pub neighbours: Memo<PathBuf, Arc<prerequisites::Neighbours>>,
}

#[derive(Default)]
pub struct Discovery {
    /// Sorted by id.
    pub cases: Vec<Arc<TestCase>>,
    /// Every file that was listed, with its id, sorted by those.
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

impl Suite {
    /// `wanted` may rule out a file by its id, which spares reading it.
    pub fn discover(&self, wanted: impl Fn(&str) -> bool + Sync) -> Discovery {
        let Found { files, unreadable, warnings } = walk::walk(self, &self.paths);
        let upstream_folders =
            (self.dialect == Dialect::Dotest).then(|| upstream::test_folders(self));
        let mut snapshots = SnapshotIndex::default();
        let mut packages: BTreeMap<&Path, (&Arc<Language>, Vec<&Path>)> = BTreeMap::new();
        let mut sources = Vec::new();
        for (id, path) in &files {
            match (self.language_of(path), &upstream_folders) {
                (Some(language), Some(folders)) => {
                    let is_test =
                        language.kind == LanguageKind::Pascal && upstream::is_test(path, folders);
                    sources.extend(is_test.then_some(SourceFile { id, path, language }));
                }
                (Some(language), None) if is_package_test(language, id) => {
                    if !self.ruling(id).is_helper {
                        packages
                            .entry(files::folder_of(path))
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
                language.kind == LanguageKind::Go && packages.contains_key(files::folder_of(path));
            self.read_file(id, path, language, snapshots, in_package)
        };
        let cases = sources.par_iter().filter_map(|&source| {
            // A filter may name a function inside a Mettle file.
            let may_be_wanted = source.language.kind == LanguageKind::Mettle || wanted(source.id);
            if !(may_be_wanted && self.is_named(source.path)) {
                return None;
            }
            let own = snapshots.of(source.path);
            let mut case = read(source, &own)?;
            let is_test = |other: &SourceFile| read(*other, &Snapshots::default()).is_some();
            let has_snapshot = own.paths().next().is_some() || expects_snapshot(&case);
            let rival = has_snapshot.then(|| namesakes(&sources, source).find(is_test)).flatten();
            if rival.is_some() && !is_test(&source) {
                return None;
            }
            for error in rival
                .map(|rival| snapshots::shared_with(rival.path))
                .into_iter()
                .chain(snapshots.misnamed(source.path))
            {
                case.spec = None;
                case.findings.insert(0, error);
            }
            Some(case)
        });
        let mut cases: Vec<_> = cases.collect();
        for (folder, (language, test_files)) in packages {
            if test_files.iter().any(|file| self.is_named(file)) {
                cases.extend(self.read_package(folder, language, &test_files));
            }
        }

        // A folder that cannot be read may hold failing tests, and an orphan is an unchecked
        // expectation, so each is a failing test itself.
        let orphans = snapshots.into_orphans(sources.iter().map(|source| source.path)).into_iter();
        let orphans = orphans.filter(|path| !self.ruling(&self.id_of(path)).is_helper);
        let unreadable =
            unreadable.into_iter().map(|(path, why)| (path, format!("cannot read it: {why}")));
        for (path, why) in orphans.map(|path| (path, snapshots::ORPHAN.into())).chain(unreadable) {
            if self.is_named(&path) {
                cases.push(case(
                    self.id_of(&path),
                    &path,
                    &self.languages[0],
                    Reading::unreadable(why),
                    0,
                ));
            }
        }
        cases.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Discovery { cases: cases.into_iter().map(Arc::new).collect(), files, warnings }
    }

    /// Every file in the test directory, with its id.
    pub fn list_files(&self) -> Vec<(String, PathBuf)> {
        walk::walk(self, &[]).files
    }

    pub fn language_of(&self, path: &Path) -> Option<&Arc<Language>> {
        let extension = files::extension(path);
        self.languages.iter().find(|language| language.extensions.contains(&extension))
    }

    fn is_named(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| path.starts_with(named))
    }

    fn id_of(&self, path: &Path) -> String {
        let id = text::path(path.strip_prefix(&self.root).unwrap_or(path));
        if id.is_empty() { ".".into() } else { id }
    }

    fn source<'a>(
        &'a self,
        path: &'a Path,
        language: &'a Language,
        rule_flags: Vec<header::flags::Flag>,
    ) -> Source<'a> {
        Source {
            vocabulary: &self.vocabulary,
            path,
            language,
            dialect: self.dialect,
            suite_root: self.upstream_root.as_ref().unwrap_or(&self.root),
            rule_flags,
            stdout_file: None,
            stderr_file: None,
            build_only: self.build_only,
        }
    }

    /// `None` for a helper.
    fn read_file(
        &self,
        id: &str,
        path: &Path,
        language: &Arc<Language>,
        snapshots: &Snapshots,
        in_package: bool,
    ) -> Option<TestCase> {
        let ruling = self.ruling(id);
        let Snapshots { stdout: stdout_file, stderr: stderr_file } = snapshots.clone();
        let source =
            Source { stdout_file, stderr_file, ..self.source(path, language, ruling.flags) };
        let (reading, digest) = match files::read(path, limits::SOURCE) {
            Ok(bytes) => (header::read(&bytes, &source), digest(&bytes)),
            Err(error) => (Reading::unreadable(format!("cannot read it: {error}")), 0),
        };
        let is_helper = reading.unmarked
            && self.dialect == Dialect::Testtool
            && (reading.form == Form::Unit || in_package);
        let is_helper = is_helper || (ruling.is_helper && !reading.has_flags);
        (!is_helper).then(|| case(id.into(), path, language, reading, digest))
    }

    fn read_package(
        &self,
        folder: &Path,
        language: &Arc<Language>,
        test_files: &[&Path],
    ) -> Option<TestCase> {
        let id = self.id_of(folder);
        let ruling = self.ruling(&id);
        let source = self.source(folder, language, ruling.flags);
        let read = test_files.iter().map(|file| {
            let name = text::path(file.file_name().unwrap_or_default().as_ref());
            files::read_edited(file, limits::SOURCE).map(|contents| (name, contents))
        });
        let (reading, digest) = match read.collect::<Result<Vec<_>, _>>() {
            Ok(files) => {
                let contents = bstr::concat(files.iter().map(|(_, contents)| contents));
                (header::read_package(&files, &source), digest(&contents))
            }
            Err(error) => (Reading::unreadable(text::one_line(format!("{error:#}"))), 0),
        };
        (!ruling.is_helper || reading.has_flags)
            .then(|| case(id, folder, language, reading, digest))
    }
}

fn is_package_test(language: &Language, id: &str) -> bool {
    language.kind == LanguageKind::Go && id.ends_with("_test.go")
}

fn expects_snapshot(case: &TestCase) -> bool {
    let run = case.spec.as_ref().and_then(|spec| spec.run());
    run.is_some_and(|run| matches!(run.stdout, Some(ExpectedText::File(_))))
}

/// The other sources that differ from this one only in their extension. `sources` is sorted by id.
fn namesakes<'a>(
    sources: &[SourceFile<'a>],
    of: SourceFile,
) -> impl Iterator<Item = SourceFile<'a>> {
    let stem = &of.id[..of.id.rfind('.').map_or(0, |dot| dot + 1)];
    let from_stem = sources[sources.partition_point(|other| other.id < stem)..].iter().copied();
    from_stem
        .take_while(move |other| other.id.starts_with(stem))
        .filter(move |other| other.id != of.id && !other.id[stem.len()..].contains(['.', '/']))
}

fn case(
    id: String,
    path: &Path,
    language: &Arc<Language>,
    reading: Reading,
    digest: u64,
) -> TestCase {
    let Reading { form, mut parts, spec, findings, .. } = reading;
    parts.sort();
    parts.dedup();
    TestCase {
        id,
        path: path.into(),
        language: language.clone(),
        form,
        parts,
        spec,
        findings,
        digest,
    }
}

/// Line ends are left out, since git may change them from one machine to the next.
pub fn digest(source: &[u8]) -> u64 {
    let unix = source.contains(&b'\r').then(|| bstr::ByteSlice::replace(source, "\r", ""));
    cache::short(blake3::hash(unix.as_deref().unwrap_or(source)).as_bytes())
}
