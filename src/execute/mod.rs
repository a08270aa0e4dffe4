//! Takes one job through its plan: runs the commands, gathers the facts, and has them judged.

mod attempts;
mod blessings;
mod build;
mod describe;
mod evidence;
mod executor;
mod link_trials;
mod locate;
mod log;
mod normalise;
mod once;
mod output;
mod path_encoding;
mod placement;
mod planned;
mod reuse;
mod source_locks;
mod steps;
mod traced;
mod work_directory;

pub(crate) use attempts::execute;
pub(crate) use blessings::Blessings;
pub(crate) use executor::{Executor, Keep};
pub(crate) use placement::place;
pub(crate) use planned::Planned;
pub(crate) use source_locks::SourceLocks;

pub(crate) use traced::find_compiler;
