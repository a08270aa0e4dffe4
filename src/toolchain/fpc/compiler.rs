//! Finds the compiler to call, and builds its command lines.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::dotest::DotestPaths;
use super::patch::{Copying, Patch};
use super::selection::{Selected, Selectors, starts_with};
use crate::memo::Memo;
use crate::process::{self, Command, Limits, ProcessOutput};
use crate::toolchain::{Setup, Tool, tool};
use crate::{pattern, text};

/// Leaves room for the file names that fpc adds, within its limit of 255 bytes for a path.
const LONGEST_DIRECTORY: usize = 180;
/// An empty message file brings back English, whatever `fpc.cfg` or `PPC_ERROR_FILE` chose.
const ENGLISH: &str = if cfg!(windows) { "-FrNUL" } else { "-Fr/dev/null" };
/// Turns error messages on, and turns gcc-style messages and time stamps off.
const PLAIN_FORMAT: &str = "-ver-s-";

pub(super) struct Fpc {
    pub(super) tool: Tool,
    /// The `fpc` program, which picks a compiler for each processor.
    pub(super) driver: Option<PathBuf>,
    /// For tests whose own options select another compiler or target than the run's.
    selections: Memo<Selectors, Selected>,
    pub(super) is_script: bool,
    /// fpc lists and stats every directory that it searches, in case it looks there again. That
    /// costs a tenth of a small compile, and more in a large test directory. Where file names
    /// are case-sensitive, `-Fd` turns it off and changes nothing else.
    skips_directory_cache: bool,
    pub(super) patch: Patch,
    /// Set for Free Pascal's own suite.
    pub(super) dotest: Option<DotestPaths>,
}

impl Fpc {
    pub(super) fn open(given: PathBuf, setup: &Setup) -> Result<Fpc, String> {
        // A wrapper script is not asked for the real compiler. It would pass the question to the
        // driver, and testtool would then call that compiler without the script.
        let is_native = tool::is_native(&given);
        let selectors = run_selectors(setup);
        let behind = is_native.then(|| real_compiler(&given, setup));
        let (driver, compiler) = match behind.flatten() {
            Some(compiler) => (Some(given), compiler),
            None => (None, given),
        };
        let mut tool = Tool::new("fpc", compiler, setup)?;
        let for_driver = if is_native { &[] } else { &selectors.for_driver[..] };
        tool.identity.target =
            selectors.query_target(&tool.command(&tool.root), for_driver, &tool.cancel)?;
        let fpc = Fpc {
            tool,
            driver,
            selections: Memo::default(),
            is_script: !is_native,
            skips_directory_cache: is_native && cfg!(target_os = "linux"),
            patch: Patch {
                mode: setup.settings.mode.clone(),
                switches: setup.settings.modeswitch.clone(),
            },
            dotest: None,
        };
        fpc.check_mode_options()?;
        Ok(fpc)
    }

    /// The compiler and target that `selectors` choose. If the driver has no such compiler, the
    /// driver itself is returned, so that the compile fails with the driver's error.
    pub(super) fn select(&self, selectors: &Selectors) -> Selected {
        let Tool { program, identity, root, cancel, .. } = &self.tool;
        self.selections.get(selectors, || {
            if *selectors == Selectors::of(self.tool.run_options()) {
                return Selected { program: program.clone(), target: identity.target.clone() };
            }
            let behind = |driver: &PathBuf| {
                selectors.real_compiler(driver, root, cancel).unwrap_or(driver.clone())
            };
            let program = self.driver.as_ref().map_or(program.clone(), behind);
            self.tool.watch_file(&program);
            let compiler = Command { program: program.clone(), ..self.tool.command(root) };
            let for_driver = if self.is_script { &selectors.for_driver[..] } else { &[] };
            let target = selectors.query_target(&compiler, for_driver, cancel);
            Selected {
                program,
                target: target.unwrap_or(selectors.applied_to(identity.target.clone())),
            }
        })
    }

    pub(super) fn working_directory(&self) -> &Path {
        self.dotest.as_ref().map_or(&self.tool.root, |dotest| &dotest.root)
    }

