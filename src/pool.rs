//! The queue and its workers. Reporters get one ordered stream of events,
//! on the calling thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use crate::execute::{self, Executor};
use crate::model::Job;
use crate::record::{Baseline, TestResult};
use crate::scratch::Scratch;

/// Events are reported in batches. To wake this thread for each would take a core from the workers.
const REPORT_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub job: &'a Job,
    pub executor: &'a Executor<'a>,
}

pub(crate) enum Event {
    Started {
        task: usize,
        worker: usize,
    },
    Done {
        task: usize,
        worker: usize,
        results: Vec<TestResult>,
    },
    /// Time has passed, and a progress bar should redraw its clock.
    Tick,
}

#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    pub scratch: &'a Scratch,
    pub workers: usize,
    /// After this many failures that the baseline does not list, nothing more starts.
    pub max_failures: Option<usize>,
    pub baseline: Option<&'a Baseline>,
    /// Only a progress bar has a use for [`Event::Started`].
    pub announces_starts: bool,
}

impl Pool<'_> {
    /// Starts the tasks in order, and returns when those that started have ended.
    pub(crate) fn run(&self, tasks: &[Task], mut report: impl FnMut(Event)) -> std::io::Result<()> {
        // A step has up to three pipes, two spool files, its input and a handle of its process.
        crate::process::allow_open_files(256 + 16 * self.workers.min(tasks.len()) as u64);
        let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
        // A `%SERIAL` test holds this for writing, all others for reading.
        let serial_lock = RwLock::new(());
        let (sender, events) = crossbeam_channel::unbounded();
        // It disconnects when the last worker ends.
        let (is_working, workers_ended) = crossbeam_channel::bounded::<()>(0);
        let work = |worker: usize, _is_working| {
            let mut workspace = self.scratch.workspace();
            loop {
                let task = next.fetch_add(1, Ordering::Relaxed);
                let Some(Task { job, executor }) = tasks.get(task) else { return };
                let _exclusive = job
                    .is_serial()
                    .then(|| serial_lock.write().unwrap_or_else(PoisonError::into_inner));
                let _shared = (!job.is_serial()).then(|| serial_lock.read());
                let has_reached_limit =
                    self.max_failures.is_some_and(|most| failures.load(Ordering::SeqCst) >= most);
                if has_reached_limit || executor.cancel.is_triggered() {
                    return;
                }
                if self.announces_starts {
                    _ = sender.send(Event::Started { task, worker });
                }
                let Ok(mut results) = execute::execute(executor, job, &mut workspace) else {
                    return;
                };
                for result in &mut results {
                    result.worker = worker;
                    self.baseline.inspect(|baseline| baseline.mark(result));
                    failures.fetch_add(usize::from(result.is_new_failure()), Ordering::SeqCst);
                }
                _ = sender.send(Event::Done { task, worker, results });
            }
        };
        std::thread::scope(|scope| {
            for worker in 0..self.workers.min(tasks.len()) {
                let is_working = is_working.clone();
                match std::thread::Builder::new()
                    .spawn_scoped(scope, move || work(worker, is_working))
                {
                    Err(error) if worker == 0 => return Err(error),
                    // No more threads can be started, so go on with fewer workers.
                    Err(_) => break,
                    Ok(_) => {}
                }
            }
            drop(is_working);
            loop {
                let waited = workers_ended.recv_timeout(REPORT_INTERVAL);
                events.try_iter().for_each(&mut report);
                if waited.is_err_and(|error| error.is_disconnected()) {
                    return Ok(());
                }
                report(Event::Tick);
            }
        })
    }
}
