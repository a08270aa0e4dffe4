//! The fpc commands that build one test.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::compiler::Fpc;
use super::dotest::Passes;
use super::patch::{Copying, joined};
use super::selection::{Selectors, starts_with};
use crate::model::{Goal, Placement, Plan, Prerequisite, Role, SourceKind, Spec, TestCase};
use crate::process::Command;
use crate::toolchain::{Request, target};
use crate::{files, limits, pattern, text};

/// fpc cuts longer paths short.
const LONGEST_PATH: usize = 255;

pub(super) fn plan_build(fpc: &Fpc, request: &Request, plan: &mut Plan) -> io::Result<()> {
    let Request { job, spec, work, prerequisites } = *request;
    let options = fpc.tool.options(request);
    for Prerequisite { case: earlier, runs } in prerequisites {
        let Some(spec) = &earlier.spec else { continue };
        let build = Build {
            case: earlier,
            spec,
            source: source_argument(fpc, &earlier.path),
            added_options: Vec::new(),
        };
        plan_passes(
            fpc,
            request,
            &build,
            if *runs { Role::Prepare } else { Role::Precompile },
            plan,
        );
        if *runs {
            let suffix = target::executable_suffix(&fpc.tool.identity.target.os);
            let program = Command::new(named_after(work, &earlier.path, "", suffix), work);
            plan.push(Role::Prepare, fpc.tool.through_runner(program));
            plan.never_cached = true;
        }
    }
    for unit in &spec.precompile {
        // The unit gets only those of the test's own options that select a compiler or target.
        // Without them, the test's compile would rebuild the unit instead of loading it.
        let own = spec.options_for(&fpc.tool.identity.target);
        let selects = |option: &&OsString| {
            ["-P", "-T", "-V", "-Xp"].iter().any(|prefix| starts_with(option, prefix))
        };
        let mut options = fpc.tool.shared_options(request);
        options.extend(own.filter(selects).cloned());
        plan.push(
            Role::Precompile,
            fpc.compile(work, &[], options).arg(fpc.path_for_fpc(&job.case.directory().join(unit))),
        );
        plan.precompiled.push(named_after(work, unit, "", ".ppu"));
    }

    let mut build = Build {
        case: &job.case,
        spec,
        source: source_argument(fpc, &job.case.path),
        added_options: Vec::new(),
    };
    // fpc cannot open a file whose name is not UTF-8, so it compiles a copy with a UTF-8 name.
    let name = job.case.path.file_name().unwrap_or_default();
    let is_unopenable = job.case.path.to_str().is_none();
    if !fpc.patch.is_empty() || is_unopenable {
        let original = files::read(&job.case.path, limits::SOURCE)?;
        let copying = if is_unopenable { Copying::Always } else { Copying::IfChanged };
        let patched = fpc.patch.apply(&original, fpc.path_for_fpc(job.case.directory()), copying);
        build.added_options = patched.options;
        if let Some(contents) = patched.source {
            let copy = work.join(&*name.to_string_lossy());
            build.source = fpc.path_for_fpc(&copy).into();
            plan.files.push(Placement::Write { to: copy, contents });
        }
    }
    // A copy finds its neighbours through a search path, which fpc makes absolute.
    let searched =
        if plan.files.is_empty() { 0 } else { job.case.directory().as_os_str().len() + 1 };
    if build.source.as_os_str().len().max(searched) > LONGEST_PATH {
        return Err(io::Error::other(format!(
            "its path is too long for fpc, which reads {LONGEST_PATH} bytes of it; shorten it"
        )));
    }
    if !spec.diagnostics.is_empty() {
        // Hints are off by default, and `q` adds the message numbers.
        build.added_options.push(if fpc.dotest.is_some() { "-vq" } else { "-vewnhq" }.into());
    }
    if !spec.assembly.is_empty() {
        build.added_options.push("-a".into());
        plan.assembly = Some(named_after(work, &build.source, "", ".s"));
    }
    plan_passes(fpc, request, &build, Role::Compile, plan);
    name_products(fpc, &build, work, &options, plan);
    Ok(())
}

/// The path of a source on the command line. dotest gives it relative to the suite's root, and some
/// tests print it.
fn source_argument(fpc: &Fpc, source: &Path) -> PathBuf {
    let relative = fpc.dotest.as_ref().and_then(|u| source.strip_prefix(&u.root).ok());
    relative.unwrap_or(fpc.path_for_fpc(source)).to_owned()
}

