//! A parallel runner for compiler test suites. `docs/architecture.md` is the map.

pub mod cache;
pub mod cli;
pub mod clock;
pub mod commands;
pub mod compare;
pub mod config;
pub mod discover;
pub mod execute;
pub mod files;
pub mod header;
pub mod judge;
pub mod lexer;
pub mod limits;
pub mod memo;
pub mod model;
pub mod pool;
pub mod process;
pub mod record;
pub mod report;
pub mod scratch;
pub mod select;
pub mod shard;
pub mod text;
pub mod threads;
pub mod toolchain;
pub mod watch;
