//! Reads one FileCheck line, such as `CHECK-NEXT: mov [[REG:r[0-9]+]], {{.*}}`.

use bstr::ByteSlice;

use crate::model::{Check, CheckKind, CheckPattern, PatternPiece};
use crate::{pattern, text};

/// Splits a comment into the name of a directive and its pattern.
pub(super) fn split(comment: &[u8]) -> Option<(&[u8], &[u8])> {
    let directive = pattern!(r"(?s)^\s*(CHECK(?:[-_][-_A-Z0-9]*)?(?:\{[A-Z, ]*\})?):(.*)");
    let (_, [name, expected]) = directive.captures(comment)?.extract();
    Some((name, expected.trim_ascii()))
}

/// `earlier` are the checks above this one.
pub(super) fn read(
    name: &[u8],
    expected: &[u8],
    line: u32,
    earlier: &[Check],
) -> Result<Check, String> {
    let text = format!("{}: {}", text::brief(name), text::brief(expected));
    let plain = name.strip_suffix(b"{LITERAL}");
    let read = || {
        let kind = kind(&plain.unwrap_or(name)["CHECK".len()..])?;
        let pieces = match kind {
            CheckKind::Empty if expected.is_empty() => Vec::new(),
            CheckKind::Empty => return Err("it takes no pattern; remove that".into()),
            _ if expected.is_empty() => return Err("it has no pattern; give it one".into()),
            _ if plain.is_some() => vec![PatternPiece::Text(expected.into())],
            _ => pieces(expected, line)?,
        };
        check_context(kind, &pieces, earlier)?;
        let pattern =
            CheckPattern::new(pieces).map_err(|why| format!("correct the regex ({why})"))?;
        Ok(Check { kind, pattern, text: text.clone(), line })
    };
    read().map_err(|problem: String| format!("`{}`: {problem}", text.trim_end()))
}

fn kind(suffix: &[u8]) -> Result<CheckKind, String> {
    let count =
        || suffix.strip_prefix(b"-COUNT-")?.to_str().ok()?.parse().ok().filter(|count| *count > 0);
    Ok(match suffix {
        b"" => CheckKind::Times(1),
        b"-NEXT" => CheckKind::Next,
        b"-SAME" => CheckKind::Same,
        b"-EMPTY" => CheckKind::Empty,
        b"-NOT" => CheckKind::Not,
        b"-DAG" => CheckKind::Dag,
        b"-LABEL" => CheckKind::Label,
        _ => CheckKind::Times(count().ok_or("it would never be checked; use CHECK, alone or with -NEXT, -SAME, -EMPTY, -NOT, -DAG, -LABEL or -COUNT-n")?),
    })
}

fn check_context(
    kind: CheckKind,
    pieces: &[PatternPiece],
    earlier: &[Check],
) -> Result<(), String> {
    let follows_match =
        earlier.iter().any(|check| !matches!(check.kind, CheckKind::Not | CheckKind::Dag));
    if matches!(kind, CheckKind::Next | CheckKind::Same | CheckKind::Empty) && !follows_match {
        return Err("it follows no CHECK; make it a CHECK".into());
    }
    for (index, piece) in pieces.iter().enumerate() {
        let before =
            earlier.iter().flat_map(|check| check.pattern.pieces()).chain(&pieces[..index]);
        match (piece, kind) {
            (PatternPiece::Definition { .. } | PatternPiece::Use(_), CheckKind::Label) => {
                return Err("a label cannot have variables".into());
            }
            (PatternPiece::Definition { .. }, CheckKind::Not) => {
                return Err("CHECK-NOT cannot define a variable".into());
            }
            (PatternPiece::Use(name), _) if !before.clone().any(|piece| piece.defines(name)) => {
                return Err(format!(
                    "no earlier check defines [[{name}:regex]]; for plain brackets write {{LITERAL}} before the colon"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn pieces(mut rest: &[u8], line: u32) -> Result<Vec<PatternPiece>, String> {
    // Other text in double brackets, such as `[[1, 2]]`, can only be meant literally.
    let opening = pattern!(r"\{\{|\[\[(?:#|@LINE|\$?[A-Za-z_]\w*(?::|\]\]))");
    let mut pieces = Vec::new();
    while let Some(found) = opening.find(rest) {
        pieces.push(PatternPiece::Text(rest[..found.start()].into()));
        let inside = &rest[found.start() + 2..];
        let is_regex = found.as_bytes() == b"{{";
        let close = if is_regex {
            end_of_regex(inside).ok_or("{{ is not closed; add }}")?
        } else {
            end_of_variable(inside).ok_or("[[ is not closed; add ]]")?
        };
        let written = inside[..close].to_str_lossy();
        pieces.push(if is_regex {
            PatternPiece::Regex(written.into())
        } else {
            variable(&written, line)?
        });
        rest = &inside[close + 2..];
    }
    pieces.push(PatternPiece::Text(rest.into()));
    Ok(pieces)
}

/// In `{{a{2}}}` the first closing brace belongs to the regex, and in `{{a}}}` the last is text.
fn end_of_regex(inside: &[u8]) -> Option<usize> {
    let close = inside.find("}}")?;
    let has_open_count =
        pattern!(r"\{\d+,?\d*$").is_match(&inside[..close]) && inside.get(close + 2) == Some(&b'}');
    Some(close + usize::from(has_open_count))
}

/// The first `]]` outside the regex's own brackets.
fn end_of_variable(inside: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_u32, 0);
    loop {
        match inside.get(at..)? {
            [b']', b']', ..] if depth == 0 => return Some(at),
            [b'\\', ..] => at += 1,
            [b'[', ..] => depth += 1,
            [b']', ..] => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
    }
}

fn variable(written: &str, line: u32) -> Result<PatternPiece, String> {
    if let Some(offset) = written.strip_prefix("@LINE") {
        let offset = if offset.is_empty() { Ok(0) } else { offset.parse::<i32>() };
        let offset = offset.map_err(|_| "write [[@LINE]], [[@LINE+1]] or [[@LINE-1]]")?;
        return Ok(PatternPiece::Text((i64::from(line) + i64::from(offset)).to_string().into()));
    } else if written.starts_with('#') {
        return Err("FileCheck's numeric variables are not supported; use [[NAME:[0-9]+]]".into());
    }
    Ok(match written.split_once(':') {
        Some((name, regex)) => PatternPiece::Definition { name: name.into(), regex: regex.into() },
        None => PatternPiece::Use(written.into()),
    })
}
