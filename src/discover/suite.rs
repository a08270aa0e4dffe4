//! A test directory, and how one file in it becomes a test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::snapshots::Snapshots;
use super::walk;
use crate::config::{DialectName, Rule};
use crate::header::{self, Flag, ParsedTest, Source, Vocabulary};
use crate::model::{Language, Prerequisite, SourceKind, TestCase};
use crate::{digest, files, limits, text};

/// Files that compilers include, or that hold expected output.
const SUPPORT_EXTENSIONS: [&str; 9] =
    ["inc", "h", "hh", "hpp", "p", "def", "mod", "stdout", "stderr"];

/// A test directory, and the rules for reading it.
pub(crate) struct Suite {
    pub root: PathBuf,
    pub project_root: PathBuf,
    /// `None` for testtool's own.
    pub dialect: Option<Box<dyn Dialect>>,
    pub languages: Vec<Arc<Language>>,
    pub rules: Vec<Rule>,
    /// False when the tests are not those that the rules were written for.
    pub rules_must_match: bool,
    pub vocabulary: Vocabulary,
    /// Only the tests at or below these paths. Empty for all.
    pub paths: Vec<PathBuf>,
    /// Directories that testtool writes to.
    pub ignored: Vec<PathBuf>,
    /// `--norun`.
    pub build_only: bool,
}

/// The rules of a suite that was written for another runner.
pub(crate) trait Dialect: Send + Sync {
    fn name(&self) -> DialectName;

    /// A few words about it, for the console.
    fn title(&self) -> &'static str;

    /// The top of the suite, at or above the test directory.
    fn root(&self) -> &Path;

    /// Says which sources are tests.
    fn test_filter(&self, suite: &Suite) -> Box<dyn Fn(&Path) -> bool>;

    fn read(&self, bytes: &[u8], source: &Source) -> ParsedTest;

    /// The earlier tests whose products `case` uses, in the order to build them.
    fn prerequisites(&self, suite: &Suite, case: &TestCase) -> Vec<Prerequisite>;
}

/// What lies beside a source.
#[derive(Default)]
pub(super) struct Siblings {
    pub snapshots: Snapshots,
    /// Its directory is a package, so it is part of that unless it is marked as a test.
    pub in_package: bool,
}

/// What the rules that match one file add up to.
#[derive(Default)]
pub(super) struct RuleEffect {
    pub flags: Vec<Flag>,
    pub is_helper: bool,
}

impl Suite {
    /// A later rule wins over an earlier one.
    pub(super) fn rule_effect(&self, id: &str) -> RuleEffect {
        let mut rule_effect = RuleEffect::default();
        for rule in self.rules.iter().filter(|rule| rule.glob.matches(id)) {
            rule_effect.is_helper =
                rule.helper.unwrap_or(rule_effect.is_helper && rule.flags.0.is_empty());
            header::overrule(&mut rule_effect.flags, &rule.flags.0);
        }
        rule_effect
    }

    /// Whether a test may depend on the file. Other files may be scratch files of the programs.
    pub(crate) fn is_source(&self, path: &Path) -> bool {
        self.language_of(path).is_some()
            || SUPPORT_EXTENSIONS.contains(&files::extension(path).as_str())
    }

    /// Every file in the test directory, with its id.
    pub(crate) fn list_files(&self) -> Vec<(String, PathBuf)> {
        self.walk(&[]).files
    }

    /// Lists what is at or below `paths`, or the whole suite if there are none.
    pub(super) fn walk(&self, paths: &[PathBuf]) -> walk::Found {
        walk::walk(&self.root, paths, &self.ignored)
    }

    pub(crate) fn prerequisites(&self, case: &TestCase) -> Vec<Prerequisite> {
        self.dialect.as_ref().map(|dialect| dialect.prerequisites(self, case)).unwrap_or_default()
    }

    /// Reads a source without regard to the files beside it. `None` for a helper.
    pub(crate) fn read_alone(&self, path: &Path, language: &Arc<Language>) -> Option<TestCase> {
        self.read_file(&self.id_of(path), path, language, Siblings::default())
    }

    pub(crate) fn language_of(&self, path: &Path) -> Option<&Arc<Language>> {
        let extension = files::extension(path);
        self.languages.iter().find(|language| language.extensions.contains(&extension))
    }

