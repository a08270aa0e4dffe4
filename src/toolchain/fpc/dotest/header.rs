//! Finds the flags of Free Pascal's own suite: one on each leading line that begins with `{`.

use bstr::ByteSlice;

use super::flags;
use crate::header::{self, Draft, Flag, FlagRole, ParsedTest, Source, Value};
use crate::model::{Goal, HeaderDiagnostic};
use crate::text;

const TARGET_GROUPS: [(&str, &str); 3] = [
    ("$nosharedlib", "msdos,go32v2"),
    ("$nounicode", "msdos"),
    ("$nothread", "go32v2,msdos,wasip1"),
];

/// A unit also gets `Goal::Run`, since conditional compilation can hide whether a source is a unit
/// or a program. The file that the compiler produces decides whether anything runs.
pub(super) fn read(bytes: &[u8], source: &Source) -> ParsedTest {
    let mut problems = Vec::new();
    let own = read_flags(bytes, &mut problems);
    let mut flags = source.rule_flags.clone();
    header::override_flags(&mut flags, &own);
    header::flags::sort(&mut flags);
    let Draft { mut spec, run, .. } = Draft::of(&flags, source.location(), &mut problems);
    // dotest also names files that only a remote run needs, so a missing one is no fault.
    spec.named_files.retain(|file| file.path.exists());
    let has = |role| flags.iter().any(|flag| flag.info.role == role);
    spec.goal = match header::flags::find(&flags, "KNOWNRUNERROR") {
        _ if has(FlagRole::Rejects) => Goal::AnyFailure,
        _ if has(FlagRole::BuildsOnly) => Goal::Build,
        Some(flag) => Goal::BuildThenSkip(flags::known_bug(flag)),
        None => Goal::Run(Box::new(run)),
    };
    let outline = (source.language.conventions.outline)(bytes);
    ParsedTest { has_flags: !own.is_empty(), ..ParsedTest::new(outline, spec, problems) }
}

fn read_flags(source: &[u8], problems: &mut Vec<HeaderDiagnostic>) -> Vec<Flag> {
    let mut flags: Vec<Flag> = Vec::new();
    let lines = source.lines().zip(1..).flat_map(|(line, number)| {
        line.split_str("\r").map(move |piece| (text::strip_bom(piece).trim_ascii(), number))
    });
    for (text, line) in lines.filter(|(text, _)| !text.is_empty()) {
        let Some(comment) = text.strip_prefix(b"{") else { break };
        let Some(entry) = comment.trim_ascii_start().strip_prefix(b"%") else { continue };
        let entry = entry.split_str("}").next().unwrap_or_default().trim_ascii();
        match flag(entry, line) {
            Ok(flag) => {
                flags.retain(|earlier| flag.as_ref().is_none_or(|flag| flag.info != earlier.info));
                flags.extend(flag);
            }
            Err(problem) => problems.push(problem),
        }
    }
    flags
}

/// dotest matches a flag's name as a prefix, and ignores what follows unless that begins with `=`.
fn flag(entry: &[u8], line: u32) -> Result<Option<Flag>, HeaderDiagnostic> {
    let upper = entry.to_ascii_uppercase();
    let Some(info) = flags::all().rfind(|info| upper.starts_with_str(info.name)) else {
        let name = entry.split_str("=").next().unwrap_or_default().trim_ascii();
        let hint = match header::nearest(name, flags::all()) {
            Some(meant) => format!("did you mean %{}?", meant.name),
            None => "remove it".into(),
        };
        return Err(HeaderDiagnostic::error(
            line,
            format!("unknown flag %{}; {hint}", text::brief(name)),
        ));
    };
    let rest = entry[info.name.len()..].trim_ascii_start();
    let value = rest.strip_prefix(b"=").unwrap_or_default().trim_ascii();
    let value = match (info.name, info.value) {
        (_, Value::None) => Vec::new(),
        (_, Value::Required(_)) if value.is_empty() => return Ok(None),
        ("FILES", _) => bstr::join(",", value.fields()),
        ("OPT", _) => value.replace("\"", ""),
        ("SKIPTARGET", _) => {
            let expand = |list: Vec<u8>, (group, members)| list.replace(group, members);
            TARGET_GROUPS.into_iter().fold(value.to_ascii_lowercase(), expand)
        }
        _ => value.to_vec(),
    };
    Ok(Some(Flag { info, value, quoted: false, line }))
}
