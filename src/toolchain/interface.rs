//! What every toolchain implements.

use std::path::Path;

use super::{Request, Tool};
use crate::model::{BuildReport, HarnessReport, Plan, Step, Target, Trace};
use crate::process::{Command, ProcessOutput};

#[derive(Debug)]
pub(crate) enum NoPlan {
    Skip(String),
    /// The test asks for something that this toolchain cannot do.
    Unsupported(String),
}

pub(crate) trait Toolchain: Send + Sync {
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

    /// Classifies the output of a compiler that exited with `code`.
    fn read_build(
        &self,
        request: &Request,
        code: i32,
        finished: &ProcessOutput,
    ) -> std::io::Result<BuildReport>;

    /// How the logs show a line of the compiler's output, if not as it is. Empty leaves it out.
    fn readable(&self, _line: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn read_harness(&self, _: &ProcessOutput) -> std::io::Result<HarnessReport> {
        Ok(HarnessReport::default())
    }

    /// The value that a traced function returned, or what went wrong.
    fn read_trace(&self, _: &Trace, _: &ProcessOutput) -> Result<String, String> {
        Err("this toolchain cannot trace".into())
    }

    /// Where a piece of a built file names the compiler's version or date. `compare` leaves that
    /// out.
    fn version_stamp(&self, _piece: &[u8]) -> Option<std::ops::Range<usize>> {
        None
    }

    /// The text that an `Error:` comment is matched against.
    fn error_text(&self, finished: &ProcessOutput) -> Vec<u8> {
        finished.excerpt()
    }

    /// The build steps, changed so that the last one stops before it links. The link is then a step
    /// of its own, which the cache can skip when a rebuilt compiler generates the same code.
    fn steps_without_link(&self, _: &Request, _steps: &[Step]) -> Option<Vec<Step>> {
        None
    }

    /// The link that `compile` left to do in `work`.
    fn deferred_link(&self, _work: &Path, _compile: &Command) -> Option<Command> {
        None
    }
}