    /// A command that compiles into `work`. The caller adds the source. The user's `options` come
    /// after those that testtool adds, so they override them.
    pub(super) fn compile(
        &self,
        work: &Path,
        added_options: &[OsString],
        mut options: Vec<OsString>,
    ) -> Command {
        let selectors = Selectors::of(&options);
        let Selected { program, target } = self.select(&selectors);
        // The compiler behind the driver refuses the driver's own options.
        if !self.is_script && self.driver.as_ref() != Some(&program) {
            options.retain(|option| !(starts_with(option, "-V") || starts_with(option, "-Xp")));
        }
        let command = Command { program, ..self.tool.command(self.working_directory()) };
        // These would translate the messages, or send them to a file.
        options.retain(|option| !(starts_with(option, "-Fr") || starts_with(option, "-Fe")));
        let changes_format = |option: &OsString| {
            pattern!(r"(?i)^-v.*([rsa0]|e-)").is_match(option.as_encoded_bytes())
        };
        let reset = options.iter().any(changes_format).then_some(PLAIN_FORMAT);
        let command = command.args([ENGLISH, PLAIN_FORMAT]);
        let work = self.path_for_fpc(work);
        let command = match &self.dotest {
            Some(dotest) => dotest
                .arguments(command.arg("-n").joined_arg("-T", &self.tool.identity.target.os), work),
            None => {
                // fpc obeys the first -T, but the user's last one must win, so only that is passed.
                options.retain(|option| !starts_with(option, "-T"));
                let is_cross = selectors.processor.is_some();
                let system =
                    (!is_cross || selectors.system.is_some()).then(|| format!("-T{}", target.os));
                let processor = (!is_cross).then(|| format!("-P{}", target.cpu));
                let directories = command.joined_arg("-FE", work).joined_arg("-FU", work);
                directories.args(system).args(processor).args(["-g-", "-CX", "-XX", "-Xs"])
            }
        };
        command
            .args(self.skips_directory_cache.then_some("-Fd"))
            .args(added_options)
            .args(options)
            .args(reset)
    }

    /// Makes `path` relative to the working directory if fpc would misread it. fpc truncates a long
    /// path, and splits its search paths at `:` and `;`.
    pub(super) fn path_for_fpc<'a>(&self, path: &'a Path) -> &'a Path {
        let bytes = path.as_os_str().as_encoded_bytes();
        let separators: &[u8] = if cfg!(windows) { b";" } else { b":;" };
        let is_awkward =
            bytes.len() > LONGEST_DIRECTORY || bytes.iter().any(|byte| separators.contains(byte));
        path.strip_prefix(self.working_directory()).ok().filter(|_| is_awkward).unwrap_or(path)
    }

    /// Compiles a tiny program to learn about the compiler. `command` gets the directory for it.
    pub(super) fn probe(
        &self,
        source: &[u8],
        command: impl FnOnce(&Path) -> Command,
    ) -> io::Result<ProcessOutput> {
        std::fs::create_dir_all(&self.tool.scratch)?;
        let directory = tempfile::tempdir_in(&self.tool.scratch)?;
        let path = directory.path().join("probe.pp");
        std::fs::write(&path, source)?;
        let timeout = Some(std::time::Duration::from_secs(30));
        let limits = Limits { timeout, spool: Some(&self.tool.scratch), ..Limits::default() };
        Ok(process::run(&command(directory.path()).arg(path), &limits, &self.tool.cancel))
    }

    /// Fails if fpc does not know `--mode` or `--modeswitch`. fpc itself only warns of that.
    fn check_mode_options(&self) -> Result<(), String> {
        let Some(source) = self
            .patch
            .apply(b"{$mode fpc}\nbegin end.\n", Path::new(""), Copying::IfChanged)
            .source
        else {
            return Ok(());
        };
        let command =
            |directory: &Path| self.compile(directory, &[], ["-vw".into(), "-Cn".into()].into());
        let finished = self.probe(&source, command).map_err(|error| error.to_string())?;
        let illegal = crate::pattern!(r#"Illegal compiler switch "([^"]*?)[+-]?""#);
        match illegal.captures(finished.stdout.start()) {
            Some(found) => {
                let name = text::brief(&found[1]).to_lowercase();
                Err(format!(
                    "it has no mode or modeswitch `{name}`; correct --mode or --modeswitch"
                ))
            }
            None => Ok(()),
        }
    }
}

fn run_selectors(setup: &Setup) -> Selectors {
    let configured = setup.config.toolchain("fpc").map(|config| config.opt.0.as_slice());
    Selectors::of(&[configured.unwrap_or_default(), &setup.settings.options()].concat())
}

/// The compiler that the run's options select. `None` if the driver has no such compiler.
pub(super) fn real_compiler(driver: &Path, setup: &Setup) -> Option<PathBuf> {
    run_selectors(setup).real_compiler(driver, setup.root, setup.cancel)
}
