//! Joins the records of shards into one, or says why they do not belong to the same run.

use anyhow::{bail, ensure};

use super::{Record, State};
use crate::model::{Identity, Shard};

/// Each record comes with a name for error messages.
pub(crate) fn merge(mut parts: Vec<(String, Record)>) -> anyhow::Result<Record> {
    // A run without `--shard` counts as shard 1 of 1.
    let shard_of = |record: &Record| record.shard.unwrap_or(Shard { index: 1, count: 1 });
    let Some((first_name, first)) = parts.first() else { bail!("there is nothing to merge") };
    let count = shard_of(first).count;
    let mut names = vec![None; count];
    for (name, record) in &parts {
        let shard = shard_of(record);
        ensure!(record.state != State::Interrupted, "{name} (shard {shard}) was interrupted");
        let foreign = if shard.count != count {
            Some(format!("it is one of {} shards, not of {count}", shard.count))
        } else {
            difference(first, record)
        };
        if let Some(why) = foreign {
            bail!("{name} (shard {shard}) is not of the same run as {first_name}: {why}");
        }
        if let Some(earlier) = names[shard.index - 1].replace(name) {
            bail!("shard {shard} is given twice: {earlier} and {name}");
        }
    }
    let missing = names.iter().zip(1..).filter(|(name, _)| name.is_none());
    let missing: Vec<_> =
        missing.map(|(_, index)| Shard { index, count }.to_string()).take(20).collect();
    ensure!(missing.is_empty(), "missing shard {}", missing.join(", "));

    parts.sort_by_key(|(_, record)| shard_of(record).index);
    let mut parts = parts.into_iter().map(|(_, record)| record);
    let mut whole = Record { shard: None, ..parts.next().unwrap_or_default() };
    let worker_count = |record: &Record| {
        record.results.iter().map(|result| result.worker.saturating_add(1)).max().unwrap_or(0)
    };
    for mut part in parts {
        let first_worker = worker_count(&whole);
        part.results
            .iter_mut()
            .for_each(|result| result.worker = result.worker.saturating_add(first_worker));
        whole.results.append(&mut part.results);
        whole.started = whole.started.min(part.started);
        whole.duration_ms = whole.duration_ms.max(part.duration_ms);
        whole.state = whole.state.max(part.state);
    }
    whole.sort();
    if let Some(pair) = whole.results.windows(2).find(|pair| pair[0].id == pair[1].id) {
        bail!("{} is in more than one shard", pair[0].id);
    }
    Ok(whole)
}

/// Paths may differ from machine to machine; contents may not.
fn difference(first: &Record, other: &Record) -> Option<String> {
    let compilers = |record: &Record| -> Vec<_> {
        record
            .toolchains
            .iter()
            .map(|identity| Identity { path: String::new(), ..identity.clone() })
            .collect()
    };
    let mut names = first.options.keys().chain(other.options.keys());
    if let Some(name) = names.find(|name| first.options.get(*name) != other.options.get(*name)) {
        Some(format!("it has different options ({})", crate::text::brief(name)))
    } else if first.selection != other.selection {
        Some("it has a different suite, selection or --timings".into())
    } else if compilers(first) != compilers(other) {
        Some("it has a different compiler".into())
    } else {
        None
    }
}
