//! The fpc commands that build one test.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::selection::{Selected, Selectors};
use super::{Fpc, starts_with};
use crate::model::{Form, Goal, Passes, Placement, Plan, Prerequisite, Role, Spec, TestCase};
use crate::process::Command;
use crate::toolchain::{Request, tool};
use crate::{files, limits, pattern, text};

/// fpc cuts longer paths short. The margin is for the file names that it adds to a folder.
const LONGEST_PATH: usize = 255;
const LONGEST_FOLDER: usize = 180;
/// An empty message file brings back English, whatever `fpc.cfg` or `PPC_ERROR_FILE` chose.
const ENGLISH: &str = if cfg!(windows) { "-FrNUL" } else { "-Fr/dev/null" };
/// Errors on; gcc's format and time stamps off.
const PLAIN_FORMAT: &str = "-ver-s-";

impl Fpc {
    pub(super) fn working_folder(&self) -> &Path {
        self.upstream.as_ref().map_or(&self.tool.root, |upstream| &upstream.root)
    }

    /// A compile into `work`, still without its source. `options` come last, so they win.
    pub(super) fn compile(
        &self,
        work: &Path,
        ours: &[OsString],
        mut options: Vec<OsString>,
    ) -> Command {
        let selectors = Selectors::of(&options);
        let Selected { program, target } = self.select(&selectors);
        // The compiler behind the driver refuses the driver's own options.
        if !self.is_script && self.driver.as_ref() != Some(&program) {
            options.retain(|option| !(starts_with(option, "-V") || starts_with(option, "-Xp")));
        }
        let command = Command { program, ..self.tool.command(self.working_folder()) };
        // These would translate the messages, or send them to a file.
        options.retain(|option| !(starts_with(option, "-Fr") || starts_with(option, "-Fe")));
        let changes_format = |option: &OsString| {
            pattern!(r"(?i)^-v.*([rsa0]|e-)").is_match(option.as_encoded_bytes())
        };
        let reset = options.iter().any(changes_format).then_some(PLAIN_FORMAT);
        let command = command.args([ENGLISH, PLAIN_FORMAT]);
        let work = self.as_fpc_reads(work);
        let command = match &self.upstream {
            Some(upstream) => upstream
                .arguments(command.arg("-n").joined("-T", &self.tool.identity.target.os), work),
            None => {
                // fpc keeps the first -T, and the last one is meant.
                options.retain(|option| !starts_with(option, "-T"));
                let is_cross = selectors.processor.is_some();
                let system =
                    (!is_cross || selectors.system.is_some()).then(|| format!("-T{}", target.os));
                let processor = (!is_cross).then(|| format!("-P{}", target.cpu));
                let folders = command.joined("-FE", work).joined("-FU", work);
                folders.args(system).args(processor).args(["-g-", "-CX", "-XX", "-Xs"])
            }
        };
        command.args(self.skips_folder_cache.then_some("-Fd")).args(ours).args(options).args(reset)
    }

