//! Finds the project root, and from it the configuration, the tests, the logs and our own state.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use crate::config::{self, Config, DialectName, NumberOrText};
use crate::digest::{self, DigestBuilder};
use crate::discover::Suite;
use crate::header::Vocabulary;
use crate::model::Language;
use crate::options::{BaselineArgs, RunSettings, SessionArgs};
use crate::process::Cancel;
use crate::toolchain::{self, Setup};
use crate::{cache, coverage, files, paths, report, text};

pub(crate) const TESTS_DIRECTORY: &str = "testfiles";
/// Settings that may change without invalidating a coverage map. A change of `config` is detected
/// separately, and makes every test run once.
const WITHOUT_EFFECT_ON_COVERAGE: [&str; 7] =
    ["config", "timeout", "memory-limit", "retries", "repeat", "strict", "deny-leaks"];

pub(crate) struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub config_file: PathBuf,
    pub languages: Vec<Arc<Language>>,
    pub logs: PathBuf,
}

impl Project {
    pub(crate) fn open(
        config_file: Option<&Path>,
        log_dir: Option<&Path>,
    ) -> anyhow::Result<Project> {
        let here = paths::as_listed(
            &dunce::canonicalize(".").context("cannot find the current directory")?,
        );
        let has_tests = |directory: &&Path| directory.join(TESTS_DIRECTORY).is_dir();
        let program = std::env::current_exe().and_then(dunce::canonicalize).unwrap_or_default();
        let root = (here
            .ancestors()
            .find(|directory| directory.join(config::FILE_NAME).is_file() || has_tests(directory)))
        .or(program.parent().filter(has_tests))
        .unwrap_or(&here);
        let usual = root.join(config::FILE_NAME);
        let config = match config_file.or(usual.is_file().then_some(&usual)) {
            Some(path) => Config::load(
                path,
                &Vec::from_iter(toolchain::built_in().map(|toolchain| toolchain.name)),
            )?,
            None => Config::none(root),
        };
        let config_file = config_file.map_or(usual.clone(), |path| here.join(path));
        let logs = log_dir.map_or(root.join("logs"), |directory| resolved(&here.join(directory)));
        let languages =
            toolchain::languages(&config).with_context(|| report::shown(&config_file))?;
        Ok(Project { root: root.into(), config, languages, config_file, logs })
    }

    pub(crate) fn of(args: &SessionArgs) -> anyhow::Result<Project> {
        Project::open(args.settings.config.as_deref(), args.report.log_dir.as_deref())
    }

    pub(crate) fn default_test_root(&self) -> PathBuf {
        resolved(
            &self
                .config
                .path
                .as_ref()
                .map_or(self.root.join(TESTS_DIRECTORY), |path| self.config.directory.join(path)),
        )
    }

    pub(crate) fn suite(&self, args: &SessionArgs) -> anyhow::Result<Suite> {
        let paths = paths::expand(&args.suite.paths)
            .iter()
            .map(|path| existing(path))
            .collect::<Result<Vec<_>, _>>()?;
        let mut root = args.suite.path.as_deref().map_or(self.default_test_root(), resolved);
        // A test may be a link to somewhere else; it counts as being where the link is.
        let paths: Vec<_> = paths
            .into_iter()
            .map(|(real, as_named)| if as_named.starts_with(&root) { as_named } else { real })
            .collect();
        if let Some(outside) = paths.iter().find(|path| !path.starts_with(&root)) {
            ensure!(args.suite.path.is_none(), "{} is not below --path", report::shown(outside));
            let holds_all = |directory: &&Path| {
                directory.is_dir() && paths.iter().all(|path| path.starts_with(directory))
            };
            root = outside
                .ancestors()
                .find(holds_all)
                .context("the paths have no directory in common")?
                .into();
        }
        if !root.is_dir() {
            bail!(
                "there is no test directory {}; give --path=DIR, or start one with `testtool init`",
                report::shown(&root)
            );
        }
        let other_flags = toolchain::dialects()
            .map(|dialect| (dialect.name.to_string(), dialect.flags))
            .collect();
        Ok(Suite {
            dialect: toolchain::dialect(args.settings.dialect.or(self.config.dialect), &root),
            languages: self.languages.clone(),
            rules: self.config.rules.clone(),
            tables: self
                .config
                .toolchains()
                .map(|(name, table)| (name.into(), table.clone()))
                .collect(),
            config_directory: self.config.directory.clone(),
            rules_must_match: root == self.default_test_root(),
            vocabulary: Vocabulary { other_flags, ..self.config.vocabulary() },
            project_root: self.root.clone(),
            paths,
            ignored: args
                .exec
                .temp_dir
                .iter()
                .map(|directory| resolved(directory))
                .chain([self.repro_directory()])
                .collect(),
            build_only: args.settings.norun,
            root,
        })
    }

