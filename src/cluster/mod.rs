//! Runs shards on a Slurm cluster.

mod array;
mod report;
mod run;
mod shards;

pub(crate) use report::ShardReport;
pub(crate) use run::run;
pub(crate) use shards::{ShardEvent, collect};
