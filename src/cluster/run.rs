//! Runs a suite on a cluster, and shows its progress here.

use super::{ShardEvent, shards};
use crate::model::Job;
use crate::options::RawArgs;
use crate::record::{self, Record, State};
use crate::report::Progress;
use crate::session::{SelectedJobs, Session};

/// The record of all the shards.
pub(crate) fn run(
    session: &Session,
    selected: &SelectedJobs,
    raw_args: &RawArgs,
) -> anyhow::Result<Record> {
    let total = selected.results_expected();
    let mut progress = Progress::new(total, session.args.report.verbosity());
    let mut so_far = std::collections::BTreeMap::new();
    let expected: std::collections::HashSet<_> = selected.jobs.iter().flat_map(Job::ids).collect();
    let is_whole = |record: &Record| record.state != State::Interrupted;
    let shards = shards::collect(session, selected, raw_args, is_whole, |event| match event {
        ShardEvent::Notice(line) => progress.print(&line),
        // A shard that is submitted again reports its tests again.
        ShardEvent::Result(result) => {
            let entry = so_far.entry(result.id.clone());
            entry.or_insert_with(|| {
                progress.finished(
                    0,
                    usize::from(expected.contains(&result.id)),
                    std::slice::from_ref(&result),
                );
                *result
            });
        }
    })?;
    let own = session.record(selected, &session.settings, None);
    Ok(match shards {
        Some(shards) => {
            Record { started: own.started, duration_ms: own.duration_ms, ..record::merge(shards)? }
        }
        None => {
            Record { results: so_far.into_values().collect(), state: State::Interrupted, ..own }
        }
    })
}
