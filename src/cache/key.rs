//! Builds the keys under which results are stored.

use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use super::Stamp;
use crate::{files, limits};

pub type Digest = [u8; 32];

#[derive(Clone, Default)]
pub struct Key(blake3::Hasher);

impl Key {
    pub fn of(value: impl Hash) -> Digest {
        Key::default().add(value).digest()
    }

    pub fn add(&mut self, value: impl Hash) -> &mut Key {
        value.hash(self);
        self
    }

    pub fn digest(&self) -> Digest {
        self.0.finalize().into()
    }
}

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        short(&self.digest())
    }
}

pub fn short(digest: &Digest) -> u64 {
    digest[..8].iter().fold(0, |short, byte| short << 8 | u64::from(*byte))
}

pub fn hex(digest: &Digest) -> String {
    blake3::Hash::from(*digest).to_hex()[..40].into()
}

pub fn digest_of_file(path: &Path) -> io::Result<Digest> {
    let (file, _) = files::open(path, u64::MAX)?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().into())
}

/// One build's key, and the files of its own that went into it.
#[derive(Default)]
pub struct Inputs {
    pub key: Key,
    looked_at: Vec<(PathBuf, Option<Stamp>)>,
}

/// What a build reads cannot be told, so it must be done afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknowable;

impl Inputs {
    /// Adds a file that the compiler may read. Gives its contents, unless it is not there
    /// or was added before.
    pub fn read(&mut self, path: &Path) -> Result<Option<Vec<u8>>, Unknowable> {
        const MOST_FILES: usize = 4000;
        if self.looked_at.iter().any(|(known, _)| known.as_os_str() == path.as_os_str()) {
            return Ok(None);
        } else if self.looked_at.len() >= MOST_FILES {
            return Err(Unknowable);
        }
        let stamp = Stamp::of(path);
        self.looked_at.push((path.to_owned(), stamp));
        if !stamp.is_some_and(|stamp| stamp.is_file) {
            return Ok(None);
        }
        let contents = files::read(path, limits::SOURCE).map_err(|_| Unknowable)?;
        self.key.add((path, &contents));
        Ok(Some(contents))
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.looked_at.iter().filter(|(_, stamp)| stamp.is_some()).map(|(path, _)| path.as_path())
    }

    /// False when one was edited during the build, which then belongs to no key.
    pub fn are_unchanged(&self) -> bool {
        self.looked_at.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}
