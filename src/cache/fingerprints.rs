//! Looks at the inputs that builds share, once in a run, and can tell later whether they
//! still are as they were.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::key::{self, Digest, Key};
use super::{Stamp, Unknowable};
use crate::memo::Memo;

/// An input, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Watched {
    /// A file, by its contents.
    Contents(PathBuf),
    /// A file, or the files in a folder down to a depth, by their stamps.
    Stamps(PathBuf, usize),
    /// Which files there are in a folder, down to a depth.
    Names(PathBuf, usize),
}

#[derive(Clone, Copy)]
struct Seen {
    digest: Digest,
    changed: Option<SystemTime>,
}

type StillHolds = Box<dyn Fn() -> bool + Send>;

#[derive(Default)]
pub struct Fingerprints {
    seen: Memo<Watched, Result<Seen, Unknowable>>,
    assumptions: Mutex<Vec<StillHolds>>,
    /// Folders that testtool itself writes to.
    ignored: Vec<PathBuf>,
}

impl Fingerprints {
    pub fn ignoring(ignored: Vec<PathBuf>) -> Fingerprints {
        Fingerprints { ignored, ..Fingerprints::default() }
    }

    pub fn digest(&self, inputs: &[Watched]) -> Result<Digest, Unknowable> {
        self.digest_before(inputs, None)
    }

    /// For inputs that came to light after a build: fails if one changed since it began.
    pub fn digest_before(
        &self,
        inputs: &[Watched],
        began: Option<SystemTime>,
    ) -> Result<Digest, Unknowable> {
        let mut key = Key::default();
        for input in inputs {
            let seen = self.seen.get(input, || self.look_at(input))?;
            if began.is_some() && seen.changed >= began {
                return Err(Unknowable);
            }
            key.add(seen.digest);
        }
        Ok(key.digest())
    }

    /// Records that keys are built on `value`, which `look` would give again if nothing changed.
    pub fn assume<T: PartialEq + Send + 'static>(
        &self,
        value: T,
        look: impl Fn() -> T + Send + 'static,
    ) {
        let mut assumptions = self.assumptions.lock().unwrap_or_else(PoisonError::into_inner);
        assumptions.push(Box::new(move || look() == value));
    }

    pub fn still_hold(&self) -> bool {
        self.assumptions.lock().is_ok_and(|assumptions| assumptions.iter().all(|holds| holds()))
    }

    fn look_at(&self, input: &Watched) -> Result<Seen, Unknowable> {
        let (folder, depth, with_stamps) = match input.clone() {
            Watched::Stamps(folder, depth) => (folder, depth, true),
            Watched::Names(folder, depth) => (folder, depth, false),
            Watched::Contents(path) => {
                let stamp = Stamp::of(&path).filter(|stamp| stamp.is_file);
                let contents = stamp.map(|_| key::digest_of_file(&path)).transpose();
                self.assume(stamp, move || Stamp::of(&path).filter(|stamp| stamp.is_file));
                let digest = Key::of(contents.map_err(|_| Unknowable)?);
                return Ok(Seen { digest, changed: stamp.map(|stamp| stamp.changed) });
            }
        };
        let ignored = self.ignored.clone();
        let look = move || listing(&folder, depth, with_stamps, &ignored);
        let (digest, changed) = look()?;
        self.assume(Ok((digest, changed)), look);
        Ok(Seen { digest, changed })
    }
}

fn listing(
    folder: &Path,
    depth: usize,
    with_stamps: bool,
    ignored: &[PathBuf],
) -> Result<(Digest, Option<SystemTime>), Unknowable> {
    const MOST_ENTRIES: usize = 200_000;
    let ignored = ignored.to_vec();
    let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name();
    let walk = walk.into_iter().filter_entry(move |entry| {
        entry.depth() == 0
            || !(entry.is_hidden() || ignored.iter().any(|path| path == entry.path()))
    });
    let (mut key, mut changed) = (Key::default(), None);
    for (index, entry) in walk.flatten().enumerate() {
        if index == MOST_ENTRIES {
            return Err(Unknowable);
        }
        let stamp = with_stamps.then(|| Stamp::of(entry.path())).flatten().filter(|s| s.is_file);
        key.add((entry.path(), stamp));
        changed = changed.max(stamp.map(|stamp| stamp.changed));
    }
    Ok((key.digest(), changed))
}
