//! What can be learned of a running process tree: the files that it uses, and the code that it
//! runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// An action of the observed process tree, reported just before it happens. Paths are absolute.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum Observation {
    /// It asks whether the path exists, or what it is or links to.
    Lookup(PathBuf),
    Read(PathBuf),
    Execute(PathBuf),
    List(PathBuf),
    /// It creates, changes, renames or removes the path.
    Write(PathBuf),
    /// It does something whose inputs or effects cannot be seen, such as making a connection.
    Opaque,
    /// Tracing failed, or may have changed how the process behaves, so the result of the command
    /// cannot be trusted.
    Disturbed,
}

/// Is told what a process tree reads and writes.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) trait Observer: Send {
    fn observe(&mut self, observation: Observation);

    /// `Some` if it also sets breakpoints.
    fn debugger(&mut self) -> Option<&mut dyn Debugger> {
        None
    }
}

impl<F: FnMut(Observation) + Send> Observer for F {
    fn observe(&mut self, observation: Observation) {
        self(observation)
    }
}

/// Sets breakpoints in the programs of a process tree, and in the libraries that they load.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) trait Debugger {
    /// The breakpoints to set in `file`, sorted by offset.
    fn breakpoints(&mut self, file: &Path) -> Option<Arc<[Breakpoint]>>;

    /// If `file` is a dynamic linker: the offset of the empty function that it calls before and
    /// after it loads libraries.
    fn loader_hook(&mut self, file: &Path) -> Option<u64>;

    /// The breakpoint with this index was hit. It is then removed from that process.
    fn hit(&mut self, file: &Path, index: usize);
}

/// The start of an instruction in an executable file.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Breakpoint {
    pub offset: u64,
    /// The byte that it replaces.
    pub original: u8,
    /// Only enabled breakpoints are set in a new process.
    pub is_enabled: AtomicBool,
}

impl Breakpoint {
    /// x86's `int3`.
    pub(crate) const INSTRUCTION: u8 = 0xCC;
}
