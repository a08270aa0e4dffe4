//! Translates the ways in which tools name a target.

use crate::model::Target;

/// Translates Rust's and Go's names for a system into fpc's, which headers use.
pub(super) fn named(os: &str, cpu: &str) -> Target {
    let cpu = match cpu {
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        "386" | "x86" | "i486" | "i586" | "i686" => "i386",
        "ppc" => "powerpc",
        "ppc64" | "ppc64le" | "powerpc64le" => "powerpc64",
        "loong64" => "loongarch64",
        "wasm" => "wasm32",
        cpu if cpu.starts_with("armv") || cpu.starts_with("thumb") => "arm",
        cpu => cpu,
    };
    let os = match os {
        "macos" => "darwin",
        "windows" if cpu == "i386" => "win32",
        "windows" => "win64",
        os => os,
    };
    Target { os: os.into(), cpu: cpu.into(), version: String::new() }
}

/// Reads a triple such as `aarch64-linux-gnu`, or the `target_arch` and `target_os` that rustc
/// prints.
pub(super) fn read(answer: &str) -> Option<Target> {
    let setting = |name| {
        answer.lines().find_map(|line| Some(line.strip_prefix(name)?.trim_matches(['=', '"'])))
    };
    if let Some((os, cpu)) = setting("target_os").zip(setting("target_arch")) {
        return Some(named(if os == "none" { "embedded" } else { os }, cpu));
    }
    let (cpu, rest) = answer.split_once('-').filter(|_| !answer.contains(char::is_whitespace))?;
    let systems = [
        "android", "linux", "darwin", "freebsd", "netbsd", "openbsd", "solaris", "aix", "haiku",
        "wasi", "windows",
    ];
    let os = systems.into_iter().find(|system| rest.contains(system));
    Some(named(
        os.unwrap_or(if rest.contains("mingw") || rest.contains("cygwin") {
            "windows"
        } else {
            "embedded"
        }),
        cpu,
    ))
}

pub(super) fn executable_suffix(os: &str) -> &'static str {
    match os {
        "go32v2" | "msdos" | "os2" | "emx" | "nativent" => ".exe",
        _ if os.starts_with("win") => ".exe",
        _ if os.starts_with("wasi") => ".wasm",
        _ => "",
    }
}
