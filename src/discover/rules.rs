//! Checks that every `[[rule]]` table of `testtool.toml` matches a file of the suite.

use std::path::Path;

use super::suite::is_package_test;
use super::{Discovery, Suite};
use crate::config::Rule;
use crate::{files, text};

/// A rule that matches nothing, as after a rename, would leave its flags unchecked.
pub(crate) fn check_rules(suite: &Suite, discovery: &Discovery) -> anyhow::Result<()> {
    let mut unmatched: Vec<_> = suite.rules.iter().filter(|_| suite.rules_must_match).collect();
    unmatched.retain(|rule| !applies_to_any(suite, rule, &discovery.files));
    if !unmatched.is_empty() && !suite.paths.is_empty() {
        let everything = suite.list_files();
        unmatched.retain(|rule| !applies_to_any(suite, rule, &everything));
    }
    let Some(rule) = unmatched.first() else { return Ok(()) };
    anyhow::bail!(
        "testtool.toml: the rule with match = \"{}\" matches no source file in {}; \
             correct its glob (a whole directory is `name/**`) or remove it",
        rule.glob,
        text::path(&suite.root)
    )
}

fn applies_to_any(suite: &Suite, rule: &Rule, files: &[(String, std::path::PathBuf)]) -> bool {
    let applies = |id: &str, path: &Path| match suite.language_of(path) {
        Some(language) if is_package_test(language, id) => {
            rule.glob.matches(&suite.id_of(files::directory_of(path)))
                || (rule.helper == Some(true) && rule.glob.matches(id))
        }
        language => (language.is_some() || rule.helper == Some(true)) && rule.glob.matches(id),
    };
    files.iter().any(|(id, path)| applies(id, path))
}
