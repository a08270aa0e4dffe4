//! Mettle: built programs, `@test` functions and traced functions.

pub(crate) mod language;
pub(crate) mod output;

use std::io;
use std::path::PathBuf;

use super::{BuiltIn, Descriptor, NoPlan, Request, Tool, Toolchain, is_named, target};
use crate::model::{BuildReport, BuildStatus, HarnessReport, Plan, Role, SourceKind, Trace, Work};
use crate::pattern;
use crate::process::{Command, ProcessOutput};

inventory::submit!(BuiltIn(TOOLCHAINS));

const TOOLCHAINS: &[Descriptor] = &[Descriptor {
    name: "mettle",
    help: "The Mettle compiler [default: mettle]",
    install: "build it from github.com/suidvandiewereld/Mettle or give --mettle=PATH",
    language: language::language,
    open: |program, setup| Ok(Box::new(Mettle::open(Tool::new("mettle", program, setup)?)?)),
    recognises: |program, _| is_named(program, "mettle"),
    real_compiler: None,
    dialect: None,
    samples: &[("mettle/hello.mettle", include_str!("samples/hello.mettle"))],
}];

struct Mettle {
    tool: Tool,
}

impl Mettle {
    pub(super) fn open(mut tool: Tool) -> Result<Mettle, String> {
        let target = output::read_version(&tool.capture_stdout(&["--version"])?);
        tool.identity.target =
            target.ok_or("its --version does not name a version and a target")?;
        Ok(Mettle { tool })
    }

    /// The places where Mettle looks for `stdlib` or `runtime`.
    fn search_paths_for(&self, name: &str) -> [PathBuf; 3] {
        let directory = crate::files::directory_of(&self.tool.real_path);
        [crate::files::directory_of(directory), directory, &self.tool.root]
            .map(|home| home.join(name))
    }

    fn command(&self) -> Command {
        self.tool.command(&self.tool.root)
    }

    fn plan_trace(&self, request: &Request, trace: &Trace, plan: &mut Plan) -> Result<(), NoPlan> {
        // Mettle reads a non-number as 0, `010` as octal and `0x1e` as a float.
        let decimal = pattern!(r"^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$");
        if let Some(arg) = trace.args.iter().find(|arg| !decimal.is_match(arg.as_bytes())) {
            return Err(NoPlan::Unsupported(format!(
                "%TRACE takes plain decimal numbers, not `{arg}`"
            )));
        }
        let command = self.command().arg("trace").arg(&request.job.case.path).arg(&trace.function);
        plan.push(Role::Trace, command.args(&trace.args).split_streams());
        Ok(())
    }
}

impl Toolchain for Mettle {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let Request { job, spec, .. } = *request;
        let (source, options) = (&job.case.path, self.tool.options(request));
        let mut plan = Plan { intermediates: &["o"], ..Plan::default() };
        if job.work != Work::File {
            // Every `@test` function runs, even if only some are selected. Mettle's filter takes
            // only one substring, and the functions are quick.
            let command = self.command().arg("test").arg(source).args(options);
            plan.push(Role::Harness, command.args(&self.tool.test_args).split_streams());
            return Ok(plan);
        }
        // testtool names the product, because Mettle derives the object file's name by replacing an
        // extension.
        let suffix = target::executable_suffix(&self.tool.identity.target.os);
        let links = job.case.kind == SourceKind::Program
            && (spec.run().is_some() || !spec.binary.is_empty());
        let product =
            request.work.join(if links { format!("program{suffix}") } else { "program.o".into() });
        // The source comes first, or an unknown option would be taken for it.
        let compile = self.command().arg(source).args(links.then_some("--build"));
        plan.push(Role::Compile, compile.arg("-o").arg(&product).args(options));
        if let Some(trace) = &spec.trace {
            self.plan_trace(request, trace, &mut plan)?;
        }
        self.tool.plan_run(
            request,
            &mut plan,
            Role::Run,
            Command::new(&product, job.case.directory()),
        );
        plan.products.push(product);
        Ok(plan)
    }

    fn read_build(
        &self,
        _: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> io::Result<BuildReport> {
        let mut report = output::read_build(code, finished)?;
        if report.errors().any(|error| error.code == "E0006" && error.message.contains("std/"))
            && !self.search_paths_for("stdlib").iter().any(|home| home.is_dir())
        {
            report.status = BuildStatus::Broken("mettle has no stdlib directory beside it".into());
        }
        Ok(report)
    }

    fn read_harness(&self, finished: &ProcessOutput) -> io::Result<HarnessReport> {
        output::read_tests(finished)
    }

    fn read_trace(&self, trace: &Trace, finished: &ProcessOutput) -> Result<String, String> {
        output::read_trace(trace, finished)
    }
}
