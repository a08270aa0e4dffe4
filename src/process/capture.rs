//! Holds a stream of any length in bounded memory: its start, its end and, when a check needs all
//! of it, the rest in an unnamed temporary file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::limits;

const IN_MEMORY: usize = 64 * 1024;
/// How much of each end an excerpt shows.
const END: usize = 8 * 1024;
/// `for_each_line` truncates lines to this length. The part of a tool's message that is parsed is
/// at the start of the line.
const LONGEST_LINE: u64 = 64 * 1024;

#[derive(Default)]
pub(crate) struct Capture {
    start: Vec<u8>,
    spool_directory: Option<PathBuf>,
    overflow: Option<Box<Overflow>>,
}

struct Overflow {
    length: u64,
    tail: Vec<u8>,
    hasher: blake3::Hasher,
    /// Everything after `start`, or why it is not there.
    spool: io::Result<File>,
}

impl Capture {
    pub(crate) fn new(spool_directory: Option<&Path>) -> Capture {
        Capture { spool_directory: spool_directory.map(Path::to_owned), ..Capture::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (fitting, rest) = bytes.split_at(bytes.len().min(IN_MEMORY - self.start.len()));
        self.start.extend(fitting);
        if rest.is_empty() {
            return;
        }
        let overflow = self.overflow.get_or_insert_with(|| {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&self.start);
            let spool = match &self.spool_directory {
                Some(directory) => tempfile::tempfile_in(directory),
                None => Err(io::Error::other("only its start and end were kept")),
            };
            let tail = self.start[IN_MEMORY - END..].to_vec();
            Box::new(Overflow { length: IN_MEMORY as u64, tail, hasher, spool })
        });
        overflow.push(rest);
    }

    /// The first 64 KiB.
    pub(crate) fn start(&self) -> &[u8] {
        &self.start
    }

    /// The whole stream, or an error: never a part of it.
    pub(crate) fn reader(&self) -> io::Result<Box<dyn BufRead + '_>> {
        match self.overflow.as_deref().map(|overflow| overflow.spool.as_ref()) {
            None => Ok(Box::new(self.start.as_slice())),
            Some(Ok(mut file)) => {
                file.rewind()?;
                let rest = BufReader::with_capacity(IN_MEMORY, file);
                Ok(Box::new(self.start.as_slice().chain(rest)))
            }
            Some(Err(error)) => Err(io::Error::other(error.to_string())),
        }
    }

    /// Visits each line without its line break.
    pub(crate) fn for_each_line(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        let mut reader = self.reader()?;
        let mut line = Vec::new();
        while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            if line.pop_if(|last| *last == b'\n').is_none() {
                reader.skip_until(b'\n')?;
            }
            visit(line.strip_suffix(b"\r").unwrap_or(&line));
            line.clear();
        }
        Ok(())
    }

    /// The head and the tail. The mark between them holds a digest of the whole, so that
    /// different streams have different excerpts.
    pub(crate) fn excerpt(&self) -> Vec<u8> {
        let (length, tail, digest) = match &self.overflow {
            None if self.start.len() <= 2 * END => return self.start.clone(),
            None => (self.start.len() as u64, &self.start, blake3::hash(&self.start)),
            Some(overflow) => (overflow.length, &overflow.tail, overflow.hasher.finalize()),
        };
        let (cut, digest) = (length - 2 * END as u64, &digest.to_hex()[..12]);
        let mark = format!("\n[... {cut} bytes cut; digest of the whole {digest} ...]\n");
        [&self.start[..END], mark.as_bytes(), &tail[tail.len() - END..]].concat()
    }
}

impl Overflow {
    fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.hasher.update(bytes);
        self.tail.extend(&bytes[bytes.len().saturating_sub(END)..]);
        if self.tail.len() > 2 * END {
            self.tail.drain(..self.tail.len() - END);
        }
        let Ok(file) = &mut self.spool else { return };
        if self.length > limits::CHECKED_OUTPUT {
            self.spool = Err(limits::exceeded(limits::CHECKED_OUTPUT));
        } else if let Err(error) = file.write_all(bytes) {
            self.spool = Err(error);
        }
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl From<&[u8]> for Capture {
    fn from(bytes: &[u8]) -> Capture {
        let mut capture = Capture::default();
        capture.push(bytes);
        capture
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn numbered_lines() -> Vec<u8> {
        (0..100_000).flat_map(|n| format!("{n}\n").into_bytes()).collect()
    }

    #[test]
    fn a_spooled_stream_reads_back_whole() {
        let directory = tempfile::tempdir().unwrap();
        let mut capture = Capture::new(Some(directory.path()));
        numbered_lines().chunks(777).for_each(|chunk| capture.push(chunk));
        let mut whole = Vec::new();
        capture.reader().unwrap().read_to_end(&mut whole).unwrap();
        assert_eq!(whole, numbered_lines());
    }

    #[test]
    fn a_cut_stream_shows_its_ends_and_cannot_be_checked() {
        let capture = Capture::from(numbered_lines().as_slice());
        let excerpt = capture.excerpt();
        assert!(excerpt.starts_with(b"0\n1\n") && excerpt.ends_with(b"99998\n99999\n"));
        assert!(excerpt.contains_str(format!("{} bytes cut", numbered_lines().len() - 2 * END)));
        assert!(capture.reader().is_err());

        let other = numbered_lines().replace("\n50000\n", "\n50001\n");
        assert_ne!(Capture::from(other.as_slice()).excerpt(), excerpt);
    }
}
