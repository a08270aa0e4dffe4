//! The whole of `testtool.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use bstr::ByteSlice;
use serde::Deserialize;
use toml::Spanned;

use super::{
    DialectName, FlagGlob, Glob, Normalize, NumberOrText, PathTemplate, RuleFlags, Size,
    ToolchainConfig, Words, backslash,
};
use crate::header::Vocabulary;
use crate::model::Timeout;
use crate::{files, limits};

pub(crate) const FILE_NAME: &str = "testtool.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub path: Option<PathBuf>,
    pub dialect: Option<DialectName>,
    pub timeout: Option<NumberOrText<Timeout>>,
    pub memory_limit: Option<NumberOrText<Size>>,
    pub parallel: Option<NonZeroUsize>,
    pub opt: Words,
    pub variants: Vec<String>,
    pub runner: Words,
    pub units: Vec<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub cache_size: Option<NumberOrText<Size>>,
    ignore_flags: Vec<FlagGlob>,
    ignore_markers: Vec<String>,
    extra_targets: Vec<String>,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    toolchain: BTreeMap<String, Spanned<ToolchainConfig>>,
    /// Relative paths in the file count from here.
    #[serde(skip)]
    pub directory: PathBuf,
    /// A digest of the file's text, with CRLF read as LF. It is empty if there is no file.
    #[serde(skip)]
    pub digest: String,
}

/// Flags for the tests whose id matches.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(rename = "match")]
    pub glob: Glob,
    #[serde(default)]
    pub flags: RuleFlags,
    /// Whether the files are helpers, not tests. If this is not set, a rule that has `flags` makes
    /// them tests.
    pub helper: Option<bool>,
    pub expected_output: Option<PathTemplate>,
    pub merge_stderr: Option<bool>,
    #[serde(default, deserialize_with = "super::list::with_lines")]
    pub normalize: Vec<Normalize>,
}

impl Config {
    pub(crate) fn none(directory: &Path) -> Config {
        Config { directory: directory.to_owned(), ..Config::default() }
    }

    /// `built_in` are the names of the built-in toolchains, whose tables may not give commands,
    /// patterns or syntax.
    pub(crate) fn load(path: &Path, built_in: &[&str]) -> anyhow::Result<Config> {
        let bytes = files::read_text(path, limits::CONFIG)?;
        let directory = dunce::canonicalize(files::directory_of(path))?;
        Config::parse(&bytes, directory, built_in).with_context(|| path.display().to_string())
    }

    fn parse(bytes: &[u8], directory: PathBuf, built_in: &[&str]) -> anyhow::Result<Config> {
        let line_at = |offset: usize| 1 + bytes[..offset].find_iter("\n").count();
        let text = str::from_utf8(bytes).map_err(|error| {
            anyhow!("line {}: not UTF-8; save the file as UTF-8", line_at(error.valid_up_to()))
        })?;
        if let Some(offset) = backslash::damaged_path(text) {
            bail!("line {}: {}", line_at(offset), backslash::HINT);
        }
        let mut config: Config = toml::from_str(text).map_err(|error| {
            let at = error.span().unwrap_or_default().start;
            let is_in_escape = crate::pattern!(r#""[^"\n]*\\\w{0,8}$"#).is_match(&bytes[..at]);
            anyhow!(
                "line {}: {}",
                line_at(at),
                if is_in_escape { backslash::HINT } else { error.message() }
            )
        })?;
        for (name, toolchain) in &mut config.toolchain {
            let line = line_at(toolchain.span().start);
            let completed = toolchain.get_mut().complete(name, built_in);
            completed.map_err(|problem| anyhow!("line {line}: [toolchain.{name}] {problem}"))?;
        }
        let digest = blake3::hash(&bytes.replace("\r\n", "\n")).to_hex()[..16].to_owned();
        Ok(Config { directory, digest, ..config })
    }

    pub(crate) fn toolchain(&self, name: &str) -> Option<&ToolchainConfig> {
        self.toolchain.get(name).map(Spanned::get_ref)
    }

    pub(crate) fn toolchains(&self) -> impl Iterator<Item = (&str, &ToolchainConfig)> {
        self.toolchain.iter().map(|(name, table)| (name.as_str(), table.get_ref()))
    }

    /// The `inputs` of every toolchain, with the files below those that are directories.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let named = self
            .toolchain
            .values()
            .flat_map(|table| &table.get_ref().inputs)
            .map(|path| self.directory.join(path));
        let with_files_below = |path: PathBuf| {
            let below = walkdir::WalkDir::new(&path).min_depth(1).into_iter().flatten();
            below.map(walkdir::DirEntry::into_path).chain([path])
        };
        named.flat_map(with_files_below).collect()
    }

