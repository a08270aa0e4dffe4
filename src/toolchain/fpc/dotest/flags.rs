//! The flags that dotest knows. `Passes` reads those that only vary the compile.

use bstr::ByteSlice;

use crate::header::Shape::{Options, Remark, Word, Words};
use crate::header::values::{self, add, condition, names, parsed};
use crate::header::{self, Draft, Flag, FlagInfo};
use crate::model::{CompilerOption, Condition, ExpectedDiagnostic, Place};
use crate::text;

/// These mean the same as in testtool's own dialect.
const SHARED: [&str; 11] = [
    "FAIL",
    "NORUN",
    "TIMEOUT",
    "CPU",
    "SKIPCPU",
    "TARGET",
    "SKIPTARGET",
    "VERSION",
    "MAXVERSION",
    "RESULT",
    "FILES",
];

pub(super) static OWN_FLAGS: &[FlagInfo] = &[
    FlagInfo::new("OPT", "More compiler arguments").takes(Options, "-O2 linux%-Cg").does(options),
    FlagInfo::new("SKIPEMU", "Skip under these emulators")
        .takes(Word, "qemu-arm")
        .does(|draft, flag| condition(draft, Condition::NotEmulator(names(&flag.value)?))),
    FlagInfo::new("INTERACTIVE", "Skip the test, which is interactive")
        .does(|draft, _| condition(draft, Condition::Never("it is interactive".into()))),
    FlagInfo::new("GRAPH", "Skip the test, which uses graphics")
        .does(|draft, _| condition(draft, Condition::Never("it uses graphics".into()))),
    FlagInfo::new("KNOWNCOMPILEERROR", "Skip the test, which has a known compile error")
        .may_take(Remark, "note")
        .does(|draft, flag| condition(draft, Condition::Never(known_bug(flag)))),
    FlagInfo::new("KNOWNRUNERROR", "Compile, then skip the run").may_take(Remark, "note"),
    FlagInfo::new("RECOMPILE", "Compile a second time").may_take(Options, "-dagain"),
    FlagInfo::new("WPOPASSES", "Whole-program passes after the first")
        .takes(Word, "1")
        .does(|_, flag| parsed::<u8>(flag).map(drop)),
    FlagInfo::new("WPOPARAS", "What the %WPOPASSES passes optimise").takes(Word, "devirtcalls"),
    FlagInfo::new("DELOPT", "Leave out this run-wide option").takes(Options, "-X*"),
    FlagInfo::new("CONFIGFILE", "Copy a file from config/")
        .takes(Words, "from to")
        .does(config_file),
    FlagInfo::new("NEEDLIBRARY", "Find libraries beside the program")
        .does(|draft, _| condition(draft, Condition::NotOs(vec!["msdos".into(), "go32v2".into()]))),
    FlagInfo::new("NEEDEDAFTER", "A later test needs this one's products"),
    FlagInfo::new("DELFILES", "Products of earlier tests that it uses").takes(Words, "name"),
    FlagInfo::new("NOTE", "Text for the log").may_take(Remark, "text"),
    FlagInfo::new("EXPECTMSGS", "Message numbers that must appear")
        .takes(Word, "1030,1031")
        .does(messages),
];

pub(super) fn all() -> impl DoubleEndedIterator<Item = &'static FlagInfo> {
    SHARED.iter().filter_map(|name| header::flags::named(name.as_bytes())).chain(OWN_FLAGS)
}

pub(super) fn known_bug(flag: &Flag) -> String {
    format!("it is a known bug {}", text::brief(&flag.value)).trim_end().into()
}

/// `linux,darwin%-Cg` is an option for those systems only.
fn options(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let option = |word: &[u8]| {
        let (systems, option) = word.split_once_str("%").unwrap_or((b"", word));
        CompilerOption {
            only_on: names(systems).unwrap_or_default(),
            text: text::os_string(option),
        }
    };
    add(&mut draft.spec.options, flag.value.fields().map(option))
}

fn config_file(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let (from, to) = (flag.value.fields().next()?, flag.value.fields().last()?);
    let from = draft.location.root.join("config").join(values::path(from));
    add(&mut draft.run.files, [(from, values::name_of_copy(&values::path(to))?)])
}

fn messages(draft: &mut Draft, flag: &Flag) -> Option<()> {
    let expected = |text| ExpectedDiagnostic { severity: None, place: Place::Anywhere, text };
    add(&mut draft.spec.diagnostics, names(&flag.value)?.into_iter().map(expected))
}
