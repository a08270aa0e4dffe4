//! The files of a coverage map. `map.json` is the map, `last-run.json` is the inventory at the last
//! complete run, and `files/` holds coverage and copies of sources, each named by its digest.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::de::DeserializeOwned;

use super::inventory::Inventory;
use super::map::{FileCoverage, Map};
use crate::{digest, files, limits, record};

const MAP: &str = "map.json";
const LAST_RUN: &str = "last-run.json";
const DAMAGED: &str = "the coverage map is damaged; record it again with `testtool coverage`";

pub(crate) struct Store(pub PathBuf);

impl Store {
    /// `None` if there is none, or another version of testtool wrote it in another form.
    pub(crate) fn map(&self) -> Option<Map> {
        self.load(MAP)
    }

    /// The compiler's files at the last complete run. If there has been none since the map was
    /// recorded, they are those of the map.
    pub(super) fn last_run(&self, map: &Map) -> Inventory {
        self.load(LAST_RUN).unwrap_or_else(|| map.recorded.clone())
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&files::read(&self.0.join(name), limits::RECORD).ok()?).ok()
    }

    pub(super) fn replace_map(&self, map: &Map) -> anyhow::Result<()> {
        _ = std::fs::remove_file(self.0.join(LAST_RUN));
        files::replace(&self.0.join(MAP), |out| record::write_json(map, out))?;
        self.remove_unused(map, &map.recorded);
        Ok(())
    }

    pub(super) fn replace_last_run(&self, map: &Map, last_run: &Inventory) -> anyhow::Result<()> {
        files::replace(&self.0.join(LAST_RUN), |out| record::write_json(last_run, out))?;
        self.remove_unused(map, last_run);
        Ok(())
    }

    fn remove_unused(&self, map: &Map, last_run: &Inventory) {
        let copies = map.recorded.sources.values().chain(last_run.sources.values());
        let used = copies.map(|state| &state.digest).chain(map.files.values());
        let used: HashSet<_> = used.map(|name| self.file(name)).collect();
        let unused = files::entries(&self.0.join("files")).filter(|path| !used.contains(path));
        unused.for_each(|path| _ = std::fs::remove_file(path));
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join("files").join(name)
    }

    /// Gives the name under which `read` finds it.
    pub(super) fn add(&self, contents: &[u8]) -> anyhow::Result<String> {
        let name = name_of(contents);
        fs_err::create_dir_all(self.0.join("files"))?;
        fs_err::write(self.file(&name), contents)?;
        Ok(name)
    }

    pub(super) fn read(&self, name: &str) -> anyhow::Result<Vec<u8>> {
        let contents = files::read(&self.file(name), limits::RECORD).ok();
        contents.filter(|contents| name_of(contents) == name).context(DAMAGED)
    }

    /// Empty for a source without code.
    pub(crate) fn coverage(&self, map: &Map, source: &Path) -> anyhow::Result<FileCoverage> {
        let Some(name) = map.files.get(source) else { return Ok(FileCoverage::default()) };
        serde_json::from_slice(&self.read(name)?).ok().context(DAMAGED)
    }

    /// A source as it was when the map was recorded. Empty if the map does not have it.
    pub(super) fn recorded_source(&self, map: &Map, source: &Path) -> anyhow::Result<Vec<u8>> {
        map.recorded.sources.get(source).map_or(Ok(Vec::new()), |state| self.read(&state.digest))
    }

    /// Stores a copy of a source, and gives its digest.
    pub(super) fn copy(&self, source: &Path) -> anyhow::Result<String> {
        let contents = files::read(source, limits::COMPILER_SOURCE)
            .with_context(|| format!("cannot read {}", source.display()))?;
        self.add(&contents)
    }
}

fn name_of(contents: &[u8]) -> String {
    digest::hex(blake3::hash(contents).as_bytes())
}
