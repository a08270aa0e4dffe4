//! A path that a build depended on, and what was there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::digest::{self, DigestBuilder};
use crate::files;
use crate::stamp::Stamp;

/// Which properties of a path a build depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Aspect {
    /// Whether it exists, what it links to, and a file's stamp. A new stamp is a change even when
    /// the contents are the same, since a compiler may compare the times of files.
    Stamp,
    /// As `Stamp`, but a file is compared by its contents.
    Contents,
    /// The names in a directory.
    Entries,
}

/// A path that a build depended on. A relative path starts at the run's temporary directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Input {
    pub path: PathBuf,
    pub aspect: Aspect,
    pub state: u64,
}

impl Aspect {
    /// A digest of what is at `path` now. Listings leave out what testtool itself writes.
    pub(crate) fn state_of(self, path: &Path, own_files: &[PathBuf]) -> u64 {
        let mut key = DigestBuilder::default();
        if self == Aspect::Entries {
            let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
            let entries = entries.filter(|entry| !own_files.contains(&entry.path()));
            let mut entries: Vec<_> = entries
                .map(|entry| {
                    (
                        entry.file_name(),
                        entry.file_type().ok().map(|kind| (kind.is_dir(), kind.is_symlink())),
                    )
                })
                .collect();
            entries.sort();
            for (name, kind) in entries {
                key.add_path(name).add(
                    kind.map_or([2, 2], |(is_dir, is_link)| [u8::from(is_dir), u8::from(is_link)]),
                );
            }
            return digest::short(&key.digest());
        }
        let metadata = match std::fs::symlink_metadata(path) {
            Ok(link) if link.is_symlink() => {
                key.add_path(std::fs::read_link(path).unwrap_or_default());
                std::fs::metadata(path)
            }
            metadata => metadata,
        };
        match metadata {
            Err(error) => _ = key.add_number(error.raw_os_error().unwrap_or_default() as u64),
            Ok(metadata) => {
                key.add_number(files::mode(&metadata).into());
                match self {
                    Aspect::Contents if metadata.is_file() => {
                        _ = key.add(digest::digest_of_file(path).unwrap_or_default())
                    }
                    // Each run creates its directories anew, so their stamps would never match.
                    Aspect::Contents => {}
                    _ => Stamp::from_metadata(path, &metadata)
                        .iter()
                        .for_each(|stamp| stamp.add_to(&mut key)),
                }
            }
        }
        digest::short(&key.digest())
    }
}

impl Input {
    /// Looks at the path again. It must be absolute.
    pub(crate) fn now(&self) -> Input {
        Input { state: self.aspect.state_of(&self.path, &[]), ..self.clone() }
    }
}
