//! Stands in for the observer on systems that have none.

use std::ffi::c_char;
use std::io;

use rustix::process::Pid;

use crate::process::Observer;

pub(crate) fn filter() {}

/// # Safety
/// There are no requirements. It returns without executing anything, which the caller treats as a
/// failure to start.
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
