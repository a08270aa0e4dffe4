//! The mvm interpreter.

use std::io;

use super::command::{identify, plan_package};
use super::{harness, output};
use crate::model::{BuildReport, Goal, HarnessReport, Plan, Role, SourceKind};
use crate::process::ProcessOutput;
use crate::toolchain::{NoPlan, Request, Tool, Toolchain};

pub(super) struct Mvm(Tool);

impl Mvm {
    pub(super) fn open(tool: Tool) -> Result<Mvm, String> {
        identify(tool).map(Mvm)
    }
}

impl Toolchain for Mvm {
    fn tool(&self) -> &Tool {
        &self.0
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (Mvm(tool), case) = (self, &request.job.case);
        let command = tool.command(case.directory());
        if case.kind == SourceKind::Package {
            return plan_package(
                tool,
                request,
                command.args(["test", "-v", "."]).args(tool.options(request)),
            );
        } else if matches!(request.spec.goal, Goal::Build) {
            return Err(NoPlan::Skip("mvm cannot compile a file without running it".into()));
        }
        let mut plan = Plan::default();
        let run = command.arg("run").args(tool.options(request)).arg(&case.path).split_streams();
        tool.plan_run(request, &mut plan, Role::Interpret, run);
        Ok(plan)
    }

    fn read_build(
        &self,
        request: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> io::Result<BuildReport> {
        let (mut report, case) = (output::read_mvm(code, finished), &request.job.case);
        // A program can print what looks like a compile error, and exit 1.
        let has_run = case.kind != SourceKind::Package && !finished.stdout.start().is_empty();
        for error in &mut report.diagnostics {
            error.counts_only_if_expected |=
                has_run || !case.directory().join(&error.file).exists();
        }
        Ok(report)
    }

    fn read_harness(&self, finished: &ProcessOutput) -> io::Result<HarnessReport> {
        harness::read(finished)
    }

    fn error_text(&self, finished: &ProcessOutput) -> Vec<u8> {
        output::mvm_error_text(finished)
    }
}
