//! The files of the cache. `entries/` has one small checksummed file for each key, and `files/`
//! holds products and lists of inputs, named by their digest. Anything damaged or missing is a miss.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::key::{Digest, Key, digest_of_file, hex};
use super::{Stamp, upkeep};
use crate::files;

const LARGEST_RECORD: u64 = 64 << 20;
const OWNER_MAY_EXECUTE: u32 = 0o100;

pub struct Store {
    folder: PathBuf,
    size_limit: u64,
    /// Holds the stamp of this program, since another build may read the same output differently.
    checksum: Key,
    bytes_added: AtomicU64,
}

/// A file that a build made.
#[derive(Serialize, Deserialize)]
pub struct Product {
    /// From the worker's folder.
    pub name: PathBuf,
    digest: String,
    executable: bool,
}

impl Store {
    pub fn open(folder: PathBuf, size_limit: u64) -> io::Result<Store> {
        std::fs::create_dir_all(folder.join("entries"))?;
        std::fs::create_dir_all(folder.join("files"))?;
        let mut checksum = Key::default();
        Stamp::of(&std::env::current_exe()?).ok_or(io::ErrorKind::NotFound)?.add_to(&mut checksum);
        Ok(Store { folder, size_limit, checksum, bytes_added: AtomicU64::new(0) })
    }

    fn checksum(&self, key: &Digest, entry: &[u8]) -> Digest {
        self.checksum.clone().add(key).add(entry).digest()
    }

    pub fn read_entry(&self, key: &Digest) -> Option<Vec<u8>> {
        let mut checksum = read(&self.folder.join("entries").join(hex(key))).ok()?;
        let entry = checksum.split_off(checksum.len().min(size_of::<Digest>()));
        (checksum == self.checksum(key, &entry)).then_some(entry)
    }

    pub fn write_entry(&self, key: &Digest, entry: &[u8]) -> io::Result<()> {
        self.write(
            &self.folder.join("entries").join(hex(key)),
            &[&self.checksum(key, entry)[..], entry].concat(),
        )
    }

    pub fn read_list(&self, name: &str) -> Option<Vec<u8>> {
        read(&self.folder.join("files").join(name)).ok().filter(|list| list_name(list) == name)
    }

    pub fn write_list(&self, list: &[u8]) -> io::Result<()> {
        self.write(&self.folder.join("files").join(list_name(list)), list)
    }

    /// In place, without a rename: a torn file fails its checksum.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.bytes_added.fetch_add(upkeep::on_disk(bytes.len() as u64), Ordering::Relaxed);
        File::create(path)?.write_all(bytes)
    }

    pub fn restore_product(&self, product: &Product, work: &Path) -> io::Result<()> {
        let (stored, restored) =
            (self.folder.join("files").join(&product.digest), work.join(&product.name));
        if product.name.components().count() > 1 {
            std::fs::create_dir_all(files::folder_of(&restored))?;
        }
        // A program may write to its data files, so each needs to be its own. A new copy of an
        // executable could not be started while another worker's child still held it open.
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

    pub fn store_product(&self, path: &Path, work: &Path) -> io::Result<Product> {
        let (metadata, digest) = (std::fs::metadata(path)?, hex(&digest_of_file(path)?));
        match link_or_copy(path, &self.folder.join("files").join(&digest)) {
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
        _ = upkeep::bound(&self.folder, *self.bytes_added.get_mut(), self.size_limit);
    }
}

pub fn list_name(list: &[u8]) -> String {
    hex(&Key::of(list))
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
