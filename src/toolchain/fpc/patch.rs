//! Applies `--mode` and `--modeswitch` to a copy of a source, keeping every line where it is.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::code_page::CodePage;
use crate::config::{Identifier, Switch};
use crate::lexer::{self, Kind, Syntax, Token};
use crate::text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Patch {
    pub mode: Option<Identifier>,
    pub switches: Vec<Switch>,
}

#[derive(Debug, Default)]
pub(crate) struct Patched {
    /// `None` when the original will do.
    pub source: Option<Vec<u8>>,
    pub options: Vec<OsString>,
}

/// When the compiler gets a copy of the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Copying {
    IfChanged,
    Always,
}

type Edit = (Range<usize>, Vec<u8>);

impl Patch {
    pub(crate) fn is_empty(&self) -> bool {
        self.mode.is_none() && self.switches.is_empty()
    }

    /// `directory` holds the original. It is added to the search paths, so that the copy finds the
    /// same units and include files.
    pub(crate) fn apply(&self, source: &[u8], directory: &Path, copying: Copying) -> Patched {
        let syntax = Syntax::pascal();
        let found = Directives::find(lexer::tokens(source, &syntax), source, directory);
        let mut edits: Vec<Edit> = Vec::new();
        let mut options = Vec::new();
        if let Some(Identifier(mode)) = &self.mode {
            edits.extend(found.modes.iter().map(|span| {
                let line_breaks = "\n".repeat(source[span.clone()].find_iter("\n").count());
                (span.clone(), format!("{{$mode {mode}}}{line_breaks}").into_bytes())
            }));
            options.extend(found.modes.is_empty().then(|| format!("-M{mode}").into()));
        }
        if !self.switches.is_empty() {
            let top = source.len() - text::strip_bom(source).len();
            let mut places: Vec<_> = match found.last_switch {
                Some(end) => vec![end],
                // Conditionals may disable any `{$mode}`, so the switches go after each one.
                None => found.modes.iter().map(|span| span.end).collect(),
            };
            places.extend(places.is_empty().then(|| found.first_comment.unwrap_or(top)));
            let directives: String = self
                .switches
                .iter()
                .map(|Switch(switch)| format!("{{$modeswitch {switch}}}"))
                .collect();
            edits.extend(places.into_iter().map(|at| (at..at, directives.clone().into_bytes())));
        }
        if edits.is_empty() && copying == Copying::IfChanged {
            return Patched { source: None, options };
        }
        options.extend(["-Fi", "-Fu", "-Fo", "-Fl"].map(|option| joined(option, directory)));
        options.extend(found.search_paths);
        edits.extend(found.unit_files);
        Patched { source: Some(edited(source, edits)), options }
    }
}

/// An option with a path as its value, such as `-Fulib`.
pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

fn edited(source: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut patched, mut copied) = (Vec::new(), 0);
    for (span, replacement) in edits {
        patched.extend(&source[copied..span.start]);
        patched.extend(replacement);
        copied = span.end;
    }
    patched.extend(&source[copied..]);
    patched
}

#[derive(Default)]
struct Directives {
    modes: Vec<Range<usize>>,
    last_switch: Option<usize>,
    /// The end of the first block comment, if no code precedes it. fpc ignores a modeswitch that
    /// comes too late.
    first_comment: Option<usize>,
    /// Options for the paths in `{$unitpath}` and similar directives, resolved from the directory
    /// of the original.
    search_paths: Vec<OsString>,
    /// The file names in `uses a in 'lib/a.pas'`, made absolute.
    unit_files: Vec<Edit>,
}

