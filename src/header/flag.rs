//! What a flag is: its row in a table, and one use of it in a header.

use std::path::Path;

use crate::model::{ActiveFlag, HeaderDiagnostic, RunSpec, Spec};
use crate::text;

/// Gives a flag its meaning. `None` when the value is unusable.
type Apply = fn(&mut Draft, &Flag) -> Option<()>;

/// Everything about one flag.
#[derive(Debug)]
pub(crate) struct FlagInfo {
    pub name: &'static str,
    pub help: &'static str,
    pub value: Value,
    pub shape: Shape,
    pub role: FlagRole,
    /// Giving the flag twice with different values is an error.
    pub is_single: bool,
    /// The only language that has it.
    pub language: Option<&'static str>,
    apply: Apply,
}

/// Whether a flag takes a value. The text is an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    None,
    Required(&'static str),
    Optional(&'static str),
}

/// How a value is written. This decides what quotes mean, and which following words are reported as
/// a likely continuation of the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// One word, such as a number.
    Word,
    /// Several words in quotes.
    Words,
    /// Options for the compiler.
    Options,
    /// Arguments for the program.
    Arguments,
    /// A text to search for. Quotes inside it are kept.
    Text,
    /// Texts to search for, with commas between them.
    Texts,
    /// Processors or systems, with commas between them.
    Targets,
    /// File names, with commas between them.
    Paths,
    /// A remark that nothing checks.
    Remark,
}

/// Which part of a test a flag is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FlagRole {
    Other,
    Rejects,
    BuildsOnly,
    ChecksAssembly,
    ChecksBinary,
    ChecksRun,
    RunInput,
}

impl FlagRole {
    /// Whether the flag implies that the test is rejected, only built, or run.
    pub(crate) fn sets_goal(self) -> bool {
        matches!(self, FlagRole::Rejects | FlagRole::BuildsOnly | FlagRole::ChecksRun)
    }
}

impl FlagInfo {
    /// A flag without a value or an effect, for the methods below to complete.
    pub(crate) const fn new(name: &'static str, help: &'static str) -> FlagInfo {
        FlagInfo {
            name,
            help,
            value: Value::None,
            shape: Shape::Word,
            role: FlagRole::Other,
            is_single: false,
            language: None,
            apply: |_, _| Some(()),
        }
    }

    pub(crate) const fn takes(self, shape: Shape, example: &'static str) -> FlagInfo {
        FlagInfo { value: Value::Required(example), shape, ..self }
    }

    pub(crate) const fn may_take(self, shape: Shape, example: &'static str) -> FlagInfo {
        FlagInfo { value: Value::Optional(example), shape, ..self }
    }

    pub(crate) const fn role(self, role: FlagRole) -> FlagInfo {
        FlagInfo { role, ..self }
    }

    pub(crate) const fn single(self) -> FlagInfo {
        FlagInfo { is_single: true, ..self }
    }

    pub(crate) const fn only_for(self, language: &'static str) -> FlagInfo {
        FlagInfo { language: Some(language), ..self }
    }

    pub(crate) const fn does(self, apply: Apply) -> FlagInfo {
        FlagInfo { apply, ..self }
    }

    /// `%TIMEOUT=10`.
    pub(crate) fn example(&self) -> String {
        match self.value {
            Value::None => format!("%{}", self.name),
            Value::Required(value) | Value::Optional(value) => format!("%{}={value}", self.name),
        }
    }
}

impl PartialEq for FlagInfo {
    fn eq(&self, other: &FlagInfo) -> bool {
        self.name == other.name
    }
}

/// The flag that a misspelt name was probably meant to be.
pub(crate) fn nearest(
    name: &[u8],
    known: impl IntoIterator<Item = &'static FlagInfo>,
) -> Option<&'static FlagInfo> {
    let name = std::str::from_utf8(name).ok().filter(|name| (3..32).contains(&name.len()))?;
    let name = name.to_ascii_uppercase();
    let distance = |info: &FlagInfo| strsim::damerau_levenshtein(&name, info.name);
    known
        .into_iter()
        .min_by_key(|info| distance(info))
        .filter(|info| distance(info) <= if info.name.len() <= 5 { 1 } else { 2 })
}

/// A flag as written in a header or a rule.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Flag {
    pub info: &'static FlagInfo,
    pub value: Vec<u8>,
    pub quoted: bool,
    pub line: u32,
}

/// Where a test is. Relative paths in its header are resolved from here.
#[derive(Clone, Copy)]
pub(crate) struct Location<'a> {
    pub source: &'a Path,
    /// The top of the suite.
    pub root: &'a Path,
}

/// A spec whose goal is not settled yet.
pub(crate) struct Draft<'a> {
    pub spec: Spec,
    pub run: RunSpec,
    pub location: Location<'a>,
}

impl<'a> Draft<'a> {
    /// Finds unusable values in flags that belong to no test yet.
    pub(super) fn check(flags: &[Flag]) -> Result<(), String> {
        let (here, mut problems) = (Path::new("."), Vec::new());
        Draft::of(flags, Location { source: here, root: here }, &mut problems);
        problems.into_iter().next().map_or(Ok(()), |problem| Err(problem.message))
    }

    /// Applies `flags`, which must be in the order of their table.
    pub(crate) fn of(
        flags: &[Flag],
        location: Location<'a>,
        problems: &mut Vec<HeaderDiagnostic>,
    ) -> Draft<'a> {
        let mut draft = Draft { spec: Spec::default(), run: RunSpec::default(), location };
        let mut previous: Option<&Flag> = None;
        for flag in flags {
            let (name, value) = (flag.info.name, text::brief(&flag.value));
            let mut error = |message| problems.push(HeaderDiagnostic::error(flag.line, message));
            if (flag.info.apply)(&mut draft, flag).is_none() {
                error(format!(
                    "%{name}={value} is unusable; write it like {}",
                    flag.info.example()
                ));
            }
            if flag.info.is_single
                && previous.is_some_and(|p| p.info == flag.info && p.value != flag.value)
            {
                error(format!("%{name} is given twice, with different values; remove one"));
            }
            if flag.info.shape == Shape::Texts && value.contains(", ") {
                error(format!("in %{name} the space after a comma is searched for too; remove it"));
            }
            draft.spec.flags.push(ActiveFlag { name, value: flag.value.clone() });
            previous = Some(flag);
        }
        draft
    }
}
