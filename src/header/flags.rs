//! The one table of header flags. Parsing, `--help`, typo hints and a test of the docs read it.

use crate::model::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Fail,
    NoRun,
    Opt,
    Precompile,
    Timeout,
    CheckbinHas,
    CheckbinLacks,
    Cpu,
    SkipCpu,
    Target,
    SkipTarget,
    Version,
    MaxVersion,
    Skip,
    Xfail,
    Serial,
    Error,
    CheckAsm,
    Result,
    Stdout,
    StdoutHas,
    StdoutLacks,
    Args,
    Stdin,
    Env,
    Files,
    Trace,
    Returns,
    SkipEmu,
    Interactive,
    Graph,
    KnownCompileError,
    KnownRunError,
    Recompile,
    WpoPasses,
    WpoParas,
    DelOpt,
    ConfigFile,
    NeedLibrary,
    NeededAfter,
    DelFiles,
    Note,
    ExpectMsgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    None,
    /// With an example.
    Required(&'static str),
    Optional(&'static str),
}

#[derive(Debug)]
pub struct FlagInfo {
    pub key: Key,
    pub name: &'static str,
    pub value: Value,
    /// `None` for a flag of both dialects.
    pub only_in: Option<Dialect>,
    pub help: &'static str,
}

const BOTH: Option<Dialect> = None;
const OURS: Option<Dialect> = Some(Dialect::Testtool);
const DOTEST: Option<Dialect> = Some(Dialect::Dotest);

const fn flag(
    key: Key,
    name: &'static str,
    value: Value,
    only_in: Option<Dialect>,
    help: &'static str,
) -> FlagInfo {
    FlagInfo { key, name, value, only_in, help }
}

/// In the order of [`Key`], which is also the order in which the logs echo them.
#[rustfmt::skip]
pub const FLAGS: &[FlagInfo] = {
    use Value::{None, Optional, Required};
    &[
        flag(Key::Fail, "FAIL", None, BOTH, "The compiler must reject the file"),
        flag(Key::NoRun, "NORUN", None, BOTH, "Compile only"),
        flag(Key::Opt, "OPT", Required("\"-O2 -Cr\""), BOTH, "More compiler arguments"),
        flag(Key::Precompile, "PRECOMPILE", Required("unit.pas"), OURS, "Compile this unit first, on its own"),
        flag(Key::Timeout, "TIMEOUT", Required("10"), BOTH, "Seconds for each step; 0 for no limit"),
        flag(Key::CheckbinHas, "CHECKBIN_HAS", Required("a,b"), OURS, "The built file contains these"),
        flag(Key::CheckbinLacks, "CHECKBIN_LACKS", Required("a,b"), OURS, "The built file contains none of these"),
        flag(Key::Cpu, "CPU", Required("x86_64,aarch64"), BOTH, "Skip on other target processors"),
        flag(Key::SkipCpu, "SKIPCPU", Required("i386"), BOTH, "Skip on these target processors"),
        flag(Key::Target, "TARGET", Required("linux,darwin"), BOTH, "Skip on other target systems"),
        flag(Key::SkipTarget, "SKIPTARGET", Required("win32,win64"), BOTH, "Skip on these target systems"),
        flag(Key::Version, "VERSION", Required("3.2.2"), BOTH, "Skip with an older compiler"),
        flag(Key::MaxVersion, "MAXVERSION", Required("3.2.2"), BOTH, "Skip with a newer compiler"),
        flag(Key::Skip, "SKIP", Optional("\"reason\""), OURS, "Skip"),
        flag(Key::Xfail, "XFAIL", Optional("\"reason\""), OURS, "A known bug: fails the run once it passes"),
        flag(Key::Serial, "SERIAL", None, OURS, "Run while no other test does"),
        flag(Key::Error, "ERROR", Required("\"text\""), OURS, "As %FAIL, with an error that contains this"),
        flag(Key::CheckAsm, "CHECKASM", None, OURS, "CHECK lines match the assembly, not the output"),
        flag(Key::Result, "RESULT", Required("3"), BOTH, "The expected exit code"),
        flag(Key::Stdout, "STDOUT", None, OURS, "Compare with NAME.stdout, which --bless creates"),
        flag(Key::StdoutHas, "STDOUT_HAS", Required("\"text\""), OURS, "The output contains this"),
        flag(Key::StdoutLacks, "STDOUT_LACKS", Required("\"text\""), OURS, "The output does not contain this"),
        flag(Key::Args, "ARGS", Required("\"a b\""), OURS, "The program's arguments"),
        flag(Key::Stdin, "STDIN", Required("input.txt"), OURS, "The program's standard input"),
        flag(Key::Env, "ENV", Required("NAME=value"), OURS, "A variable for the program"),
        flag(Key::Files, "FILES", Required("a,b"), BOTH, "Run in a private folder with copies of these"),
        flag(Key::Trace, "TRACE", Required("\"sum 0 10\""), OURS, "Mettle: trace this function"),
        flag(Key::Returns, "RETURNS", Required("45"), OURS, "Mettle: what the traced function returns"),
        flag(Key::SkipEmu, "SKIPEMU", Required("qemu-arm"), DOTEST, "Skip under these emulators"),
        flag(Key::Interactive, "INTERACTIVE", None, DOTEST, "Skip"),
        flag(Key::Graph, "GRAPH", None, DOTEST, "Skip"),
        flag(Key::KnownCompileError, "KNOWNCOMPILEERROR", Optional("note"), DOTEST, "Skip"),
        flag(Key::KnownRunError, "KNOWNRUNERROR", Optional("note"), DOTEST, "Compile, then skip the run"),
        flag(Key::Recompile, "RECOMPILE", Optional("-dagain"), DOTEST, "Compile a second time"),
        flag(Key::WpoPasses, "WPOPASSES", Required("1"), DOTEST, "Whole-program passes after the first"),
        flag(Key::WpoParas, "WPOPARAS", Required("devirtcalls"), DOTEST, "What those passes optimise"),
        flag(Key::DelOpt, "DELOPT", Required("-X*"), DOTEST, "Leave out this run-wide option"),
        flag(Key::ConfigFile, "CONFIGFILE", Required("from to"), DOTEST, "Copy a file from config/"),
        flag(Key::NeedLibrary, "NEEDLIBRARY", None, DOTEST, "Find libraries beside the program"),
        flag(Key::NeededAfter, "NEEDEDAFTER", None, DOTEST, "A later test needs this one's products"),
        flag(Key::DelFiles, "DELFILES", Required("name"), DOTEST, "Products of earlier tests that it uses"),
        flag(Key::Note, "NOTE", Optional("text"), DOTEST, "Text for the log"),
        flag(Key::ExpectMsgs, "EXPECTMSGS", Required("1030,1031"), DOTEST, "Message numbers that must appear"),
    ]
};

impl Key {
    pub fn info(self) -> &'static FlagInfo {
        &FLAGS[self as usize]
    }

    /// It says how far the test goes, or needs a run.
    pub fn sets_goal(self) -> bool {
        matches!(self, Key::Fail | Key::NoRun | Key::Error) || self.checks_run()
    }

    pub fn checks_run(self) -> bool {
        matches!(self, Key::Result | Key::Stdout | Key::StdoutHas | Key::StdoutLacks)
    }

    /// Its value is text to look for.
    pub fn is_text(self) -> bool {
        matches!(self, Key::Error | Key::StdoutHas | Key::StdoutLacks)
    }

    pub fn feeds_run(self) -> bool {
        matches!(self, Key::Args | Key::Stdin | Key::Env | Key::Files)
    }
}

