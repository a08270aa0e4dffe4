//! Finds the tests below a root and reads their headers.

mod prerequisites;
pub mod upstream;
mod walk;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use walk::Found;

use crate::config::Rule;
use crate::header::{self, Reading, Source};
use crate::memo::Memo;
use crate::model::{Dialect, Form, Language, LanguageKind, TestCase};
use crate::{cache, files, limits, text};

/// A test root, and the rules for reading it.
pub struct Suite {
    pub root: PathBuf,
    pub dialect: Dialect,
    /// The `tests` folder of Free Pascal's own suite, at or above `root`.
    pub upstream_root: Option<PathBuf>,
    pub languages: Vec<Arc<Language>>,
    pub rules: Vec<Rule>,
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
    /// Expected output that no source stands beside.
    pub orphans: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

/// `.stdout` and `.stderr` files, by the path of their test without its extension.
type Sidecars = HashMap<PathBuf, [Option<PathBuf>; 2]>;

impl Suite {
    /// `wanted` may rule out a file by its id, which spares reading it.
    pub fn discover(&self, wanted: impl Fn(&str) -> bool + Sync) -> Discovery {
        let Found { files, unreadable, warnings } = walk::walk(self);
        let upstream_folders =
            (self.dialect == Dialect::Dotest).then(|| upstream::test_folders(self));
        let mut sidecars = Sidecars::new();
        let mut packages: BTreeMap<&Path, (&Arc<Language>, Vec<&Path>)> = BTreeMap::new();
        let mut sources = Vec::new();
        for (id, path) in &files {
            let extension = files::extension(path);
            let language =
                self.languages.iter().find(|language| language.extensions.contains(&extension));
            match (language, &upstream_folders) {
                (Some(language), Some(folders)) => {
                    let is_test =
                        language.kind == LanguageKind::Pascal && upstream::is_test(path, folders);
                    sources.extend(is_test.then_some((id, path, language)));
                }
                (Some(language), None)
                    if language.kind == LanguageKind::Go && id.ends_with("_test.go") =>
                {
                    packages
                        .entry(files::folder_of(path))
                        .or_insert((language, Vec::new()))
                        .1
                        .push(path);
                }
                (Some(language), None) => sources.push((id, path, language)),
                (None, None) if matches!(extension.as_str(), "stdout" | "stderr") => {
                    let streams = sidecars.entry(path.with_extension("")).or_default();
                    streams[usize::from(extension == "stderr")] = Some(path.clone());
                }
                (None, _) => {}
            }
        }

        let read = sources.par_iter().filter_map(|&(id, path, language)| {
            // A filter may name a function inside a Mettle file.
            let may_be_wanted = language.kind == LanguageKind::Mettle || wanted(id);
            if !(may_be_wanted && self.is_named(path)) {
                return None;
            }
            let in_package =
                language.kind == LanguageKind::Go && packages.contains_key(files::folder_of(path));
            self.read_file(id, path, language, &sidecars, in_package)
        });
        let mut cases: Vec<_> = read.collect();
        for (folder, (language, test_files)) in packages {
            if test_files.iter().any(|file| self.is_named(file)) {
                cases.extend(self.read_package(folder, language, &test_files));
            }
        }
        // A folder that cannot be read may hold failing tests, so it is one itself.
        for (path, why) in unreadable.into_iter().filter(|(path, _)| self.is_named(path)) {
            let reading = Reading::unreadable(format!("cannot read it: {why}"));
            cases.push(case(self.id_of(&path), &path, &self.languages[0], reading, 0));
        }
        cases.sort_unstable_by(|a, b| a.id.cmp(&b.id));

        if !sidecars.is_empty() {
            let stems: HashSet<_> =
                sources.iter().map(|(_, path, _)| path.with_extension("")).collect();
            sidecars.retain(|stem, _| !stems.contains(stem));
        }
        let mut orphans: Vec<_> =
            sidecars.into_values().flatten().flatten().filter(|p| self.is_named(p)).collect();
        orphans.sort();
        Discovery { cases: cases.into_iter().map(Arc::new).collect(), orphans, warnings }
    }

    fn is_named(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| path.starts_with(named))
    }

    fn id_of(&self, path: &Path) -> String {
        let id = text::path(path.strip_prefix(&self.root).unwrap_or(path));
        if id.is_empty() { ".".into() } else { id }
    }

    /// `None` when a rule makes it a helper.
    fn source<'a>(
        &'a self,
        id: &str,
        path: &'a Path,
        language: &'a Language,
    ) -> Option<Source<'a>> {
        let mut rule_flags = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.glob.matches(id)) {
            if rule.helper {
                return None;
            }
            header::overrule(&mut rule_flags, &rule.flags.0);
        }
        Some(Source {
            path,
            language,
            dialect: self.dialect,
            suite_root: self.upstream_root.as_ref().unwrap_or(&self.root),
            rule_flags,
            stdout_file: None,
            stderr_file: None,
            build_only: self.build_only,
        })
    }

    /// `None` for a helper.
    fn read_file(
        &self,
        id: &str,
        path: &Path,
        language: &Arc<Language>,
        sidecars: &Sidecars,
        in_package: bool,
    ) -> Option<TestCase> {
        let mut source = self.source(id, path, language)?;
        if !sidecars.is_empty() {
            [source.stdout_file, source.stderr_file] =
                sidecars.get(&path.with_extension("")).cloned().unwrap_or_default();
        }
        let (reading, digest) = match files::read(path, limits::SOURCE) {
            Ok(bytes) => (header::read(&bytes, &source), digest(&bytes)),
            Err(error) => (Reading::unreadable(format!("cannot read it: {error}")), 0),
        };
        let is_helper = reading.unmarked
            && self.dialect == Dialect::Testtool
            && (reading.form == Form::Unit || in_package);
        (!is_helper).then(|| case(id.into(), path, language, reading, digest))
    }

    fn read_package(
        &self,
        folder: &Path,
        language: &Arc<Language>,
        test_files: &[&Path],
    ) -> Option<TestCase> {
        let id = self.id_of(folder);
        let source = self.source(&id, folder, language)?;
        let read = test_files.iter().map(|file| files::read_edited(file, limits::SOURCE));
        let (reading, digest) = match read.collect::<Result<Vec<_>, _>>() {
            Ok(contents) => (header::read_package(&contents, &source), digest(&contents.concat())),
            Err(error) => (Reading::unreadable(text::one_line(format!("{error:#}"))), 0),
        };
        Some(case(id, folder, language, reading, digest))
    }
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
fn digest(source: &[u8]) -> u64 {
    let unix = source.contains(&b'\r').then(|| bstr::ByteSlice::replace(source, "\r", ""));
    cache::short(blake3::hash(unix.as_deref().unwrap_or(source)).as_bytes())
}
