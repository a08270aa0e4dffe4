//! `--watch`: runs again when a test, a helper or the compiler changes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use crossbeam_channel::{Receiver, select};
use notify::{EventKind, RecursiveMode, Watcher};

use super::compilers::Compilers;
use super::project::Project;
use super::{Status, run};
use crate::cache::Stamp;
use crate::cli::{RunArgs, Typed};
use crate::process::Cancel;
use crate::{files, report, toolchain};

/// Compilers are looked at this often. Their folder is not watched, since `make clean` removes it.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// An editor saves in several steps, and a linker writes in many.
const QUIET_AFTER_EDIT: Duration = Duration::from_millis(60);
const QUIET_AFTER_BUILD: Duration = Duration::from_millis(600);
/// Besides the tests' own extensions.
const HELPER_EXTENSIONS: [&str; 7] = ["inc", "h", "hpp", "p", "cfg", "stdout", "stderr"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    File,
    Compiler,
    Interrupt,
}

struct Lookout<'a> {
    edits: Receiver<PathBuf>,
    /// The compilers and the configuration.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    source_extensions: Vec<String>,
    interrupt: &'a Cancel,
}

pub(super) fn watch(args: &RunArgs, typed: &Typed, interrupt: &Cancel) -> anyhow::Result<Status> {
    let project = Project::of(&args.session)?;
    let suite = project.suite(&args.session)?;
    let reports = &args.session.report;
    let outputs = reports.junit.iter().chain(&reports.html).flat_map(std::path::absolute);
    let logs = report::logs::OF_A_RUN.map(|name| project.logs.join(name));
    let ours: Vec<_> = outputs.chain(logs).chain(suite.ignored.clone()).collect();

    let (sender, edits) = crossbeam_channel::unbounded();
    let root = suite.root.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let changes = event.into_iter().filter(|event| !matches!(event.kind, EventKind::Access(_)));
        let is_theirs = |path: &PathBuf| {
            !is_litter(path, &root) && !ours.iter().any(|ours| path.starts_with(ours))
        };
        changes
            .flat_map(|event| event.paths)
            .filter(is_theirs)
            .for_each(|path| _ = sender.send(path));
    })?;
    watcher
        .watch(&suite.root, RecursiveMode::Recursive)
        .with_context(|| format!("cannot watch {}", suite.root.display()))?;

    let compilers = Compilers::resolve(&project, &suite, &args.session)?;
    let mut watched = vec![project.config_file.clone()];
    watched.extend(compilers.programs.values().cloned());
    let scratch = project.temp_folder();
    let setting = compilers.setting(&project, &scratch, interrupt);
    watched.extend(
        suite.languages.iter().flat_map(|language| toolchain::programs(language, &setting)),
    );
    let mut source_extensions: Vec<_> =
        suite.languages.iter().flat_map(|language| language.extensions.clone()).collect();
    // While blessing, the run itself writes the expected output.
    let helpers =
        HELPER_EXTENSIONS.iter().filter(|extension| !(args.bless && extension.starts_with("std")));
    source_extensions.extend(helpers.map(ToString::to_string));
    let stamps = watched.into_iter().map(|path| (path.clone(), Stamp::of(&path))).collect();
    let mut lookout = Lookout { edits, stamps, source_extensions, interrupt };

    loop {
        let change = match run_until_stale(args, typed, &mut lookout)? {
            Some(change) => change,
            None => {
                report::say("watching for changes; Ctrl-C ends it");
                lookout.next(&crossbeam_channel::never::<()>(), false).unwrap_or(Change::Interrupt)
            }
        };
        if lookout.settle(change) == Change::Interrupt {
            return Ok(Status::Interrupted);
        }
        report::say("");
    }
}

/// A compiler that is not whole yet fails the run's first questions, and we go on waiting.
fn run_until_stale(
    args: &RunArgs,
    typed: &Typed,
    lookout: &mut Lookout,
) -> anyhow::Result<Option<Change>> {
    let (stale, over) = (Cancel::new()?, Cancel::new()?);
    Ok(std::thread::scope(|scope| {
        let guard = scope.spawn(|| {
            let change = lookout.next(over.channel(), true);
            change
                .inspect(|_| stale.trigger())
                .or_else(|| lookout.next(&crossbeam_channel::after(QUIET_AFTER_EDIT), true))
        });
        if let Err(error) = run::run(args, typed, &stale)
            && !stale.is_triggered()
        {
            report::error(format!("{error:#}"));
        }
        over.trigger();
        guard.join().ok().flatten()
    }))
}

impl Lookout<'_> {
    /// The next change, unless `until` comes first. Programs may write beside their source,
    /// so around a run only sources count.
    fn next<T>(&mut self, until: &Receiver<T>, sources_only: bool) -> Option<Change> {
        loop {
            select! {
                recv(self.interrupt.channel()) -> _ => return Some(Change::Interrupt),
                recv(until) -> _ => return None,
                recv(self.edits) -> path => {
                    if !sources_only || self.source_extensions.contains(&files::extension(&path.ok()?)) {
                        return Some(Change::File);
                    }
                }
                default(LOOK_EVERY) => {}
            }
            if self.restamp() {
                return Some(Change::Compiler);
            }
        }
    }

    fn restamp(&mut self) -> bool {
        let changed = self
            .stamps
            .iter_mut()
            .map(|(path, stamp)| std::mem::replace(stamp, Stamp::of(path)) != *stamp);
        changed.filter(|changed| *changed).count() > 0
    }

    /// Waits until things have stopped changing.
    fn settle(&mut self, mut change: Change) -> Change {
        while change != Change::Interrupt {
            let quiet =
                if change == Change::Compiler { QUIET_AFTER_BUILD } else { QUIET_AFTER_EDIT };
            match self.next(&crossbeam_channel::after(quiet), false) {
                Some(Change::File) if change == Change::Compiler => {}
                Some(next) => change = next,
                None => break,
            }
        }
        change
    }
}

/// Hidden files, ours among them, and editors' backups.
fn is_litter(path: &Path, root: &Path) -> bool {
    let mut names =
        path.strip_prefix(root).unwrap_or(path).iter().map(std::ffi::OsStr::as_encoded_bytes);
    names.any(|name| name.starts_with(b".") || name.ends_with(b"~") || name.starts_with(b"#"))
}
