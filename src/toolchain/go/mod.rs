//! Go, under the mvm interpreter or the real compiler.

mod build_cache;
mod command;
mod compiler;
pub(crate) mod harness;
pub(crate) mod language;
mod mvm;
pub(crate) mod output;

use std::path::Path;

use super::descriptor::is_named;
use super::{BuiltIn, Descriptor, Sample, Tool};
use crate::paths;
use crate::process::{self, Cancel, Command};
use compiler::Go;
use mvm::Mvm;

const SAMPLES: &[Sample] = &[("go/hello.go", include_str!("samples/hello.go"))];

inventory::submit!(BuiltIn(TOOLCHAINS));

const TOOLCHAINS: &[Descriptor] = &[
    Descriptor {
        name: "mvm",
        help: "The Go interpreter [default: mvm]",
        install: "build it from github.com/mvm-sh/mvm, give --mvm=PATH, or use Go with --go=go",
        language: language::language,
        open: |program, setup| Ok(Box::new(Mvm::open(Tool::new("mvm", program, setup)?)?)),
        recognises: |program, _| is_named(program, "mvm"),
        real_compiler: None,
        dialect: None,
        samples: SAMPLES,
    },
    Descriptor {
        name: "go",
        help: "Build Go tests with this Go compiler, not with mvm",
        install: "install Go from https://go.dev/dl/ or with your package manager, or give --go=PATH",
        language: language::language,
        open: |program, setup| Ok(Box::new(Go::open(Tool::new("go", program, setup)?)?)),
        recognises: answers_as_go,
        real_compiler: None,
        dialect: None,
        samples: SAMPLES,
    },
];

fn answers_as_go(program: &Path, cancel: &Cancel) -> bool {
    let command = Command::new(
        paths::find_program(program, &std::env::current_dir().unwrap_or_default())
            .unwrap_or_default(),
        Path::new("."),
    );
    process::capture_stdout(&command.arg("version"), cancel)
        .is_ok_and(|answer| answer.starts_with(b"go version"))
}