impl Directives {
    fn find<'a>(
        tokens: impl Iterator<Item = Token<'a>>,
        source: &[u8],
        directory: &Path,
    ) -> Directives {
        let mut found = Directives::default();
        let mut previous_code: Option<&[u8]> = None;
        let beside = |name: &[u8]| {
            directory.join(text::os_string(&name.replace("'", "").replace("\\", "/")))
        };
        for token in tokens {
            let is_closed = source[token.span.clone()].ends_with_str("}")
                || source[token.span.clone()].ends_with_str("*)");
            if let Some((name, argument)) = token.directive().filter(|_| is_closed) {
                let option = match name.as_slice() {
                    b"mode" => {
                        found.modes.push(token.span);
                        continue;
                    }
                    b"modeswitch" => {
                        found.last_switch = Some(token.span.end);
                        continue;
                    }
                    b"unitpath" => "-Fu",
                    b"includepath" => "-Fi",
                    b"objectpath" => "-Fo",
                    b"librarypath" => "-Fl",
                    _ => continue,
                };
                found
                    .search_paths
                    .extend(argument.split_str(";").map(|path| joined(option, &beside(path))));
            } else if token.kind == Kind::BlockComment && is_closed && previous_code.is_none() {
                found.first_comment.get_or_insert(token.span.end);
            } else if !token.is_comment() {
                let names_file = token.kind == Kind::String
                    && previous_code.is_some_and(|word| word.eq_ignore_ascii_case(b"in"));
                if names_file && beside(token.body).is_file() {
                    let path = CodePage::Ansi.encode(beside(token.body).as_os_str());
                    let literal = [b"'", path.replace("'", "''").as_slice(), b"'"].concat();
                    found.unit_files.push((token.span.clone(), literal));
                }
                previous_code = Some(token.body);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn patched(mode: Option<&str>, switches: &[&str], source: &str) -> Option<String> {
        let patch = Patch {
            mode: mode.map(|mode| mode.parse().unwrap()),
            switches: switches.iter().map(|switch| switch.parse().unwrap()).collect(),
        };
        patch
            .apply(source.as_bytes(), Path::new("suite"), Copying::IfChanged)
            .source
            .map(|s| String::from_utf8(s).unwrap())
    }

    #[test]
    fn modeswitches_go_to_the_first_place_that_there_is() {
        let cases = [
            (
                "{c}{$mode x}{$ModeSwitch p}{$modeswitch q} a",
                "{c}{$mode x}{$ModeSwitch p}{$modeswitch q}@ a",
            ),
            ("{c} program p; {$MODE x} a", "{c} program p; {$MODE x}@ a"),
            ("// l\n{c} {d} '{$mode x}'", "// l\n{c}@ {d} '{$mode x}'"),
            ("\u{FEFF}begin {late} end.", "\u{FEFF}@begin {late} end."),
        ];
        for (source, expected) in cases {
            let expected = expected.replace('@', "{$modeswitch a+}{$modeswitch b-}");
            assert_eq!(patched(None, &["a", "b-"], source), Some(expected));
        }
    }

    #[test]
    fn a_mode_is_rewritten_only_where_it_is_a_directive() {
        assert_eq!(patched(Some("tp"), &[], "a; (*$Mode x*) b").unwrap(), "a; {$mode tp} b");
        assert_eq!(patched(Some("tp"), &[], "// {$mode x}\n(* {$mode x} *) '{$mode x}'"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn code_comments_and_strings_stay_on_their_lines(
            source in r"(\{\$mode objfpc\}|\{\$MODE\r?\nfpc\}|\{\$modeswitch x\}|\{ c\n\}|\(\* \{\$mode no\} \*\)|'\{\$mode no\}'|// \{\$mode no\}\n|begin |;|\r?\n){0,16}",
        ) {
            let result = patched(Some("objfpc"), &["added"], &source).unwrap();
            let syntax = Syntax::pascal();
            let rest = |text: &str| -> Vec<_> {
                let tokens = lexer::tokens(text.as_bytes(), &syntax).filter(|t| t.kind != Kind::Directive);
                tokens.map(|token| (token.line, token.body.to_vec())).collect()
            };
            prop_assert_eq!(rest(&result), rest(&source));
            let directives: Vec<_> = lexer::tokens(result.as_bytes(), &syntax).filter_map(|t| t.directive()).collect();
            prop_assert!(directives.iter().any(|(_, argument)| *argument == b"added+"));
            prop_assert!(directives.iter().all(|(name, argument)| name != b"mode" || *argument == b"objfpc"));
        }
    }
}
