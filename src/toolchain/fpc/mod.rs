//! Free Pascal and its forks.

mod installation;
mod link;
pub mod output;
pub mod patch;
mod plan;
mod selection;
mod upstream;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use patch::Patch;
use selection::{Selected, Selectors};
use upstream::Upstream;

use super::{NoPlan, Request, Setting, Tool, Toolchain, tool};
use crate::cache::Scans;
use crate::memo::Memo;
use crate::model::{BuildReport, Form, Placement, Plan, Role, Step, Target};
use crate::process::{self, Command, Environment, Finished, Limits};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct FpcSetting {
    pub patch: Patch,
    /// The `tests` folder of Free Pascal's own suite, when that is what runs.
    pub upstream_root: Option<PathBuf>,
    /// Where that suite finds the RTL and packages.
    pub units: Vec<PathBuf>,
}

pub struct Fpc {
    tool: Tool,
    /// The `fpc` program, which picks a compiler for each processor.
    driver: Option<PathBuf>,
    /// For tests whose own options select another compiler or target than the run's.
    selections: Memo<Selectors, Selected>,
    is_script: bool,
    /// fpc lists and stats every folder that it searches, in case it looks there again. That
    /// costs a tenth of a small compile, and more in a large test folder. Where file names
    /// are case-sensitive, `-Fd` turns it off and changes nothing else.
    skips_folder_cache: bool,
    patch: Patch,
    upstream: Option<Upstream>,
}

impl Fpc {
    pub(super) fn open(
        given: PathBuf,
        tool: impl Fn(PathBuf) -> Result<Tool, String>,
        setting: &Setting,
    ) -> Result<Fpc, String> {
        // A script would answer for the driver that it wraps, and be bypassed.
        let is_native = tool::is_native(&given);
        let selectors = run_selectors(setting);
        let behind = is_native.then(|| compiler_behind(&given, setting));
        let (driver, compiler) = match behind.flatten() {
            Some(compiler) => (Some(given), compiler),
            None => (None, given),
        };
        let mut tool = tool(compiler)?;
        let for_driver = if is_native { &[] } else { &selectors.for_driver[..] };
        tool.identity.target =
            selectors.ask_target(&tool.command(&tool.root), for_driver, &tool.cancel)?;
        let mut fpc = Fpc {
            tool,
            driver,
            selections: Memo::default(),
            is_script: !is_native,
            skips_folder_cache: is_native && cfg!(target_os = "linux"),
            patch: setting.fpc.patch.clone(),
            upstream: None,
        };
        fpc.try_patch()?;
        if let Some(root) = &setting.fpc.upstream_root {
            fpc.upstream = Some(Upstream::locate(&fpc, root, &setting.fpc.units)?);
        }
        Ok(fpc)
    }

    /// Where the driver has no compiler for the options, it is called itself, and says so.
    fn select(&self, selectors: &Selectors) -> Selected {
        let Tool { program, identity, root, cancel, .. } = &self.tool;
        self.selections.get(selectors, || {
            if *selectors == Selectors::of(self.tool.run_options()) {
                return Selected { program: program.clone(), target: identity.target.clone() };
            }
            let behind = |driver: &PathBuf| {
                selectors.compiler_behind(driver, root, cancel).unwrap_or(driver.clone())
            };
            let program = self.driver.as_ref().map_or(program.clone(), behind);
            self.tool.guard(&program);
            let compiler = Command { program: program.clone(), ..self.tool.command(root) };
            let for_driver = if self.is_script { &selectors.for_driver[..] } else { &[] };
            let target = selectors.ask_target(&compiler, for_driver, cancel);
            Selected {
                program,
                target: target.unwrap_or(selectors.applied_to(identity.target.clone())),
            }
        })
    }

    /// Compiles a tiny program to learn about the compiler. `command` gets the folder for it.
    fn probe(&self, source: &[u8], command: impl FnOnce(&Path) -> Command) -> io::Result<Finished> {
        std::fs::create_dir_all(&self.tool.scratch)?;
        let folder = tempfile::tempdir_in(&self.tool.scratch)?;
        let path = folder.path().join("probe.pp");
        std::fs::write(&path, source)?;
        let timeout = Some(std::time::Duration::from_secs(30));
        let limits = Limits { timeout, spool: Some(&self.tool.scratch), ..Limits::default() };
        Ok(process::run(&command(folder.path()).arg(path), &limits, &self.tool.cancel))
    }

