//! Reads files within a limit, and replaces them so that a reader never sees half of one.

use std::io::{self, BufRead, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use tempfile::NamedTempFile;

use crate::{limits, text};

const STAGED_PREFIX: &str = ".testtool-new-";

/// Opens a regular file of at most `limit` bytes, and also returns its size. The error does not
/// include the path, so the caller must add it.
pub(crate) fn open(path: &Path, limit: u64) -> io::Result<(std::fs::File, u64)> {
    // Asked before opening, because opening a named pipe blocks.
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(limits::exceeded(limit));
    }
    Ok((std::fs::File::open(path)?, metadata.len()))
}

pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open(path, limit)?;
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file that people edit, without its byte-order mark.
pub(crate) fn read_text(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    let bytes = read(path, limit).with_context(|| format!("cannot read {}", path.display()))?;
    if text::is_utf16(&bytes) {
        bail!("{} is saved as UTF-16; save it as UTF-8", path.display());
    }
    Ok(text::strip_bom(&bytes).to_vec())
}

/// Says for each needle whether a stream of any length contains it.
pub(crate) fn find_all(needles: &[&Vec<u8>], mut stream: impl Read) -> io::Result<Vec<bool>> {
    let overlap = needles.iter().map(|needle| needle.len()).max().unwrap_or_default();
    let mut found = vec![false; needles.len()];
    let mut window = Vec::new();
    while stream.by_ref().take(256 * 1024).read_to_end(&mut window)? > 0 {
        for (needle, found) in needles.iter().zip(&mut found) {
            *found = *found || memchr::memmem::find(&window, needle).is_some();
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(found)
}

pub(crate) fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The extension in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Unix's file type and permission bits; 0 elsewhere.
pub(crate) fn mode(_metadata: &std::fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&_metadata.permissions());
    #[cfg(windows)]
    return 0;
}

/// The new contents of a file, written beside it and not yet in its place.
pub(crate) struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    pub(crate) fn write(
        target: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<Staged> {
        let stage = || {
            // If the target is a symbolic link, replace the file it points to and keep the link.
            let target = dunce::canonicalize(target).unwrap_or_else(|_| target.to_owned());
            if target.exists() && !target.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            std::fs::create_dir_all(directory_of(&target))?;
            let file = tempfile::Builder::new()
                .prefix(STAGED_PREFIX)
                .make_in(directory_of(&target), |path| std::fs::File::create_new(path))?;
            // The lock tells `clear_abandoned` that the writer is alive.
            _ = file.as_file().try_lock();
            let mut writer = BufWriter::with_capacity(64 * 1024, file.as_file());
            fill(&mut writer)?;
            writer.flush()?;
            drop(writer);
            Ok(Staged { file, target })
        };
        stage().with_context(|| format!("cannot write {}", target.display()))
    }

    pub(crate) fn commit(self) -> anyhow::Result<()> {
        let failed = format!("cannot replace {}", self.target.display());
        self.put_in_place().map_err(|refused| refused.error).context(failed)
    }

    /// For a log or a report. Where a viewer's lock keeps it from being replaced, this leaves the
    /// new contents in `NAME.new`, and gives that path.
    pub(crate) fn commit_or_leave_beside(self) -> anyhow::Result<Option<PathBuf>> {
        let failed = format!("cannot replace {}", self.target.display());
        let beside = self.target.with_added_extension("new");
        match self.put_in_place() {
            Ok(()) if cfg!(windows) => _ = std::fs::remove_file(beside),
            Ok(()) => {}
            Err(refused) if is_held_open(&refused.error) => {
                refused.file.persist(&beside).context(failed)?;
                return Ok(Some(beside));
            }
            Err(refused) => return Err(refused.error).context(failed),
        }
        Ok(None)
    }

    /// Windows does not replace a file that is open, though it may let us write into it.
    fn put_in_place(self) -> Result<(), tempfile::PersistError> {
        let Err(mut refused) = self.file.persist(&self.target) else { return Ok(()) };
        let mut overwrite = || {
            refused.file.rewind()?;
            io::copy(&mut refused.file, &mut std::fs::File::create(&self.target)?)
        };
        if is_held_open(&refused.error) && overwrite().is_ok() { Ok(()) } else { Err(refused) }
    }
}

/// Whether the error may mean that another program has the file open. Only Windows fails for that
/// reason.
pub(crate) fn is_held_open(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

/// Whether the first line of a file ends in CRLF.
pub(crate) fn uses_crlf(path: &Path) -> bool {
    let mut line = Vec::new();
    _ = open(path, u64::MAX).and_then(|(file, _)| {
        io::BufReader::new(file).take(limits::CHECKED_LINE).read_until(b'\n', &mut line)
    });
    line.ends_with(b"\r\n")
}

pub(crate) fn replace(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    Staged::write(target, fill)?.commit()
}

/// Checks that `target` is writable, so that a run fails at its start and not at its end.
pub(crate) fn check_writable(target: &Path) -> anyhow::Result<()> {
    Staged::write(target, |out| out.write_all(b"\n")).map(drop)
}

/// What is in `directory`, as far as it can be listed.
pub(crate) fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Removes what a killed run had staged in `directory`.
pub(crate) fn clear_abandoned(directory: &Path) {
    for path in entries(directory) {
        let name = path.file_name().unwrap_or_default();
        let staged = name.as_encoded_bytes().starts_with(STAGED_PREFIX.as_bytes());
        if staged && std::fs::File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = std::fs::remove_file(path);
        }
    }
}
