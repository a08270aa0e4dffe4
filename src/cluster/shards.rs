//! Runs the shards as a Slurm job array. They report through files in a shared directory.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::{Duration, Instant};

use anyhow::bail;
use serde::de::DeserializeOwned;

use super::array::Array;
use crate::options::RawArgs;
use crate::record::{self, TestResult};
use crate::session::{SelectedJobs, Session};
use crate::text;

const MOST_SUBMISSIONS: usize = 3;
const LOOK_AT_FILES_EVERY: Duration = Duration::from_millis(200);
/// Slurm's manual asks that `squeue` is not called in a tight loop.
const ASK_SLURM_EVERY: Duration = Duration::from_secs(3);
/// NFS may hide a new file for 60 s, so that is how long the results of a job may take to appear.
const NFS_DELAY: Duration = Duration::from_secs(65);
/// How long to wait for the results of a job that Slurm reports as failed.
const FAILURE_DELAY: Duration = Duration::from_secs(3);
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(300);
/// `COMPLETING` counts as ended, since a job on a dead node stays in that state until the node is
/// back.
const ENDED: [&str; 2] = ["COMPLETED", "COMPLETING"];
const FAILED: [&str; 8] = [
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

pub(crate) enum ShardEvent {
    Notice(String),
    Result(Box<TestResult>),
}

struct Shard<T> {
    index: usize,
    /// The job array of each submission, the latest last.
    jobs: Vec<u64>,
    progress_read: u64,
    gone_since: Option<Instant>,
    record: Option<T>,
}

/// Every shard's record with its name, or `None` when interrupted.
pub(crate) fn collect<T: DeserializeOwned>(
    session: &Session,
    selected: &SelectedJobs,
    raw_args: &RawArgs,
    is_whole: impl Fn(&T) -> bool,
    mut tell: impl FnMut(ShardEvent),
) -> anyhow::Result<Option<Vec<(String, T)>>> {
    let count = usize::from(session.args.cluster.slurm.unwrap_or(1));
    let mut array = Array::prepare(session, selected, raw_args, count)?;
    let job = array.submit(1, count)?;
    session.print_opening(
        [],
        selected.results_expected(),
        format!("{} of Slurm job {job}", text::count(count, "shard")),
    );
    let shard =
        |index| Shard { index, jobs: vec![job], progress_read: 0, gone_since: None, record: None };
    let mut shards: Vec<Shard<T>> = (1..=count).map(shard).collect();
    let (mut asked, mut answered) = (Instant::now(), Instant::now());
    loop {
        _ = session.cancel.channel().recv_timeout(LOOK_AT_FILES_EVERY);
        for shard in shards.iter_mut().filter(|shard| shard.record.is_none()) {
            let mut records = shard
                .jobs
                .iter()
                .filter_map(|job| record::load_json(&array.file(*job, shard.index, "json")).ok());
            shard.record = records.find(&is_whole);
            shard.follow(&array, &mut tell);
        }
        if session.cancel.is_triggered() {
            return Ok(None);
        } else if shards.iter().all(|shard| shard.record.is_some()) {
            // The jobs end by themselves, so they are cancelled only if a shard was submitted
            // again. Its earlier job may still be running.
            if array.jobs.len() == 1 {
                array.jobs.clear();
            }
            let named = |shard: Shard<T>| Some((format!("shard {}", shard.index), shard.record?));
            return Ok(shards.into_iter().map(named).collect());
        } else if asked.elapsed() < ASK_SLURM_EVERY {
            continue;
        }
        asked = Instant::now();
        let states = match array.states() {
            Ok(states) => states,
            Err(_) if answered.elapsed() < CONTROLLER_TIMEOUT => continue,
            Err(error) => return Err(error),
        };
        answered = asked;
        for shard in shards.iter_mut().filter(|shard| shard.record.is_none()) {
            let (job, index) = (shard.latest(), shard.index);
            let state = states.get(&(job, index)).map_or("COMPLETED", String::as_str);
            let delay = if FAILED.contains(&state) { FAILURE_DELAY } else { NFS_DELAY };
            if !FAILED.contains(&state) && !ENDED.contains(&state) {
                shard.gone_since = None;
            } else if shard.gone_since.get_or_insert(asked).elapsed() >= delay {
                if shard.jobs.len() == MOST_SUBMISSIONS {
                    bail!(
                        "shard {index}/{count} gave no results in {MOST_SUBMISSIONS} tries{}",
                        array.last_output_hint(job, index)
                    );
                }
                tell(ShardEvent::Notice(format!(
                    "shard {index}/{count} was lost; submitting it again"
                )));
                shard.jobs.push(array.submit(index, index)?);
                (shard.progress_read, shard.gone_since) = (0, None);
            }
        }
    }
}

impl<T> Shard<T> {
    fn latest(&self) -> u64 {
        self.jobs.last().copied().unwrap_or_default()
    }

    /// Passes on the whole lines that are new.
    fn follow(&mut self, array: &Array, tell: &mut impl FnMut(ShardEvent)) {
        let Ok(mut file) =
            File::open(array.file(self.latest(), self.index, "progress")).map(BufReader::new)
        else {
            return;
        };
        let mut line = Vec::new();
        _ = file.seek(SeekFrom::Start(self.progress_read));
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.progress_read += line.len() as u64;
            serde_json::from_slice(&line)
                .into_iter()
                .for_each(|result| tell(ShardEvent::Result(result)));
            line.clear();
        }
    }
}
