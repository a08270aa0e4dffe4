//! Turns facts into verdicts. It opens no file and starts nothing; long output arrives as a reader.
//!
//! Most functions return `Some` outcome when they decide the test, and `None` to go on.

mod before;
mod build;
mod checks;
mod diagnostics;
mod harness;
mod known_bugs;
mod own_name;
mod run;
mod streams;
#[cfg(test)]
mod tests;

pub(crate) use build::{build, build_only};
pub(crate) use checks::checks;
pub(crate) use harness::{Subtest, harness, narrow};
pub(crate) use own_name::SourceNameMask;
pub(crate) use run::{exit, expected_error, trace};
pub(crate) use streams::{difference, substrings, unified_diff};

pub(crate) use before::{conditions, header};
pub(crate) use known_bugs::known_bugs;
