//! Runs the steps that build a test.

use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::{Cancelled, Planned, describe};
use crate::cache::{self, Recorder, Stamp};
use crate::model::{Binary, BuildReport, BuildStatus, Built, Placement, Role, Step};
use crate::process::{Capture, Ending, Finished};
use crate::{files, pattern, text};

pub fn place(placements: &[Placement]) -> io::Result<()> {
    for placement in placements {
        fs_err::create_dir_all(files::folder_of(placement.target()))?;
        match placement {
            Placement::Write { to, contents } => fs_err::write(to, contents)?,
            Placement::Copy { from, to } if from.is_dir() => copy_tree(from, to)?,
            Placement::Copy { from, to } => copy_file(from, to)?,
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    require_regular_file(from)?;
    fs_err::copy(from, to).map(drop)
}

/// Opening a named pipe would block until something writes to it.
pub(super) fn require_regular_file(path: &Path) -> io::Result<()> {
    if fs_err::metadata(path)?.is_file() || path == Path::new("/dev/null") {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{} is not a regular file", path.display()),
    ))
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let copy = to.join(entry.relative_path());
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(copy)?
        } else {
            copy_file(entry.path(), &copy)?
        }
    }
    Ok(())
}

impl Planned<'_> {
    /// The first compile speaks for the build, unless a later step goes the wrong way.
    pub(super) fn build(
        &self,
        steps: &[Step],
        mut recorder: Option<&mut Recorder>,
    ) -> Result<Built, Cancelled> {
        let mut commands = Vec::new();
        let stamps =
            || self.plan.precompiled.iter().map(|unit| Stamp::of(unit)).collect::<Vec<_>>();
        let mut precompiled = stamps();
        let mut whole: Option<Built> = None;
        let (mut cpu, mut longest_step) = Default::default();
        for Step { role, command } in steps {
            commands.push(super::work_folder::command_line(command, self.work));
            let finished = self.spawn_observed(command, true, recorder.as_deref_mut())?;
            if *role == Role::Prepare {
                continue;
            }
            (cpu, longest_step) = (finished.cpu + cpu, finished.wall.max(longest_step));
            let mut built = self.read_build(&finished);
            let accepted = built.report.status == BuildStatus::Accepted;
            let turned_down = matches!(
                built.report.status,
                BuildStatus::Rejected | BuildStatus::Refused(_) | BuildStatus::LinkFailed(_)
            );
            let goes_on = match role {
                Role::Compile if self.spec.goal.wants_rejection() => turned_down,
                Role::Pass if self.spec.goal.wants_rejection() => turned_down || accepted,
                _ => accepted,
            };
            built.in_precompile = *role == Role::Precompile;
            if built.in_precompile {
                precompiled = stamps();
            }
            if !goes_on || (*role == Role::Compile && whole.is_none()) {
                whole = Some(built);
            }
            if !goes_on {
                break;
            }
        }
        let mut built = Built { cpu, longest_step, commands, ..whole.unwrap_or_default() };
        let rebuilt = self
            .plan
            .precompiled
            .iter()
            .zip(precompiled)
            .find(|(unit, before)| Stamp::of(unit) != *before);
        if let (Some((unit, _)), BuildStatus::Accepted | BuildStatus::Rejected) =
            (rebuilt, &built.report.status)
        {
            built.report.status =
                BuildStatus::Recompiled(text::path(unit.file_name().unwrap_or_default().as_ref()));
        }
        built.binary = self.binary_built();
        Ok(built)
    }

    pub(super) fn read_build(&self, finished: &Finished) -> Built {
        let status = |status| BuildReport { status, diagnostics: Vec::new() };
        let mut report = match &finished.ending {
            Ending::Exited(code) => self
                .toolchain
                .read_build(&self.request(), *code, finished)
                .unwrap_or_else(|error| {
                    status(BuildStatus::Broken(format!(
                        "cannot read the compiler's output: {error}"
                    )))
                }),
            Ending::TimedOut(limit) => status(BuildStatus::TimedOut(*limit)),
            Ending::OutOfMemory(limit) => status(BuildStatus::OutOfMemory(*limit)),
            Ending::NotStarted(_) => {
                status(BuildStatus::Broken(format!("the compiler {}", finished.ending)))
            }
            ending => status(BuildStatus::Crashed(format!("it {ending}"))),
        };
        // The cache keeps this for other workers and runs, so it must not name our folder.
        let shortener =
            describe::Shortener { work: Some(self.work), root: &self.executor.suite.root };
        for diagnostic in &mut report.diagnostics {
            diagnostic.message = shortener.shorten(diagnostic.message.as_bytes());
        }
        let output = shortener.shorten(&self.readable(finished));
        Built { report, exit: finished.ending.status(), output, ..Built::default() }
    }

    fn readable(&self, finished: &Finished) -> Vec<u8> {
        let mut readable = Capture::default();
        let read = finished.for_each_line(|line| {
            readable.push(&self.toolchain.readable(line).unwrap_or_else(|| [line, b"\n"].concat()))
        });
        read.map_or_else(|_| finished.excerpt(), |()| readable.excerpt())
    }

    pub(super) fn binary_built(&self) -> Option<Binary> {
        describe_binary(self.product()?).ok()
    }
}

/// The digest leaves out fpc's stamp, such as `FPC 3.2.2 [2023/03/30] for x86_64 - Linux`.
fn describe_binary(path: &Path) -> io::Result<Binary> {
    const CHUNK: u64 = 1 << 20;
    let (mut file, size) = files::open(path, u64::MAX)?;
    let mut hasher = blake3::Hasher::new();
    let mut chunk = Vec::with_capacity(size.min(CHUNK) as usize + 1);
    while file.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
        let mut rest = chunk.as_slice();
        if let Some(date) = pattern!(r" \[\d{4}/\d\d/\d\d\] for ").find(rest) {
            let version = rest[..date.start()]
                .iter()
                .rev()
                .take(64)
                .take_while(|byte| matches!(byte, b' '..=b'~'));
            hasher.update(&rest[..date.start() - version.count()]);
            rest = &rest[date.end()..];
        }
        hasher.update(rest);
        chunk.clear();
    }
    Ok(Binary { size, digest: cache::hex(hasher.finalize().as_bytes())[..16].into() })
}
