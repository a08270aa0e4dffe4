//! What an observed process tree does to the world outside itself.

use std::path::PathBuf;

/// Each is reported just before it happens. Paths are absolute.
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
    /// It does something that works differently under observation, so its result does not count.
    Disturbed,
}

pub(crate) type Observer<'a> = &'a mut (dyn FnMut(Observation) + Send);
