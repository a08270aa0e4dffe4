//! Turns the bytes of a test into what its author expects, or into diagnostics that say why not.

mod annotations;
mod check;
mod conditions;
mod directives;
mod expected_output;
mod flag;
pub(crate) mod flags;
mod foreign;
mod goal;
mod native;
mod near_miss;
mod read;
mod source;
#[cfg(test)]
mod tests;
pub(crate) mod values;
mod vocabulary;

pub(crate) use directives::Directive;
pub(crate) use flag::{Draft, Flag, FlagInfo, FlagRole, Location, Shape, Value, nearest};
pub(crate) use foreign::{EXISTING_SUITES_PAGE, markers};
pub(crate) use read::{override_flags, read, read_package, read_rule};
pub(crate) use source::{OutputRules, ParsedTest, Source};
pub(crate) use vocabulary::Vocabulary;
