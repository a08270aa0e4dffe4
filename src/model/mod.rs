//! Plain data that the other layers pass to one another.

mod build;
mod case;
mod id;
mod job;
mod outcome;
mod plan;
mod spec;

pub use build::{Binary, BuildReport, BuildStatus, Built, Diagnostic, Severity};
pub use case::{
    Dialect, Finding, Form, Gravity, Language, LanguageKind, Prerequisite, Strings, Syntax,
    TestCase,
};
pub use id::TestId;
pub use job::{Job, Work};
pub use outcome::{HarnessReport, Outcome, PartReport, PartStatus, Phase, Reason, Verdict};
pub use plan::{Placement, Plan, Role, Step};
pub use spec::{
    Check, CheckKind, CompilerOption, Condition, Ends, ExpectedDiagnostic, ExpectedText, Goal,
    KnownBug, Passes, Place, RunSpec, Spec, Substrings, Target, Timeout, Trace, Version,
};
