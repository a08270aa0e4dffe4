//! Go, under the mvm interpreter or the real compiler.

pub mod harness;
pub mod output;

use std::io;

use super::{NoPlan, Request, Tool, Toolchain};
use crate::model::{BuildReport, Ends, ExpectedText, Form, Goal, HarnessReport, Plan, Role, Work};
use crate::process::{Command, Finished};

pub struct Mvm(Tool);
pub struct Go(Tool);

impl Mvm {
    pub(super) fn open(tool: Tool) -> Result<Mvm, String> {
        identify(tool).map(Mvm)
    }
}

impl Go {
    pub(super) fn open(tool: Tool) -> Result<Go, String> {
        identify(tool).map(Go)
    }
}

fn identify(mut tool: Tool) -> Result<Tool, String> {
    // Nothing is downloaded unless the user's environment asks for it.
    for (name, value) in [("GOPROXY", "off"), ("GOTOOLCHAIN", "local")] {
        if std::env::var_os(name).is_none_or(|value| value.is_empty()) {
            tool.env.insert(0, (name.into(), value.into()));
        }
    }
    let target = output::read_version(&tool.ask(&["version"])?);
    tool.identity.target = target.ok_or("its `version` does not name a system")?;
    Ok(tool)
}

/// `test -v` on a folder. With nothing to run, that only compiles it.
fn plan_package(tool: &Tool, request: &Request, command: Command) -> Result<Plan, NoPlan> {
    let job = request.job;
    let mut command = command.args(tool.options(request));
    let mut plan = Plan::default();
    if job.work == Work::File {
        plan.push(Role::Compile, command.args(["-run", "^$"]));
        return Ok(plan);
    }
    command = command.args(&tool.test_args);
    if let Some(names) = job.subset() {
        command = command.arg("-run").arg(format!("^({})$", names.join("|")));
    }
    plan.push(Role::Harness, command);
    Ok(plan)
}

impl Toolchain for Mvm {
    fn tool(&self) -> &Tool {
        &self.0
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (Mvm(tool), case) = (self, &request.job.case);
        let command = tool.command(case.folder());
        if case.form == Form::Package {
            return plan_package(tool, request, command.args(["test", "-v", "."]));
        } else if matches!(request.spec.goal, Goal::Build) {
            return Err(NoPlan::Skip("mvm cannot compile a file without running it".into()));
        }
        let mut plan = Plan::default();
        let run = command.arg("run").args(tool.options(request)).arg(&case.path).split_streams();
        tool.plan_run(request, &mut plan, Role::Interpret, run);
        Ok(plan)
    }

    fn read_build(&self, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        Ok(output::read_mvm(code, finished))
    }

    fn read_harness(&self, finished: &Finished) -> io::Result<HarnessReport> {
        harness::read(finished)
    }

    fn error_text(&self, finished: &Finished) -> Vec<u8> {
        output::mvm_error_text(finished)
    }
}

impl Toolchain for Go {
    fn tool(&self) -> &Tool {
        &self.0
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (Go(tool), case) = (self, &request.job.case);
        // Go's own temporary folder would outlive a timeout.
        let mut command = tool.command(case.folder()).env("GOTMPDIR", request.work);
        if case.form == Form::Package {
            if std::env::var_os("GO111MODULE").is_none() {
                // Lets a folder without a `go.mod` be tested.
                command = command.env("GO111MODULE", "auto");
            }
            // `-count=1` keeps Go from answering with a remembered verdict.
            return plan_package(tool, request, command.args(["test", "-v", "-count=1", "."]));
        }
        let mut plan = Plan { products: vec![tool.executable(request)], ..Plan::default() };
        let build = command.args(["build", "-o"]).arg(&plan.products[0]);
        plan.push(Role::Compile, build.args(tool.options(request)).arg(&case.path));
        let program = Command::new(&plan.products[0], case.folder());
        tool.plan_run(request, &mut plan, Role::Run, program);
        // `println` writes to standard error here, and the comments expect it among the output.
        if let (Some(run), Some(step)) = (request.spec.run(), plan.steps.last_mut()) {
            let by_comment = matches!(run.stdout, Some(ExpectedText::Exact(_)))
                || matches!(run.ends, Ends::WithError(_));
            step.command.split &= !by_comment || run.stderr.is_some();
        }
        Ok(plan)
    }

    fn read_build(&self, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        output::read_go(code, finished)
    }

    fn read_harness(&self, finished: &Finished) -> io::Result<HarnessReport> {
        harness::read(finished)
    }
}
