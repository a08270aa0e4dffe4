//! A toolchain describes commands and reads what its tools print. It runs no test and
//! gives no verdict.

mod configured;
pub mod fpc;
pub mod go;
pub mod mettle;
mod output;
mod set;
mod tool;

use std::path::Path;

pub use set::{Setting, Toolchains, Unavailable, open, programs};
pub use tool::{Identity, Tool};

use crate::config::Normalizer;
use crate::model::{
    BuildReport, HarnessReport, Job, Plan, Prerequisite, Spec, Step, Target, Trace,
};
use crate::process::{Command, Finished};

/// One job, and the folder that it may write to.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub job: &'a Job,
    pub spec: &'a Spec,
    pub work: &'a Path,
    /// Earlier tests whose products this one uses, in the order to build them.
    pub prerequisites: &'a [Prerequisite],
}

#[derive(Debug)]
pub enum NoPlan {
    Skip(String),
    /// The test asks for something that this toolchain cannot do.
    Unsupported(String),
}

pub trait Toolchain: Send + Sync {
    fn tool(&self) -> &Tool;

    /// What to do once before the first test.
    fn setup(&self) -> Plan {
        Plan::default()
    }

    /// What the job is built for, which its options may change.
    fn target(&self, _: &Request) -> Target {
        self.tool().identity.target.clone()
    }

    fn plan(&self, request: &Request) -> Result<Plan, NoPlan>;

    /// What the compiler made of the source, given that it exited with `code`.
    fn read_build(
        &self,
        request: &Request,
        code: i32,
        finished: &Finished,
    ) -> std::io::Result<BuildReport>;

    /// How the logs show a line of the compiler's output, if not as it is. Empty leaves it out.
    fn readable(&self, _line: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn read_harness(&self, _: &Finished) -> std::io::Result<HarnessReport> {
        Ok(HarnessReport::default())
    }

    /// The value that a traced function returned, or what went wrong.
    fn read_trace(&self, _: &Trace, _: &Finished) -> Result<String, String> {
        Err("this toolchain cannot trace".into())
    }

    /// Rewrites of a program's output, and of what is expected of it.
    fn normalizers(&self) -> &[Normalizer] {
        &[]
    }

    /// The text that a Go `Error:` comment is matched against.
    fn error_text(&self, finished: &Finished) -> Vec<u8> {
        finished.excerpt()
    }

    /// The build steps, changed so that the last one stops before it links. The link is then a step
    /// of its own, which the cache can skip when a rebuilt compiler generates the same code.
    fn without_link(&self, _: &Request, _steps: &[Step]) -> Option<Vec<Step>> {
        None
    }

    /// The link that `compile` left to do in `work`.
    fn deferred_link(&self, _work: &Path, _compile: &Command) -> Option<Command> {
        None
    }
}
