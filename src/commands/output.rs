//! Prints output that is the result of a command.

use std::io::{self, Write};

use crate::session::Status;

/// A broken pipe is no error, since a reader such as `head` may exit early.
pub(super) fn write_stdout(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<Status> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Status::Passed),
    }
}