    pub(super) fn is_named(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| path.starts_with(named))
    }

    pub(super) fn id_of(&self, path: &Path) -> String {
        walk::id_of(path, &self.root)
    }

    pub(super) fn source<'a>(
        &'a self,
        path: &'a Path,
        language: &'a Language,
        rule_flags: Vec<Flag>,
    ) -> Source<'a> {
        Source {
            vocabulary: &self.vocabulary,
            path,
            language,
            suite_root: self.dialect.as_ref().map_or(&self.root, |dialect| dialect.root()),
            rule_flags,
            stdout_file: None,
            stderr_file: None,
        }
    }

    /// `None` for a helper.
    pub(super) fn read_file(
        &self,
        id: &str,
        path: &Path,
        language: &Arc<Language>,
        Siblings { snapshots, in_package }: Siblings,
    ) -> Option<TestCase> {
        let rule_effect = self.rule_effect(id);
        let Snapshots { stdout: stdout_file, stderr: stderr_file } = snapshots;
        let source =
            Source { stdout_file, stderr_file, ..self.source(path, language, rule_effect.flags) };
        let (parsed, digest) = match files::read(path, limits::SOURCE) {
            Ok(bytes) if text::is_utf16(&bytes) => (
                ParsedTest::unreadable("the file is saved as UTF-16; save it as UTF-8".into()),
                source_digest(&bytes),
            ),
            Ok(bytes) => match &self.dialect {
                Some(dialect) => (dialect.read(&bytes, &source), source_digest(&bytes)),
                None => (header::read(&bytes, &source), source_digest(&bytes)),
            },
            Err(error) => (ParsedTest::unreadable(format!("cannot read it: {error}")), 0),
        };
        let is_helper = parsed.unmarked && (parsed.kind == SourceKind::Unit || in_package);
        let is_helper = is_helper || (rule_effect.is_helper && !parsed.has_flags);
        (!is_helper).then(|| self.case(id.into(), path, language, parsed, digest))
    }

    pub(super) fn read_package(
        &self,
        directory: &Path,
        language: &Arc<Language>,
        test_files: &[&Path],
    ) -> Option<TestCase> {
        let (id, packages) = (self.id_of(directory), language.conventions.packages?);
        let rule_effect = self.rule_effect(&id);
        let source = self.source(directory, language, rule_effect.flags);
        let read = test_files.iter().map(|file| {
            let name = text::path(file.file_name().unwrap_or_default().as_ref());
            files::read_edited(file, limits::SOURCE).map(|contents| (name, contents))
        });
        let (parsed, digest) = match read.collect::<Result<Vec<_>, _>>() {
            Ok(files) => {
                let contents = bstr::concat(files.iter().map(|(_, contents)| contents));
                (header::read_package(&files, packages, &source), source_digest(&contents))
            }
            Err(error) => (ParsedTest::unreadable(text::one_line(format!("{error:#}"))), 0),
        };
        (!rule_effect.is_helper || parsed.has_flags)
            .then(|| self.case(id, directory, language, parsed, digest))
    }

    pub(super) fn case(
        &self,
        id: String,
        path: &Path,
        language: &Arc<Language>,
        parsed: ParsedTest,
        digest: u64,
    ) -> TestCase {
        let ParsedTest { kind, mut subtests, spec, problems, .. } = parsed;
        subtests.sort();
        subtests.dedup();
        let mut case = TestCase {
            id,
            path: path.into(),
            language: language.clone(),
            kind,
            subtests,
            spec,
            problems,
            digest,
        };
        if self.build_only {
            case.drop_run();
        }
        case
    }
}

/// Whether the file holds subtests of its directory.
pub(super) fn is_package_test(language: &Language, id: &str) -> bool {
    language.conventions.packages.is_some_and(|packages| id.ends_with(packages.suffix))
}

/// Line ends are left out, since git may change them from one machine to the next.
pub(super) fn source_digest(source: &[u8]) -> u64 {
    let unix = source.contains(&b'\r').then(|| bstr::ByteSlice::replace(source, "\r", ""));
    digest::short(blake3::hash(unix.as_deref().unwrap_or(source)).as_bytes())
}
