//! Any compiler or interpreter that `testtool.toml` describes.

mod output;
mod rustc_json;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{NoPlan, Request, Sample, Setup, Tool, Toolchain, target};
use crate::config::{Pattern, Placeholder, Template, ToolchainConfig};
use crate::memo::Memo;
use crate::model::{BuildReport, Goal, Plan, Role, Target};
use crate::process::{Command, ProcessOutput};
use crate::{pattern, text};
use output::Origin;

/// The sample tests for the preset toolchains.
pub(super) const SAMPLES: &[Sample] = &[
    ("c/hello.c", include_str!("samples/hello.c")),
    ("rust/hello.rs", include_str!("samples/hello.rs")),
];

pub(super) struct Configured {
    tool: Tool,
    config: ToolchainConfig,
    /// The directory of `testtool.toml`.
    base: PathBuf,
    /// The target for each `--target` option that has been seen.
    targets: Memo<Vec<OsString>, Target>,
}

impl Configured {
    pub(super) fn open(name: &str, program: PathBuf, setup: &Setup) -> Result<Configured, String> {
        let mut tool = Tool::new(name, program, setup)?;
        let (config, base) =
            (setup.config.toolchain(name).cloned().unwrap_or_default(), &setup.config.directory);
        if let Some(target) = &config.target {
            let (cpu, os) =
                target.split_once('-').ok_or("its `target` must be like aarch64-linux")?;
            tool.identity.target = target::named(os, cpu);
        }
        if let Some(args) = &config.version {
            let answer = tool.capture_stdout(&args.iter().map(String::as_str).collect::<Vec<_>>());
            let answer =
                if config.version_is_guessed { answer.unwrap_or_default() } else { answer? };
            tool.identity.target.version = answer.lines().next().unwrap_or_default().into();
        }
        // A compiler may be a script that the command passes to its interpreter.
        let words = config.commands().flatten().filter_map(Template::literal);
        words
            .map(|word| base.join(word))
            .filter(|path| path.is_file())
            .for_each(|path| tool.add_part(&path));
        let mut configured =
            Configured { tool, config, base: base.into(), targets: Memo::default() };
        configured.tool.identity.target = configured.target_with(configured.tool.run_options());
        Ok(configured)
    }

    /// Asks the compiler which target `options` select. If it cannot answer, the default target is
    /// assumed.
    fn target_with(&self, options: &[OsString]) -> Target {
        let usual = &self.tool.identity.target;
        let Some(query) =
            self.config.target_query.as_ref().filter(|_| self.config.target.is_none())
        else {
            return usual.clone();
        };
        let selects_target =
            |option: &OsString| pattern!(r"^--?target").is_match(option.as_encoded_bytes());
        let mut selectors = Vec::new();
        for (index, option) in
            options.iter().enumerate().filter(|(_, option)| selects_target(option))
        {
            let length = if option.as_encoded_bytes().contains(&b'=') { 1 } else { 2 };
            selectors = options[index..].iter().take(length).cloned().collect();
        }
        self.targets.get(&selectors, || {
            let command = self.tool.command(&self.tool.root).args(&selectors).args(query);
            let answer = crate::process::capture_stdout(&command, &self.tool.cancel)
                .map(crate::text::printable);
            let found = answer.ok().and_then(|answer| target::read(&answer));
            found.map_or(usual.clone(), |found| Target { version: usual.version.clone(), ..found })
        })
    }

    /// The job's options, with each option of `default_opt` exactly once: as the run or the test
    /// last gave it, or else with its default value.
    fn options(&self, request: &Request) -> Vec<OsString> {
        let mut options = self.tool.options(request);
        for default in self.config.default_opt.iter().flat_map(|words| &words.0) {
            let name = |option: &OsString| {
                option.as_encoded_bytes().split(|byte| *byte == b'=').next().map(<[u8]>::to_vec)
            };
            let mut last = vec![default.clone()];
            while let Some(at) = options.iter().position(|option| name(option) == name(default)) {
                let length = if options[at].as_encoded_bytes().contains(&b'=') { 1 } else { 2 };
                last = options.drain(at..options.len().min(at + length)).collect();
            }
            options.splice(..0, last);
        }
        options
    }

