//! Runs the steps that build a test.

use std::io::{self, Read};
use std::path::Path;

use super::executor::Cancelled;
use super::planned::KeptOutput;
use super::{Planned, describe};
use crate::cache::Recorder;
use crate::model::{Binary, BuildReport, BuildStatus, Built, Role, Step};
use crate::process::{Capture, ExitStatus, ProcessOutput};
use crate::stamp::Stamp;
use crate::toolchain::Toolchain;
use crate::{digest, files, text};

/// The result is that of the first compile, unless a later step does not end as the test expects.
pub(super) fn build(
    test: &Planned,
    steps: &[Step],
    mut recorder: Option<&mut Recorder>,
) -> Result<Built, Cancelled> {
    let mut commands = Vec::new();
    let stamps = || test.plan.precompiled.iter().map(|unit| Stamp::of(unit)).collect::<Vec<_>>();
    let mut precompiled = stamps();
    let mut result: Option<Built> = None;
    let (mut cpu, mut longest_step) = Default::default();
    for Step { role, command } in steps {
        commands.push(super::work_directory::command_line(command, test.work));
        let finished = test.spawn_observed(command, KeptOutput::Whole, recorder.as_deref_mut())?;
        if *role == Role::Prepare {
            continue;
        }
        (cpu, longest_step) = (finished.cpu + cpu, finished.wall.max(longest_step));
        let mut built = read_build(test, &finished);
        if *role == Role::Link {
            built.report.status = as_link_failure(&built.report, &finished);
        }
        let accepted = built.report.status == BuildStatus::Accepted;
        let is_rejected = matches!(
            built.report.status,
            BuildStatus::Rejected | BuildStatus::Refused(_) | BuildStatus::LinkFailed(_)
        );
        let goes_on = match role {
            Role::Compile if test.spec.goal.wants_rejection() => is_rejected,
            Role::FeedbackCompile if test.spec.goal.wants_rejection() => is_rejected || accepted,
            _ => accepted,
        };
        built.in_precompile = *role == Role::Precompile;
        if built.in_precompile {
            precompiled = stamps();
        }
        if !goes_on || (*role == Role::Compile && result.is_none()) {
            result = Some(built);
        }
        if !goes_on {
            break;
        }
    }
    let mut built = Built { cpu, longest_step, commands, ..result.unwrap_or_default() };
    let rebuilt = test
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
    built.binary = binary_built(test);
    Ok(built)
}

pub(super) fn read_build(test: &Planned, finished: &ProcessOutput) -> Built {
    let status = |status| BuildReport { status, diagnostics: Vec::new() };
    let mut report = match &finished.exit_status {
        ExitStatus::Exited(code) => {
            test.toolchain.read_build(&test.request(), *code, finished).unwrap_or_else(|error| {
                status(BuildStatus::Broken(format!("cannot read the compiler's output: {error}")))
            })
        }
        ExitStatus::TimedOut(limit) => status(BuildStatus::TimedOut(*limit)),
        ExitStatus::OutOfMemory(limit) => status(BuildStatus::OutOfMemory(*limit)),
        ExitStatus::NotStarted(_) => {
            status(BuildStatus::Broken(format!("the compiler {}", finished.exit_status)))
        }
        exit_status => status(BuildStatus::Crashed(format!("it {exit_status}"))),
    };
    // The cache keeps this for other workers and runs, so it must not name our directory.
    let shortener = describe::Shortener { work: Some(test.work), root: &test.executor.suite.root };
    for diagnostic in &mut report.diagnostics {
        diagnostic.message = shortener.shorten(diagnostic.message.as_bytes());
    }
    let output = shortener.shorten(&readable(test, finished));
    Built { report, exit: finished.exit_status.shell_code(), output, ..Built::default() }
}

/// A later step of a build is not the compiler, so its failure is no rejection.
fn as_link_failure(report: &BuildReport, finished: &ProcessOutput) -> BuildStatus {
    match &report.status {
        BuildStatus::Rejected | BuildStatus::Unexplained(_) => BuildStatus::LinkFailed(
            report
                .errors()
                .next()
                .map_or_else(|| text::brief(finished.excerpt()), ToString::to_string),
        ),
        status => status.clone(),
    }
}

fn readable(test: &Planned, finished: &ProcessOutput) -> Vec<u8> {
    let mut readable = Capture::default();
    let read = finished.for_each_line(|line| {
        readable.push(&test.toolchain.readable(line).unwrap_or_else(|| [line, b"\n"].concat()))
    });
    read.map_or_else(|_| finished.excerpt(), |()| readable.excerpt())
}

pub(super) fn binary_built(test: &Planned) -> Option<Binary> {
    describe_binary(test.product()?, test.toolchain).ok()
}

/// The digest leaves out the compiler's version stamp.
fn describe_binary(path: &Path, toolchain: &dyn Toolchain) -> io::Result<Binary> {
    const CHUNK: u64 = 1 << 20;
    let (mut file, size) = files::open(path, u64::MAX)?;
    let mut hasher = blake3::Hasher::new();
    let mut chunk = Vec::with_capacity(size.min(CHUNK) as usize + 1);
    while file.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
        let mut rest = chunk.as_slice();
        if let Some(stamp) = toolchain.version_stamp(rest) {
            hasher.update(&rest[..stamp.start]);
            rest = &rest[stamp.end..];
        }
        hasher.update(rest);
        chunk.clear();
    }
    Ok(Binary { size, digest: digest::hex(hasher.finalize().as_bytes())[..16].into() })
}
