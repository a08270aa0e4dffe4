//! Submits, queries and cancels a Slurm job array.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use bstr::ByteSlice;

use crate::options::RawArgs;
use crate::process::{self, Cancel, Command, Environment};
use crate::session::{SelectedJobs, Session};
use crate::{files, record, text};

/// The options that the submitting process handles itself, and does not pass to the shards.
const NOT_FOR_SHARDS: [&str; 6] = ["slurm", "slurm-arg", "junit", "html", "only-failed", "quiet"];

/// The submitted Slurm jobs. Dropping this value cancels them.
pub(super) struct Array<'a> {
    directory: &'a Path,
    sbatch_args: &'a [OsString],
    pub jobs: Vec<u64>,
    /// The cluster that took the first job, if it is not the local one. Job ids count only there.
    cluster: Option<String>,
    /// Never triggered: a submission must finish, or its job could not be cancelled.
    never_cancelled: Cancel,
}

impl<'a> Array<'a> {
    pub(super) fn prepare(
        session: &'a Session,
        selected: &SelectedJobs,
        raw_args: &RawArgs,
        count: usize,
    ) -> anyhow::Result<Array<'a>> {
        which::which("sbatch")
            .ok()
            .context("sbatch was not found; --slurm needs Slurm's client programs")?;
        let directory = session.scratch.path();
        let mut words = vec![std::env::current_exe()?.into_os_string()];
        words.extend(raw_args.subcommand.iter().map(OsString::from));
        words.extend(raw_args.options(|name| !NOT_FOR_SHARDS.contains(&name)));
        words.push("--quiet".into());
        if let Some(only) = &selected.selection.only {
            let list = directory.join("only.json");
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
            text::shell_words([directory]),
            br#""/$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID" -- "#.to_vec(),
            text::shell_words(&raw_args.positionals),
            b"\n".to_vec(),
        ];
        fs_err::write(directory.join("shard.sh"), script.concat())?;
        Ok(Array {
            directory,
            sbatch_args: &session.args.cluster.slurm_arg,
            jobs: Vec::new(),
            cluster: None,
            never_cancelled: Cancel::new()?,
        })
    }

    pub(super) fn file(&self, job: u64, index: usize, extension: &str) -> PathBuf {
        self.directory.join(format!("{job}-{index}.{extension}"))
    }

    /// A command for our jobs' cluster, without the user's `SQUEUE_*` and `SCANCEL_*` filters.
    fn client(&self, program: &str) -> Command {
        let cluster = self.cluster.iter().map(|name| format!("--clusters={name}"));
        Command { environment: Environment::SlurmClient, ..Command::new(program, Path::new(".")) }
            .args(cluster)
    }

    fn capture_stdout(&self, command: Command) -> anyhow::Result<Vec<u8>> {
        let limits =
            process::Limits { keeps_background_processes: true, ..process::Limits::default() };
        process::capture_stdout_within(&command, limits, &self.never_cancelled)
            .map_err(|why| anyhow!(why))
    }

    /// Submits the shards `first` to `last`. The options that the shards depend on come after the
    /// user's, so that they override them.
    pub(super) fn submit(&mut self, first: usize, last: usize) -> anyhow::Result<u64> {
        let mut output = self.directory.as_os_str().as_encoded_bytes().replace("%", "%%");
        output.extend(b"/%A-%a.out");
        let sbatch = Command::new("sbatch", Path::new("."))
            .arg("--job-name=testtool")
            .args(self.sbatch_args)
            .args(self.cluster.iter().map(|name| format!("--clusters={name}")));
        let sbatch =
            sbatch.args(["--parsable", "--no-requeue", &format!("--array={first}-{last}")]);
        let answer = self.capture_stdout(
            sbatch
                .joined_arg("--output=", text::os_string(&output))
                .arg(self.directory.join("shard.sh")),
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
    pub(super) fn states(&self) -> anyhow::Result<HashMap<(u64, usize), String>> {
        let jobs: Vec<_> = self.jobs.iter().map(u64::to_string).collect();
        let squeue = self.client("squeue").args([
            "--noheader",
            "--all",
            "--array",
            "--states=all",
            "--format=%F %K %T",
        ]);
        let listing = match self.capture_stdout(squeue.joined_arg("--jobs=", jobs.join(","))) {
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

    pub(super) fn last_output_hint(&self, job: u64, index: usize) -> String {
        let output =
            files::read(&self.file(job, index, "out"), crate::limits::SOURCE).unwrap_or_default();
        ByteSlice::lines(output.as_slice())
            .next_back()
            .map_or("; is this directory shared with the nodes?".into(), |line| {
                format!("; it said: {}", text::brief(line))
            })
    }
}

impl Drop for Array<'_> {
    fn drop(&mut self) {
        let jobs = self.jobs.iter().map(u64::to_string);
        if !self.jobs.is_empty()
            && let Err(error) =
                self.capture_stdout(self.client("scancel").arg("--quiet").args(jobs))
        {
            crate::report::warn(error);
        }
    }
}