    /// fpc only warns of a mode or modeswitch that it does not know.
    fn try_patch(&self) -> Result<(), String> {
        let Some(source) =
            self.patch.apply(b"{$mode fpc}\nbegin end.\n", Path::new(""), false).source
        else {
            return Ok(());
        };
        let command =
            |folder: &Path| self.compile(folder, &[], ["-vw".into(), "-Cn".into()].into());
        let finished = self.probe(&source, command).map_err(|error| error.to_string())?;
        let illegal = crate::pattern!(r#"Illegal compiler switch "([^"]*?)[+-]?""#);
        match illegal.captures(finished.stdout.start()) {
            Some(found) => {
                let name = text::brief(&found[1]).to_lowercase();
                Err(format!("it has no mode or modeswitch `{name}`; mend --mode or --modeswitch"))
            }
            None => Ok(()),
        }
    }
}

fn run_selectors(setting: &Setting) -> Selectors {
    let configured = setting.config.toolchain("fpc").map(|config| config.opt.0.as_slice());
    Selectors::of(&[configured.unwrap_or_default(), setting.options].concat())
}

/// The compiler that the run's options select. If the driver lacks it, it is called itself.
pub(super) fn compiler_behind(driver: &Path, setting: &Setting) -> Option<PathBuf> {
    run_selectors(setting).compiler_behind(driver, setting.root, setting.cancel)
}

impl Toolchain for Fpc {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn setup(&self) -> Plan {
        self.upstream.as_ref().map(|upstream| upstream.setup(self)).unwrap_or_default()
    }

    /// dotest's conditions do not look at a test's own options.
    fn target(&self, request: &Request) -> Target {
        let options = if self.upstream.is_some() {
            self.tool.shared_options(request)
        } else {
            self.tool.options(request)
        };
        self.select(&Selectors::of(&options)).target
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        if self.driver.is_none()
            && !self.is_script
            && let Some(option) = Selectors::of(&self.tool.options(request)).for_driver.first()
        {
            let why = format!(
                "only the fpc driver reads {}; give --fpc=fpc, or name that compiler itself",
                option.display()
            );
            return Err(NoPlan::Unsupported(why));
        }
        // To see whether a folder exists, fpc scans the one above it, which may hold other tests.
        let scans = if self.is_script { Scans::KeepEverything } else { Scans::KeepNamesAndKinds };
        let mut plan = Plan { intermediates: &["o", "a", "ppu", "res"], scans, ..Plan::default() };
        self.plan_build(request, &mut plan)
            .map_err(|error| NoPlan::Unsupported(error.to_string()))?;
        let cwd = if self.upstream.is_some() { request.work } else { request.job.case.folder() };
        let program = Command::new(&plan.products[0], cwd);
        self.tool.plan_run(request, &mut plan, Role::Run, program);
        if self.upstream.is_some() {
            // dotest's programs get the user's locale.
            let programs = plan.steps.iter_mut().filter(|step| step.role == Role::Run);
            programs.for_each(|step| step.command.environment = Environment::Inherited);
            // That suite also names files that only a remote run would need.
            plan.files
                .retain(|file| !matches!(file, Placement::Copy { from, .. } if !from.exists()));
        }
        Ok(plan)
    }

    fn read_build(&self, _: &Request, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        output::read_build(code, finished)
    }

    fn readable(&self, line: &[u8]) -> Option<Vec<u8>> {
        output::is_banner(line).then(Vec::new)
    }

    fn without_link(&self, request: &Request, steps: &[Step]) -> Option<Vec<Step>> {
        let Request { job, spec, .. } = request;
        let links_a_program =
            job.case.form == Form::Program && !spec.goal.wants_rejection() && spec.passes.is_none();
        let mut steps = (links_a_program && !self.is_script && self.target(request).os == "linux")
            .then(|| steps.to_vec())?;
        let args = &mut steps.last_mut()?.command.args;
        args.insert(args.len() - 1, "-Cn".into());
        Some(steps)
    }

    fn deferred_link(&self, work: &Path, compile: &Command) -> Option<Command> {
        link::take_script(work, compile)
    }
}

fn starts_with(option: &OsStr, prefix: &str) -> bool {
    option.as_encoded_bytes().starts_with(prefix.as_bytes())
}
