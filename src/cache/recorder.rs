//! Turns the observations of a build into its inputs, or into the conclusion that it cannot be
//! cached.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use super::entries::Writes;
use super::{Aspect, Cache, Input};
use crate::model::DirectoryDependence;
use crate::process::{Observation, Observer};
use crate::stamp::Stamp;
use crate::{files, limits, pattern, text};

/// Past this, checking the inputs would cost more than building.
const MOST_INPUTS: usize = 100_000;

pub(crate) struct Recorder<'a> {
    cache: &'a Cache,
    work: &'a Path,
    began: SystemTime,
    /// What was at each path just before the build first used it.
    seen: HashMap<(PathBuf, Aspect), u64>,
    opened: HashSet<PathBuf>,
    written_outside: Vec<PathBuf>,
    directory_dependence: DirectoryDependence,
    /// The directory that is being listed, and the entries of it that have been looked up since.
    scan: Option<(PathBuf, HashSet<PathBuf>)>,
    /// The build may have inputs or effects that were not recorded, so it cannot be stored.
    is_opaque: bool,
    is_disturbed: bool,
}

/// Where a path leads.
enum Location {
    /// The worker's directory, or a system path such as `/dev/null` that is not tracked as an
    /// input.
    Exempt,
    Outside(PathBuf),
    Unknown,
}

impl<'a> Recorder<'a> {
    /// `work` is the worker's directory, the only one that the build may write to.
    pub(crate) fn new(
        cache: &'a Cache,
        work: &'a Path,
        directory_dependence: DirectoryDependence,
    ) -> Recorder<'a> {
        let (seen, opened, written_outside) = Default::default();
        Recorder {
            cache,
            work,
            began: SystemTime::now(),
            seen,
            opened,
            written_outside,
            directory_dependence,
            scan: None,
            is_opaque: false,
            is_disturbed: false,
        }
    }

    /// Observing may have changed what the build did.
    pub(crate) fn is_disturbed(&self) -> bool {
        self.is_disturbed
    }

    /// True for the first lookup of each entry, straight after its directory was listed.
    fn is_covered_by_listing(&mut self, observation: &Observation) -> bool {
        match (observation, &mut self.scan) {
            (Observation::List(listed), Some((directory, _))) if listed == directory => {}
            (Observation::List(listed), scan) => *scan = Some((listed.clone(), HashSet::new())),
            (Observation::Lookup(path), Some((directory, entries)))
                if path == directory || path.parent() == Some(directory) =>
            {
                return entries.insert(path.clone()) && !path.is_symlink();
            }
            (_, scan) => *scan = None,
        }
        false
    }

    /// Records a program as an input, and also a script's interpreter, which the kernel opens
    /// without a system call that could be observed.
    fn execute(&mut self, program: &Path, depth: usize) {
        const MOST_INTERPRETERS: usize = 5;
        const SETS_USER_OR_GROUP: u32 = 0o6000;
        self.input(program, Aspect::Stamp);
        let Ok((file, _)) = files::open(program, u64::MAX) else { return };
        // An observed program cannot gain privileges.
        self.is_disturbed |=
            file.metadata().is_ok_and(|file| files::mode(&file) & SETS_USER_OR_GROUP != 0);
        let mut start = Vec::new();
        _ = file.take(256).read_to_end(&mut start);
        if let Some(interpreter) = start.strip_prefix(b"#!").and_then(|line| line.fields().next()) {
            let interpreter = PathBuf::from(text::os_string(interpreter));
            self.is_opaque |= interpreter.is_relative();
            if depth < MOST_INTERPRETERS {
                self.execute(&interpreter, depth + 1);
            }
        }
    }

    /// Records the path as an input and returns it, unless it is one that is not tracked.
    fn input(&mut self, path: &Path, aspect: Aspect) -> Option<PathBuf> {
        let location = self.locate(path);
        self.is_opaque |= matches!(location, Location::Unknown) || self.seen.len() == MOST_INPUTS;
        let Location::Outside(path) = location else { return None };
        // The parents of the worker's directory exist in every run, but some are recreated, so
        // their stamps would never match.
        if (aspect == Aspect::Stamp && self.work.starts_with(&path))
            || self.seen.len() == MOST_INPUTS
        {
            return None;
        }
        let own_files = &self.cache.own_files;
        self.seen
            .entry((path.clone(), aspect))
            .or_insert_with(|| aspect.state_of(&path, own_files));
        Some(path)
    }

    fn locate(&self, path: &Path) -> Location {
        let mut path: PathBuf = path.components().collect();
        // `..` can lead out of the run's directory, whose name must not be in any input.
        while path.starts_with(&self.cache.run_directory)
            && let Some(up) = path.components().position(|part| part == Component::ParentDir)
        {
            path = path.components().take(up - 1).chain(path.components().skip(up + 1)).collect();
        }
        let bytes = path.as_os_str().as_encoded_bytes();
        let is_system =
            pattern!(r"^/(proc|sys)(/|$)|^/dev/(fd|std\w+|tty|null|zero|u?random)(/|$)");
        // These describe the process itself or the machine, such as its processors and memory.
        let is_no_input = pattern!(
            r"(?x) ^/dev/ (?: fd(?:/\d+)? | std\w+ | tty | null | zero | u?random )$
            | ^/proc (?: /(?:self|thread-self|\d+) (?:/task(?:/\d+)?)? (?:/\w+|/fd/\d+)?
                       | /(?:cpuinfo|meminfo|stat|loadavg|filesystems|mounts|cgroups|version)
                       | /sys/(?:vm|crypto|kernel)/\w+ )?$
            | ^/sys (?: /(?:devices/system|fs/cgroup|fs/selinux|kernel/mm)(?:/.*)? )?$"
        );
        match () {
            () if path.starts_with(self.work) => Location::Exempt,
            () if !is_system.is_match(bytes) => Location::Outside(path),
            () if is_no_input.is_match(bytes) => Location::Exempt,
            () => Location::Unknown,
        }
    }

    /// The inputs, or `None` when the build must not be stored. `compare_files_by` says whether
    /// files are compared by stamp or by contents.
    pub(crate) fn finish(self, compare_files_by: Aspect) -> Option<Vec<Input>> {
        let Recorder { cache, began, seen, opened, written_outside, .. } = self;
        let mut is_sound = !self.is_opaque && !self.is_disturbed && written_outside.is_empty();
        let mut inputs = Vec::with_capacity(seen.len());
        for ((path, aspect), state) in
            seen.into_iter().filter(|((path, _), _)| !written_outside.contains(path))
        {
            let mut input = Input { path, aspect, state };
            let is_of_this_run = input.path.starts_with(&cache.run_directory);
            let metadata = std::fs::metadata(&input.path).ok();
            let stamp =
                metadata.as_ref().and_then(|metadata| Stamp::from_metadata(&input.path, metadata));
            let file = stamp.filter(|stamp| stamp.is_file);
            let is_opened = opened.contains(&input.path);
            let is_pipe_or_device =
                metadata.is_some_and(|found| !found.is_file() && !found.is_dir());
            if aspect == Aspect::Stamp
                && (is_of_this_run || (compare_files_by == Aspect::Contents && file.is_some()))
            {
                let state = cache.contents_states.get(&(input.path.clone(), stamp), || {
                    Aspect::Contents.state_of(&input.path, &[])
                });
                input = Input { aspect: Aspect::Contents, state, ..input };
            }
            is_sound = is_sound
                && !(is_opened && is_pipe_or_device)
                && file.is_none_or(|stamp| is_of_this_run || stamp.was_settled_at(began))
                && !(is_opened
                    && file.is_some()
                    && cache.date_macro_files.get(&(input.path.clone(), stamp), || {
                        file_mentions_date_macro(&input.path)
                    }))
                && aspect.state_of(&input.path, &cache.own_files) == state;
            if let Ok(relative) = input.path.strip_prefix(&cache.run_directory) {
                input.path = relative.into();
            }
            inputs.push(input);
        }
        let writes =
            if written_outside.is_empty() { Writes::OnlyInside } else { Writes::AlsoOutside };
        cache.note_inputs(&inputs, writes);
        is_sound.then_some(inputs)
    }
}

