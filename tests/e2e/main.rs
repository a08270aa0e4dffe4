//! Drives the real binary with real compilers. A missing compiler fails these tests.
#![cfg(unix)]

mod cache;
mod compare;
mod docs;
mod expectations;
mod faults;
mod first_minute;
mod gate;
mod reports;
mod runner;
mod saved_files;
mod selection;
mod shards;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
mod transcripts;
mod upstream;
