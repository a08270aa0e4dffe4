//! Values that `testtool.toml` and the command line share, each checked as it is read.

use std::ffi::OsString;
use std::str::FromStr;

use serde::Deserialize;

use crate::header::flags::Flag;
use crate::{header, text};

/// Arguments, as a list or as one string to split.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "WrittenWords")]
pub struct Words(pub Vec<OsString>);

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

/// Bytes, written as `512M` or `2GiB`. A bare number is MiB.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Size, &'static str> {
        // As in `ulimit` and `sbatch`, a bare letter is a power of two.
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

impl TryFrom<String> for Size {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Size, &'static str> {
        written.parse()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub regex::bytes::Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Pattern, regex::Error> {
        // On bytes where it can be, since a tool's output need not be UTF-8.
        let unicode = !pattern.is_ascii();
        regex::bytes::RegexBuilder::new(&pattern).unicode(unicode).build().map(Pattern)
    }
}

/// A regular expression, and what replaces its matches in each line.
#[derive(Clone, Debug, Deserialize)]
pub struct Normalizer(pub Pattern, pub String);

/// Without a `/`, it also matches the last part of an id.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(globset::GlobMatcher);

impl Glob {
    pub fn matches(&self, id: &str) -> bool {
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
pub struct FlagGlob(pub globset::GlobMatcher);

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
pub struct RuleFlags(pub Vec<Flag>);

impl TryFrom<String> for RuleFlags {
    type Error = String;

    fn try_from(flags: String) -> Result<RuleFlags, String> {
        header::read_rule(&flags).map(RuleFlags)
    }
}
