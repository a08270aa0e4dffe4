//! One `[toolchain.NAME]` table.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Commands, Normalize, PathTemplate, Pattern, Placeholder, Template, Words};
use crate::header::Directive;
use crate::lexer::{Strings, Syntax};
use crate::model::{Conventions, Language};

/// The name of each preset, and its table.
pub(crate) const PRESETS: [(&str, &str); 2] =
    [("cc", include_str!("presets/cc.toml")), ("rustc", include_str!("presets/rustc.toml"))];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolchainConfig {
    /// The compiler to call in place of the usual one.
    pub program: Option<PathBuf>,
    pub optional: bool,
    pub opt: Words,
    /// For `mvm test`, `go test` and `mettle test`.
    pub test_args: Words,
    pub env: BTreeMap<String, String>,
    extensions: Option<Vec<String>>,

    preset: Option<String>,
    pub compile: Option<Commands>,
    /// Used in place of `compile` when nothing is going to run.
    pub compile_only: Option<Vec<Template>>,
    pub assembly: Option<Vec<Template>>,
    pub run: Option<Vec<Template>>,
    pub version: Option<Vec<String>>,
    /// `version` came from the preset, so the user's own compiler may not accept these arguments.
    #[serde(skip)]
    pub version_is_guessed: bool,
    /// `CPU-OS`, when it is not this machine.
    pub target: Option<String>,
    /// Arguments that make the compiler print its target.
    pub target_query: Option<Vec<String>>,
    /// Options of the form `--name=value` that apply unless the run or the test gives that name.
    pub default_opt: Option<Words>,
    pub expected_output: Option<PathTemplate>,
    pub merge_stderr: bool,
    #[serde(deserialize_with = "super::list::with_lines")]
    pub normalize: Vec<Normalize>,
    #[serde(deserialize_with = "super::list::with_lines")]
    pub directives: Vec<Directive>,
    pub cwd: Option<Template>,
    line_comment: Option<String>,
    block_comment: Option<Vec<String>>,
    nested_comments: Option<bool>,
    strings: Option<Strings>,
    pub reject_codes: Option<Vec<i32>>,
    pub crash_pattern: Option<Pattern>,
    pub diagnostic_pattern: Option<Pattern>,
    /// More files and directories for `--watch` to watch.
    pub inputs: Vec<PathBuf>,
    /// Obsolete, and accepted only so that stored configurations still load. The cache now finds a
    /// compiler's inputs by observing it.
    input_queries: Option<serde::de::IgnoredAny>,
    pub install: Option<String>,
}

impl ToolchainConfig {
    /// Fills in the preset, and checks that the table describes a usable toolchain.
    pub(super) fn complete(&mut self, name: &str, built_in: &[&str]) -> Result<(), String> {
        if built_in.contains(&name) {
            return if self.describes_a_compiler() {
                Err("is built in, so it takes no commands, patterns or syntax; give another name to describe a compiler"
                    .into())
            } else {
                Ok(())
            };
        }
        let preset = |name: &str| PRESETS.iter().find(|preset| preset.0 == name).map(|p| p.1);
        let preset = match &self.preset {
            Some(name) => Some(preset(name).ok_or("has an unknown preset; use cc or rustc")?),
            None => preset(name),
        };
        if let Some(preset) = preset {
            self.inherit(toml::from_str(preset).map_err(|error| error.to_string())?);
        }
        if self.extensions().is_none_or(|extensions| extensions.is_empty()) {
            return Err("needs `extensions`, or `preset = \"cc\"` or `\"rustc\"`".into());
        }
        if self.commands().any(Vec::is_empty) {
            return Err("has an empty command".into());
        }
        let first = self.first_command().ok_or("needs `compile` or, for an interpreter, `run`")?;
        if self.program.is_none() && first.iter().any(|word| word.mentions(Placeholder::Program)) {
            return Err("needs `program`, to say what {program} is".into());
        } else if self.main_program().is_none() && !self.mentions(Placeholder::Program) {
            return Err("needs its first command to begin with the program".into());
        }
        if self.compile.is_none() && self.run.iter().flatten().any(|t| t.mentions(Placeholder::Exe))
        {
            return Err("runs {exe} but has no `compile` to make it".into());
        }
        match self.block_comment.as_deref() {
            None | Some([]) => Ok(()),
            Some([open, close]) if !open.is_empty() && !close.is_empty() => Ok(()),
            Some(_) => Err("needs `block_comment` to be an opening and a closing mark".into()),
        }
    }

