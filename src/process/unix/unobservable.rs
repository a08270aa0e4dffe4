//! Stands in for the observer on systems that have none.

use std::ffi::c_char;
use std::io;

use rustix::process::Pid;

use crate::process::Observer;

pub(crate) fn filter() {}

/// # Safety
/// It does nothing, so the start of the command fails.
pub(crate) unsafe fn exec_observed(
    _: (),
    _: *const c_char,
    _: *const *const c_char,
    _: *const *const c_char,
) {
}

pub(crate) fn follow(_: Pid, _: &mut dyn Observer) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
