//! What outlives a run: `results.json`, the history and the baseline.

mod baseline;
mod cause;
mod history;
mod json;
mod merge;
mod result;
mod run;
mod spill;

pub(crate) use baseline::Baseline;
pub(crate) use cause::{Cause, StoredCause, causes, masked};
pub(crate) use history::{History, Priority};
pub(crate) use json::{load_json, write_json};
pub(crate) use merge::merge;
pub(crate) use result::{Reuse, TestResult};
pub(crate) use run::{Counts, Record, State};
pub(crate) use spill::SpillableText;
