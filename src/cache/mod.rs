//! The store of finished builds and links. It never holds a verdict.
//!
//! `entries/` has one small checksummed file for each key, and `files/` the products, named
//! by their digest. Anything damaged or missing is simply a miss.

pub mod environment;
mod fingerprints;
mod key;
mod stamp;
mod upkeep;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

pub use fingerprints::{Fingerprints, Watched};
pub use key::{Digest, Inputs, Key, Unknowable, digest_of_file, hex, short};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use stamp::Stamp;
pub use upkeep::{Usage, clear, usage};

pub const DEFAULT_SIZE: u64 = 2 << 30;
/// Entries wait in memory until the shared inputs have been seen to be unchanged.
const MOST_WAITING_BYTES: usize = 4 << 20;
/// File systems stamp files by a clock that lags this much at most.
const CLOCK_LAG: Duration = Duration::from_millis(10);

pub struct Cache {
    pub fingerprints: Fingerprints,
    folder: PathBuf,
    size_limit: u64,
    /// Another build of testtool may read the same output differently.
    own_stamp: Option<Stamp>,
    waiting: Mutex<Waiting>,
    bytes_added: AtomicU64,
}

#[derive(Default)]
struct Waiting {
    entries: HashMap<Digest, Vec<u8>>,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    /// Inputs that only the build itself brought to light.
    watched: Vec<Watched>,
    watched_digest: String,
    files: Vec<Product>,
    value: T,
}

#[derive(Serialize, Deserialize)]
struct Product {
    name: PathBuf,
    digest: String,
    executable: bool,
}

/// What a build left, and what it turned out to depend on.
pub struct Left<'a> {
    pub folder: &'a Path,
    pub files: Vec<PathBuf>,
    pub watched: Vec<Watched>,
    pub began: SystemTime,
}

impl Cache {
    pub fn open(folder: PathBuf, size_limit: u64, fingerprints: Fingerprints) -> io::Result<Cache> {
        std::fs::create_dir_all(folder.join("entries"))?;
        std::fs::create_dir_all(folder.join("files"))?;
        let own_stamp = Stamp::of(&std::env::current_exe()?);
        let (waiting, bytes_added) = Default::default();
        Ok(Cache { fingerprints, folder, size_limit, own_stamp, waiting, bytes_added })
    }

    /// Puts the files stored under `key` into `folder`, if `usable` accepts the value.
    pub fn restore<T: DeserializeOwned>(
        &self,
        key: &Digest,
        folder: &Path,
        usable: impl FnOnce(&T) -> bool,
    ) -> Option<T> {
        let entry: Entry<T> = serde_json::from_slice(&self.read_entry(key)?).ok()?;
        let watched_digest = hex(&self.fingerprints.digest(&entry.watched).ok()?);
        if watched_digest != entry.watched_digest || !usable(&entry.value) {
            return None;
        }
        if entry.files.iter().try_for_each(|file| self.restore_file(file, folder)).is_err() {
            // A linker that wrote through one of these links would write into the store.
            entry.files.iter().for_each(|file| _ = std::fs::remove_file(folder.join(&file.name)));
            return None;
        }
        Some(entry.value)
    }

    /// Storing is best effort: a build that cannot be stored is done again next time.
    pub fn store<T: Serialize>(&self, key: Digest, value: &T, left: Left) -> Option<()> {
        let began = left.began - CLOCK_LAG;
        let watched_digest =
            hex(&self.fingerprints.digest_before(&left.watched, Some(began)).ok()?);
        let files = left.files.iter().map(|file| self.store_file(file, left.folder).ok());
        let files = files.collect::<Option<_>>()?;
        let entry = Entry { watched: left.watched, watched_digest, files, value };
        let entry = serde_json::to_vec(&entry).ok()?;

        let mut waiting = self.waiting.lock().ok()?;
        waiting.bytes += entry.len();
        waiting.entries.insert(key, entry);
        if waiting.bytes > MOST_WAITING_BYTES {
            let entries = std::mem::take(&mut *waiting).entries;
            drop(waiting);
            self.write_entries(entries);
        }
        Some(())
    }

    fn entry_path(&self, key: &Digest) -> PathBuf {
        self.folder.join("entries").join(hex(key))
    }

    fn checksum(&self, key: &Digest, entry: &[u8]) -> Digest {
        Key::of((self.own_stamp, key, entry))
    }

    fn read_entry(&self, key: &Digest) -> Option<Vec<u8>> {
        if let Some(entry) = self.waiting.lock().ok()?.entries.get(key) {
            return Some(entry.clone());
        }
        let file = File::open(self.entry_path(key)).ok()?;
        let mut bytes = Vec::with_capacity(4096);
        (&file).take(MOST_WAITING_BYTES as u64).read_to_end(&mut bytes).ok()?;
        let entry = bytes.split_off(bytes.len().min(size_of::<Digest>()));
        upkeep::mark_used(&file);
        (bytes == self.checksum(key, &entry)).then_some(entry)
    }

    /// In place, without a rename: a torn entry fails its checksum.
    fn write_entries(&self, entries: HashMap<Digest, Vec<u8>>) {
        if entries.is_empty() || !self.fingerprints.still_hold() {
            return;
        }
        for (key, entry) in entries {
            let bytes = [&self.checksum(&key, &entry)[..], &entry].concat();
            _ = File::create(self.entry_path(&key)).and_then(|mut file| file.write_all(&bytes));
            self.bytes_added.fetch_add(upkeep::on_disk(bytes.len() as u64), Ordering::Relaxed);
        }
    }

    fn restore_file(&self, product: &Product, folder: &Path) -> io::Result<()> {
        let stored = self.folder.join("files").join(&product.digest);
        let restored = folder.join(&product.name);
        link_or_copy(&stored, &restored)?;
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

    fn store_file(&self, path: &Path, folder: &Path) -> io::Result<Product> {
        let metadata = std::fs::metadata(path)?;
        let digest = hex(&digest_of_file(path)?);
        let stored = self.folder.join("files").join(&digest);
        match link_or_copy(path, &stored) {
            Ok(()) => {
                _ = self.bytes_added.fetch_add(upkeep::on_disk(metadata.len()), Ordering::Relaxed)
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        let name = path.strip_prefix(folder).map_err(io::Error::other)?.to_owned();
        Ok(Product { name, digest, executable: is_executable(&metadata) })
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let waiting = self.waiting.get_mut().unwrap_or_else(PoisonError::into_inner);
        let entries = std::mem::take(&mut waiting.entries);
        self.write_entries(entries);
        _ = upkeep::bound(&self.folder, *self.bytes_added.get_mut(), self.size_limit);
    }
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    // Windows cannot delete one name of a program while it runs under another.
    if cfg!(unix) && std::fs::hard_link(from, to).is_ok() {
        return Ok(());
    } else if to.exists() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    std::fs::copy(from, to).map(drop)
}

fn is_executable(_metadata: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&_metadata.permissions()) & 0o100 != 0;
    #[cfg(windows)]
    return false;
}
