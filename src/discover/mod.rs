//! Finds the tests below a test directory.

mod discovery;
mod rule_effect;
mod rules;
mod snapshots;
mod stamps;
mod suite;
mod walk;

pub(crate) use discovery::{Discovery, discover};
pub(crate) use rules::check_rules;
pub(crate) use snapshots::{FOREIGN_EXTENSIONS, is_snapshot};
pub(crate) use stamps::{SourceStamps, digest_of_support_files};
pub(crate) use suite::{Dialect, Suite, source_digest};
