//! A parallel runner for compiler test suites. `docs/architecture.md` is the map.
#![warn(unreachable_pub)]

mod cache;
mod cli;
mod clock;
mod cluster;
mod code_page;
mod commands;
mod compare;
mod config;
mod coverage;
mod difference;
mod digest;
mod discover;
mod execute;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod header;
mod judge;
mod lexer;
mod limits;
mod lint;
#[cfg(test)]
mod manual;
mod memo;
mod model;
mod options;
mod paths;
mod pool;
mod process;
mod project;
mod recipes;
mod record;
mod report;
mod scratch;
mod select;
mod session;
mod shard;
mod stamp;
mod text;
mod threads;
mod toolchain;
mod watch;

use text::pattern;

pub use commands::main;
