//! An executable or shared library of the compiler, with a breakpoint on each line of its sources.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use super::debug_info::{DebugInfo, Row};
use crate::memo::Memo;
use crate::process::Breakpoint;
use crate::stamp::Stamp;
use crate::{pattern, text};

/// Reads each executable file once in a run.
pub(super) struct Programs {
    began: SystemTime,
    read: Memo<PathBuf, Executable>,
}

/// What was found in an executable file.
#[derive(Clone)]
pub(super) struct Executable {
    /// The error says why it has no lines to record.
    pub program: Result<Arc<Program>, String>,
    pub checks_leaks: bool,
    pub loader_hook: Option<u64>,
}

impl Programs {
    pub(super) fn new(began: SystemTime) -> Programs {
        Programs { began, read: Memo::default() }
    }

    pub(super) fn get(&self, path: &Path) -> Executable {
        let unusable =
            |why| Executable { program: Err(why), checks_leaks: false, loader_hook: None };
        // A program that a test built is not part of the compiler.
        if Stamp::of(path).is_none_or(|stamp| stamp.has_changed_since(self.began)) {
            return unusable("changed during the run".into());
        }
        self.read.get(path, || match DebugInfo::read(path) {
            Ok(info) => Executable {
                checks_leaks: info.checks_leaks,
                loader_hook: info.loader_hook,
                program: Program::new(path, info).map(Arc::new),
            },
            Err(error) => unusable(format!("cannot be read as an ELF program ({error})")),
        })
    }
}

pub(super) struct Program {
    pub path: PathBuf,
    /// Its own sources, also those without code.
    pub sources: Vec<PathBuf>,
    /// The directories in which it was compiled.
    pub directories: Vec<PathBuf>,
    /// The lines with code, as an index into `sources` and a line number.
    pub lines: Vec<(u32, u32)>,
    pub breakpoints: Arc<[Breakpoint]>,
    /// Sorted pairs of indices: a breakpoint, and a line that begins there.
    begins: Vec<(u32, u32)>,
}

impl Program {
    fn new(path: &Path, info: DebugInfo) -> Result<Program, String> {
        let DebugInfo { files, directories, mut rows, .. } = info;
        let first_source = &files[rows.first().ok_or("has no debug information")?.file as usize];
        let real_paths = own_sources(&files);
        let mut sources: Vec<_> = real_paths.iter().flatten().cloned().collect();
        sources.sort();
        sources.dedup();
        let indices: Vec<_> =
            real_paths.iter().map(|path| sources.binary_search(path.as_ref()?).ok()).collect();
        rows.retain_mut(|row| {
            let source = indices[row.file as usize].inspect(|index| row.file = *index as u32);
            // A breakpoint instruction that is already in the program gets no breakpoint, so that
            // the program still receives its signal.
            source.is_some() && row.first_byte != Breakpoint::INSTRUCTION
        });
        if rows.is_empty() {
            let example = text::path(first_source);
            return Err(format!("was built from sources that are not here, such as {example}"));
        }
        rows.sort_unstable();
        rows.dedup();

        let mut lines: Vec<_> = rows.iter().map(|row| (row.file, row.line)).collect();
        lines.sort_unstable();
        lines.dedup();
        let (mut breakpoints, mut begins) = (Vec::new(), Vec::with_capacity(rows.len()));
        for (rows, breakpoint) in rows.chunk_by(|a, b| a.offset == b.offset).zip(0..) {
            let Row { offset, first_byte: original, .. } = rows[0];
            breakpoints.push(Breakpoint { offset, original, is_enabled: AtomicBool::new(true) });
            let index = |row: &Row| lines.partition_point(|line| *line < (row.file, row.line));
            begins.extend(rows.iter().map(|row| (breakpoint, index(row) as u32)));
        }
        let (path, breakpoints) = (path.into(), breakpoints.into());
        Ok(Program { path, sources, directories, lines, breakpoints, begins })
    }

    /// The indices of the lines that begin at a breakpoint.
    pub(super) fn lines_at(&self, breakpoint: u32) -> impl Iterator<Item = usize> {
        let from = &self.begins[self.begins.partition_point(|(at, _)| *at < breakpoint)..];
        from.iter().take_while(move |(at, _)| *at == breakpoint).map(|(_, line)| *line as usize)
    }
}

/// The real path of each file, unless it is missing, or belongs to the system or a dependency.
fn own_sources(files: &[PathBuf]) -> Vec<Option<PathBuf>> {
    // Go's own compiler is in `cmd`, among the packages of its standard library.
    let go_library = files.iter().find(|file| file.ends_with("src/runtime/proc.go"));
    let go_library = go_library.and_then(|file| file.parent()?.parent());
    let is_in_go_library = |file: &Path| {
        go_library.is_some_and(|top| file.starts_with(top) && !file.starts_with(top.join("cmd")))
    };
    let own = |file: &PathBuf| {
        let real = dunce::canonicalize(file).ok().filter(|_| !is_in_go_library(file))?;
        (real.is_file() && !is_installed(&real)).then_some(real)
    };
    files.iter().map(own).collect()
}

/// Whether a source belongs to the system, or to a downloaded dependency.
pub(super) fn is_installed(source: &Path) -> bool {
    pattern!(
        r"^/usr/(local/)?(include|lib\d*|share)/|/\.cargo/(registry|git)/|/lib/rustlib/|/pkg/mod/"
    )
    .is_match(source.as_os_str().as_encoded_bytes())
}