    /// fpc cuts a long path short, and splits its search paths at `:` and `;`. The part of a path
    /// that comes from where the checkout is can be left out.
    pub(super) fn as_fpc_reads<'a>(&self, path: &'a Path) -> &'a Path {
        let bytes = path.as_os_str().as_encoded_bytes();
        let separators: &[u8] = if cfg!(windows) { b";" } else { b":;" };
        let is_awkward =
            bytes.len() > LONGEST_FOLDER || bytes.iter().any(|byte| separators.contains(byte));
        path.strip_prefix(self.working_folder()).ok().filter(|_| is_awkward).unwrap_or(path)
    }

    pub(super) fn plan_build(&self, request: &Request, plan: &mut Plan) -> io::Result<()> {
        let Request { job, spec, work, prerequisites } = *request;
        let options = self.tool.options(request);
        for Prerequisite { case: earlier, runs } in prerequisites {
            let Some(spec) = &earlier.spec else { continue };
            let build = Build {
                case: earlier,
                spec,
                source: self.as_named(&earlier.path),
                ours: Vec::new(),
            };
            self.plan_passes(
                request,
                &build,
                if *runs { Role::Prepare } else { Role::Precompile },
                plan,
            );
            if *runs {
                let suffix = tool::executable_suffix(&self.tool.identity.target.os);
                let program = Command::new(named_after(work, &earlier.path, "", suffix), work);
                plan.push(Role::Prepare, self.tool.through_runner(program));
                plan.never_cached = true;
            }
        }
        for unit in &spec.precompile {
            // Of the test's own options, only its target: the unit must be loaded, not rebuilt.
            let own = spec.options_for(&self.tool.identity.target);
            let selects = |option: &&OsString| {
                ["-P", "-T", "-V", "-Xp"].iter().any(|prefix| starts_with(option, prefix))
            };
            let mut options = self.tool.shared_options(request);
            options.extend(own.filter(selects).cloned());
            plan.push(
                Role::Precompile,
                self.compile(work, &[], options)
                    .arg(self.as_fpc_reads(&job.case.folder().join(unit))),
            );
            plan.precompiled.push(named_after(work, unit, "", ".ppu"));
        }

        let mut build = Build {
            case: &job.case,
            spec,
            source: self.as_named(&job.case.path),
            ours: Vec::new(),
        };
        // fpc cannot open a file whose name is not UTF-8, so it gets a copy that it can.
        let name = job.case.path.file_name().unwrap_or_default();
        let is_unopenable = job.case.path.to_str().is_none();
        if !self.patch.is_empty() || is_unopenable {
            let original = files::read(&job.case.path, limits::SOURCE)?;
            let patched =
                self.patch.apply(&original, self.as_fpc_reads(job.case.folder()), is_unopenable);
            build.ours = patched.options;
            if let Some(contents) = patched.source {
                let copy = work.join(&*name.to_string_lossy());
                build.source = self.as_fpc_reads(&copy).into();
                plan.files.push(Placement::Write { to: copy, contents });
            }
        }
        // A copy finds its neighbours through a search path, which fpc makes absolute.
        let searched =
            if plan.files.is_empty() { 0 } else { job.case.folder().as_os_str().len() + 1 };
        if build.source.as_os_str().len().max(searched) > LONGEST_PATH {
            return Err(io::Error::other(format!(
                "its path is too long for fpc, which reads {LONGEST_PATH} bytes of it; shorten it"
            )));
        }
        if !spec.diagnostics.is_empty() {
            // Hints are off by default, and `q` adds the message numbers.
            build.ours.push(if self.upstream.is_some() { "-vq" } else { "-vewnhq" }.into());
        }
        if !spec.assembly.is_empty() {
            build.ours.push("-a".into());
            plan.assembly = Some(named_after(work, &build.source, "", ".s"));
        }
        self.plan_passes(request, &build, Role::Compile, plan);
        self.name_products(&build, work, &options, plan);
        Ok(())
    }

    /// dotest names a source from the suite's root, and some tests print that name.
    fn as_named(&self, source: &Path) -> PathBuf {
        let relative = self.upstream.as_ref().and_then(|u| source.strip_prefix(&u.root).ok());
        relative.unwrap_or(self.as_fpc_reads(source)).to_owned()
    }

    fn plan_passes(&self, request: &Request, build: &Build, role: Role, plan: &mut Plan) {
        let (work, target) = (request.work, &self.tool.identity.target);
        let plain = Passes::default();
        let passes = build.spec.passes.as_deref().unwrap_or(&plain);
        let mut options = self.tool.shared_options(request);
        options.retain(|option| !passes.without.iter().any(|unwanted| matches(option, unwanted)));
        if passes.needs_library && tool::executable_suffix(&target.os).is_empty() {
            options.push(joined("-Fl", work));
            let has_rpath = !matches!(target.os.as_str(), "darwin" | "aix");
            options.extend(["-k-rpath", "-k."].into_iter().filter(|_| has_rpath).map(Into::into));
        }
        options.extend(build.spec.options_for(target).cloned());

        let optimise = &passes.whole_program_options;
        let count =
            if optimise.is_empty() { 1 } else { u32::from(passes.whole_program_passes) + 1 };
        let feedback = |pass: u32| named_after(work, &build.case.path, "", &format!(".wp{pass}"));
        for extra in [&Vec::new()].into_iter().chain(&passes.recompile) {
            for pass in 1..=count {
                let mut command =
                    self.compile(work, &[&extra[..], &build.ours].concat(), options.clone());
                if count > 1 {
                    command = command.joined("-OW", optimise).joined("-FW", feedback(pass));
                }
                if pass > 1 {
                    command = command.joined("-Ow", optimise).joined("-Fw", feedback(pass - 1));
                }
                let role = if role == Role::Compile && pass < count { Role::Pass } else { role };
                plan.push(role, command.arg(&build.source));
            }
        }
    }

    fn name_products(&self, build: &Build, work: &Path, options: &[OsString], plan: &mut Plan) {
        let Build { case, source, .. } = build;
        let value = |prefix| {
            let option = options.iter().rfind(|option| starts_with(option, prefix))?;
            Some(text::os_string(&option.as_encoded_bytes()[prefix.len()..]))
        };
        let suffix = tool::executable_suffix(&match self.upstream {
            Some(_) => self.tool.identity.target.os.clone(),
            None => self.select(&Selectors::of(options)).target.os,
        });
        let folder =
            value("-FE").map_or(work.to_owned(), |folder| self.working_folder().join(folder));
        let named = |prefix, suffix| named_after(&folder, source, prefix, suffix);
        plan.products.push(match value("-o").map(PathBuf::from) {
            Some(name) if name.components().count() > 1 => self.working_folder().join(name),
            Some(name) => folder.join(name),
            None => named("", suffix),
        });
        if case.form != Form::Program || self.upstream.is_some() {
            plan.inert = vec![named("lib", ".so"), named("lib", ".dylib"), named("", ".dll")];
            // A unit's code is in its object file. A program has one too, so it proves nothing.
            plan.inert.extend((case.form == Form::Unit).then(|| named("", ".o")));
            plan.inert.push(named("", ".ppu"));
            plan.products.extend(plan.inert.iter().cloned());
        }
        // These options stop before the link, so what they leave instead shows the build.
        let stops_early =
            |option: &OsString| pattern!(r"^-(Cn|s[hrt]?|E)$").is_match(option.as_encoded_bytes());
        let only_builds = matches!(build.spec.goal, Goal::Build) && build.spec.binary.is_empty();
        if only_builds && (self.upstream.is_some() || options.iter().any(stops_early)) {
            plan.products.extend([
                named("", ".o"),
                named("", ".s"),
                folder.join("ppas.sh"),
                folder.join("ppas.bat"),
            ]);
        }
    }
}

/// One source to compile: the test, or an earlier test that it needs.
struct Build<'a> {
    case: &'a TestCase,
    spec: &'a Spec,
    source: PathBuf,
    ours: Vec<OsString>,
}

fn named_after(folder: &Path, source: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let stem = source.file_stem().unwrap_or_default();
    folder.join([prefix.as_ref(), stem, suffix.as_ref()].into_iter().collect::<OsString>())
}

pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

fn matches(option: &OsStr, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(option == pattern, |prefix| starts_with(option, prefix))
}
