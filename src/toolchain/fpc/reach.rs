//! Finds what a Pascal source could make the compiler read.
//!
//! It searches the raw text, comments and dead branches included, because where a comment
//! ends depends on the mode and on the fork. Finding too much costs a rebuild; finding too
//! little would be a stale pass.

use bstr::ByteSlice;

use crate::cache::Unknowable;
use crate::{lexer, pattern};

/// Directives with an argument that names no file. Any other with an argument might.
const SELF_CONTAINED: &str = "align apptype asmmode calling checklowaddrloads codealign codepage \
    copyright define definec description else elsec elseif elifc endc endif endregion error \
    errorc expose fatal fputype hint if ifc ifdef ifend ifndef ifopt imagebase info \
    interfaces libexport libprefix libsuffix m maxfpuregisters maxstacksize memory message \
    minenumsize minfpconstprec minstacksize mode modeswitch multilinestringlineending \
    multilinestringtrimleft note optimization packenum packrecords packset pascalmainname \
    region rtti rttiexpose scopedenums setc setpeflags setpeoptflags stop textblock undef undefc \
    version warn warning z";

/// `{$I %NAME%}` for these gives the same text whenever the same compiler reads the same file.
const CONSTANT_MACROS: &str = "currentroutine file fpcdate fpctarget fpctargetcpu fpctargetos \
    fpcversion line linenum";

/// The names that a source gives to `{$I}`.
pub fn includes(source: &[u8]) -> Result<Vec<Vec<u8>>, Unknowable> {
    // `uses a in 'path'`. A plain word there is found like any other unit's name.
    let after_in = pattern!(r#"(?i)\bin\s*(?:(?<plain>'\w*'[\s;,)]|"\w*"[\s;,)])|['"`{]|\(\*|//)"#);
    if after_in.captures_iter(source).any(|found| found.name("plain").is_none()) {
        return Err(Unknowable);
    }
    let mut includes = Vec::new();
    for dollar in source.find_iter("$") {
        let close = match &source[..dollar] {
            [.., b'{'] => "}",
            [.., b'(', b'*'] => "*)",
            _ => continue,
        };
        const LONGEST: usize = 4096;
        let rest = &source[dollar + 1..source.len().min(dollar + LONGEST)];
        let (name, argument) = lexer::split_directive(&rest[..rest.find(close).ok_or(Unknowable)?]);
        let listed = |list: &str, name: &[u8]| list.split(' ').any(|word| word.as_bytes() == name);
        match (name.as_slice(), argument) {
            (_, [] | [b'+' | b'-', ..]) => {}
            (b"i" | b"include", [b'%', name @ .., b'%']) => {
                if !listed(CONSTANT_MACROS, &name.to_ascii_lowercase()) {
                    return Err(Unknowable);
                }
            }
            (b"i" | b"include", _) if argument.find_byteset("%*$ \t\r\n").is_none() => {
                includes.push(argument.replace("'", "").replace("\"", "").replace("\\", "/"));
            }
            // A macro could hold the path, or the `in`, of a `uses` clause.
            (b"define", _) if pattern!(r#"(?is):=.*(['"`#]|\bin\b)"#).is_match(argument) => {
                return Err(Unknowable);
            }
            // The link names the library, and that is where it is watched.
            (b"linklib", _) if argument.iter().all(|byte| lexer::is_word(*byte)) => {}
            _ if listed(SELF_CONTAINED, &name) => {}
            _ if pattern!(r"(?i)^(on|off|default|\d+)$").is_match(argument) && name != b"l" => {}
            _ => return Err(Unknowable),
        }
    }
    Ok(includes)
}

/// The word by which a source would name the unit in this file: `b` for `a.b.pas`.
pub fn unit_word(file_name: &[u8]) -> Vec<u8> {
    file_name.rsplit_str(".").nth(1).unwrap_or_default().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_found_and_other_reads_are_unknowable() {
        let plain =
            b"{$mode objfpc}{$I-}{$R+,Q-}{$inline on}{$linklib c} for c in 'ab' do{$I %LINE%} {$i a.inc} (*$INCLUDE '..\\b'*)";
        assert_eq!(includes(plain).unwrap(), [&b"a.inc"[..], b"../b"]);
        for source in [
            "{$I %DATE%}",
            "{$I %HOME%}",
            "{$I 'a b.inc'}",
            "{$I *.inc}",
            "{$L a.o}",
            "{$R a.res}",
            "{$linklib ../libz.a}",
            "{$unitpath lib}",
            "{$newfangled data.bin}",
            "uses a in 'x/a.pp';",
            "uses a in {c} 'x/a.pp';",
            "{$define P:='x/a.pp'}",
        ] {
            assert_eq!(includes(source.as_bytes()), Err(Unknowable), "{source}");
        }
    }
}
