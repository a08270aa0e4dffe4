//! Finds the flags of Free Pascal's own suite: one on each leading line that begins with `{`.

use bstr::ByteSlice;

use super::flags::{self, FLAGS, Flag, Key, Value};
use crate::model::{Dialect, Finding};
use crate::text;

const TARGET_GROUPS: [(&str, &str); 3] = [
    ("$nosharedlib", "msdos,go32v2"),
    ("$nounicode", "msdos"),
    ("$nothread", "go32v2,msdos,wasip1"),
];

pub fn read(source: &[u8], findings: &mut Vec<Finding>) -> Vec<Flag> {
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
                flags.retain(|earlier| flag.as_ref().is_none_or(|flag| flag.key != earlier.key));
                flags.extend(flag);
            }
            Err(finding) => findings.push(finding),
        }
    }
    flags
}

/// dotest matches names by their start, and ignores a rest that does not begin with `=`.
fn flag(entry: &[u8], line: u32) -> Result<Option<Flag>, Finding> {
    let upper = entry.to_ascii_uppercase();
    let mut known = FLAGS.iter().filter(|info| info.is_in(Dialect::Dotest));
    let Some(info) = known.rfind(|info| upper.starts_with_str(info.name)) else {
        let name = entry.split_str("=").next().unwrap_or_default().trim_ascii();
        let mend = match flags::nearest(name, Dialect::Dotest) {
            Some(meant) => format!("did you mean %{}?", meant.name),
            None => "remove it".into(),
        };
        return Err(Finding::error(line, format!("unknown flag %{}; {mend}", text::brief(name))));
    };
    let rest = entry[info.name.len()..].trim_ascii_start();
    let value = rest.strip_prefix(b"=").unwrap_or_default().trim_ascii();
    let value = match (info.key, info.value) {
        (_, Value::None) => Vec::new(),
        (_, Value::Required(_)) if value.is_empty() => return Ok(None),
        (Key::Files, _) => bstr::join(",", value.fields()),
        (Key::Opt, _) => value.replace("\"", ""),
        (Key::SkipTarget, _) => {
            let expand = |list: Vec<u8>, (group, members)| list.replace(group, members);
            TARGET_GROUPS.into_iter().fold(value.to_ascii_lowercase(), expand)
        }
        _ => value.to_vec(),
    };
    Ok(Some(Flag { key: info.key, value, quoted: false, line }))
}
