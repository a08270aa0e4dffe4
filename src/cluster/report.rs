//! The files through which a shard reports.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use crate::files;
use crate::options::ClusterArgs;
use crate::record::{self, TestResult};
use crate::session::Status;

/// The files in the shared directory to which a shard writes its progress and its record.
pub(crate) struct ShardReport {
    progress: File,
    record: PathBuf,
}

impl ShardReport {
    pub(crate) fn open(args: &ClusterArgs) -> anyhow::Result<Option<ShardReport>> {
        let Some(stem) = &args.report_to else { return Ok(None) };
        let progress = fs_err::File::create(stem.with_extension("progress"))?.into_file();
        Ok(Some(ShardReport { progress, record: stem.with_extension("json") }))
    }

    /// For the console only: verdicts come from the record.
    pub(crate) fn progress(&self, results: &[TestResult]) {
        let mut lines = Vec::new();
        results.iter().for_each(|result| _ = record::write_json(result, &mut lines));
        _ = (&self.progress).write_all(&lines);
    }

    pub(crate) fn finish(self, record: &impl Serialize) -> anyhow::Result<Status> {
        files::replace(&self.record, |out| record::write_json(record, out)).map(|()| Status::Passed)
    }
}
