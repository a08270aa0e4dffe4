//! Gathers the traces of a run into a coverage map.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{bail, ensure};

use super::inventory::{self, Inventory, States};
use super::map::{self, Conditions, FileCoverage, Map, Reach, RecordedTest};
use super::outline::Language;
use super::program::{self, Program, Programs};
use super::source_tree::{OwnFiles, SourceTree};
use super::{Store, Trace, includes};
use crate::discover::Suite;
use crate::memo::Memo;
use crate::model::{Job, Verdict};
use crate::record::TestResult;
use crate::stamp::Stamp;
use crate::{pattern, text};

/// Each breakpoint hit pauses the compiler for microseconds, and a test hits tens of thousands. So
/// once one test in this many has reached a line, the line counts as reached by all tests, and its
/// breakpoint is disabled.
const COMMON_SHARE: usize = 3;
/// At least this many tests must reach a line before it counts as reached by all.
const COMMON_TESTS: usize = 24;
/// No line counts as reached by all tests before the run has had this many breakpoint hits. A run
/// with fewer is quick enough to record the exact tests of every line.
const EXACT_HITS: usize = 200_000;

pub(crate) struct Recorder<'a> {
    suite: &'a Suite,
    own_files: &'a OwnFiles,
    began: SystemTime,
    programs: Arc<Programs>,
    /// The real path of each file that was read, if it is an input.
    inputs: Memo<PathBuf, Option<PathBuf>>,
    gathered: Mutex<Gathered>,
}

#[derive(Default)]
struct Gathered {
    tests: Vec<RecordedTest>,
    /// The tests that reach each line of each program.
    programs: Vec<(Arc<Program>, Vec<Reach>)>,
    /// Outside the test directory.
    inputs: BTreeSet<PathBuf>,
    hits: usize,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(suite: &'a Suite, own_files: &'a OwnFiles) -> Recorder<'a> {
        let began = SystemTime::now();
        let (programs, (inputs, gathered)) = (Arc::new(Programs::new(began)), Default::default());
        Recorder { suite, own_files, began, programs, inputs, gathered }
    }

    fn gathered(&self) -> MutexGuard<'_, Gathered> {
        self.gathered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a program part of the map, or says why its lines cannot be recorded.
    pub(crate) fn include(&self, program: &Path) -> Result<(), String> {
        self.gathered().lines_of(&self.programs.get(program).program?);
        Ok(())
    }

    pub(crate) fn trace(&self) -> Trace {
        Trace::new(self.programs.clone())
    }

    /// `results` are those of the traced run of `job`.
    pub(crate) fn add(&self, job: &Job, trace: Trace, results: &[TestResult]) {
        let is_input = |path: &&PathBuf| !self.own_files.contains(path) && **path != job.case.path;
        let inputs = trace.files_read.iter().filter(is_input);
        let inputs: BTreeSet<_> =
            inputs.filter_map(|path| self.inputs.get(path, || self.as_input(path))).collect();
        // The compiler itself may be in the test directory.
        let is_helper = |path: &PathBuf| {
            let is_program = |real: PathBuf| trace.programs().any(|program| program == real);
            path.starts_with(&self.suite.root) && !dunce::canonicalize(path).is_ok_and(is_program)
        };
        let (helpers, inputs): (Vec<_>, Vec<_>) = inputs.into_iter().partition(is_helper);
        let is_partial = trace.is_disturbed || job.subset().is_some() || job.nested.is_some();
        let test = RecordedTest {
            id: map::id_of(job),
            fingerprint: (!is_partial).then(|| map::fingerprint(&job.case, &helpers)),
            helpers,
            has_failed: results.iter().any(|result| result.verdict == Verdict::Fail),
            ran_compiler: !trace.hits.is_empty(),
        };
        let mut gathered = self.gathered();
        gathered.inputs.extend(inputs);
        gathered.add(test, trace.hits);
    }

    fn as_input(&self, path: &Path) -> Option<PathBuf> {
        let is_system =
            pattern!(r"^/(proc|sys|dev)/").is_match(path.as_os_str().as_encoded_bytes());
        let is_file = !is_system && Stamp::of(path).is_some_and(|stamp| stamp.is_file);
        // Links stay in the path, so that pointing one at another file counts as a change.
        let is_indirect = path.components().any(|part| part == std::path::Component::ParentDir);
        let path = if is_indirect { dunce::canonicalize(path).ok()? } else { path.into() };
        (is_file && path.to_str().is_some()).then_some(path)
    }

    /// The sources of the programs that are known so far. It fails if one is newer than its
    /// program, whose line numbers may then be wrong.
    pub(crate) fn sources(&self) -> anyhow::Result<BTreeSet<PathBuf>> {
        let mut sources = BTreeSet::new();
        for (program, _) in &self.gathered().programs {
            let built = inventory::modified(&program.path);
            let is_newer = |source: &&PathBuf| inventory::modified(source) > built;
            if let Some(source) = program.sources.iter().find(is_newer) {
                bail!(
                    "{} is newer than {}; rebuild the compiler before you record coverage",
                    text::path(source),
                    text::path(&program.path)
                );
            }
            sources.extend(program.sources.iter().cloned());
        }
        Ok(sources)
    }

    /// Replaces the stored map.
    pub(crate) fn finish(&self, store: &Store, conditions: Conditions) -> anyhow::Result<Map> {
        let named = self.sources()?;
        let Gathered { tests, programs, mut inputs, .. } = std::mem::take(&mut *self.gathered());
        let program_paths: BTreeSet<_> = programs.iter().map(|(of, _)| of.path.clone()).collect();
        let is_unchanged = |path: &PathBuf| {
            Stamp::of(path).is_some_and(|stamp| !stamp.has_changed_since(self.began))
        };
        if let Some(program) = program_paths.iter().find(|path| !is_unchanged(path)) {
            bail!("{} changed during the run, so no coverage was stored", text::path(program));
        }
        ensure!(tests.iter().any(|test| test.ran_compiler), "no selected test ran the compiler");
        inputs.retain(|path| {
            is_unchanged(path)
                && dunce::canonicalize(path).is_ok_and(|real| !program_paths.contains(&real))
        });

        let build_directories = programs.iter().flat_map(|(program, _)| &program.directories);
        let tree = SourceTree::around(&named, build_directories, self.suite, self.own_files);
        let states = |paths| inventory::states(paths, &States::new());
        let mut sources = named;
        sources.extend(tree.sources(self.suite));
        includes::add_included(&mut sources, |path| {
            path.to_str().is_some() && !program::is_installed(path)
        });
        let recorded = Inventory {
            config: conditions.config.clone(),
            sources: states(sources),
            programs: states(program_paths),
            inputs: states(inputs),
        };
        for path in recorded.sources.keys() {
            if Language::of(path, &recorded).is_some() {
                store.copy(path)?;
            }
        }

        let mut files = BTreeMap::new();
        for (path, lines) in by_source(programs) {
            files.insert(path, store.add(&serde_json::to_vec(&FileCoverage::new(lines))?)?);
        }
        let map = Map { conditions, tests, files, tree, recorded };
        store.replace_map(&map)?;
        Ok(map)
    }
}

