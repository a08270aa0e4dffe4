//! Values that `testtool.toml` and the command line share, each checked as it is read.

use std::ffi::OsString;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Placeholder, Template};
use crate::header::{self, Flag};
use crate::model::Normalizer;
use crate::text;

/// Arguments, as a list or as one string to split.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "WrittenWords")]
pub(crate) struct Words(pub Vec<OsString>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum WrittenWords {
    Line(String),
    List(Vec<String>),
}

impl TryFrom<WrittenWords> for Words {
    type Error = &'static str;

    fn try_from(written: WrittenWords) -> Result<Words, &'static str> {
        match written {
            WrittenWords::Line(line) => line.parse(),
            WrittenWords::List(list) => Ok(Words(list.into_iter().map(OsString::from).collect())),
        }
    }
}

impl FromStr for Words {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Words, &'static str> {
        text::split_words(line.as_bytes()).map(Words)
    }
}

impl Serialize for Words {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&text::one_line(text::shell_words(&self.0)))
    }
}

/// A value of `testtool.toml` that is read as on the command line, with or without quotes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NumberOrText<T>(pub T);

impl<'de, T: FromStr<Err: std::fmt::Display>> Deserialize<'de> for NumberOrText<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        let written = value.as_str().map_or_else(|| value.to_string(), String::from);
        written.parse().map(NumberOrText).map_err(serde::de::Error::custom)
    }
}

/// How a suite writes its headers and lays out its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DialectName {
    Testtool,
    Dotest,
}

impl std::fmt::Display for DialectName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Letters, digits and `_` only, so it cannot close the Pascal `{$...}` directive that it is
/// inserted into.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Identifier(pub String);

impl FromStr for Identifier {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Identifier, &'static str> {
        let is_name =
            !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        is_name.then(|| Identifier(name.into())).ok_or("expected a name of letters and digits")
    }
}

/// An identifier followed by `+` or `-`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Switch(pub String);

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Switch, &'static str> {
        let written = written.trim();
        let Identifier(name) = written.strip_suffix(['+', '-']).unwrap_or(written).parse()?;
        Ok(Switch(name + if written.ends_with('-') { "-" } else { "+" }))
    }
}

/// Bytes, written as `512M` or `2GiB`. A bare number is MiB.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Size(pub u64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Size, &'static str> {
        // As in `ulimit` and `sbatch`, `K`, `M` and `G` mean powers of 1024.
        let unit = match written.trim().chars().last() {
            Some('0'..='9') => "MiB",
            Some('b' | 'B') => "",
            _ => "iB",
        };
        let size = format!("{}{unit}", written.trim()).parse::<bytesize::ByteSize>().ok();
        size.map(|size| Size(size.0))
            .filter(|size| size.0 > 0)
            .ok_or("expected a size such as 512M")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(pub regex::bytes::Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Pattern, regex::Error> {
        // Use Unicode mode only if the pattern needs it, since a tool's output may not be UTF-8.
        let unicode = !pattern.is_ascii();
        regex::bytes::RegexBuilder::new(&pattern).unicode(unicode).build().map(Pattern)
    }
}

/// One pair of `normalize`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(String, String)")]
pub(crate) struct Normalize(pub Normalizer);

impl Normalize {
    /// The regex, in which each placeholder stands for its value as literal text.
    pub(crate) fn source(pattern: &str, value_of: impl Fn(Placeholder) -> OsString) -> String {
        let filled = Template::lenient(pattern)
            .fill(|placeholder| regex::escape(&value_of(placeholder).to_string_lossy()).into());
        format!("(?m){}", filled.display())
    }
}

impl TryFrom<(String, String)> for Normalize {
    type Error = String;

    fn try_from((pattern, replacement): (String, String)) -> Result<Normalize, String> {
        let template = Template::lenient(&pattern);
        if [Placeholder::Program, Placeholder::Opts, Placeholder::Asm, Placeholder::Depfile]
            .into_iter()
            .any(|placeholder| template.mentions(placeholder))
        {
            return Err("{program}, {opts}, {asm} and {depfile} have no value here".into());
        }
        Pattern::try_from(Normalize::source(&pattern, |_| "x".into()))
            .map_err(|error| error.to_string())?;
        Ok(Normalize(Normalizer { pattern, replacement }))
    }
}

/// Without a `/`, it also matches the last part of an id.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Glob(globset::GlobMatcher);

impl Glob {
    pub(crate) fn matches(&self, id: &str) -> bool {
        let by_name = || !self.0.glob().glob().contains('/');
        self.0.is_match(id)
            || (by_name() && id.rsplit('/').next().is_some_and(|n| self.0.is_match(n)))
    }
}

impl std::fmt::Display for Glob {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.0.glob().glob())
    }
}

/// Matches the name of a flag, with or without its `%`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct FlagGlob(pub globset::GlobMatcher);

impl TryFrom<String> for FlagGlob {
    type Error = globset::Error;

    fn try_from(glob: String) -> Result<FlagGlob, globset::Error> {
        Glob::try_from(glob.trim_start_matches('%').to_owned()).map(|glob| FlagGlob(glob.0))
    }
}

impl TryFrom<String> for Glob {
    type Error = globset::Error;

    fn try_from(glob: String) -> Result<Glob, globset::Error> {
        let mut builder = globset::GlobBuilder::new(&glob);
        builder.case_insensitive(true).literal_separator(true).backslash_escape(true);
        Ok(Glob(builder.build()?.compile_matcher()))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RuleFlags(pub Vec<Flag>);

impl TryFrom<String> for RuleFlags {
    type Error = String;

    fn try_from(flags: String) -> Result<RuleFlags, String> {
        Template::lenient(&flags).check_is_about_source()?;
        header::read_rule(&flags).map(RuleFlags)
    }
}