impl Observer for Recorder<'_> {
    fn observe(&mut self, observation: Observation) {
        if self.directory_dependence == DirectoryDependence::EntryNamesAndKinds
            && self.is_covered_by_listing(&observation)
        {
            return;
        }
        match observation {
            Observation::Lookup(path) => _ = self.input(&path, Aspect::Stamp),
            Observation::List(path) => _ = self.input(&path, Aspect::Entries),
            Observation::Read(path) => {
                let path = self.input(&path, Aspect::Stamp);
                self.opened.extend(path);
            }
            Observation::Execute(path) => self.execute(&path, 0),
            Observation::Write(path) => match self.locate(&path) {
                Location::Exempt => {}
                Location::Outside(path) => self.written_outside.push(path),
                Location::Unknown => self.is_opaque = true,
            },
            Observation::Opaque => self.is_opaque = true,
            Observation::Disturbed => self.is_disturbed = true,
        }
    }
}

/// Whether the source mentions a date or time macro, such as `__DATE__` or `%DATE%`. Reading the
/// clock needs no system call and cannot be observed, so the text is searched instead.
pub(crate) fn mentions_date_macro(source: &[u8]) -> bool {
    // The group `(OUT)` matches in the flag `%TIMEOUT`, which is not such a macro.
    let names = pattern!(r"__(?:DATE|TIME|TIMESTAMP)__|(?i:%(?:DATE|TIME)(OUT)?)");
    names.captures_iter(source).any(|name| name.get(1).is_none())
}

/// Applies `mentions_date_macro` to a text file. Binary files are skipped, because a compiler's own
/// executable contains the names of these macros.
fn file_mentions_date_macro(path: &Path) -> bool {
    let search = || {
        let (file, size) = files::open(path, u64::MAX)?;
        let mut contents = Vec::new();
        (&file).take(1024).read_to_end(&mut contents)?;
        if contents.contains(&0) && !text::is_utf16(&contents) {
            return Ok(false);
        }
        file.take(limits::SOURCE).read_to_end(&mut contents)?;
        std::io::Result::Ok(
            size > limits::SOURCE || mentions_date_macro(&contents.replace("\0", "")),
        )
    };
    search().unwrap_or(false)
}
