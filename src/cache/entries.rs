//! Stores and restores entries, and checks their inputs.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::store::{self, Product, Store};
use super::{Aspect, Input, Observing, Policy};
use crate::digest::Digest;
use crate::memo::Memo;
use crate::stamp::Stamp;

pub(crate) const DEFAULT_SIZE: u64 = 2 << 30;

/// The cache, for the length of one run.
pub(crate) struct Cache {
    pub policy: Policy,
    store: Store,
    pub(super) run_directory: PathBuf,
    /// What testtool writes. It is left out of the listings of directories.
    pub(super) own_files: Vec<PathBuf>,
    /// Each path and each list of inputs is checked once in a run. A list is `None` if out of date.
    states: Memo<(PathBuf, Aspect), u64>,
    lists: Memo<String, Option<Arc<[Input]>>>,
    lists_written: Memo<String, bool>,
    pub(super) contents_states: Memo<(PathBuf, Option<Stamp>), u64>,
    pub(super) date_macro_files: Memo<(PathBuf, Option<Stamp>), bool>,
    /// For `--watch`: every input met so far, and where the build that read it wrote.
    inputs_seen: Option<Mutex<HashMap<Input, Writes>>>,
}

/// Where a build wrote, in relation to the worker's directory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writes {
    OnlyInside,
    /// Some of the build's inputs may then be files that it wrote itself.
    AlsoOutside,
}

/// How to open the cache.
pub(crate) struct Settings {
    pub directory: PathBuf,
    pub size_limit: u64,
    pub run_directory: PathBuf,
    pub own_files: Vec<PathBuf>,
    /// Given under `--watch`, which also needs the inputs of the run.
    pub observing: Option<Observing>,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    own_inputs: Vec<Input>,
    /// The names of lists of inputs that many entries share.
    lists: Vec<String>,
    products: Vec<Product>,
    value: T,
}

pub(crate) struct Hit<T> {
    pub value: T,
    pub inputs: Vec<Arc<[Input]>>,
}

/// What a build made and read.
pub(crate) struct Artifacts<'a> {
    pub work: &'a Path,
    pub products: Vec<PathBuf>,
    pub inputs: Vec<Input>,
    /// The test's source. Its path is used to separate the test's own inputs from those that other
    /// tests share.
    pub source: &'a Path,
}

impl Cache {
    pub(crate) fn open(
        Settings { directory, size_limit, run_directory, own_files, observing }: Settings,
    ) -> io::Result<Cache> {
        let policy = Policy::load(&directory, observing.unwrap_or(Observing::WhenWorthCaching));
        let (states, lists, lists_written, contents_states, date_macro_files) = Default::default();
        let (store, inputs_seen) =
            (Store::open(directory, size_limit)?, observing.map(|_| Mutex::default()));
        Ok(Cache {
            policy,
            store,
            run_directory,
            own_files,
            states,
            lists,
            lists_written,
            contents_states,
            date_macro_files,
            inputs_seen,
        })
    }

    /// Puts the files stored under `key` into `work`, if the entry is valid and `usable` accepts
    /// it.
    pub(crate) fn restore<T: DeserializeOwned>(
        &self,
        key: &Digest,
        work: &Path,
        usable: impl FnOnce(&T) -> bool,
    ) -> Option<Hit<T>> {
        let Entry { own_inputs, lists, products, value } =
            serde_json::from_slice(&self.store.read_entry(key)?).ok()?;
        let own_inputs = self.if_current(own_inputs).filter(|_| usable(&value))?;
        let lists = lists.iter().map(|name| {
            self.lists.get(name, || {
                self.if_current(serde_json::from_slice(&self.store.read_list(name)?).ok()?)
            })
        });
        let inputs = lists.chain([Some(own_inputs)]).collect::<Option<_>>()?;
        if products.iter().try_for_each(|file| self.store.restore_product(file, work)).is_err() {
            // Remove what was restored: executables are hard links into the store, so a linker that
            // overwrote one would damage the stored file.
            products.iter().for_each(|file| _ = std::fs::remove_file(work.join(&file.name)));
            return None;
        }
        Some(Hit { value, inputs })
    }

    fn if_current(&self, inputs: Vec<Input>) -> Option<Arc<[Input]>> {
        let is_current = |Input { path, aspect, state }: &Input| {
            let look = || aspect.state_of(&self.run_directory.join(path), &self.own_files);
            self.states.get(&(path.clone(), *aspect), look) == *state
        };
        let inputs = Some(inputs).filter(|inputs| inputs.iter().all(is_current))?;
        self.note_inputs(&inputs, Writes::OnlyInside);
        Some(inputs.into())
    }

    /// `None` if it could not be stored. It is then built again next time.
    pub(crate) fn store<T: Serialize>(
        &self,
        key: &Digest,
        value: &T,
        artifacts: Artifacts,
    ) -> Option<()> {
        let Artifacts { work, products, mut inputs, source } = artifacts;
        inputs.sort();
        inputs.dedup();
        // Shared inputs are stored once, in two lists: those in the test's directory, and the rest,
        // such as the RTL.
        let stem = source.file_stem()?.as_encoded_bytes();
        let is_own = |input: &Input| {
            input.path.file_name().is_some_and(|name| name.as_encoded_bytes().contains_str(stem))
        };
        let (own_inputs, shared): (Vec<_>, Vec<_>) = inputs.into_iter().partition(is_own);
        let (near, far): (Vec<_>, Vec<_>) = shared
            .into_iter()
            .partition(|input| input.path.starts_with(crate::files::directory_of(source)));
        let write = |inputs: Vec<Input>| {
            let list = serde_json::to_vec(&inputs).ok()?;
            let name = store::list_name(&list);
            self.lists_written.get(&name, || self.store.write_list(&list).is_ok()).then_some(name)
        };
        let lists = vec![write(near)?, write(far)?];
        let products = products
            .iter()
            .map(|file| self.store.store_product(file, work).ok())
            .collect::<Option<_>>()?;
        self.store
            .write_entry(
                key,
                &serde_json::to_vec(&Entry { own_inputs, lists, products, value }).ok()?,
            )
            .ok()
    }

    pub(super) fn note_inputs(&self, inputs: &[Input], writes: Writes) {
        let Some(met) = &self.inputs_seen else { return };
        let files = inputs.iter().filter(|input| input.path.is_absolute());
        met.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(files.map(|input| (input.clone(), writes)));
    }

    /// What the builds of this run read, as it was when they read it. A compiler that writes
    /// outside the worker's directory may have changed some of that itself, and those are left out.
    pub(crate) fn inputs_seen(&self) -> Vec<Input> {
        let met = self
            .inputs_seen
            .iter()
            .flat_map(|met| met.lock().map(|met| met.clone()).unwrap_or_default());
        met.filter(|(input, writes)| *writes == Writes::OnlyInside || input.now() == *input)
            .map(|(input, _)| input)
            .collect()
    }
}
