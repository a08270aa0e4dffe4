//! What to do for one test, as data. Running it, the cache, `--dry-run` and the
//! reproduction script all read the same plan.

use std::path::PathBuf;

use crate::process::Command;

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// Put in place before the first step.
    pub files: Vec<Placement>,
    /// Builds come first.
    pub steps: Vec<Step>,
    /// The built file is the first of these that exists.
    pub products: Vec<PathBuf>,
    /// When the built file is one of these, there is nothing to run.
    pub not_runnable: Vec<PathBuf>,
    pub assembly: Option<PathBuf>,
    /// Made by the `Precompile` steps, and not to be made again.
    pub precompiled: Vec<PathBuf>,
    /// Extensions of files that the build leaves and the program does not need.
    pub intermediates: &'static [&'static str],
    /// The build steps run test code, or use a cache of their own.
    pub never_cached: bool,
    pub directory_dependence: DirectoryDependence,
}

impl Plan {
    pub(crate) fn push(&mut self, role: Role, command: Command) {
        self.steps.push(Step { role, command });
    }

    /// The steps that build, and those after them.
    pub(crate) fn build_and_run_steps(&self) -> (&[Step], &[Step]) {
        let builds = |step: &Step| {
            matches!(
                step.role,
                Role::Prepare
                    | Role::Precompile
                    | Role::FeedbackCompile
                    | Role::Compile
                    | Role::Link
            )
        };
        self.steps.split_at(self.steps.partition_point(builds))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Placement {
    Write { to: PathBuf, contents: Vec<u8> },
    Copy { from: PathBuf, to: PathBuf },
}

impl Placement {
    pub(crate) fn target(&self) -> &PathBuf {
        let (Placement::Write { to, .. } | Placement::Copy { to, .. }) = self;
        to
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub role: Role,
    pub command: Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Builds or runs something that the test may need. How it ends does not matter.
    Prepare,
    /// Builds something that the test needs.
    Precompile,
    /// A compile for whole-program optimisation that only writes feedback for the next compile.
    FeedbackCompile,
    Compile,
    /// Links or otherwise processes the compiler's output. Its failure does not count as a
    /// rejection of the source.
    Link,
    /// Runs the built program.
    Run,
    /// Compiles and runs in one process.
    Interpret,
    /// Evaluates one function.
    Trace,
    /// Runs test functions and reports on each.
    Harness,
}

/// Which facts a build depends on when the compiler lists a directory and looks up each entry. The
/// cache records only those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DirectoryDependence {
    /// The compiler may compare file times, so an edit of any entry invalidates the build.
    #[default]
    EntryStamps,
    EntryNamesAndKinds,
}
