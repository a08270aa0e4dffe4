//! Notices changes to the tests and the compilers, for `--watch`.
//!
//! It compares the files' stamps at intervals. Unlike change notifications, that also works when
//! a directory is replaced, on network file systems, and for files scattered over the disk.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::cache::{Aspect, Input};
use crate::digest::{self, Digest};
use crate::discover::{Suite, discover, is_snapshot};
use crate::files;
use crate::process::Cancel;
use crate::stamp::Stamp;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(60);
/// The interval is at least this many times the duration of a scan, so that watching a large suite
/// uses about a tenth of one core at most.
const INTERVAL_PER_SCAN_TIME: u32 = 10;
/// How long files must stay unchanged after a tool has changed, since a linker writes its output in
/// many steps.
const QUIET_AFTER_BUILD: Duration = Duration::from_millis(600);

/// A compiler that changes its own inputs in every run would otherwise start runs without end.
const MOST_RERUNS_FOR_INPUTS: u8 = 2;

type Stamps = BTreeMap<PathBuf, Option<Stamp>>;
/// The state of each tool, and of each input outside the test directory.
type States = BTreeMap<PathBuf, u64>;

/// What to watch.
pub(crate) struct Scope {
    pub suite: Suite,
    /// The compilers, the configuration, and other files outside the test directory.
    pub tools: Vec<PathBuf>,
    /// Files that testtool writes.
    pub outputs: Vec<PathBuf>,
    /// True under `--bless`, when testtool itself writes the snapshots.
    pub writes_snapshots: bool,
}

pub(crate) struct ChangeWatcher {
    pub scope: Scope,
    /// The stamps of the files in the test directory, taken at the start of the latest run and
    /// again at its end.
    tests: Stamps,
    tools: States,
    /// What the builds read outside the test directory, such as the RTL or a backend.
    inputs: BTreeMap<PathBuf, Aspect>,
    /// How many runs in a row have ended with a change in one of `inputs`.
    reruns_for_inputs: u8,
    digests: HashMap<PathBuf, (Option<Stamp>, Option<Digest>)>,
    /// For each file that changed during the latest run: how many more runs in a row it must
    /// change in to be taken for a scratch file.
    reruns_left: HashMap<PathBuf, u8>,
    interval: Duration,
}

/// What changed while a run was under way.
pub(crate) struct ChangesDuringRun {
    pub needs_rerun: bool,
    /// Files that changed in several runs in a row. They are assumed to be written by the tests,
    /// and no longer cause a rerun.
    pub new_scratch_files: Vec<PathBuf>,
}

impl ChangeWatcher {
    pub(crate) fn new(scope: Scope) -> ChangeWatcher {
        let (tests, tools, inputs, reruns_for_inputs, digests, reruns_left) = Default::default();
        ChangeWatcher {
            scope,
            tests,
            tools,
            inputs,
            reruns_for_inputs,
            digests,
            reruns_left,
            interval: SHORTEST_INTERVAL,
        }
    }

    /// Records the state of the watched files. Call it just before a run.
    pub(crate) fn remember(&mut self) {
        (self.tests, self.tools) = self.scan();
        let is_known =
            |path: &PathBuf, stamp| self.digests.get(path).is_some_and(|known| known.0 == stamp);
        let unknown = self.tests.par_iter().filter(|(path, stamp)| !is_known(path, **stamp));
        let digests: Vec<_> =
            unknown.map(|(path, stamp)| (path.clone(), (*stamp, digest(path)))).collect();
        self.digests.extend(digests);
        self.digests.retain(|path, _| self.tests.contains_key(path));
    }

    /// Also watches what the latest run's builds read, from the state in which they read it.
    pub(crate) fn add_inputs(&mut self, inputs: Vec<Input>) {
        let Scope { suite, outputs, .. } = &self.scope;
        let is_scanned = |path: &Path| {
            path.strip_prefix(&suite.root)
                .is_ok_and(|id| !is_hidden_or_backup(&crate::text::path(id)))
        };
        // Logs and editors' files come and go in the directories above the tests.
        let is_noise = |input: &Input| {
            outputs.contains(&input.path)
                || (input.aspect == Aspect::Entries
                    && dunce::canonicalize(&input.path)
                        .is_ok_and(|path| suite.root.starts_with(path)))
        };
        for input in inputs.into_iter().filter(|input| !is_scanned(&input.path) && !is_noise(input))
        {
            let (aspect, state) = match input.aspect {
                Aspect::Contents if input.now() == input => {
                    (Aspect::Stamp, Aspect::Stamp.state_of(&input.path, &[]))
                }
                // It has changed since the build read it. The state 0 makes the next scan differ.
                Aspect::Contents => (Aspect::Stamp, 0),
                aspect => (aspect, input.state),
            };
            // Of a directory that was both looked up and listed, the listing is watched.
            if self.inputs.get(&input.path).is_none_or(|watched| *watched < aspect)
                && !self.scope.tools.contains(&input.path)
            {
                self.tools.insert(input.path.clone(), state);
                self.inputs.insert(input.path, aspect);
            }
        }
    }

