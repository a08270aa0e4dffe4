//! Plain data that the other layers pass to one another.

mod build;
mod case;
mod check;
mod id;
mod job;
mod outcome;
mod plan;
mod shard;
mod source;
mod spec;
mod subtest;
mod target;

pub(crate) use build::{Binary, BuildReport, BuildStatus, Built, Diagnostic, Severity};
pub(crate) use case::{Prerequisite, TestCase};
pub(crate) use check::{Check, CheckKind, CheckPattern, PatternPiece, Variables, single_spaced};
pub(crate) use id::TestId;
pub(crate) use job::{Job, NestedFilter, Work};
pub(crate) use outcome::{Diff, Outcome, Phase, Reason, Verdict};
pub(crate) use plan::{DirectoryDependence, Placement, Plan, Role, Step};
pub(crate) use shard::Shard;
pub(crate) use source::{
    CommentExpectation, Conventions, HeaderDiagnostic, Language, Level, Outline, Packages,
    SourceKind,
};
pub(crate) use spec::{
    ActiveFlag, CompilerOption, Condition, ExpectedDiagnostic, ExpectedExit, ExpectedText, Goal,
    KnownBug, NamedFile, Normalizer, Place, RunSpec, Spec, Substrings, Timeout, Trace,
};
pub(crate) use subtest::{HarnessReport, SubtestReport, SubtestStatus};
pub(crate) use target::{Identity, Target, Version};
