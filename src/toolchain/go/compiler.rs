//! The Go compiler.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::build_cache::BuildCache;
use super::command::{identify, plan_package};
use super::{harness, output};
use crate::digest::{self, DigestBuilder};
use crate::model::{
    BuildReport, ExpectedExit, ExpectedText, HarnessReport, Plan, Role, SourceKind, Work,
};
use crate::process::{Command, ProcessOutput};
use crate::toolchain::{NoPlan, Request, Tool, Toolchain, target};

pub(super) struct Go {
    tool: Tool,
    cache: BuildCache,
    /// The `-gcflags` in `GOFLAGS`. They are repeated on the command line, because testtool's own
    /// `-gcflags` would replace them.
    inherited_flags: Vec<OsString>,
}

impl Go {
    pub(super) fn open(tool: Tool) -> Result<Go, String> {
        let mut tool = identify(tool)?;
        let answer =
            tool.capture_stdout(&["env", "GOOS", "GOARCH", "GOTOOLDIR", "GOCACHE", "GOFLAGS"])?;
        let [os, cpu, tools, go_cache, flags @ ..] = &answer.lines().collect::<Vec<_>>()[..] else {
            return Err("its `env` does not name its target and directories".into());
        };
        let version = std::mem::take(&mut tool.identity.target.version);
        tool.identity.target = crate::model::Target { version, ..target::named(os, cpu) };

        // `go` is only a driver, so the digest also covers the tools that it runs.
        let mut digest = DigestBuilder::default();
        digest.add(&tool.identity.digest);
        for name in ["compile", "asm", "link"] {
            let path = Path::new(tools).join(name).with_extension(std::env::consts::EXE_EXTENSION);
            tool.add_part(&path);
            digest.add(digest::digest_of_file(&path).unwrap_or_default());
        }
        tool.identity.digest = digest::hex(&digest.digest());
        let cache = BuildCache::open(go_cache.as_ref(), &tool.identity.digest)
            .map_err(|error| error.to_string())?;
        tool.env.push(("GOCACHE".into(), cache.directory.clone().into()));
        let flags = flags.iter().flat_map(|flags| flags.split(' '));
        let inherited_flags =
            flags.filter(|flag| flag.starts_with("-gcflags=")).map(Into::into).collect();
        Ok(Go { tool, cache, inherited_flags })
    }

    /// Without `-e` the compiler stops after ten errors. A later `-gcflags` replaces an earlier
    /// one, so `-e` is added to each.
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
                self.tool.command(&self.cache.directory).args(["build", "testing"]),
            );
        }
        plan
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan> {
        let (tool, case) = (&self.tool, &request.job.case);
        // Go's own temporary directory would outlive a timeout.
        let mut command = tool.command(case.directory()).env("GOTMPDIR", request.work);
        if case.kind == SourceKind::Package {
            if std::env::var_os("GO111MODULE").is_none() {
                // Lets a directory without a `go.mod` be tested.
                command = command.env("GO111MODULE", "auto");
            }
            // `-count=1` keeps Go from answering with a remembered verdict. vet is no part of the
            // compiler.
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
        let program = Command::new(&plan.products[0], case.directory());
        tool.plan_run(request, &mut plan, Role::Run, program);
        // Go's `println` writes to standard error, but an `Output:` or `Error:` comment expects
        // that text too, so the two streams are merged.
        if let (Some(run), Some(step)) = (request.spec.run(), plan.steps.last_mut()) {
            let by_comment = matches!(run.stdout, Some(ExpectedText::Exact(_)))
                || matches!(run.expected_exit, ExpectedExit::Error(_));
            step.command.split &= !by_comment || run.stderr.is_some();
        }
        Ok(plan)
    }

    fn read_build(
        &self,
        _: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> io::Result<BuildReport> {
        output::read_go(code, finished)
    }

    fn read_harness(&self, finished: &ProcessOutput) -> io::Result<HarnessReport> {
        harness::read_json(finished)
    }
}
