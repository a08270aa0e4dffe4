use std::sync::Arc;

use super::{TestCase, TestId};

/// What one worker takes from the queue.
#[derive(Clone, Debug)]
pub struct Job {
    pub case: Arc<TestCase>,
    /// More compiler options, as typed.
    pub variant: Option<Arc<str>>,
    pub work: Work,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// The file itself.
    File,
    /// These of its test functions.
    Parts(Vec<String>),
}

impl Job {
    pub fn id(&self, part: Option<&str>) -> TestId {
        TestId::new(&self.case.id, part, self.variant.as_deref())
    }

    /// The results that are sure to come. A test harness may report more.
    pub fn ids(&self) -> Vec<TestId> {
        match &self.work {
            Work::File => vec![self.id(None)],
            Work::Parts(names) => names.iter().map(|name| self.id(Some(name))).collect(),
        }
    }

    pub fn results_expected(&self) -> usize {
        if let Work::Parts(names) = &self.work { names.len() } else { 1 }
    }

    /// The chosen test functions, when some are left out.
    pub fn subset(&self) -> Option<&[String]> {
        match &self.work {
            Work::Parts(names) if names.len() < self.case.parts.len() => Some(names),
            _ => None,
        }
    }

    /// Whether a result with this id comes from this job.
    pub fn yields(&self, id: &TestId) -> bool {
        match (id.within(&self.case.id), &self.work) {
            (Some((_, variant)), _) if variant != self.variant.as_deref() => false,
            (Some((None, _)), Work::File) => true,
            (Some((Some(part), _)), Work::Parts(_)) => self.covers(part),
            _ => false,
        }
    }

    /// Whether a test function, or a subtest of one, is among those chosen.
    pub fn covers(&self, part: &str) -> bool {
        let function = part.split('/').next().unwrap_or(part);
        self.subset().is_none_or(|names| names.iter().any(|name| name == function))
    }

    pub fn is_serial(&self) -> bool {
        self.case.spec.as_ref().is_some_and(|spec| spec.serial)
    }
}
