//! Runs the shards as a Slurm job array. They report through files in a shared folder.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Status;
use super::choose::Chosen;
use super::session::Session;
use crate::cli::{ClusterArgs, Typed};
use crate::process::{self, Cancel, Command, Environment};
use crate::record::{self, TestResult};
use crate::{files, text};

const MOST_SUBMISSIONS: usize = 3;
const LOOK_AT_FILES_EVERY: Duration = Duration::from_millis(200);
/// Slurm's manual asks that `squeue` is not called in a tight loop.
const ASK_SLURM_EVERY: Duration = Duration::from_secs(3);
/// NFS may hide a new file for 60 s, so that is how long the results of a job may take to appear.
const NFS_DELAY: Duration = Duration::from_secs(65);
/// A job that Slurm calls failed is not waited for so long.
const FAILURE_DELAY: Duration = Duration::from_secs(3);
const CONTROLLER_PATIENCE: Duration = Duration::from_secs(300);
/// `COMPLETING` too: a job on a dead node stays so until the node is back.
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
/// What the submitting process does itself.
const NOT_FOR_SHARDS: [&str; 6] = ["slurm", "slurm-arg", "junit", "html", "only-failed", "quiet"];

/// A shard's end of the shared folder.
pub struct ShardReport {
    progress: File,
    record: PathBuf,
}

impl ShardReport {
    pub fn open(args: &ClusterArgs) -> anyhow::Result<Option<ShardReport>> {
        let Some(stem) = &args.report_to else { return Ok(None) };
        let progress = fs_err::File::create(stem.with_extension("progress"))?.into_file();
        Ok(Some(ShardReport { progress, record: stem.with_extension("json") }))
    }

    /// For the console only: verdicts come from the record.
    pub fn progress(&self, results: &[TestResult]) {
        let mut lines = Vec::new();
        results.iter().for_each(|result| _ = record::write_json(result, &mut lines));
        _ = (&self.progress).write_all(&lines);
    }

    pub(super) fn finish(self, record: &impl Serialize) -> anyhow::Result<Status> {
        files::replace(&self.record, |out| record::write_json(record, out)).map(|()| Status::Passed)
    }
}

pub enum News {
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
pub fn run<T: DeserializeOwned>(
    session: &Session,
    chosen: &Chosen,
    typed: &Typed,
    is_whole: impl Fn(&T) -> bool,
    mut tell: impl FnMut(News),
) -> anyhow::Result<Option<Vec<(String, T)>>> {
    let count = usize::from(session.args.cluster.slurm.unwrap_or(1));
    let mut array = Array::prepare(session, chosen, typed, count)?;
    let job = array.submit(1, count)?;
    session.say_opening(
        [],
        chosen.results_expected(),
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
            // Let them end in peace, unless one that we gave up on may still be running.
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
            Err(_) if answered.elapsed() < CONTROLLER_PATIENCE => continue,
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
                        array.last_words(job, index)
                    );
                }
                tell(News::Notice(format!("shard {index}/{count} was lost; submitting it again")));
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
    fn follow(&mut self, array: &Array, tell: &mut impl FnMut(News)) {
        let Ok(mut file) =
            File::open(array.file(self.latest(), self.index, "progress")).map(BufReader::new)
        else {
            return;
        };
        let mut line = Vec::new();
        _ = file.seek(SeekFrom::Start(self.progress_read));
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.progress_read += line.len() as u64;
            serde_json::from_slice(&line).into_iter().for_each(|result| tell(News::Result(result)));
            line.clear();
        }
    }
}

/// The jobs that we submitted. However we end, they end too.
struct Array<'a> {
    folder: &'a Path,
    sbatch_args: &'a [OsString],
    jobs: Vec<u64>,
    /// The cluster that took the first job, if it is not the local one. Job ids count only there.
    cluster: Option<String>,
    /// Never triggered: a submission must be seen through, or its job could not be cancelled.
    patient: Cancel,
}

