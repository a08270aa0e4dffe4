//! Reads which files a process has mapped into its memory.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::text;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Mapping {
    pub file: PathBuf,
    pub addresses: Range<u64>,
    /// The place in the file that is at the first address.
    pub offset: u64,
    pub is_executable: bool,
}

impl Mapping {
    /// The address of a place in the file, if that is mapped here.
    pub(super) fn address_of(&self, offset: u64) -> Option<u64> {
        Some(self.addresses.start + offset.checked_sub(self.offset)?)
            .filter(|at| self.addresses.contains(at))
    }
}

pub(super) fn of(process: c_int) -> io::Result<Vec<Mapping>> {
    Ok(std::fs::read(format!("/proc/{process}/maps"))?.lines().filter_map(parse).collect())
}

/// A line is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. Memory without a file gives `None`.
fn parse(line: &[u8]) -> Option<Mapping> {
    let (fields, file) = line.split_at(line.find_byte(b'/')?);
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (start, end) = fields.next()?.split_once('-')?;
    Some(Mapping {
        file: text::os_string(file).into(),
        addresses: hex(start)?..hex(end)?,
        is_executable: fields.next()?.contains('x'),
        offset: hex(fields.next()?)?,
    })
}
