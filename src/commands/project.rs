//! Finds the root, and from it the configuration, the tests, the logs and our own state.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::cli::SessionArgs;
use crate::config::{self, Config};
use crate::discover::{Suite, upstream};
use crate::model::Dialect;
use crate::{files, report, text};

pub const TESTS_FOLDER: &str = "testfiles";

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub config_file: PathBuf,
    pub logs: PathBuf,
}

impl Project {
    pub fn open(config_file: Option<&Path>, log_dir: Option<&Path>) -> anyhow::Result<Project> {
        let here = dunce::canonicalize(".").context("cannot find the current folder")?;
        let has_tests = |folder: &&Path| folder.join(TESTS_FOLDER).is_dir();
        let program = std::env::current_exe().and_then(dunce::canonicalize).unwrap_or_default();
        let root = (here
            .ancestors()
            .find(|folder| folder.join(config::FILE_NAME).is_file() || has_tests(folder)))
        .or(program.parent().filter(has_tests))
        .unwrap_or(&here);
        let usual = root.join(config::FILE_NAME);
        let config = match config_file.or(usual.is_file().then_some(&usual)) {
            Some(path) => Config::load(path)?,
            None => Config::none(root),
        };
        let config_file = config_file.map_or(usual.clone(), |path| here.join(path));
        let logs = log_dir.map_or(root.join("logs"), |folder| resolved(&here.join(folder)));
        Ok(Project { root: root.into(), config, config_file, logs })
    }

    pub fn of(args: &SessionArgs) -> anyhow::Result<Project> {
        Project::open(args.suite.config.as_deref(), args.report.log_dir.as_deref())
    }

    pub fn default_test_root(&self) -> PathBuf {
        resolved(
            &self
                .config
                .path
                .as_ref()
                .map_or(self.root.join(TESTS_FOLDER), |path| self.config.folder.join(path)),
        )
    }

    pub fn suite(&self, args: &SessionArgs) -> anyhow::Result<Suite> {
        let paths =
            args.suite.paths.iter().map(|path| existing(path)).collect::<Result<Vec<_>, _>>()?;
        let mut root = args.suite.path.as_deref().map_or(self.default_test_root(), resolved);
        // A test may be a link to somewhere else; it counts as being where the link is.
        let paths: Vec<_> = paths
            .into_iter()
            .map(|(real, as_named)| if as_named.starts_with(&root) { as_named } else { real })
            .collect();
        if let Some(outside) = paths.iter().find(|path| !path.starts_with(&root)) {
            ensure!(args.suite.path.is_none(), "{} is not below --path", report::shown(outside));
            let holds_all = |folder: &&Path| {
                folder.is_dir() && paths.iter().all(|path| path.starts_with(folder))
            };
            root = outside
                .ancestors()
                .find(holds_all)
                .context("the paths have no folder in common")?
                .into();
        }
        if !root.is_dir() {
            bail!(
                "there is no test folder {}; give --path=DIR, or start one with `testtool init`",
                report::shown(&root)
            );
        }
        let upstream_root = upstream::root_above(&root);
        let usual = if upstream_root.is_some() { Dialect::Dotest } else { Dialect::Testtool };
        let dialect = args.suite.dialect.or(self.config.dialect).unwrap_or(usual);
        Ok(Suite {
            upstream_root: (dialect == Dialect::Dotest)
                .then(|| upstream_root.unwrap_or(&root).to_owned()),
            dialect,
            languages: self.config.languages(),
            rules: self.config.rules.clone(),
            rules_must_match: root == self.default_test_root(),
            vocabulary: self.config.vocabulary(),
            project_root: self.root.clone(),
            paths,
            ignored: args
                .exec
                .temp_dir
                .iter()
                .map(|folder| resolved(folder))
                .chain([self.repro_folder()])
                .collect(),
            build_only: args.build.norun,
            neighbours: Default::default(),
            root,
        })
    }

    /// What records and the history call a suite.
    pub fn suite_name(&self, suite: &Suite) -> String {
        text::path(suite.root.strip_prefix(&self.root).unwrap_or(&suite.root))
    }

    pub fn temp_folder(&self) -> PathBuf {
        self.root.join(".tmp")
    }

    pub fn repro_folder(&self) -> PathBuf {
        self.root.join("repro")
    }

    pub fn state_folder(&self) -> PathBuf {
        self.root.join(".testtool")
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.state_folder().join("cache")
    }

    pub fn make_state_folder(&self) -> io::Result<()> {
        let ignore = self.state_folder().join(".gitignore");
        if std::fs::metadata(&ignore).is_ok_and(|metadata| metadata.len() > 0) {
            return Ok(());
        }
        fs_err::create_dir_all(self.state_folder())?;
        fs_err::write(ignore, "*\n")
    }

    /// Held while logs and history are replaced, so that those of two runs never mix.
    pub fn lock(&self) -> Option<File> {
        self.make_state_folder().ok()?;
        File::create(self.state_folder().join("lock")).ok().filter(|file| file.lock().is_ok())
    }
}

/// Absolute, and without links if it exists.
fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

/// Where a named path really is, and where it is as named.
fn existing(path: &Path) -> anyhow::Result<(PathBuf, PathBuf)> {
    let is_command = |name: &&str| crate::cli::command().find_subcommand(name).is_some();
    match path.to_str().filter(|_| !path.exists()).filter(is_command) {
        Some(name) => bail!("`{name}` must come before the options"),
        None => ensure!(path.exists(), "there is no file or folder {}", path.display()),
    }
    let real = match path.file_name().filter(|_| !path.is_dir()) {
        Some(name) => resolved(files::folder_of(path)).join(name),
        None => resolved(path),
    };
    let goes_up = path.components().any(|part| part == std::path::Component::ParentDir);
    let as_named = if goes_up {
        real.clone()
    } else {
        resolved(Path::new(".")).join(path).components().collect()
    };
    Ok((real, as_named))
}
