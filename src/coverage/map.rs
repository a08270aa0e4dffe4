//! The coverage map as it is stored.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::inventory::Inventory;
use super::source_tree::SourceTree;
use crate::digest::{self, DigestBuilder};
use crate::model::{Job, TestCase, TestId};

#[derive(Serialize, Deserialize)]
pub(crate) struct Map {
    pub(super) conditions: Conditions,
    pub(super) tests: Vec<RecordedTest>,
    /// For each source with code, the name of its `FileCoverage` in the store. A run reads only
    /// those of the files that were edited.
    pub files: BTreeMap<PathBuf, String>,
    pub(super) tree: SourceTree,
    /// The compiler's files when the map was recorded. Line numbers refer to these.
    pub(super) recorded: Inventory,
}

/// What decides which code a test reaches, apart from the test and the compiler's files.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Conditions {
    /// The real path of each compiler.
    pub compilers: Vec<String>,
    /// The settings that change what the compilers are asked to do.
    pub options: BTreeMap<String, String>,
    /// The digest of `testtool.toml`.
    pub config: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RecordedTest {
    pub id: TestId,
    /// Changes with the test's files. `None` if only a part of its coverage was recorded.
    pub fingerprint: Option<u64>,
    /// The other files in the test directory that the compiler read for it.
    pub helpers: Vec<PathBuf>,
    pub has_failed: bool,
    pub ran_compiler: bool,
}

/// The job's id in the map: that of its first result. The file's name would not do, since a file
/// and its test functions are separate jobs.
pub(super) fn id_of(job: &Job) -> TestId {
    job.ids().into_iter().next().unwrap_or_default()
}

pub(super) fn fingerprint(case: &TestCase, helpers: &[PathBuf]) -> u64 {
    let mut key = DigestBuilder::default();
    key.add_number(case.digest);
    for named in case.named_files().iter().chain(helpers) {
        for file in walkdir::WalkDir::new(named).sort_by_file_name().into_iter().flatten() {
            key.add_path(file.path()).add(digest::digest_of_file(file.path()).unwrap_or_default());
        }
    }
    digest::short(&key.digest())
}

/// The tests that reach a line.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Reach {
    /// Sorted indices into `Map::tests`.
    Tests(Vec<u32>),
    /// So many tests reach the line that it counts as reached by every test that ran the compiler.
    All,
}

impl Default for Reach {
    fn default() -> Reach {
        Reach::Tests(Vec::new())
    }
}

impl Reach {
    pub(super) fn add(&mut self, other: Reach) {
        match (&mut *self, other) {
            (Reach::Tests(tests), Reach::Tests(mut more)) => {
                tests.append(&mut more);
                tests.sort();
                tests.dedup();
            }
            _ => *self = Reach::All,
        }
    }
}

/// The lines with code in one source.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FileCoverage {
    /// Neighbouring lines mostly have the same tests, so each set of them is stored once.
    reaches: Vec<Reach>,
    /// Sorted pairs of a line number and an index into `reaches`.
    lines: Vec<(u32, usize)>,
}

impl FileCoverage {
    pub(super) fn new(lines: BTreeMap<u32, Reach>) -> FileCoverage {
        let (mut file, mut indices) = (FileCoverage::default(), HashMap::new());
        for (line, reach) in &lines {
            let index = indices.entry(reach).or_insert_with(|| {
                file.reaches.push(reach.clone());
                file.reaches.len() - 1
            });
            file.lines.push((*line, *index));
        }
        file
    }

    /// `None` for a line without code.
    pub(super) fn reach(&self, line: u32) -> Option<&Reach> {
        let at = self.lines.binary_search_by_key(&line, |(line, _)| *line).ok()?;
        self.reaches.get(self.lines[at].1)
    }

    /// Each line with code, and how many tests reach it.
    pub(crate) fn counts(&self, map: &Map) -> Vec<(u32, usize)> {
        let counts: Vec<_> = self.reaches.iter().map(|reach| map.tests_in(reach).len()).collect();
        self.lines.iter().filter_map(|(line, at)| Some((*line, *counts.get(*at)?))).collect()
    }
}

impl Map {
    pub(super) fn tests_in(&self, reach: &Reach) -> Vec<&RecordedTest> {
        match reach {
            Reach::Tests(tests) => {
                tests.iter().filter_map(|index| self.tests.get(*index as usize)).collect()
            }
            Reach::All => self.tests.iter().filter(|test| test.ran_compiler).collect(),
        }
    }

    /// The compiler's programs, and the files outside the test directory that they read.
    pub(crate) fn programs_and_inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.recorded.programs.keys().chain(self.recorded.inputs.keys())
    }
}
