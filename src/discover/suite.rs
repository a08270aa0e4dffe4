//! A test directory, and how one file in it becomes a test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rule_effect::{Paths, RuleEffect};
use super::snapshots::Snapshots;
use super::{is_snapshot, walk};
use crate::config::{DialectName, Rule, ToolchainConfig};
use crate::header::{self, ParsedTest, Source, Vocabulary};
use crate::model::{Language, Prerequisite, SourceKind, TestCase};
use crate::{digest, files, limits, paths, text};

/// Files that compilers include.
const SUPPORT_EXTENSIONS: [&str; 7] = ["inc", "h", "hh", "hpp", "p", "def", "mod"];

/// A test directory, and the rules for reading it.
pub(crate) struct Suite {
    pub root: PathBuf,
    pub project_root: PathBuf,
    /// `None` for testtool's own dialect.
    pub dialect: Option<Box<dyn Dialect>>,
    pub languages: Vec<Arc<Language>>,
    pub rules: Vec<Rule>,
    /// The tables of `testtool.toml`, by toolchain.
    pub tables: BTreeMap<String, ToolchainConfig>,
    pub config_directory: PathBuf,
    /// Whether a rule that matches no file is an error. False for a test directory other than the
    /// configured one.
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
    /// The source is in a package's directory, so it belongs to the package unless it is marked as
    /// a test.
    pub in_package: bool,
}

impl Suite {
    pub(super) fn is_helper_by_rule(&self, id: &str) -> bool {
        let rules = self.rules.iter().filter(|rule| rule.glob.matches(id));
        rules.fold(false, |is_helper, rule| {
            rule.helper.unwrap_or(is_helper && rule.flags.0.is_empty())
        })
    }

    /// Whether a test may depend on the file. Other files may be scratch files of the programs.
    pub(crate) fn is_source(&self, path: &Path) -> bool {
        self.language_of(path).is_some()
            || is_snapshot(path)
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

    /// Whether `path` is at or below a path on the command line. True if none was given.
    pub(super) fn is_in_given_paths(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| path.starts_with(named))
    }

    pub(super) fn id_of(&self, path: &Path) -> String {
        walk::id_of(path, &self.root)
    }

    /// Whether `expected_output` or a flag names the file for this test.
    pub(super) fn reads_output_from(&self, case: &TestCase, file: &Path) -> bool {
        let configured = self.source(&case.id, &case.path, &case.language).output.expected_file;
        configured
            .into_iter()
            .chain(case.named_files())
            .any(|named| paths::folded(&named) == paths::folded(file))
    }

    fn source<'a>(&'a self, id: &str, path: &'a Path, language: &'a Language) -> Source<'a> {
        let table = language.toolchains.iter().find_map(|name| self.tables.get(name));
        let paths = Paths {
            source: path,
            project_root: &self.project_root,
            config_directory: &self.config_directory,
        };
        let RuleEffect { flags, output } =
            RuleEffect::of(table, self.rules.iter().filter(|rule| rule.glob.matches(id)), &paths);
        let root = self.dialect.as_ref().map_or(&*self.root, |dialect| dialect.root());
        let directives = table.map_or(&[][..], |table| &table.directives);
        Source {
            rule_flags: flags,
            directives,
            output,
            ..Source::new(path, language, root, &self.vocabulary)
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
        let Snapshots { stdout: stdout_file, stderr: stderr_file, errors: errors_file, .. } =
            snapshots;
        let source =
            Source { stdout_file, stderr_file, errors_file, ..self.source(id, path, language) };
        let contents = files::read(path, limits::SOURCE);
        let mut parsed = match (&contents, &self.dialect) {
            (Err(error), _) => ParsedTest::unreadable(format!("cannot read it: {error}")),
            (Ok(bytes), _) if text::is_utf16(bytes) => {
                ParsedTest::unreadable("the file is saved as UTF-16; save it as UTF-8".into())
            }
            (Ok(bytes), Some(dialect)) => dialect.read(bytes, &source),
            (Ok(bytes), None) => header::read(bytes, &source),
        };
        let is_plain_module = parsed.unmarked && (parsed.kind == SourceKind::Unit || in_package);
        if is_plain_module || parsed.is_helper || (!parsed.has_flags && self.is_helper_by_rule(id))
        {
            return None;
        }
        let bytes = contents.as_deref().unwrap_or_default();
        if let Some(problem) = parsed.unread_marker.take() {
            parsed.problems.push(problem);
            parsed.spec = None;
        }
        Some(self.case(id.into(), path, language, parsed, source_digest(bytes)))
    }

    pub(super) fn read_package(
        &self,
        directory: &Path,
        language: &Arc<Language>,
        test_files: &[&Path],
    ) -> Option<TestCase> {
        let (id, packages) = (self.id_of(directory), language.conventions.packages?);
        let source = self.source(&id, directory, language);
        let read = test_files.iter().map(|file| {
            let name = text::path(file.file_name().unwrap_or_default().as_ref());
            files::read_text(file, limits::SOURCE).map(|contents| (name, contents))
        });
        let (parsed, digest) = match read.collect::<Result<Vec<_>, _>>() {
            Ok(files) => {
                let contents = bstr::concat(files.iter().map(|(_, contents)| contents));
                (header::read_package(&files, packages, &source), source_digest(&contents))
            }
            Err(error) => (ParsedTest::unreadable(text::one_line(format!("{error:#}"))), 0),
        };
        (!self.is_helper_by_rule(&id) || parsed.has_flags)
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
pub(crate) fn source_digest(source: &[u8]) -> u64 {
    let unix = source.contains(&b'\r').then(|| bstr::ByteSlice::replace(source, "\r", ""));
    digest::short(blake3::hash(unix.as_deref().unwrap_or(source)).as_bytes())
}
