//! Finds Windows paths in double quotes, where TOML reads `\n` in `C:\new` as a line break.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::pattern;

pub(super) const HINT: &str = r"a backslash in double quotes starts an escape; put a Windows path in single quotes, as in 'C:\new'";

/// Their values are paths and options, in which a control character is never meant.
const PATH_KEYS: [&str; 11] = [
    "baseline",
    "cwd",
    "default_opt",
    "inputs",
    "opt",
    "path",
    "program",
    "runner",
    "test_args",
    "units",
    "variants",
];

/// The offset in `text` of the first string that such an escape has damaged.
pub(super) fn damaged_path(text: &str) -> Option<usize> {
    in_table(DeTable::parse(text).ok()?.get_ref(), text)
}

fn in_table(table: &DeTable, text: &str) -> Option<usize> {
    table.iter().find_map(|(key, value)| in_value(key.get_ref(), value, text))
}

fn in_value(key: &str, value: &Spanned<DeValue>, text: &str) -> Option<usize> {
    match value.get_ref() {
        DeValue::Table(table) => in_table(table, text),
        DeValue::Array(items) => items.iter().find_map(|item| in_value(key, item, text)),
        DeValue::String(_) => {
            let written = text[value.span()].strip_prefix('"')?.as_bytes();
            let is_damaged = match key {
                _ if PATH_KEYS.contains(&key) => pattern!(r"[^\\\s]\\[befnrt]\w").is_match(written),
                _ => pattern!(r"(?:^|\W|^-\w\w?|\s-\w\w?)[A-Z]:\\[befnrt]\w").is_match(written),
            };
            is_damaged.then_some(value.span().start)
        }
        _ => None,
    }
}