    /// Resolves the first word of a command. The compiler's name becomes the run's compiler, and a
    /// path is taken relative to `testtool.toml`.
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
        match placeholder {
            Placeholder::Program => self.tool.program.clone().into(),
            Placeholder::Exe => self.tool.executable(request).into(),
            Placeholder::Asm => request.work.join("assembly.s").into(),
            Placeholder::Depfile => request.work.join("inputs.d").into(),
            Placeholder::Tmp => request.work.into(),
            _ => placeholder.of_source(&request.job.case.path, &self.tool.root).unwrap_or_default(),
        }
    }

    fn command(&self, templates: &[Template], request: &Request, default_cwd: &Path) -> Command {
        let fill =
            |template: &Template| template.fill(|placeholder| self.value(placeholder, request));
        let mut words = templates.iter().flat_map(|template| {
            if template.mentions(Placeholder::Opts) {
                self.options(request)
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

    /// The commands that build the test. Only the first can reject it.
    fn build_commands(&self, request: &Request) -> &[Vec<Template>] {
        let needs_program = request.spec.run().is_some() || !request.spec.binary.is_empty();
        match (&self.config.compile_only, &self.config.compile) {
            (Some(command), _) if !needs_program => std::slice::from_ref(command),
            (_, Some(commands)) if request.spec.goal.wants_rejection() => &commands.0[..1],
            (_, Some(commands)) => &commands.0,
            (_, None) => &[],
        }
    }
}

impl Toolchain for Configured {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (name, directory) = (&self.tool.identity.name, request.job.case.directory());
        let compile = self.build_commands(request);
        let takes_options =
            compile.iter().chain(&self.config.run).flatten().any(|t| t.mentions(Placeholder::Opts));
        if !takes_options && !self.tool.options(request).is_empty() {
            return Err(NoPlan::Unsupported(format!(
                "toolchain {name} has no {{opts}} to take the options"
            )));
        }
        let mut plan = Plan { intermediates: &["d"], ..Plan::default() };
        let executable = self.tool.executable(request);
        let run = match &self.config.run {
            Some(run) => self.command(run, request, directory),
            None => {
                Command { program: executable.clone(), ..self.command(&[], request, directory) }
            }
        };
        let role = if compile.is_empty() { Role::Interpret } else { Role::Run };
        if compile.is_empty() && matches!(request.spec.goal, Goal::Build) {
            return Err(NoPlan::Skip(format!("{name} cannot compile a file without running it")));
        }
        for (index, command) in compile.iter().enumerate() {
            let role = if index == 0 { Role::Compile } else { Role::Link };
            plan.push(role, self.command(command, request, &self.tool.root));
        }
        // Without `{exe}` in the compile commands, testtool does not know which file they make, so
        // it expects none. The `run` command names that file itself.
        if compile.iter().flatten().any(|word| word.mentions(Placeholder::Exe))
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

    fn target(&self, request: &Request) -> Target {
        self.target_with(&self.tool.options(request))
    }

    fn read_build(
        &self,
        request: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> io::Result<BuildReport> {
        let runs_the_test = self.config.compile.is_none() && !request.spec.goal.wants_rejection();
        let origin = if runs_the_test { Origin::Program } else { Origin::Compiler };
        let mut report = output::read_build(&self.config, origin, code, finished)?;
        let names_files =
            |pattern: &Pattern| pattern.0.capture_names().any(|name| name == Some("file"));
        if !self.config.diagnostic_pattern.as_ref().is_none_or(names_files) {
            let unplaced =
                report.diagnostics.iter_mut().filter(|diagnostic| diagnostic.file.is_empty());
            unplaced.for_each(|diagnostic| diagnostic.file = text::path(&request.job.case.path));
        }
        Ok(report)
    }

    fn readable(&self, line: &[u8]) -> Option<Vec<u8>> {
        rustc_json::rendered(line).map(String::into_bytes)
    }
}