    /// Waits until the run under way is out of date (true), or until `stop` says to (false).
    pub(crate) fn wait_until_stale(&mut self, stop: impl Fn(Duration) -> bool) -> bool {
        while !stop(self.interval) {
            let (tests, tools) = self.scan();
            let is_edited_source = |path: &PathBuf| {
                self.tests.contains_key(path)
                    && self.scope.suite.language_of(path).is_some()
                    && self.has_new_contents(path)
            };
            let cancels_run =
                |path: &PathBuf| self.reruns_for_inputs == 0 || !self.inputs.contains_key(path);
            if differing(&self.tools, &tools).any(cancels_run)
                || differing(&self.tests, &tests).any(is_edited_source)
            {
                self.reruns_for_inputs += u8::from(
                    differing(&self.tools, &tools).any(|path| self.inputs.contains_key(path)),
                );
                return true;
            }
        }
        false
    }

    /// There is no way to tell whether the user or a test changed a file during a run. A change
    /// therefore starts another run, unless the file has changed in several runs in a row and no
    /// test names it as an input.
    pub(crate) fn after_run(&mut self) -> ChangesDuringRun {
        let (tests, tools) = self.scan();
        let suite = &self.scope.suite;
        let changed: Vec<_> = differing(&self.tests, &tests).collect();
        let cases = if changed.is_empty() { Vec::new() } else { discover(suite, |_| true).cases };
        let named: Vec<_> = cases.iter().flat_map(|case| case.named_files()).collect();
        let input_changed =
            differing(&self.tools, &tools).any(|path| self.inputs.contains_key(path));
        let tool_changed =
            differing(&self.tools, &tools).any(|path| self.scope.tools.contains(path));
        self.reruns_for_inputs =
            if input_changed { self.reruns_for_inputs.saturating_add(1) } else { 0 };
        let needs_rerun =
            tool_changed || (1..=MOST_RERUNS_FOR_INPUTS).contains(&self.reruns_for_inputs);
        if !needs_rerun {
            self.tools = tools;
        }
        let mut changes = ChangesDuringRun { needs_rerun, new_scratch_files: Vec::new() };
        let mut reruns_left = HashMap::new();
        for path in changed {
            let is_input = suite.language_of(path).is_some()
                || named.iter().any(|name| path.starts_with(name));
            match (is_input, self.has_new_contents(path)) {
                _ if is_snapshot(path) && self.scope.writes_snapshots => {}
                (true, true) => changes.needs_rerun = true,
                (false, false) => {}
                _ => {
                    // A file that was there before is more likely the user's, so it may start two
                    // reruns before it is taken for a scratch file. A new file may start one.
                    let first = if self.tests.contains_key(path) { 3 } else { 2 };
                    let before = self.reruns_left.get(path).copied().unwrap_or(first);
                    reruns_left.insert(path.clone(), before.saturating_sub(1));
                    changes.needs_rerun |= before > 1;
                    changes.new_scratch_files.extend((before == 1).then(|| path.clone()));
                }
            }
        }
        (self.tests, self.reruns_left) = (tests, reruns_left);
        changes
    }

    /// Returns at the next change, or when interrupted.
    pub(crate) fn wait_for_change(&mut self, interrupt: &Cancel) {
        while !interrupt.wait(self.interval) {
            let (tests, tools) = self.scan();
            if tests != self.tests || tools != self.tools {
                return;
            }
        }
    }

    /// Returns once the files have stopped changing.
    pub(crate) fn wait_until_quiet(&mut self, interrupt: &Cancel) {
        let mut latest = self.scan();
        loop {
            let quiet = if latest.1 == self.tools { SHORTEST_INTERVAL } else { QUIET_AFTER_BUILD };
            if interrupt.wait(quiet) || std::mem::replace(&mut latest, self.scan()) == latest {
                return;
            }
        }
    }

    fn has_new_contents(&self, path: &Path) -> bool {
        let before = self.digests.get(path).and_then(|(_, digest)| *digest);
        before.is_none() || before != digest(path)
    }

    fn scan(&mut self) -> (Stamps, States) {
        let began = Instant::now();
        let Scope { suite, tools, outputs, .. } = &self.scope;
        let stamp = |path: PathBuf| {
            let stamp = Stamp::of(&path);
            (path, stamp)
        };
        let listed = suite.list_files().into_par_iter();
        let watched =
            listed.filter(|(id, path)| !is_hidden_or_backup(id) && !outputs.contains(path));
        let tools: Vec<_> =
            tools.iter().map(|path| (path, &Aspect::Stamp)).chain(&self.inputs).collect();
        let tools =
            tools.into_par_iter().map(|(path, aspect)| (path.clone(), aspect.state_of(path, &[])));
        let stamps = (watched.map(|(_, path)| stamp(path)).collect(), tools.collect());
        self.interval = SHORTEST_INTERVAL.max(began.elapsed() * INTERVAL_PER_SCAN_TIME);
        stamps
    }
}

fn differing<'a, T: PartialEq>(
    before: &'a BTreeMap<PathBuf, T>,
    now: &'a BTreeMap<PathBuf, T>,
) -> impl Iterator<Item = &'a PathBuf> {
    let changed = now.iter().filter(|(path, stamp)| before.get(*path) != Some(stamp));
    changed.map(|(path, _)| path).chain(before.keys().filter(|path| !now.contains_key(*path)))
}

fn digest(path: &Path) -> Option<Digest> {
    files::open(path, crate::limits::SOURCE).and_then(|_| digest::digest_of_file(path)).ok()
}

fn is_hidden_or_backup(id: &str) -> bool {
    id.split('/').any(|name| {
        name.starts_with('.')
            || name.ends_with('~')
            || (name.starts_with('#') && name.ends_with('#'))
    })
}
