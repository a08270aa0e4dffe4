//! A parallel runner for compiler test suites. `docs/architecture.md` is the map.

pub mod cache;
pub mod clock;
pub mod config;
pub mod files;
pub mod header;
pub mod lexer;
pub mod limits;
pub mod memo;
pub mod model;
pub mod process;
pub mod scratch;
pub mod text;
pub mod toolchain;
