//! Go, under the mvm interpreter or the real compiler.

mod build_cache;
pub mod harness;
pub mod output;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use build_cache::BuildCache;

use super::{NoPlan, Request, Tool, Toolchain, tool};
use crate::cache::{self, Key};
use crate::model::{BuildReport, Ends, ExpectedText, Form, Goal, HarnessReport, Plan, Role, Work};
use crate::process::{Command, Environment, Finished};

pub struct Mvm(Tool);
pub struct Go {
    tool: Tool,
    cache: BuildCache,
    /// The `-gcflags` in `GOFLAGS`, which ours on the command line would replace.
    inherited_flags: Vec<OsString>,
}

impl Mvm {
    pub(super) fn open(tool: Tool) -> Result<Mvm, String> {
        identify(tool).map(Mvm)
    }
}

impl Go {
    pub(super) fn open(tool: Tool) -> Result<Go, String> {
        let mut tool = identify(tool)?;
        let answer = tool.ask(&["env", "GOOS", "GOARCH", "GOTOOLDIR", "GOCACHE", "GOFLAGS"])?;
        let [os, cpu, tools, go_cache, flags @ ..] = &answer.lines().collect::<Vec<_>>()[..] else {
            return Err("its `env` does not name its target and folders".into());
        };
        let version = std::mem::take(&mut tool.identity.target.version);
        tool.identity.target = crate::model::Target { version, ..tool::target(os, cpu) };

        // `go` is only the driver of these.
        let mut digest = Key::default();
        digest.add(&tool.identity.digest);
        for name in ["compile", "asm", "link"] {
            let path = Path::new(tools).join(name).with_extension(std::env::consts::EXE_EXTENSION);
            tool.add_part(&path);
            digest.add(cache::digest_of_file(&path).unwrap_or_default());
        }
        tool.identity.digest = cache::hex(&digest.digest());
        let cache = BuildCache::open(go_cache.as_ref(), &tool.identity.digest)
            .map_err(|error| error.to_string())?;
        tool.env.push(("GOCACHE".into(), cache.folder.clone().into()));
        let flags = flags.iter().flat_map(|flags| flags.split(' '));
        let inherited_flags =
            flags.filter(|flag| flag.starts_with("-gcflags=")).map(Into::into).collect();
        Ok(Go { tool, cache, inherited_flags })
    }

    /// Without `-e` the compiler stops after ten errors. A later `-gcflags` replaces an earlier
    /// one, so each gets it.
    fn options(&self, request: &Request) -> Vec<OsString> {
        let mut options = [self.inherited_flags.clone(), self.tool.options(request)].concat();
        let mut is_value = false;
        for option in &mut options {
            let name = option.to_string_lossy().trim_start_matches('-').to_owned();
            if is_value || name.starts_with("gcflags=") {
                option.push(" -e");
            }
            is_value = name == "gcflags";
        }
        options.insert(0, "-gcflags=-e".into());
        options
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
fn plan_package(tool: &Tool, request: &Request, mut command: Command) -> Result<Plan, NoPlan> {
    let job = request.job;
    let mut plan = Plan { never_cached: true, ..Plan::default() };
    command.environment = Environment::Neutral;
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
        finished: &Finished,
    ) -> io::Result<BuildReport> {
        let (mut report, case) = (output::read_mvm(code, finished), &request.job.case);
        // A program can print what looks like a compile error, and exit 1.
        let has_run = case.form != Form::Package && !finished.stdout.start().is_empty();
        for error in &mut report.diagnostics {
            error.must_be_named |= has_run || !case.folder().join(&error.file).exists();
        }
        Ok(report)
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
        &self.tool
    }

    /// Compiles the standard library once, so that the first tests do not time out doing it.
    fn setup(&self) -> Plan {
        let mut plan = Plan::default();
        if self.cache.is_empty {
            plan.push(
                Role::Prepare,
                self.tool.command(&self.cache.folder).args(["build", "testing"]),
            );
        }
        plan
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (tool, case) = (&self.tool, &request.job.case);
        // Go's own temporary folder would outlive a timeout.
        let mut command = tool.command(case.folder()).env("GOTMPDIR", request.work);
        if case.form == Form::Package {
            if std::env::var_os("GO111MODULE").is_none() {
                // Lets a folder without a `go.mod` be tested.
                command = command.env("GO111MODULE", "auto");
            }
            // `-count=1` keeps Go from answering with a remembered verdict. vet is no part of the compiler.
            let format = (request.job.work != Work::File).then_some("-json");
            let command = command.arg("test").args(format).args(["-count=1", "-vet=off", "."]);
            return plan_package(tool, request, command.args(self.options(request)));
        }
        let mut plan = Plan {
            products: vec![tool.executable(request)],
            never_cached: true,
            ..Plan::default()
        };
        let build = command.args(["build", "-o"]).arg(&plan.products[0]);
        plan.push(Role::Compile, build.args(self.options(request)).arg(&case.path));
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

    fn read_build(&self, _: &Request, code: i32, finished: &Finished) -> io::Result<BuildReport> {
        output::read_go(code, finished)
    }

    fn read_harness(&self, finished: &Finished) -> io::Result<HarnessReport> {
        harness::read_json(finished)
    }
}
