//! Why the tests that reach an edit are not enough.

use std::path::PathBuf;

pub(crate) enum RunEverything {
    NoMap,
    OtherCompiler,
    /// The option with this name is not as it was when the map was recorded.
    OtherOption(String),
    Configuration,
    /// A file that the compiler reads, or a source that cannot be divided into routines.
    File(PathBuf),
    /// What changed at this line of a source.
    Line(PathBuf, u32, &'static str),
    /// This program changed, and no source did, apart from comments and layout.
    Program(PathBuf),
    Unreached,
    Error(anyhow::Error),
}
