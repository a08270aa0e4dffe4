//! What a toolchain is given: once for a run, and once for each job.

use std::path::Path;

use crate::config::Config;
use crate::model::{Job, Prerequisite, Spec};
use crate::options::RunSettings;
use crate::process::Cancel;

/// One job, and the directory that it may write to.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub job: &'a Job,
    pub spec: &'a Spec,
    pub work: &'a Path,
    /// Earlier tests whose products this one uses, in the order to build them.
    pub prerequisites: &'a [Prerequisite],
}

/// What opening a toolchain needs.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    /// The project root.
    pub root: &'a Path,
    pub config: &'a Config,
    pub settings: &'a RunSettings,
    /// A directory for what all of a toolchain's tests share.
    pub scratch: &'a Path,
    /// The top of the suite, if that is written in another dialect.
    pub dialect_root: Option<&'a Path>,
    pub cancel: &'a Cancel,
}
