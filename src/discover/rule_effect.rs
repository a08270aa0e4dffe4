//! What the `[[rule]]` tables of `testtool.toml`, and a toolchain's own table, say about one file.

use std::path::Path;

use bstr::ByteSlice;

use crate::config::{PathTemplate, Rule, Template, ToolchainConfig};
use crate::header::{self, Flag, OutputRules, Shape};
use crate::text;

#[derive(Default)]
pub(super) struct RuleEffect {
    pub flags: Vec<Flag>,
    pub output: OutputRules,
}

/// The values of placeholders.
pub(super) struct Paths<'a> {
    pub source: &'a Path,
    pub project_root: &'a Path,
    /// Relative paths count from here.
    pub config_directory: &'a Path,
}

impl RuleEffect {
    /// A rule wins over the toolchain, and a later rule over an earlier one.
    pub(super) fn of<'a>(
        table: Option<&ToolchainConfig>,
        rules: impl Iterator<Item = &'a Rule>,
        paths: &Paths,
    ) -> RuleEffect {
        let mut effect = RuleEffect::default();
        let mut expected = table.and_then(|table| table.expected_output.as_ref());
        let mut normalize: Vec<_> = table.iter().flat_map(|table| &table.normalize).collect();
        effect.output.merges_stderr = table.is_some_and(|table| table.merge_stderr);
        for rule in rules {
            header::override_flags(&mut effect.flags, &rule.flags.0);
            expected = rule.expected_output.as_ref().or(expected);
            normalize.extend(&rule.normalize);
            effect.output.merges_stderr = rule.merge_stderr.unwrap_or(effect.output.merges_stderr);
        }
        effect
            .flags
            .iter_mut()
            .filter(|flag| flag.value.contains(&b'{'))
            .for_each(|flag| paths.fill_flag(flag));
        effect.output.expected_file = expected.map(|PathTemplate(path)| {
            paths.config_directory.join(paths.fill(path)).components().collect()
        });
        effect.output.normalizers = normalize.into_iter().map(|pair| pair.0.clone()).collect();
        effect
    }
}

impl Paths<'_> {
    fn fill(&self, template: &Template) -> std::ffi::OsString {
        template.fill(|placeholder| {
            placeholder.of_source(self.source, self.project_root).unwrap_or_default()
        })
    }

    /// Fills in a flag's placeholders. In options and arguments each word is quoted, so that a path
    /// with spaces or quotes stays one argument.
    fn fill_flag(&self, flag: &mut Flag) {
        let fill = |written: &[u8]| {
            self.fill(&Template::lenient(&written.to_str_lossy())).into_encoded_bytes()
        };
        let quoted =
            |word: Vec<u8>| [b"\"", word.replace("\"", "\"'\"'\"").as_slice(), b"\""].concat();
        flag.value = match (flag.info.shape, text::split_words(&flag.value)) {
            (Shape::Options | Shape::Arguments, Ok(words)) => {
                bstr::join(" ", words.iter().map(|word| quoted(fill(word.as_encoded_bytes()))))
            }
            _ => fill(&flag.value),
        };
    }
}
