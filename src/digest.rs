//! Digests, which are the same on every machine and with every version of Rust.

use std::io;
use std::path::Path;

use crate::files;

pub(crate) type Digest = [u8; 32];

/// Builds one digest from several values.
#[derive(Clone, Default)]
pub(crate) struct DigestBuilder(blake3::Hasher);

impl DigestBuilder {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Digest {
        DigestBuilder::default().add(bytes).digest()
    }

    /// The length goes in too, so that `ab`, `c` differs from `a`, `bc`.
    pub(crate) fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut DigestBuilder {
        self.add_number(bytes.as_ref().len() as u64).0.update(bytes.as_ref());
        self
    }

    pub(crate) fn add_number(&mut self, number: u64) -> &mut DigestBuilder {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub(crate) fn add_path(&mut self, path: impl AsRef<std::ffi::OsStr>) -> &mut DigestBuilder {
        self.add(path.as_ref().as_encoded_bytes())
    }

    pub(crate) fn digest(&self) -> Digest {
        self.0.finalize().into()
    }
}

pub(crate) fn short(digest: &Digest) -> u64 {
    digest[..8].iter().fold(0, |short, byte| short << 8 | u64::from(*byte))
}

pub(crate) fn hex(digest: &Digest) -> String {
    blake3::Hash::from(*digest).to_hex()[..40].into()
}

pub(crate) fn digest_of_file(path: &Path) -> io::Result<Digest> {
    let (file, _) = files::open(path, u64::MAX)?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().into())
}
