//! Any compiler or interpreter that `testtool.toml` describes.

mod caching;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::output::{self, Signs, note};
use super::{Caching, NoPlan, Request, Tool, Toolchain, tool};
use crate::cache::{Digest, Unknowable};
use crate::config::{Placeholder, Template, ToolchainConfig};
use crate::memo::Memo;
use crate::model::{BuildReport, BuildStatus, Goal, Plan, Role};
use crate::pattern;
use crate::process::{Command, Finished};

pub struct Configured {
    tool: Tool,
    config: ToolchainConfig,
    /// The folder of `testtool.toml`.
    base: PathBuf,
    installation: OnceLock<Result<Digest, Unknowable>>,
    has_precompiled_header: Memo<PathBuf, bool>,
}

impl Configured {
    pub(super) fn open(
        mut tool: Tool,
        config: ToolchainConfig,
        base: &Path,
    ) -> Result<Configured, String> {
        if let Some(target) = &config.target {
            let (cpu, os) =
                target.split_once('-').ok_or("its `target` must be like aarch64-linux")?;
            tool.identity.target = tool::target(os, cpu);
        }
        if let Some(args) = &config.version {
            let answer = tool.ask(&args.iter().map(String::as_str).collect::<Vec<_>>())?;
            tool.identity.target.version = answer.lines().next().unwrap_or_default().into();
        }
        Ok(Configured {
            tool,
            config,
            base: base.into(),
            installation: OnceLock::new(),
            has_precompiled_header: Memo::default(),
        })
    }

    /// The compiler where a command names it; any other program as the configuration spells it.
    fn program(&self, word: OsString) -> PathBuf {
        match PathBuf::from(word) {
            word if self.config.main_program().map(Path::new) == Some(&word) => {
                self.tool.program.clone()
            }
            word if word.components().count() > 1 => self.base.join(word),
            word => word,
        }
    }

    fn value(&self, placeholder: Placeholder, request: &Request) -> OsString {
        let case = &request.job.case;
        match placeholder {
            Placeholder::Source => case.path.clone().into(),
            Placeholder::Exe => self.tool.executable(request).into(),
            Placeholder::Asm => request.work.join("assembly.s").into(),
            Placeholder::Depfile => request.work.join("inputs.d").into(),
            Placeholder::Tmp => request.work.into(),
            Placeholder::Dir => case.folder().into(),
            Placeholder::Name => case.path.file_stem().unwrap_or_default().into(),
            Placeholder::Root => self.tool.root.clone().into(),
            Placeholder::Opts => OsString::new(),
        }
    }

    fn command(&self, templates: &[Template], request: &Request, default_cwd: &Path) -> Command {
        let fill =
            |template: &Template| template.fill(|placeholder| self.value(placeholder, request));
        let mut words = templates.iter().flat_map(|template| {
            if template.mentions(Placeholder::Opts) {
                self.tool.options(request)
            } else {
                vec![fill(template)]
            }
        });
        let cwd = self
            .config
            .cwd
            .as_ref()
            .map_or(default_cwd.to_owned(), |cwd| self.base.join(fill(cwd)));
        let program = self.program(words.next().unwrap_or_default());
        Command { program, args: words.collect(), ..self.tool.command(&cwd) }
    }

    fn compile_templates(&self, request: &Request) -> Option<&Vec<Template>> {
        let needs_program = request.spec.run().is_some() || !request.spec.binary.is_empty();
        self.config
            .compile_only
            .as_ref()
            .filter(|_| !needs_program)
            .or(self.config.compile.as_ref())
    }
}

impl Toolchain for Configured {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (name, folder) = (&self.tool.identity.name, request.job.case.folder());
        let compile = self.compile_templates(request);
        let takes_options = compile
            .into_iter()
            .chain(&self.config.run)
            .flatten()
            .any(|t| t.mentions(Placeholder::Opts));
        if !takes_options && !self.tool.options(request).is_empty() {
            return Err(NoPlan::Unsupported(format!(
                "toolchain {name} has no {{opts}} to take the options"
            )));
        }
        let mut plan = Plan::default();
        let executable = self.tool.executable(request);
        let run = match &self.config.run {
            Some(run) => self.command(run, request, folder),
            None => Command { program: executable.clone(), ..self.command(&[], request, folder) },
        };
        let role = if compile.is_some() { Role::Run } else { Role::Interpret };
        match compile {
            Some(compile) => {
                plan.push(Role::Compile, self.command(compile, request, &self.tool.root))
            }
            None if matches!(request.spec.goal, Goal::Build) => {
                return Err(NoPlan::Skip(format!(
                    "{name} cannot compile a file without running it"
                )));
            }
            None => {}
        }
        // A compile that does not mention `{exe}` leaves what it likes, for `run` to find.
        if compile.is_some_and(|c| c.iter().any(|t| t.mentions(Placeholder::Exe)))
            || self.config.run.is_none()
        {
            plan.products.push(executable);
        }
        if let Some(assembly) =
            self.config.assembly.as_ref().filter(|_| !request.spec.assembly.is_empty())
        {
            plan.push(Role::Compile, self.command(assembly, request, &self.tool.root));
            plan.assembly = Some(self.value(Placeholder::Asm, request).into());
        }
        self.tool.plan_run(request, &mut plan, role, run);
        Ok(plan)
    }

    fn read_build(&self, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        let usual = pattern!(
            r"^(?<file>\S.*?):(?<line>\d+):(?:\d+:)? (?i:(?<severity>fatal error|error|warning|note|hint)): (?<message>.*)"
        );
        let diagnostic =
            self.config.diagnostic_pattern.as_ref().map_or(usual, |pattern| &pattern.0);
        let crash = self.config.crash_pattern.as_ref();
        let crash = crash.map_or(pattern!(r"(?i)internal compiler error"), |pattern| &pattern.0);
        let mut signs = Signs::default();
        output::for_each_message(finished, |line| match diagnostic.captures(line) {
            _ if crash.is_match(line) => note(&mut signs.crash, line),
            Some(found) => signs.report.add(output::diagnostic(&found)),
            None => signs.note_other(line),
        })?;
        let rejects = self.config.reject_codes.as_deref().unwrap_or(&[1]).contains(&code);
        let crashed = signs.crash.is_some();
        let mut report = signs.conclude(code, rejects, self.config.diagnostic_pattern.is_none());
        // An interpreter's other exit codes are the program's own.
        if self.config.compile.is_none() && !crashed && report.status != BuildStatus::Rejected {
            report.status = BuildStatus::Accepted;
        }
        Ok(report)
    }

    fn caching(&self) -> Option<&dyn Caching> {
        Some(self)
    }
}
