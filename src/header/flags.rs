//! The table of testtool's own flags. Parsing, `--help`, hints for typos and a test of the manual
//! all read it.

use super::FlagRole::{BuildsOnly, ChecksAssembly, ChecksBinary, ChecksRun, Rejects, RunInput};
use super::Shape::{Arguments, Options, Paths, Remark, Targets, Text, Texts, Word, Words};
use super::values::{self, add, byte_strings, condition, names, parsed, set, substrings};
use super::{Flag, FlagInfo};
use crate::model::Condition;
use crate::text;

/// In the order in which they are applied, and in which the logs echo them.
pub(crate) static FLAGS: &[FlagInfo] = &[
    FlagInfo::new("FAIL", "The compiler must reject the file").role(Rejects),
    FlagInfo::new("NORUN", "Compile only").role(BuildsOnly),
    FlagInfo::new("OPT", "More compiler arguments")
        .takes(Options, "\"-O2 -Cr\"")
        .does(values::options),
    FlagInfo::new("PRECOMPILE", "Compile this unit first, on its own")
        .takes(Paths, "unit.pas")
        .only_for("Pascal")
        .does(values::precompile),
    FlagInfo::new("TIMEOUT", "Seconds for each step; 0 for no limit")
        .takes(Word, "10")
        .single()
        .does(|draft, flag| set(&mut draft.spec.timeout, Some(parsed(flag)?))),
    FlagInfo::new("CHECKBIN_HAS", "The built file contains these")
        .takes(Texts, "a,b")
        .role(ChecksBinary)
        .does(|draft, flag| add(&mut draft.spec.binary.has, byte_strings(flag)?)),
    FlagInfo::new("CHECKBIN_LACKS", "The built file contains none of these")
        .takes(Texts, "a,b")
        .role(ChecksBinary)
        .does(|draft, flag| add(&mut draft.spec.binary.lacks, byte_strings(flag)?)),
    FlagInfo::new("CPU", "Skip on other target processors")
        .takes(Targets, "x86_64,aarch64")
        .does(|draft, flag| condition(draft, Condition::Cpu(names(&flag.value)?))),
    FlagInfo::new("SKIPCPU", "Skip on these target processors")
        .takes(Targets, "i386")
        .does(|draft, flag| condition(draft, Condition::NotCpu(names(&flag.value)?))),
    FlagInfo::new("TARGET", "Skip on other target systems")
        .takes(Targets, "linux,darwin")
        .does(|draft, flag| condition(draft, Condition::Os(names(&flag.value)?))),
    FlagInfo::new("SKIPTARGET", "Skip on these target systems")
        .takes(Targets, "win32,win64")
        .does(|draft, flag| condition(draft, Condition::NotOs(names(&flag.value)?))),
    FlagInfo::new("VERSION", "Skip with an older compiler")
        .takes(Word, "3.2.2")
        .does(|draft, flag| condition(draft, Condition::AtLeast(parsed(flag)?))),
    FlagInfo::new("MAXVERSION", "Skip with a newer compiler")
        .takes(Word, "3.2.2")
        .does(|draft, flag| condition(draft, Condition::AtMost(parsed(flag)?))),
    FlagInfo::new("SKIP", "Skip")
        .may_take(Remark, "\"reason\"")
        .does(|draft, flag| condition(draft, Condition::Never(values::remark(flag, "%SKIP")))),
    FlagInfo::new("XFAIL", "A known bug: the test must fail, and a pass fails the run")
        .may_take(Remark, "\"reason\"")
        .does(values::known_bug),
    FlagInfo::new("SERIAL", "Run while no other test does")
        .does(|draft, _| set(&mut draft.spec.serial, true)),
    FlagInfo::new("ERROR", "As %FAIL, with an error that contains this")
        .takes(Text, "\"text\"")
        .role(Rejects)
        .does(values::error),
    FlagInfo::new("CHECKASM", "CHECK lines match the assembly, not the output")
        .role(ChecksAssembly),
    FlagInfo::new("RESULT", "The expected exit code, or `any`")
        .takes(Word, "3")
        .role(ChecksRun)
        .single()
        .does(|draft, flag| set(&mut draft.run.expected_exit, parsed(flag)?)),
    FlagInfo::new("STDOUT", "Compare with NAME.stdout, which --bless creates")
        .role(ChecksRun)
        .does(values::snapshot),
    FlagInfo::new("STDOUT_HAS", "The output contains this")
        .takes(Text, "\"text\"")
        .role(ChecksRun)
        .does(|draft, flag| add(&mut draft.run.stdout_substrings.has, substrings(flag)?)),
    FlagInfo::new("STDOUT_LACKS", "The output does not contain this")
        .takes(Text, "\"text\"")
        .role(ChecksRun)
        .does(|draft, flag| add(&mut draft.run.stdout_substrings.lacks, substrings(flag)?)),
    FlagInfo::new("STDERR_HAS", "Standard error contains this")
        .takes(Text, "\"text\"")
        .role(ChecksRun)
        .does(|draft, flag| add(&mut draft.run.stderr_substrings.has, substrings(flag)?)),
    FlagInfo::new("STDERR_LACKS", "Standard error does not contain this")
        .takes(Text, "\"text\"")
        .role(ChecksRun)
        .does(|draft, flag| add(&mut draft.run.stderr_substrings.lacks, substrings(flag)?)),
    FlagInfo::new("ARGS", "The program's arguments")
        .takes(Arguments, "\"a b\"")
        .role(RunInput)
        .does(|draft, flag| add(&mut draft.run.args, text::split_words(&flag.value).ok()?)),
    FlagInfo::new("STDIN", "The program's standard input")
        .takes(Word, "input.txt")
        .role(RunInput)
        .single()
        .does(values::stdin),
    FlagInfo::new("ENV", "A variable for the program")
        .takes(Words, "NAME=value")
        .role(RunInput)
        .does(values::variable),
    FlagInfo::new("FILES", "Run in a private directory with copies of these")
        .takes(Paths, "a,b")
        .role(RunInput)
        .does(values::files),
    FlagInfo::new("TRACE", "Mettle: trace this function")
        .takes(Words, "\"sum 0 10\"")
        .single()
        .only_for("Mettle")
        .does(values::trace),
    FlagInfo::new("RETURNS", "Mettle: what the traced function returns")
        .takes(Word, "45")
        .single()
        .does(values::returns),
];

/// In any letter case.
pub(crate) fn named(name: &[u8]) -> Option<&'static FlagInfo> {
    FLAGS.iter().find(|info| name.eq_ignore_ascii_case(info.name.as_bytes()))
}

/// The first use of the flag with this name.
pub(crate) fn find<'a>(flags: &'a [Flag], name: &str) -> Option<&'a Flag> {
    flags.iter().find(|flag| flag.info.name == name)
}

/// Puts flags in the order of the table. Those of another dialect come last.
pub(crate) fn sort(flags: &mut [Flag]) {
    flags.sort_by_key(|flag| FLAGS.iter().position(|info| info == flag.info).unwrap_or(usize::MAX));
}
