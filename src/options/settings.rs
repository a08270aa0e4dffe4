//! Every option that can change a verdict.
//!
//! A field of `RunSettings` is an option on the command line. It is also stored in
//! `results.json`, compared by `merge`, passed to Slurm shards and repeated in rerun commands.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use crate::config::{Config, DialectName, Identifier, Size, Switch, Words};
use crate::model::Timeout;
use crate::{paths, text};

/// The id that clap gives to the group of these options.
pub(crate) const SETTINGS_GROUP: &str = "RunSettings";

const DEFAULT_TIMEOUT: Timeout = Timeout(Some(Duration::from_secs(30)));

#[derive(Args, Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Compilers")]
pub(crate) struct RunSettings {
    /// The configuration [default: testtool.toml in the project root]
    #[arg(long, value_name = "FILE", help_heading = "Selection")]
    pub config: Option<PathBuf>,
    /// How headers are written; dotest is chosen for Free Pascal's own suite
    #[arg(long, value_name = "NAME", ignore_case = true, help_heading = "Selection")]
    pub dialect: Option<DialectName>,
    /// The compiler of a toolchain in testtool.toml
    #[arg(long, value_name = "NAME=PATH", value_parser = name_and_path)]
    // The record has the digest of each compiler instead.
    #[serde(skip)]
    pub compiler: Vec<(String, PathBuf)>,
    /// More compiler options for every test
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub opt: Vec<Words>,
    /// Run every test once for each set of options; repeatable
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub variant: Vec<String>,
    /// Compile Pascal tests in this mode
    #[arg(long, value_name = "NAME")]
    pub mode: Option<Identifier>,
    /// Add modeswitches to Pascal tests, such as a,b+,c-
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub modeswitch: Vec<Switch>,
    /// A directory of compiled units for Free Pascal's own suite; repeatable
    #[arg(long, value_name = "DIR")]
    pub units: Vec<PathBuf>,
    /// Compile only
    #[arg(long)]
    pub norun: bool,
    /// Start built programs through this emulator or wrapper
    #[arg(long, value_name = "COMMAND")]
    pub runner: Option<Words>,
    /// Seconds for each step; 0 for no limit [default: 30]
    #[arg(long, value_name = "N", help_heading = "Running")]
    pub timeout: Option<Timeout>,
    /// Memory for each compiler and program, such as 512M
    #[arg(long, value_name = "SIZE", help_heading = "Running")]
    pub memory_limit: Option<Size>,
    /// Fail tests with header warnings; in a comparison, also fail on changed and vanished tests
    #[arg(long, help_heading = "Running")]
    pub strict: bool,
    /// Fail Mettle test functions that leak
    #[arg(long, help_heading = "Running")]
    pub deny_leaks: bool,
    /// Try a failing test N more times; a pass is marked flaky
    #[arg(long, value_name = "N", help_heading = "Handling failures")]
    pub retries: Option<u32>,
    /// Run each test N times; any failure counts
    #[arg(long, value_name = "N", help_heading = "Handling failures", conflicts_with = "retries",
        value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
}

fn name_and_path(written: &str) -> Result<(String, PathBuf), &'static str> {
    written
        .split_once('=')
        .map(|(name, path)| (name.into(), path.into()))
        .ok_or("expected NAME=PATH")
}

impl RunSettings {
    /// Takes from `testtool.toml` what the command line does not give, and makes paths absolute.
    pub(crate) fn resolved(&self, config: &Config) -> anyhow::Result<RunSettings> {
        let mut settings = self.clone();
        let (mut runner, base) = match &self.runner {
            Some(runner) => (runner.clone(), std::env::current_dir()?),
            None => (config.runner.clone(), config.directory.clone()),
        };
        if let Some(program) = runner.0.first_mut() {
            let found = paths::find_program(&program, &base);
            *program = found
                .with_context(|| format!("the runner {} was not found", program.display()))?
                .into();
        }
        settings.runner = Some(runner);
        settings.units = match self.units.as_slice() {
            [] => config.units.iter().map(|directory| config.directory.join(directory)).collect(),
            units => units.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
        };
        settings.opt.extend(self.opt.is_empty().then(|| config.opt.clone()));
        settings.timeout =
            self.timeout.or(config.timeout.map(|value| value.0)).or(Some(DEFAULT_TIMEOUT));
        settings.memory_limit = self.memory_limit.or(config.memory_limit.map(|value| value.0));
        Ok(settings)
    }

    /// The program that the command line names for a toolchain.
    pub(crate) fn program(&self, toolchain: &str) -> Option<&Path> {
        self.compiler.iter().rfind(|(name, _)| name == toolchain).map(|(_, path)| path.as_path())
    }

    /// The words of every `--opt`.
    pub(crate) fn options(&self) -> Vec<OsString> {
        self.opt.iter().flat_map(|words| words.0.iter().cloned()).collect()
    }

    /// The settings that are in force, by name, in terms that are the same on every machine.
    pub(crate) fn for_record(&self, config: &Config, root: &Path) -> BTreeMap<String, String> {
        let file_name = |word: &OsString| Path::new(word).file_name().unwrap_or(word).to_owned();
        let from_root = |path: &PathBuf| text::path(path.strip_prefix(root).unwrap_or(path)).into();
        let portable = RunSettings {
            config: Some(config.digest.clone().into()),
            runner: self
                .runner
                .as_ref()
                .map(|runner| Words(runner.0.iter().map(file_name).collect())),
            units: self.units.iter().map(from_root).collect(),
            ..self.clone()
        };
        let Ok(Value::Object(fields)) = serde_json::to_value(portable) else {
            return BTreeMap::new();
        };
        let shown = fields.into_iter().map(|(name, value)| (name, as_text(value)));
        shown.filter(|(_, value)| !value.is_empty()).collect()
    }
}

/// Empty for an option that was not given.
fn as_text(value: Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::String(value) => text::one_line(value),
        Value::Array(items) => {
            items.into_iter().map(as_text).collect::<Vec<_>>().join(" ").trim().into()
        }
        value => value.to_string(),
    }
}
