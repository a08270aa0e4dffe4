//! A toolchain describes commands and reads what its tools print. It runs no test and
//! gives no verdict.

mod built_in;
mod configured;
mod descriptor;
pub(crate) mod fpc;
pub(crate) mod go;
mod interface;
pub(crate) mod mettle;
mod output;
mod request;
pub(crate) mod runtime;
mod set;
mod target;
mod tool;
#[cfg(test)]
mod transcripts;

pub(crate) use built_in::{built_in, descriptor, dialect, dialects, languages, samples};
pub(crate) use descriptor::{Descriptor, DialectDescriptor, Sample, is_named};
pub(crate) use interface::{NoPlan, Toolchain};
pub(crate) use output::is_source_in_assembly;
pub(crate) use request::{Request, Setup};
pub(crate) use set::{Toolchains, Unavailable, open, programs};
pub(crate) use tool::Tool;
