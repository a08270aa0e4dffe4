//! Drives the real binary with real compilers. A missing compiler fails these tests.

mod broken_compilers;
#[cfg(target_os = "linux")]
mod cache;
mod causes;
mod compare;
mod console;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod coverage;
mod dotest;
mod existing_suites;
mod expectations;
mod failures;
mod faults;
#[cfg(target_os = "linux")]
mod faults_on_linux;
#[cfg(target_os = "linux")]
mod filecheck;
mod first_minute;
mod headers;
mod named_compiler;
#[cfg(target_os = "linux")]
mod page;
mod reports;
mod runner;
mod saved_files;
mod selection;
mod settings;
mod shards;
#[cfg(target_os = "linux")]
mod supervision;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
mod watch;
#[cfg(windows)]
mod windows;
