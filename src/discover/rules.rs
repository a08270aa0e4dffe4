//! Applies the `[[rule]]` tables of `testtool.toml` to the files of a suite.

use std::path::Path;

use super::{Discovery, Suite};
use crate::config::Rule;
use crate::header::{self, flags::Flag};
use crate::{files, text};

/// What the rules that match one file add up to.
#[derive(Default)]
pub(super) struct Ruling {
    pub flags: Vec<Flag>,
    pub is_helper: bool,
}

impl Suite {
    /// A later rule wins over an earlier one.
    pub(super) fn ruling(&self, id: &str) -> Ruling {
        let mut ruling = Ruling::default();
        for rule in self.rules.iter().filter(|rule| rule.glob.matches(id)) {
            ruling.is_helper = rule.helper.unwrap_or(ruling.is_helper && rule.flags.0.is_empty());
            header::overrule(&mut ruling.flags, &rule.flags.0);
        }
        ruling
    }

    /// A rule that matches nothing, as after a rename, would leave its flags unchecked.
    pub fn check_rules(&self, discovery: &Discovery) -> anyhow::Result<()> {
        let mut idle: Vec<_> = self.rules.iter().filter(|_| self.rules_must_match).collect();
        idle.retain(|rule| !self.applies_to_any(rule, &discovery.files));
        if !idle.is_empty() && !self.paths.is_empty() {
            let everything = self.list_files();
            idle.retain(|rule| !self.applies_to_any(rule, &everything));
        }
        let Some(rule) = idle.first() else { return Ok(()) };
        anyhow::bail!(
            "testtool.toml: the rule with match = \"{}\" matches no source file in {}; \
             correct its glob (a whole folder is `name/**`) or remove it",
            rule.glob,
            text::path(&self.root)
        )
    }

    fn applies_to_any(&self, rule: &Rule, files: &[(String, std::path::PathBuf)]) -> bool {
        let applies = |id: &str, path: &Path| match self.language_of(path) {
            Some(language) if super::is_package_test(language, id) => {
                rule.glob.matches(&self.id_of(files::folder_of(path)))
                    || (rule.helper == Some(true) && rule.glob.matches(id))
            }
            language => (language.is_some() || rule.helper == Some(true)) && rule.glob.matches(id),
        };
        files.iter().any(|(id, path)| applies(id, path))
    }
}