    pub(crate) fn vocabulary(&self) -> Vocabulary {
        let targets = self.toolchain.values().filter_map(|table| table.get_ref().target.as_deref());
        let names =
            self.extra_targets.iter().map(String::as_str).chain(targets.flat_map(|t| t.split('-')));
        Vocabulary {
            ignored_flags: self.ignore_flags.iter().map(|glob| glob.0.clone()).collect(),
            extra_targets: names.map(str::to_lowercase).collect(),
            other_flags: Vec::new(),
            ignored_markers: self.ignore_markers.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_named_with_its_line() {
        let cases: [(&[u8], &str); _] = [
            (b"timeout = 1\ntimout = 2", "line 2: unknown field `timout`"),
            (b"timeout = -1", "line 1: expected seconds"),
            (b"[toolchain.cc]\ndirectives = [\n{ pattern = '(' }]", "line 3: regex parse error"),
            (
                b"[toolchain.cc]\ndirectives = [\n{ pattern = 'a', stdot = '' }]",
                "line 3: unknown field `stdot`",
            ),
            (
                b"[toolchain.cc]\ndirectives = [\n{ pattern = 'a', stdout = '$1' }]",
                "line 3: the pattern has no group $1",
            ),
            (
                b"[toolchain.cc]\ndirectives = [\n{ pattern = 'a', flags = '%RESULT=x' }]",
                "line 3: %RESULT=x is unusable",
            ),
            (b"[toolchain.cc]\nnormalize = [['(', '']]", "line 2: regex parse error"),
            (b"[toolchain.cc]\nexpected_output = '{tmp}/a'", "line 2: only {source}"),
            (b"[toolchain.cc]\ncompile = [['cc'], ['{exee}']]", "line 2: unknown placeholder"),
            (
                b"[toolchain.cc]\ncompile = ['wrap', '{program}']",
                "line 1: [toolchain.cc] needs `program`",
            ),
            (br#"opt = "-FuC:\new\rtl""#, "line 1: a backslash in double quotes"),
            (br#"units = ["..\rtl"]"#, "line 1: a backslash in double quotes"),
            (br#"path = "C:\Users""#, "line 1: a backslash in double quotes"),
            (br#"path = "C:\my""#, "line 1: a backslash in double quotes"),
            (b"[toolchain.cc]\nrun = [\"D:\\tools\"]", "line 2: a backslash in double quotes"),
            (b"\n# caf\xe9", "line 2: not UTF-8"),
            (b"[toolchain.x]\n\nrun = ['{exee}']", "line 3: unknown placeholder {exee}"),
            (b"[toolchain.x]\nrun = ['a{opts}']", "line 2: {opts} must be an argument"),
            (b"\n[toolchain.x]\nrun = ['a']", "line 2: [toolchain.x] needs `extensions`"),
            (b"[toolchain.x]\nextensions = ['x']", "line 1: [toolchain.x] needs `compile`"),
            (b"[toolchain.fpc]\ncompile = ['a']", "line 1: [toolchain.fpc] is built in"),
            (b"[toolchain.cc]\ncrash_pattern = '('", "line 2: "),
            (b"[[rule]]\nmatch = 'a'\nflags = '%FIAL'", "line 3: unknown flag %FIAL"),
        ];
        for (text, expected) in cases {
            let error = Config::parse(text, PathBuf::new(), &["fpc"]).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
