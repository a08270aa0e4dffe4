//! The files of the cache. `entries/` has one small checksummed file for each key, and `files/`
//! holds products and lists of inputs, named by their digest. Anything damaged or missing is a
//! miss.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::upkeep;
use crate::digest::{Digest, DigestBuilder, digest_of_file, hex};
use crate::files;
use crate::stamp::Stamp;

const LARGEST_RECORD: u64 = 64 << 20;
const OWNER_MAY_EXECUTE: u32 = 0o100;

pub(super) struct Store {
    directory: PathBuf,
    size_limit: u64,
    /// Seeded with the stamp of the testtool executable, since another version of testtool may
    /// parse the same compiler output differently.
    checksum: DigestBuilder,
    bytes_added: AtomicU64,
}

/// A file that a build made.
#[derive(Serialize, Deserialize)]
pub(super) struct Product {
    /// The path relative to the worker's directory.
    pub name: PathBuf,
    digest: String,
    executable: bool,
}

impl Store {
    pub(super) fn open(directory: PathBuf, size_limit: u64) -> io::Result<Store> {
        std::fs::create_dir_all(directory.join("entries"))?;
        std::fs::create_dir_all(directory.join("files"))?;
        let mut checksum = DigestBuilder::default();
        Stamp::of(&std::env::current_exe()?).ok_or(io::ErrorKind::NotFound)?.add_to(&mut checksum);
        Ok(Store { directory, size_limit, checksum, bytes_added: AtomicU64::new(0) })
    }

    fn checksum(&self, key: &Digest, entry: &[u8]) -> Digest {
        self.checksum.clone().add(key).add(entry).digest()
    }

    pub(super) fn read_entry(&self, key: &Digest) -> Option<Vec<u8>> {
        let mut checksum = read(&self.directory.join("entries").join(hex(key))).ok()?;
        let entry = checksum.split_off(checksum.len().min(size_of::<Digest>()));
        (checksum == self.checksum(key, &entry)).then_some(entry)
    }

    pub(super) fn write_entry(&self, key: &Digest, entry: &[u8]) -> io::Result<()> {
        self.write(
            &self.directory.join("entries").join(hex(key)),
            &[&self.checksum(key, entry)[..], entry].concat(),
        )
    }

    pub(super) fn read_list(&self, name: &str) -> Option<Vec<u8>> {
        read(&self.directory.join("files").join(name)).ok().filter(|list| list_name(list) == name)
    }

    pub(super) fn write_list(&self, list: &[u8]) -> io::Result<()> {
        self.write(&self.directory.join("files").join(list_name(list)), list)
    }

    /// In place, without a rename: a torn file fails its checksum.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.bytes_added.fetch_add(upkeep::on_disk(bytes.len() as u64), Ordering::Relaxed);
        File::create(path)?.write_all(bytes)
    }

    pub(super) fn restore_product(&self, product: &Product, work: &Path) -> io::Result<()> {
        let (stored, restored) =
            (self.directory.join("files").join(&product.digest), work.join(&product.name));
        if product.name.components().count() > 1 {
            std::fs::create_dir_all(files::directory_of(&restored))?;
        }
        // Data files are copied, because the program may write to them. Executables are
        // hard-linked: a fresh copy fails to start (`ETXTBSY`) while another worker's child still
        // holds the descriptor through which it was written.
        if product.executable {
            link_or_copy(&stored, &restored)?;
        } else {
            std::fs::copy(&stored, &restored)?;
            upkeep::mark_used(&File::open(&stored)?);
        }
        let file = File::open(&restored)?;
        let digest = blake3::Hasher::new().update_reader(&file)?.finalize();
        if hex(digest.as_bytes()) != product.digest
            || is_executable(&file.metadata()?) != product.executable
        {
            _ = std::fs::remove_file(stored);
            return Err(io::ErrorKind::InvalidData.into());
        }
        upkeep::mark_used(&file);
        Ok(())
    }

    pub(super) fn store_product(&self, path: &Path, work: &Path) -> io::Result<Product> {
        let (metadata, digest) = (std::fs::metadata(path)?, hex(&digest_of_file(path)?));
        match link_or_copy(path, &self.directory.join("files").join(&digest)) {
            Ok(()) => {
                _ = self.bytes_added.fetch_add(upkeep::on_disk(metadata.len()), Ordering::Relaxed)
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        let name = path.strip_prefix(work).map_err(io::Error::other)?.to_owned();
        Ok(Product { name, digest, executable: is_executable(&metadata) })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        _ = upkeep::bound(&self.directory, *self.bytes_added.get_mut(), self.size_limit);
    }
}

pub(super) fn list_name(list: &[u8]) -> String {
    hex(&DigestBuilder::of(list))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(8192);
    (&file).take(LARGEST_RECORD).read_to_end(&mut bytes)?;
    upkeep::mark_used(&file);
    Ok(bytes)
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    match std::fs::hard_link(from, to) {
        Err(_) if to.exists() => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => std::fs::copy(from, to).map(drop),
        linked => linked,
    }
}

fn is_executable(metadata: &std::fs::Metadata) -> bool {
    files::mode(metadata) & OWNER_MAY_EXECUTE != 0
}
