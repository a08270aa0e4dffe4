use std::fmt;

use serde::{Deserialize, Serialize};

/// Names one result: `directory/file.pp`, `file.mettle::function`, or either with ` [variant]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub(crate) struct TestId(String);

impl TestId {
    pub(crate) fn new(file: &str, subtest: Option<&str>, variant: Option<&str>) -> TestId {
        let subtest = subtest.map(|subtest| format!("::{subtest}")).unwrap_or_default();
        let variant = variant.map(|variant| format!(" [{variant}]")).unwrap_or_default();
        TestId::from([file, &subtest, &variant].concat())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Each prefix of the id that could be a file's id. There may be several, because a file name
    /// can itself contain `::` or ` [`.
    pub(crate) fn possible_files(&self) -> impl Iterator<Item = &str> {
        let ends = self.0.match_indices("::").chain(self.0.match_indices(" [")).map(|(at, _)| at);
        ends.chain([self.0.len()]).map(|end| &self.0[..end])
    }

    /// The id of its file, if that is still in the test directory.
    pub(crate) fn file_in(&self, directory: &std::path::Path) -> Option<&str> {
        self.possible_files().find(|file| directory.join(file).exists())
    }

    /// The subtest and the variant, if this is a result of `file`.
    pub(crate) fn within(&self, file: &str) -> Option<(Option<&str>, Option<&str>)> {
        let rest = self.0.strip_prefix(file)?;
        let (subtest, variant) = match rest.strip_suffix(']').and_then(|rest| rest.split_once(" ["))
        {
            Some((subtest, variant)) => (subtest, Some(variant)),
            None => (rest, None),
        };
        let subtest = if subtest.is_empty() { None } else { Some(subtest.strip_prefix("::")?) };
        Some((subtest, variant))
    }
}

impl From<String> for TestId {
    /// Ids come from file names and saved records, and go into every log line.
    fn from(id: String) -> TestId {
        let plain = id.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'#');
        TestId(if plain { id } else { crate::text::one_line(id) })
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_splits_back_into_what_made_it() {
        for subtest in [None, Some("TestTable/second")] {
            for variant in [None, Some("-O4 -Cr")] {
                let id = TestId::new("odd [name].go", subtest, variant);
                assert_eq!(id.within("odd [name].go"), Some((subtest, variant)));
            }
        }
        assert_eq!(TestId::new("calc2", Some("TestA"), None).within("calc"), None);
    }
}
