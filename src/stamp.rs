//! Tells that a file has changed without reading it.

use std::path::Path;
use std::time::{Duration, SystemTime};

/// Built on the file system's change time, which, unlike the modification time, no
/// program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    changed: SystemTime,
    pub is_file: bool,
    modified: SystemTime,
    size: u64,
    inode: u64,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Stamp> {
        Stamp::from_metadata(path, &std::fs::metadata(path).ok()?)
    }

    /// Adds the stamp to `key`. A directory's times and size change with its entries, so they are
    /// left out.
    pub(crate) fn add_to(&self, key: &mut crate::digest::DigestBuilder) {
        key.add_number(self.inode).add_number(self.is_file.into());
        for time in [self.changed, self.modified].into_iter().filter(|_| self.is_file) {
            let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            key.add_number(since_1970.as_nanos() as u64).add_number(self.size);
        }
    }

    /// Whether any change at `moment` or later is sure to give a different stamp. File times come
    /// from a clock that lags, and some file systems round them to one or two seconds.
    pub(crate) fn was_settled_at(&self, moment: SystemTime) -> bool {
        let is_coarse = self
            .changed
            .duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|time| time.subsec_nanos() == 0);
        self.changed + Duration::from_millis(if is_coarse { 2000 } else { 10 }) < moment
    }

    pub(crate) fn has_changed_since(&self, moment: SystemTime) -> bool {
        self.changed >= moment
    }

    pub(crate) fn from_metadata(path: &Path, metadata: &std::fs::Metadata) -> Option<Stamp> {
        let (changed, inode) = change_time_and_inode(path, metadata)?;
        let changed = SystemTime::UNIX_EPOCH + changed;
        let modified = metadata.modified().ok()?;
        Some(Stamp { changed, is_file: metadata.is_file(), modified, size: metadata.len(), inode })
    }
}

#[cfg(unix)]
fn change_time_and_inode(_: &Path, metadata: &std::fs::Metadata) -> Option<(Duration, u64)> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    Some((changed, metadata.ino()))
}

#[cfg(windows)]
fn change_time_and_inode(path: &Path, _: &std::fs::Metadata) -> Option<(Duration, u64)> {
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FileBasicInfo,
        GetFileInformationByHandleEx,
    };

    const TICKS_FROM_1601_TO_1970: i64 = 116_444_736_000_000_000;
    let mut options = std::fs::File::options();
    options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let file = options.open(path).ok()?;
    let mut info = FILE_BASIC_INFO::default();
    let size = size_of::<FILE_BASIC_INFO>() as u32;
    // SAFETY: the handle is open, and the buffer is the struct that this class fills.
    let filled = unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut info).cast(),
            size,
        )
    };
    let ticks = (info.ChangeTime - TICKS_FROM_1601_TO_1970).max(0) as u64;
    (filled != 0).then(|| (Duration::from_nanos(ticks * 100), info.CreationTime as u64))
}