impl FlagInfo {
    pub fn is_in(&self, dialect: Dialect) -> bool {
        self.only_in.is_none_or(|only| only == dialect)
    }

    /// `%TIMEOUT=10`.
    pub fn example(&self) -> String {
        match self.value {
            Value::None => format!("%{}", self.name),
            Value::Required(value) | Value::Optional(value) => format!("%{}={value}", self.name),
        }
    }
}

/// A flag as written in a header or a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub key: Key,
    pub value: Vec<u8>,
    pub quoted: bool,
    pub line: u32,
}

pub fn named(name: &[u8]) -> Option<&'static FlagInfo> {
    FLAGS.iter().find(|info| name.eq_ignore_ascii_case(info.name.as_bytes()))
}

/// The flag that a misspelt name was probably meant to be.
pub fn nearest(name: &[u8], dialect: Dialect) -> Option<&'static FlagInfo> {
    let name = std::str::from_utf8(name).ok().filter(|name| (3..32).contains(&name.len()))?;
    let name = name.to_ascii_uppercase();
    let distance = |info: &FlagInfo| strsim::damerau_levenshtein(&name, info.name);
    let candidates = FLAGS.iter().filter(|info| info.is_in(dialect));
    candidates
        .min_by_key(|info| distance(info))
        .filter(|info| distance(info) <= if info.name.len() <= 5 { 1 } else { 2 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_key_order() {
        assert!(FLAGS.iter().enumerate().all(|(index, info)| info.key as usize == index));
    }
}
