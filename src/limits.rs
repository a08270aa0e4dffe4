//! Limits on the size of inputs, each far above real use. `docs/command-line.md` lists them.

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const GIB: u64 = 1024 * MIB;

pub(crate) const HEADER: u64 = 64 * KIB;
pub(crate) const SOURCE: u64 = 16 * MIB;
/// A file of the compiler under test, whose edits are compared for `--changed`.
pub(crate) const COMPILER_SOURCE: u64 = 256 * MIB;
pub(crate) const CONFIG: u64 = MIB;
pub(crate) const BASELINE: u64 = 64 * MIB;
pub(crate) const RECORD: u64 = 2 * GIB;
/// The limit for output that a test checks, and for files of expected output.
pub(crate) const CHECKED_OUTPUT: u64 = 4 * GIB;
/// Output that `CHECK` lines or `normalize` search, which is held in memory.
pub(crate) const SEARCHED_OUTPUT: u64 = 256 * MIB;
/// A longer line of output is read and normalised in pieces of this size.
pub(crate) const CHECKED_LINE: u64 = 8 * MIB;
/// Diagnostics of one compile, and results of one test harness.
pub(crate) const ITEMS_PER_STEP: usize = 20_000;

pub(crate) fn describe(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string().replace(".0 ", " ")
}

pub(crate) fn exceeded(limit: u64) -> std::io::Error {
    std::io::Error::other(format!("it is larger than the limit of {}", describe(limit)))
}
