//! The names that a header may use besides testtool's own flags.

use globset::GlobMatcher;

use super::FlagInfo;
use crate::text;

const PROCESSORS: &str = "aarch64 arm avr i386 i8086 jvm loongarch64 m68k mips mips64 mips64el \
    mipseb mipsel mos6502 powerpc powerpc64 riscv32 riscv64 s390x sparc sparc64 wasm32 x86_64 xtensa z80";
const SYSTEMS: &str = "aix amiga amstradcpc android aros atari beos darwin dragonfly embedded emx \
    freebsd freertos gba go32v2 haiku human68k ios iphonesim java linux macos macosclassic morphos \
    msdos msxdos nativent nds netbsd netware netwlibc openbsd os2 palmos ps1 sinclairql solaris \
    symbian wasi wasip1 wasip1threads wasip2 watcom wdosx wii win16 win32 win64 wince windows zxspectrum";

#[derive(Clone, Copy)]
pub(super) enum TargetPart {
    Processor,
    System,
}

impl TargetPart {
    pub(super) fn known_names(self) -> impl Iterator<Item = &'static str> {
        match self {
            TargetPart::Processor => PROCESSORS.split(' '),
            TargetPart::System => SYSTEMS.split(' '),
        }
    }
}

/// What `testtool.toml` adds to the known names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    /// Unknown flags that are prose. The globs have no `%`.
    pub ignored_flags: Vec<GlobMatcher>,
    /// Processors and systems, in lower case.
    pub extra_targets: Vec<String>,
    /// Comment markers such as `RUN:`, and extensions such as `.expected`, that this suite does not
    /// use for expectations.
    pub ignored_markers: Vec<String>,
    /// The flags of other dialects, each list with the name of its dialect.
    pub other_flags: Vec<(String, &'static [FlagInfo])>,
}

impl Vocabulary {
    pub(super) fn ignores_flag(&self, name: &[u8]) -> bool {
        self.ignored_flags.iter().any(|glob| glob.is_match(text::os_string(name)))
    }

    pub(crate) fn ignores_marker(&self, marker: &[u8]) -> bool {
        self.ignored_markers.iter().any(|ignored| ignored.as_bytes() == marker)
    }

    /// The other dialect that has this flag.
    pub(super) fn dialect_of(&self, name: &[u8]) -> Option<&str> {
        let has = |flags: &[FlagInfo]| {
            flags.iter().any(|info| name.eq_ignore_ascii_case(info.name.as_bytes()))
        };
        self.other_flags.iter().find(|(_, flags)| has(flags)).map(|(dialect, _)| dialect.as_str())
    }

    pub(super) fn knows(&self, part: TargetPart, name: &str) -> bool {
        part.known_names().any(|known| known == name)
            || self.extra_targets.iter().any(|extra| extra == name)
    }

    /// Whether a word of prose is a processor, a system or a list of them.
    pub(super) fn names_target(&self, word: &[u8]) -> bool {
        let word = text::brief(word).to_lowercase();
        let name = word.split(',').next().unwrap_or_default();
        self.knows(TargetPart::Processor, name) || self.knows(TargetPart::System, name)
    }
}