    /// The settings of the command line, completed from `testtool.toml`.
    pub(crate) fn settings(
        &self,
        suite: &Suite,
        args: &SessionArgs,
    ) -> anyhow::Result<RunSettings> {
        for (name, _) in &args.settings.compiler {
            let is_known = self.languages.iter().any(|language| language.toolchains.contains(name));
            ensure!(
                is_known,
                "--compiler names the toolchain `{name}`, which testtool.toml does not have"
            );
        }
        let dialect =
            suite.dialect.as_ref().map_or(DialectName::Testtool, |dialect| dialect.name());
        Ok(RunSettings { dialect: Some(dialect), ..args.settings.resolved(&self.config)? })
    }

    /// What the toolchains of `suite` need. They may write to `scratch`.
    pub(crate) fn setup<'a>(
        &'a self,
        suite: &'a Suite,
        settings: &'a RunSettings,
        scratch: &'a Path,
        cancel: &'a Cancel,
    ) -> Setup<'a> {
        let dialect_root = suite.dialect.as_ref().map(|dialect| dialect.root());
        Setup { root: &self.root, config: &self.config, settings, scratch, dialect_root, cancel }
    }

    /// The one that the command line names, or else that of `testtool.toml`.
    pub(crate) fn baseline_file(&self, args: &BaselineArgs) -> Option<PathBuf> {
        let configured = self.config.baseline.as_ref().map(|path| self.config.directory.join(path));
        args.baseline.clone().or(configured)
    }

    pub(crate) fn cache_size(&self) -> u64 {
        self.config.cache_size.map_or(cache::DEFAULT_SIZE, |NumberOrText(size)| size.0)
    }

    /// The name of a suite in records and in the history.
    pub(crate) fn suite_name(&self, suite: &Suite) -> String {
        text::path(suite.root.strip_prefix(&self.root).unwrap_or(&suite.root))
    }

    pub(crate) fn temp_directory(&self) -> PathBuf {
        self.root.join(".tmp")
    }

    pub(crate) fn repro_directory(&self) -> PathBuf {
        self.root.join("repro")
    }

    pub(crate) fn state_directory(&self) -> PathBuf {
        self.root.join(".testtool")
    }

    pub(crate) fn cache_directory(&self) -> PathBuf {
        self.state_directory().join("cache")
    }

    pub(crate) fn coverage_store(&self, suite: &Suite) -> coverage::Store {
        coverage::Store(
            self.state_directory().join(format!("coverage-{}", suite_key(&self.suite_name(suite)))),
        )
    }

    pub(crate) fn history_file(&self, suite: &str) -> PathBuf {
        self.state_directory().join(format!("history-{}.json", suite_key(suite)))
    }

    /// What a coverage map must have been recorded with, to apply to this run.
    pub(crate) fn conditions(
        &self,
        suite: &Suite,
        args: &SessionArgs,
    ) -> anyhow::Result<coverage::Conditions> {
        let (settings, never_cancelled) = (self.settings(suite, args)?, Cancel::new()?);
        let setup = self.setup(suite, &settings, &self.root, &never_cancelled);
        let compilers =
            suite.languages.iter().flat_map(|language| toolchain::program(language, &setup));
        let compilers = compilers.map(|program| text::path(&resolved(&program))).collect();
        let mut options = settings.for_record(&self.config, &self.root);
        options.retain(|name, _| !WITHOUT_EFFECT_ON_COVERAGE.contains(&name.as_str()));
        Ok(coverage::Conditions { compilers, options, config: self.config.digest.clone() })
    }

    pub(crate) fn make_state_directory(&self) -> io::Result<()> {
        let ignore = self.state_directory().join(".gitignore");
        if std::fs::metadata(&ignore).is_ok_and(|metadata| metadata.len() > 0) {
            return Ok(());
        }
        fs_err::create_dir_all(self.state_directory())?;
        fs_err::write(ignore, "*\n")
    }

    /// Held while logs and history are replaced, so that those of two runs never mix.
    pub(crate) fn lock(&self) -> Option<File> {
        self.make_state_directory().ok()?;
        File::create(self.state_directory().join("lock")).ok().filter(|file| file.lock().is_ok())
    }
}

/// Each suite has its own history and coverage map, since ids mean nothing across suites.
fn suite_key(name: &str) -> String {
    digest::hex(&DigestBuilder::of(name))[..12].into()
}

/// Absolute, and without links if it exists.
fn resolved(path: &Path) -> PathBuf {
    let absolute = dunce::canonicalize(path).or_else(|_| std::path::absolute(path));
    absolute.map_or_else(|_| path.into(), |path| paths::as_listed(&path))
}

/// Returns two absolute forms of a path that must exist: with links to directories resolved, and as
/// the user typed it.
fn existing(path: &Path) -> anyhow::Result<(PathBuf, PathBuf)> {
    ensure!(path.exists(), "there is no file or directory {}", path.display());
    let real = match path.file_name().filter(|_| !path.is_dir()) {
        Some(name) => resolved(files::directory_of(path)).join(name),
        None => resolved(path),
    };
    let goes_up = path.components().any(|part| part == std::path::Component::ParentDir);
    let as_named = if goes_up {
        real.clone()
    } else {
        resolved(Path::new(".")).join(path).components().collect::<PathBuf>()
    };
    Ok((paths::as_listed(&real), paths::as_listed(&as_named)))
}