impl<'a> Array<'a> {
    fn prepare(
        session: &'a Session,
        chosen: &Chosen,
        typed: &Typed,
        count: usize,
    ) -> anyhow::Result<Array<'a>> {
        which::which("sbatch")
            .ok()
            .context("sbatch was not found; --slurm needs Slurm's client programs")?;
        let folder = session.scratch.path();
        let mut words = vec![std::env::current_exe()?.into_os_string()];
        words.extend(typed.subcommand.iter().map(OsString::from));
        words.extend(typed.options(|name| !NOT_FOR_SHARDS.contains(&name)));
        words.push("--quiet".into());
        if let Some(only) = &chosen.selection.only {
            let list = folder.join("only.json");
            files::replace(&list, |out| record::write_json(only, out))?;
            words.extend(["--only-listed".into(), list.into()]);
        }
        let local_temp = if session.args.exec.temp_dir.is_some() {
            ""
        } else {
            r#" --temp-dir="${SLURM_TMPDIR:-${TMPDIR:-/tmp}}""#
        };
        let script = [
            b"#!/bin/sh\nexec ".to_vec(),
            text::shell_words(words),
            format!(r#"{local_temp} --shard="$SLURM_ARRAY_TASK_ID/{count}" --report-to="#).into(),
            text::shell_words([folder]),
            br#""/$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID" -- "#.to_vec(),
            text::shell_words(&typed.positionals),
            b"\n".to_vec(),
        ];
        fs_err::write(folder.join("shard.sh"), script.concat())?;
        Ok(Array {
            folder,
            sbatch_args: &session.args.cluster.slurm_arg,
            jobs: Vec::new(),
            cluster: None,
            patient: Cancel::new()?,
        })
    }

    fn file(&self, job: u64, index: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{job}-{index}.{extension}"))
    }

    /// A command for our jobs' cluster, without the user's `SQUEUE_*` and `SCANCEL_*` filters.
    fn client(&self, program: &str) -> Command {
        let cluster = self.cluster.iter().map(|name| format!("--clusters={name}"));
        Command { environment: Environment::Unfiltered, ..Command::new(program, Path::new(".")) }
            .args(cluster)
    }

    fn ask(&self, command: Command) -> anyhow::Result<Vec<u8>> {
        let limits = process::Limits { spares_background: true, ..process::Limits::default() };
        process::ask_within(&command, limits, &self.patient).map_err(|why| anyhow!(why))
    }

    /// The options after the user's are those that the shards depend on.
    fn submit(&mut self, first: usize, last: usize) -> anyhow::Result<u64> {
        let mut output = self.folder.as_os_str().as_encoded_bytes().replace("%", "%%");
        output.extend(b"/%A-%a.out");
        let sbatch = Command::new("sbatch", Path::new("."))
            .arg("--job-name=testtool")
            .args(self.sbatch_args)
            .args(self.cluster.iter().map(|name| format!("--clusters={name}")));
        let sbatch =
            sbatch.args(["--parsable", "--no-requeue", &format!("--array={first}-{last}")]);
        let answer = self.ask(
            sbatch.joined("--output=", text::os_string(&output)).arg(self.folder.join("shard.sh")),
        )?;
        // `ID`, or `ID;CLUSTER`.
        let last = text::brief(ByteSlice::lines(answer.as_slice()).next_back().unwrap_or_default());
        let (job, cluster) =
            last.split_once(';').map_or((&*last, None), |(job, cluster)| (job, Some(cluster)));
        let job = job.parse().ok();
        self.cluster = self.cluster.take().or(cluster.map(String::from));
        self.jobs.push(job.with_context(|| {
            format!("sbatch answered `{}`, not a job id", text::brief(&answer))
        })?);
        Ok(self.jobs[self.jobs.len() - 1])
    }

    /// By job and index, for the shards that Slurm still knows of.
    fn states(&self) -> anyhow::Result<HashMap<(u64, usize), String>> {
        let jobs: Vec<_> = self.jobs.iter().map(u64::to_string).collect();
        let squeue = self.client("squeue").args([
            "--noheader",
            "--all",
            "--array",
            "--states=all",
            "--format=%F %K %T",
        ]);
        let listing = match self.ask(squeue.joined("--jobs=", jobs.join(","))) {
            // The controller forgets a job some minutes after its end.
            Err(error) if error.to_string().contains("Invalid job id") => Vec::new(),
            answer => answer?,
        };
        let state = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [job, index, state] => {
                Some((job.parse().ok().zip(index.parse().ok())?, state.to_owned()))
            }
            _ => None,
        };
        Ok(listing.to_str_lossy().lines().filter_map(state).collect())
    }

    fn last_words(&self, job: u64, index: usize) -> String {
        let output =
            files::read(&self.file(job, index, "out"), crate::limits::SOURCE).unwrap_or_default();
        ByteSlice::lines(output.as_slice())
            .next_back()
            .map_or("; is this folder shared with the nodes?".into(), |line| {
                format!("; it said: {}", text::brief(line))
            })
    }
}

impl Drop for Array<'_> {
    fn drop(&mut self) {
        let jobs = self.jobs.iter().map(u64::to_string);
        if !self.jobs.is_empty()
            && let Err(error) = self.ask(self.client("scancel").arg("--quiet").args(jobs))
        {
            crate::report::warn(error);
        }
    }
}
