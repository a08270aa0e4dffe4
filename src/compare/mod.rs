//! Runs the two sides of `testtool compare`. `difference` then says how they differ.

mod confirm;
mod run;
mod sides;

pub(crate) use run::{of_saved_runs, with_a_compiler};
pub(crate) use sides::is_saved;
