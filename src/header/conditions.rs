//! Finds conditions that would skip a test everywhere, so that it never runs and nobody notices.

use super::flags::{Flag, Key};
use crate::model::{Condition, Finding};

const PROCESSORS: &str = "aarch64 arm avr i386 i8086 jvm loongarch64 m68k mips mips64 mips64el \
    mipseb mipsel mos6502 powerpc powerpc64 riscv32 riscv64 s390x sparc sparc64 wasm32 x86_64 xtensa z80";
const SYSTEMS: &str = "aix amiga amstradcpc android aros atari beos darwin dragonfly embedded emx \
    freebsd freertos gba go32v2 haiku human68k ios iphonesim java linux macos macosclassic morphos \
    msdos msxdos nativent nds netbsd netware netwlibc openbsd os2 palmos ps1 sinclairql solaris \
    symbian wasi wasip1 wasip1threads wasip2 watcom wdosx wii win16 win32 win64 wince windows zxspectrum";

pub fn faults(conditions: &[Condition], flags: &[Flag]) -> Vec<Finding> {
    let line = |key| flags.iter().find(|flag| flag.key == key).map_or(1, |flag| flag.line);
    let mut findings = Vec::new();
    for condition in conditions {
        let (key, names, known) = match condition {
            Condition::Cpu(names) => (Key::Cpu, &names[..], PROCESSORS),
            Condition::NotCpu(names) => (Key::SkipCpu, &names[..], PROCESSORS),
            Condition::Os(names) => (Key::Target, &names[..], SYSTEMS),
            Condition::NotOs(names) => (Key::SkipTarget, &names[..], SYSTEMS),
            Condition::AtLeast(_) => (Key::Version, &[][..], ""),
            _ => continue,
        };
        let flag = key.info().name;
        for name in names.iter().filter(|name| !known.split(' ').any(|known| known == *name)) {
            let nearest =
                known.split(' ').min_by_key(|known| strsim::damerau_levenshtein(name, known));
            let meant = if name == "amd64" { "x86_64" } else { nearest.unwrap_or_default() };
            let message =
                format!("%{flag} names `{name}`, which is no known target; did you mean {meant}?");
            findings.push(Finding::lint(line(key), message));
        }
        if conditions.iter().any(|other| rules_out(condition, other)) {
            let message =
                format!("with its opposite, %{flag} skips the test everywhere; remove one");
            findings.push(Finding::lint(line(key), message));
        }
    }
    findings
}

fn rules_out(wanted: &Condition, other: &Condition) -> bool {
    match (wanted, other) {
        (Condition::Cpu(wanted), Condition::NotCpu(skipped))
        | (Condition::Os(wanted), Condition::NotOs(skipped)) => {
            wanted.iter().all(|name| skipped.contains(name))
        }
        (Condition::AtLeast(least), Condition::AtMost(most)) => least > most,
        _ => false,
    }
}
