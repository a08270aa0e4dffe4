//! `testtool merge`: the shards' records, published as one run.

use crate::options::{MergeArgs, RawArgs};
use crate::project::Project;
use crate::record::{self, Record};
use crate::session::{Publisher, Status};
use crate::{paths, text};

pub(super) fn merge(args: MergeArgs, raw_args: &RawArgs) -> anyhow::Result<Status> {
    let project = Project::open(args.config.as_deref(), args.report.log_dir.as_deref())?;
    let publisher = Publisher::new(&project, &args.baseline, &args.report, raw_args)?;
    let records = paths::expand(&args.records);
    let shards = records.iter().map(|path| Ok((text::path(path), Record::load(path)?)));
    let record = record::merge(shards.collect::<anyhow::Result<_>>()?)?;
    publisher.check_outputs()?;
    publisher.publish(record, &[])
}
