use std::sync::Arc;

use super::{TestCase, TestId};

/// What one worker takes from the queue.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub case: Arc<TestCase>,
    /// More compiler options, as typed.
    pub variant: Option<Arc<str>>,
    pub work: Work,
    /// Narrows its one test function to some of that function's own subtests.
    pub nested: Option<NestedFilter>,
}

/// Matches what follows `Function/` in the name of a subtest.
#[derive(Clone, Debug)]
pub(crate) enum NestedFilter {
    /// The whole name.
    Exactly(String),
    /// Its start, in lower case.
    StartingWith(String),
}

impl NestedFilter {
    pub(crate) fn matches(&self, subtest: &str) -> bool {
        subtest.split_once('/').is_some_and(|(_, nested)| match self {
            NestedFilter::Exactly(name) => nested == name,
            NestedFilter::StartingWith(start) => nested.to_lowercase().starts_with(start),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// The file itself.
    File,
    /// These of its test functions.
    Subtests(Vec<String>),
}

impl Job {
    pub(crate) fn id(&self, subtest: Option<&str>) -> TestId {
        TestId::new(&self.case.id, subtest, self.variant.as_deref())
    }

    /// The results that are sure to come. A test harness may report more.
    pub(crate) fn ids(&self) -> Vec<TestId> {
        match &self.work {
            Work::File => vec![self.id(None)],
            Work::Subtests(names) => names.iter().map(|name| self.id(Some(name))).collect(),
        }
    }

    pub(crate) fn results_expected(&self) -> usize {
        if let Work::Subtests(names) = &self.work { names.len() } else { 1 }
    }

    /// The chosen test functions, when some are left out.
    pub(crate) fn subset(&self) -> Option<&[String]> {
        match &self.work {
            Work::Subtests(names) if names.len() < self.case.subtests.len() => Some(names),
            _ => None,
        }
    }

    /// Whether a result with this id comes from this job.
    pub(crate) fn yields(&self, id: &TestId) -> bool {
        match (id.within(&self.case.id), &self.work) {
            (Some((_, variant)), _) if variant != self.variant.as_deref() => false,
            (Some((None, _)), Work::File) => true,
            (Some((Some(subtest), _)), Work::Subtests(_)) => {
                self.covers(subtest)
                    && self.nested.as_ref().is_none_or(|nested| nested.matches(subtest))
            }
            _ => false,
        }
    }

    /// Whether a test function, or a subtest of one, is among those chosen.
    pub(crate) fn covers(&self, subtest: &str) -> bool {
        let function = subtest.split('/').next().unwrap_or(subtest);
        self.subset().is_none_or(|names| names.iter().any(|name| name == function))
    }

    pub(crate) fn is_serial(&self) -> bool {
        self.case.spec.as_ref().is_some_and(|spec| spec.serial)
    }
}
