//! Free Pascal and its forks.

mod compiler;
mod dotest;
pub(crate) mod language;
mod link;
pub(crate) mod output;
pub(crate) mod patch;
mod plan;
mod selection;

use std::io;
use std::path::{Path, PathBuf};

use super::{BuiltIn, Descriptor, NoPlan, Request, Setup, Tool, Toolchain, is_named};
use crate::model::{
    BuildReport, DirectoryDependence, Placement, Plan, Role, SourceKind, Step, Target,
};
use crate::process::{Command, Environment, ProcessOutput};
use compiler::Fpc;
use dotest::Passes;
use selection::Selectors;

inventory::submit!(BuiltIn(TOOLCHAINS));

const TOOLCHAINS: &[Descriptor] = &[Descriptor {
    name: "fpc",
    help: "The Pascal compiler [default: fpc]",
    install: "install Free Pascal from https://www.freepascal.org or with your package manager, or give --fpc=PATH",
    language: language::language,
    open: |program, setup| Ok(Box::new(open(program, setup)?)),
    recognises: |program, _| {
        is_named(program, "fpc")
            || program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ppc"))
    },
    real_compiler: Some(compiler::real_compiler),
    dialect: Some(dotest::DIALECT),
    samples: &[
        ("pascal/hello.pp", include_str!("samples/hello.pp")),
        ("pascal/rejected.pp", include_str!("samples/rejected.pp")),
    ],
}];

fn open(program: PathBuf, setup: &Setup) -> Result<Fpc, String> {
    let mut fpc = Fpc::open(program, setup)?;
    if let Some(root) = setup.dialect_root {
        fpc.dotest = Some(dotest::locate(&fpc, root, &setup.settings.units)?);
    }
    Ok(fpc)
}

impl Toolchain for Fpc {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn setup(&self) -> Plan {
        self.dotest.as_ref().map(|paths| dotest::setup(self, paths)).unwrap_or_default()
    }

    /// dotest's conditions do not look at a test's own options.
    fn target(&self, request: &Request) -> Target {
        let options = if self.dotest.is_some() {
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
        // To see whether a directory exists, fpc lists its parent, which may hold other tests. The
        // cache must not depend on their contents.
        let directory_dependence = if self.is_script {
            DirectoryDependence::EntryStamps
        } else {
            DirectoryDependence::EntryNamesAndKinds
        };
        let mut plan = Plan {
            intermediates: &["o", "a", "ppu", "res"],
            directory_dependence,
            ..Plan::default()
        };
        plan::plan_build(self, request, &mut plan)
            .map_err(|error| NoPlan::Unsupported(error.to_string()))?;
        let cwd = if self.dotest.is_some() { request.work } else { request.job.case.directory() };
        let program = Command::new(&plan.products[0], cwd);
        self.tool.plan_run(request, &mut plan, Role::Run, program);
        if self.dotest.is_some() {
            // dotest's programs get the user's locale.
            let programs = plan.steps.iter_mut().filter(|step| step.role == Role::Run);
            programs.for_each(|step| step.command.environment = Environment::Inherited);
            // That suite also names files that only a remote run would need.
            plan.files
                .retain(|file| !matches!(file, Placement::Copy { from, .. } if !from.exists()));
        }
        Ok(plan)
    }

    fn read_build(
        &self,
        _: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> io::Result<BuildReport> {
        output::read_build(code, finished)
    }

    fn readable(&self, line: &[u8]) -> Option<Vec<u8>> {
        output::is_banner(line).then(Vec::new)
    }

    fn version_stamp(&self, piece: &[u8]) -> Option<std::ops::Range<usize>> {
        output::version_stamp(piece)
    }

    fn steps_without_link(&self, request: &Request, steps: &[Step]) -> Option<Vec<Step>> {
        let Request { job, spec, .. } = request;
        let links_a_program = job.case.kind == SourceKind::Program
            && !spec.goal.wants_rejection()
            && Passes::of(spec) == Passes::default();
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
