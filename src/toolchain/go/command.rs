//! What mvm and `go` have in common on the command line.

use super::output;
use crate::model::{NestedFilter, Plan, Role, Work};
use crate::process::{Command, Environment};
use crate::toolchain::{NoPlan, Request, Tool};

pub(super) fn identify(mut tool: Tool) -> Result<Tool, String> {
    // Nothing is downloaded unless the user's environment asks for it.
    for (name, value) in [("GOPROXY", "off"), ("GOTOOLCHAIN", "local")] {
        if std::env::var_os(name).is_none_or(|value| value.is_empty()) {
            tool.env.insert(0, (name.into(), value.into()));
        }
    }
    let target = output::read_version(&tool.capture_stdout(&["version"])?);
    tool.identity.target = target.ok_or("its `version` does not name a system")?;
    Ok(tool)
}

/// Completes `command`, which tests a package. For `Work::File` it selects no test function, so the
/// package is only compiled.
pub(super) fn plan_package(
    tool: &Tool,
    request: &Request,
    mut command: Command,
) -> Result<Plan, NoPlan> {
    let job = request.job;
    let mut plan = Plan { never_cached: true, ..Plan::default() };
    command.environment = Environment::Neutral;
    if job.work == Work::File {
        plan.push(Role::Compile, command.args(["-run", "^$"]));
        return Ok(plan);
    }
    command = command.args(&tool.test_args);
    if let (Some(nested), Work::Subtests(names)) = (&job.nested, &job.work) {
        let (name, end) = match nested {
            NestedFilter::Exactly(name) => (name, "$"),
            NestedFilter::StartingWith(start) => (start, ""),
        };
        let levels: String =
            name.split('/').map(|level| format!("/(?i)^{}{end}", regex::escape(level))).collect();
        command = command.arg("-run").arg(format!("^{}${levels}", names.join("")));
    } else if let Some(names) = job.subset() {
        command = command.arg("-run").arg(format!("^({})$", names.join("|")));
    }
    plan.push(Role::Harness, command);
    Ok(plan)
}
