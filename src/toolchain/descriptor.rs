//! What the rest of testtool needs to know of a built-in toolchain.

use std::path::{Path, PathBuf};

use super::{Setup, Toolchain};
use crate::config::DialectName;
use crate::discover::Dialect;
use crate::header::FlagInfo;
use crate::model::Language;
use crate::process::Cancel;

/// A path below the test directory, and the source to write there.
pub(crate) type Sample = (&'static str, &'static str);

type Open = fn(PathBuf, &Setup) -> Result<Box<dyn Toolchain>, String>;

/// The toolchains of one folder, which take the same language. The first is the default.
pub(crate) struct BuiltIn(pub &'static [Descriptor]);

inventory::collect!(BuiltIn);

/// One built-in toolchain.
pub(crate) struct Descriptor {
    /// Also the name of its usual program, of its option and of its table in `testtool.toml`.
    pub name: &'static str,
    /// For `--help`.
    pub help: &'static str,
    /// How to get it, for when it is missing.
    pub install: &'static str,
    /// Toolchains whose languages have the same name are alternatives.
    pub language: fn() -> Language,
    /// Checks the program, and asks it for its version and target.
    pub open: Open,
    /// Whether a program that `compare` was given is this toolchain's.
    pub recognises: fn(&Path, &Cancel) -> bool,
    /// The real compiler, if the program is only a driver.
    pub real_compiler: Option<fn(&Path, &Setup) -> Option<PathBuf>>,
    pub dialect: Option<DialectDescriptor>,
    /// `init` writes them all, and `doctor` tries the first.
    pub samples: &'static [Sample],
}

/// The rules of a compiler's own suite, which has another runner.
pub(crate) struct DialectDescriptor {
    pub name: DialectName,
    /// The flags that exist only in this dialect.
    pub flags: &'static [FlagInfo],
    /// The top of such a suite, at or above a directory.
    pub root_above: fn(&Path) -> Option<&Path>,
    pub open: fn(&Path) -> Box<dyn Dialect>,
}

/// Whether `word` is one of the words in a program's file name, as `go` is in `go-1.22`.
pub(crate) fn is_named(program: &Path, word: &str) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_alphabetic()).any(|part| part.eq_ignore_ascii_case(word))
}
