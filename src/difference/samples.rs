//! Pairs the results that two sides have for each test.

use std::collections::BTreeMap;

use crate::model::TestId;
use crate::record::TestResult;

/// Every result that each side has for one test: the first, then those of reruns.
#[derive(Default)]
pub(crate) struct Samples<'a> {
    pub old: Vec<&'a TestResult>,
    pub new: Vec<&'a TestResult>,
}

pub(crate) fn pair<'a>(
    old: impl IntoIterator<Item = &'a TestResult>,
    new: impl IntoIterator<Item = &'a TestResult>,
) -> BTreeMap<&'a TestId, Samples<'a>> {
    let mut pairs: BTreeMap<_, Samples> = BTreeMap::new();
    old.into_iter().for_each(|result| pairs.entry(&result.id).or_default().old.push(result));
    new.into_iter().for_each(|result| pairs.entry(&result.id).or_default().new.push(result));
    pairs
}