fn plan_passes(fpc: &Fpc, request: &Request, build: &Build, role: Role, plan: &mut Plan) {
    let (work, target) = (request.work, &fpc.tool.identity.target);
    let passes = Passes::of(build.spec);
    let mut options = fpc.tool.shared_options(request);
    options.retain(|option| !passes.without.iter().any(|unwanted| matches(option, unwanted)));
    if passes.needs_library && target::executable_suffix(&target.os).is_empty() {
        options.push(joined("-Fl", work));
        let has_rpath = !matches!(target.os.as_str(), "darwin" | "aix");
        options.extend(["-k-rpath", "-k."].into_iter().filter(|_| has_rpath).map(Into::into));
    }
    options.extend(build.spec.options_for(target).cloned());

    let optimise = &passes.whole_program_options;
    let count = if optimise.is_empty() { 1 } else { u32::from(passes.whole_program_passes) + 1 };
    let feedback = |pass: u32| named_after(work, &build.case.path, "", &format!(".wp{pass}"));
    for extra in [&Vec::new()].into_iter().chain(&passes.recompile) {
        for pass in 1..=count {
            let mut command =
                fpc.compile(work, &[&extra[..], &build.added_options].concat(), options.clone());
            if count > 1 {
                command = command.joined_arg("-OW", optimise).joined_arg("-FW", feedback(pass));
            }
            if pass > 1 {
                command = command.joined_arg("-Ow", optimise).joined_arg("-Fw", feedback(pass - 1));
            }
            let role =
                if role == Role::Compile && pass < count { Role::FeedbackCompile } else { role };
            plan.push(role, command.arg(&build.source));
        }
    }
}

fn name_products(fpc: &Fpc, build: &Build, work: &Path, options: &[OsString], plan: &mut Plan) {
    let Build { case, source, .. } = build;
    let value = |prefix| {
        let option = options.iter().rfind(|option| starts_with(option, prefix))?;
        Some(text::os_string(&option.as_encoded_bytes()[prefix.len()..]))
    };
    let suffix = target::executable_suffix(&match fpc.dotest {
        Some(_) => fpc.tool.identity.target.os.clone(),
        None => fpc.select(&Selectors::of(options)).target.os,
    });
    let directory =
        value("-FE").map_or(work.to_owned(), |directory| fpc.working_directory().join(directory));
    let named = |prefix, suffix| named_after(&directory, source, prefix, suffix);
    plan.products.push(match value("-o").map(PathBuf::from) {
        Some(name) if name.components().count() > 1 => fpc.working_directory().join(name),
        Some(name) => directory.join(name),
        None => named("", suffix),
    });
    if case.kind != SourceKind::Program || fpc.dotest.is_some() {
        plan.not_runnable = vec![named("lib", ".so"), named("lib", ".dylib"), named("", ".dll")];
        // A unit's product is its object file. A program that failed to link has an object file
        // too, so it counts only for a unit.
        plan.not_runnable.extend((case.kind == SourceKind::Unit).then(|| named("", ".o")));
        plan.not_runnable.push(named("", ".ppu"));
        plan.products.extend(plan.not_runnable.iter().cloned());
    }
    // These options stop fpc before the link, so an object file, assembly or link script counts as
    // the product.
    let stops_early =
        |option: &OsString| pattern!(r"^-(Cn|s[hrt]?|E)$").is_match(option.as_encoded_bytes());
    let only_builds = matches!(build.spec.goal, Goal::Build) && build.spec.binary.is_empty();
    if only_builds && (fpc.dotest.is_some() || options.iter().any(stops_early)) {
        plan.products.extend([
            named("", ".o"),
            named("", ".s"),
            directory.join("ppas.sh"),
            directory.join("ppas.bat"),
        ]);
    }
}

/// One source to compile: the test, or an earlier test that it needs.
struct Build<'a> {
    case: &'a TestCase,
    spec: &'a Spec,
    source: PathBuf,
    added_options: Vec<OsString>,
}

fn named_after(directory: &Path, source: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let stem = source.file_stem().unwrap_or_default();
    directory.join([prefix.as_ref(), stem, suffix.as_ref()].into_iter().collect::<OsString>())
}

fn matches(option: &OsStr, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(option == pattern, |prefix| starts_with(option, prefix))
}
