//! Drives the real binary with real compilers. A missing compiler fails these tests.
#![cfg(unix)]

mod broken_compilers;
mod cache;
mod compare;
mod console;
mod dotest;
mod expectations;
mod failures;
mod faults;
mod first_minute;
mod headers;
mod named_compiler;
mod reports;
mod runner;
mod saved_files;
mod selection;
mod settings;
mod shards;
mod supervision;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
mod watch;