    fn describes_a_compiler(&self) -> bool {
        self.commands().next().is_some()
            || [&self.preset, &self.line_comment, &self.install, &self.target]
                .iter()
                .any(|text| text.is_some())
            || [&self.version, &self.block_comment].iter().any(|list| list.is_some())
            || [&self.crash_pattern, &self.diagnostic_pattern].iter().any(|p| p.is_some())
            || self.cwd.is_some()
            || self.target_query.is_some()
            || self.default_opt.is_some()
            || self.nested_comments.is_some()
            || self.strings.is_some()
            || self.reject_codes.is_some()
            || self.input_queries.is_some()
    }

    fn inherit(&mut self, mut preset: ToolchainConfig) {
        // The preset's `compile_only`, `assembly` and `default_opt` belong with its own `compile`,
        // so they are not inherited when the user replaces that.
        if self.compile.is_some() {
            (preset.compile_only, preset.assembly, preset.default_opt) = (None, None, None);
            self.version_is_guessed = self.version.is_none();
        }
        macro_rules! inherit {
            ($($field:ident),*) => { $(self.$field = self.$field.take().or(preset.$field);)* };
        }
        inherit!(extensions, compile, compile_only, assembly, run, version, install);
        inherit!(target_query, default_opt);
        self.normalize.splice(..0, preset.normalize);
        inherit!(nested_comments, strings, crash_pattern, diagnostic_pattern);
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = &Vec<Template>> {
        let compile = self.compile.iter().flat_map(|commands| &commands.0);
        compile.chain(&self.compile_only).chain(&self.assembly).chain(&self.run)
    }

    fn first_command(&self) -> Option<&Vec<Template>> {
        self.compile.as_ref().map_or(self.run.as_ref(), |commands| commands.0.first())
    }

    fn mentions(&self, placeholder: Placeholder) -> bool {
        self.commands().flatten().any(|word| word.mentions(placeholder))
    }

    /// The compiler or interpreter: the first word of the first command, if that is literal. `None`
    /// if `program` and `{program}` name the compiler, since the first word may then be a wrapper.
    pub(crate) fn main_program(&self) -> Option<&str> {
        let is_named_elsewhere = self.program.is_some() && self.mentions(Placeholder::Program);
        self.first_command()?.first()?.literal().filter(|_| !is_named_elsewhere)
    }

    pub(crate) fn takes_extension(&self, extension: &str) -> bool {
        self.extensions().is_some_and(|extensions| extensions.iter().any(|own| own == extension))
    }

    pub(crate) fn extensions(&self) -> Option<Vec<String>> {
        let plain = |extension: &String| extension.trim_start_matches('.').to_ascii_lowercase();
        self.extensions.as_ref().map(|extensions| extensions.iter().map(plain).collect())
    }

    pub(crate) fn language(&self, name: &str) -> Language {
        let mut syntax = Syntax {
            nested_comments: self.nested_comments.unwrap_or_default(),
            ..Syntax::c_like()
        };
        syntax.strings = self.strings.unwrap_or(syntax.strings);
        if let Some(mark) = &self.line_comment {
            syntax.line_comment = Some(mark.clone()).filter(|mark| !mark.is_empty());
            syntax.block_comments.retain(|_| mark == "//");
        }
        if let Some(marks) = &self.block_comment {
            syntax.block_comments =
                marks.chunks_exact(2).map(|m| (m[0].clone(), m[1].clone())).collect();
        }
        let extensions = self.extensions().unwrap_or_default();
        Language {
            name: name.into(),
            toolchains: vec![name.into()],
            extensions,
            syntax,
            conventions: Conventions::NONE,
        }
    }
}
