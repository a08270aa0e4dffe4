//! Records which lines of a compiler's source each test reaches, and finds the tests that reach an
//! edit. It selects and orders tests, and never decides a verdict.

mod changes;
mod debug_info;
mod edit;
mod includes;
mod inventory;
mod map;
mod outline;
mod program;
mod reaching;
mod recorder;
mod revision;
mod run_everything;
mod source_edits;
mod source_tree;
mod store;
mod trace;
mod version;

pub(crate) use changes::Changes;
#[cfg(any(test, fuzzing))]
pub(crate) use edit::lines_of_any_edit;
pub(crate) use map::{Conditions, Map};
pub(crate) use reaching::keep_reaching;
pub(crate) use recorder::Recorder;
pub(crate) use revision::{ChangedLine, Revision};
pub(crate) use run_everything::RunEverything;
pub(crate) use source_tree::OwnFiles;
pub(crate) use store::Store;
pub(crate) use trace::Trace;
