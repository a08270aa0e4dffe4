//! A toolchain describes commands and reads what its tools print. It runs no test and
//! gives no verdict.

// The built-in toolchains. Each registers itself with `inventory::submit!`.
pub(crate) mod fpc;
pub(crate) mod go;
pub(crate) mod mettle;

mod built_in;
mod configured;
mod descriptor;
mod interface;
mod output;
mod request;
pub(crate) mod runtime;
mod set;
mod target;
mod tool;
#[cfg(test)]
mod transcripts;

pub(crate) use built_in::{built_in, descriptor, dialect, dialects, languages, samples};
pub(crate) use descriptor::{BuiltIn, Descriptor, DialectDescriptor, Sample, is_named};
pub(crate) use interface::{NoPlan, Toolchain};
pub(crate) use output::is_source_in_assembly;
pub(crate) use request::{Request, Setup};
pub(crate) use set::{Toolchains, Unavailable, open, program, programs};
pub(crate) use tool::Tool;
