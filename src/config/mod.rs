//! The schema of `testtool.toml`. Values are checked as they are read, so errors have a line.

mod backslash;
mod file;
mod list;
mod template;
mod toolchain;
mod values;

pub(crate) use file::{Config, FILE_NAME, Rule};
pub(crate) use template::{Commands, PathTemplate, Placeholder, Template};
pub(crate) use toolchain::{PRESETS, ToolchainConfig};
pub(crate) use values::{
    DialectName, FlagGlob, Glob, Identifier, Normalize, NumberOrText, Pattern, RuleFlags, Size,
    Switch, Words,
};

/// What `testtool init` starts the file with.
pub(crate) const SAMPLE: &str = include_str!("sample.toml");
