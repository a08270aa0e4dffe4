//! Free Pascal and its forks.

mod caching;
mod installation;
mod link;
pub mod output;
pub mod patch;
mod plan;
mod reach;
mod upstream;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use patch::Patch;
use upstream::Upstream;

use super::{Caching, NoPlan, Request, Setting, Tool, Toolchain, tool};
use crate::memo::Memo;
use crate::model::{BuildReport, Placement, Plan, Role, Target};
use crate::process::{self, Cancel, Command, Finished, Limits};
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
    cross_compilers: Memo<OsString, PathBuf>,
    /// fpc lists and stats every folder that it searches, in case it looks there again. That
    /// costs a tenth of a small compile, and more in a large test folder. Where file names
    /// are case-sensitive, `-Fd` turns it off and changes nothing else.
    skips_folder_cache: bool,
    patch: Patch,
    upstream: Option<Upstream>,
    known: caching::Known,
}

impl Fpc {
    pub(super) fn open(
        given: PathBuf,
        tool: impl Fn(PathBuf) -> Result<Tool, String>,
        setting: &Setting,
    ) -> Result<Fpc, String> {
        // The driver turns a crash into exit 1, so the compiler behind it is called directly.
        // A script would answer for what it wraps, and be bypassed.
        let is_native = tool::is_native(&given);
        let behind = is_native.then(|| behind_driver(&given, None, setting.root, setting.cancel));
        let (driver, compiler) = match behind.flatten() {
            Some(compiler) => (Some(given), compiler),
            None => (None, given),
        };
        let mut tool = tool(compiler)?;
        tool.identity.target = ask_target(&tool)?;
        let mut fpc = Fpc {
            tool,
            driver,
            cross_compilers: Memo::default(),
            skips_folder_cache: is_native && cfg!(target_os = "linux"),
            patch: setting.fpc.patch.clone(),
            upstream: None,
            known: caching::Known::default(),
        };
        fpc.try_patch()?;
        if let Some(root) = &setting.fpc.upstream_root {
            fpc.upstream = Some(Upstream::locate(&fpc, root, &setting.fpc.units)?);
        }
        Ok(fpc)
    }

    /// The compiler for a `-P` option. Where there is none, the driver says so in its own words.
    fn compiler_for(&self, processor: &OsStr) -> PathBuf {
        let Some(driver) = &self.driver else { return self.tool.program.clone() };
        self.cross_compilers.get(processor, || {
            behind_driver(driver, Some(processor), &self.tool.root, &self.tool.cancel)
                .unwrap_or_else(|| driver.clone())
        })
    }

    /// Compiles a tiny program to learn about the compiler. `command` gets the folder for it.
    fn probe(&self, source: &[u8], command: impl FnOnce(&Path) -> Command) -> io::Result<Finished> {
        std::fs::create_dir_all(&self.tool.scratch)?;
        let folder = tempfile::tempdir_in(&self.tool.scratch)?;
        let path = folder.path().join("probe.pp");
        std::fs::write(&path, source)?;
        let timeout = Some(std::time::Duration::from_secs(30));
        let limits = Limits { timeout, memory: None, spool: Some(&self.tool.scratch) };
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

pub(super) fn behind_driver(
    driver: &Path,
    processor: Option<&OsStr>,
    cwd: &Path,
    cancel: &Cancel,
) -> Option<PathBuf> {
    let answer =
        process::ask(&Command::new(driver, cwd).args(processor).arg("-PB"), cancel).ok()?;
    which::which_in(text::os_string(&answer), std::env::var_os("PATH"), cwd).ok()
}

fn ask_target(tool: &Tool) -> Result<Target, String> {
    let ask = |option: &str| {
        let answer = tool.ask(&[option])?;
        let word = answer.lines().last().filter(|line| !line.is_empty() && !line.contains(' '));
        let unhelpful = || format!("`{} {option}` did not name its target", tool.program.display());
        word.map(str::to_lowercase).ok_or_else(unhelpful)
    };
    let (os, (cpu, version)) =
        rayon::join(|| ask("-iTO"), || rayon::join(|| ask("-iTP"), || ask("-iV")));
    Ok(Target { os: os?, cpu: cpu?, version: version.unwrap_or_default() })
}

impl Toolchain for Fpc {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn setup(&self) -> Plan {
        self.upstream.as_ref().map(|upstream| upstream.setup(self)).unwrap_or_default()
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let mut plan = Plan::default();
        self.plan_build(request, &mut plan)
            .map_err(|error| NoPlan::Unsupported(error.to_string()))?;
        let cwd = if self.upstream.is_some() { request.work } else { request.job.case.folder() };
        let program = Command::new(&plan.products[0], cwd);
        self.tool.plan_run(request, &mut plan, Role::Run, program);
        if self.upstream.is_some() {
            // That suite also names files that only a remote run would need.
            plan.files
                .retain(|file| !matches!(file, Placement::Copy { from, .. } if !from.exists()));
        }
        Ok(plan)
    }

    fn read_build(&self, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        output::read_build(code, finished)
    }

    fn caching(&self) -> Option<&dyn Caching> {
        Some(self)
    }
}

fn starts_with(option: &OsStr, prefix: &str) -> bool {
    option.as_encoded_bytes().starts_with(prefix.as_bytes())
}