impl Gathered {
    fn add(&mut self, test: RecordedTest, hits: Vec<(Arc<Program>, Vec<u32>)>) {
        let index = self.tests.len() as u32;
        self.tests.push(test);
        let traced = self.tests.len();
        for (program, hits) in hits.into_iter().filter(|(_, hits)| !hits.is_empty()) {
            self.hits += hits.len();
            let enough = match self.hits {
                ..EXACT_HITS => usize::MAX,
                _ => COMMON_TESTS.max(traced / COMMON_SHARE),
            };
            let lines = self.lines_of(&program);
            for hit in hits {
                for line in program.lines_at(hit) {
                    match &mut lines[line] {
                        Reach::Tests(tests) if tests.last() == Some(&index) => {}
                        Reach::Tests(tests) if tests.len() + 1 < enough => tests.push(index),
                        common => *common = Reach::All,
                    }
                }
                if program.lines_at(hit).all(|line| lines[line] == Reach::All) {
                    program.breakpoints[hit as usize].is_enabled.store(false, Ordering::Relaxed);
                }
            }
        }
    }

    fn lines_of(&mut self, program: &Arc<Program>) -> &mut [Reach] {
        let known = self.programs.iter().position(|(known, _)| Arc::ptr_eq(known, program));
        let index = known.unwrap_or_else(|| {
            self.programs.push((program.clone(), vec![Reach::default(); program.lines.len()]));
            self.programs.len() - 1
        });
        &mut self.programs[index].1
    }
}

/// A source may be part of several programs.
fn by_source(programs: Vec<(Arc<Program>, Vec<Reach>)>) -> HashMap<PathBuf, BTreeMap<u32, Reach>> {
    let mut sources: HashMap<PathBuf, BTreeMap<u32, Reach>> = HashMap::new();
    for (program, reaches) in programs {
        let mut reaches = reaches.into_iter();
        for lines in program.lines.chunk_by(|a, b| a.0 == b.0) {
            let source = sources.entry(program.sources[lines[0].0 as usize].clone()).or_default();
            for ((_, line), reach) in lines.iter().zip(&mut reaches) {
                source.entry(*line).or_default().add(reach);
            }
        }
    }
    sources
}
