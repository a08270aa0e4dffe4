//! Puts the files of a plan in place.

use std::io;
use std::path::Path;

use walkdir::WalkDir;

use crate::files;
use crate::model::Placement;

pub(crate) fn place(placements: &[Placement]) -> io::Result<()> {
    for placement in placements {
        fs_err::create_dir_all(files::directory_of(placement.target()))?;
        match placement {
            Placement::Write { to, contents } => fs_err::write(to, contents)?,
            Placement::Copy { from, to } if from.is_dir() => copy_tree(from, to)?,
            Placement::Copy { from, to } => copy_file(from, to)?,
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    require_regular_file(from)?;
    fs_err::copy(from, to).map(drop)
}

/// Opening a named pipe would block until something writes to it.
pub(super) fn require_regular_file(path: &Path) -> io::Result<()> {
    if fs_err::metadata(path)?.is_file() || path == Path::new("/dev/null") {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{} is not a regular file", path.display()),
    ))
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let copy = to.join(entry.relative_path());
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(copy)?
        } else {
            copy_file(entry.path(), &copy)?
        }
    }
    Ok(())
}
