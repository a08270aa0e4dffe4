//! The exit status of testtool.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Passed = 0,
    Failed = 1,
    Error = 2,
    Interrupted = 130,
}

impl Status {
    pub(crate) fn failed_if(failed: bool) -> Status {
        if failed { Status::Failed } else { Status::Passed }
    }
}
