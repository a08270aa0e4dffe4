//! `testtool merge`: the shards' records, published as one run.

use super::Status;
use super::project::Project;
use super::publish::Publisher;
use crate::cli::{MergeArgs, Typed};
use crate::record::{self, Record};
use crate::text;

pub(super) fn merge(args: MergeArgs, typed: &Typed) -> anyhow::Result<Status> {
    let project = Project::open(args.config.as_deref(), args.report.log_dir.as_deref())?;
    let publisher = Publisher::new(&project, &args.gate, &args.report, typed)?;
    let shards = args.records.iter().map(|path| Ok((text::path(path), Record::load(path)?)));
    let record = record::merge(shards.collect::<anyhow::Result<_>>()?)?;
    publisher.check_outputs()?;
    publisher.publish(record, &[])
}
