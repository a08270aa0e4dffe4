//! Supervision on Windows: the child starts suspended, joins a job that dies with us, and
//! resumes. Anonymous pipes cannot be waited on, so each has a thread.

use std::any::Any;
use std::io::{self, PipeReader, Read};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, select};
use process_wrap::std::{CommandWrap, JobObject, JobObjectChild, JobObjectHandle, KillOnDrop};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SEM_NOOPENFILEERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, INFINITE, WaitForSingleObject};

use super::{Cancel, Capture, Command, ExitStatus, Limits};

/// The status of a process that Ctrl-C ended: children share our console.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32 as i32;
/// How long to wait for the pipes to close after the job object is terminated. They close at once
/// unless a process outside the job holds a handle.
const PIPE_GRACE: Duration = Duration::from_secs(2);

/// Empty on Windows: job objects kill the children when testtool ends, so no watchdog is needed.
pub(crate) struct Supervision;

pub(crate) fn allow_open_files(_count: u64) {}

pub(crate) fn prepare() -> io::Result<Supervision> {
    // Children inherit the mode, so a crash never waits for a click on a dialog.
    // SAFETY: the call takes only flags.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX)
    };
    join_own_job();
    Ok(Supervision)
}

/// Children are in this job from their start. Without it, a kill just before a child joins its own
/// job would leave that child suspended for ever. Runs work without it, so failure is no error.
fn join_own_job() {
    let mut info = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    info.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&info) as u32;
    // SAFETY: `info` has `size` bytes. The handle stays open until this process ends.
    unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        SetInformationJobObject(
            job,
            JobObjectExtendedLimitInformation,
            (&raw const info).cast(),
            size,
        );
        AssignProcessToJobObject(job, GetCurrentProcess());
    }
}

pub(crate) fn handle_signals(on_interrupt: impl FnMut() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(on_interrupt).map_err(io::Error::other)
}

enum Notice {
    Output { stream: usize, bytes: Vec<u8> },
    Exited,
}

pub(crate) fn supervise(
    command: &Command,
    limits: &Limits,
    cancel: &Cancel,
    observer: Option<&mut dyn super::Observer>,
    output: &mut [Capture; 2],
) -> io::Result<(ExitStatus, Duration)> {
    if observer.is_some() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let (streams, readers) = command.streams()?;
    let mut spawning = std::process::Command::new(&command.program);
    spawning.args(&command.args).current_dir(&command.cwd).env_clear().envs(command.variables());
    spawning.stdin(streams.stdin).stdout(streams.stdout).stderr(streams.stderr);
    let mut child = CommandWrap::from(spawning).wrap(KillOnDrop).wrap(JobObject).spawn()?;
    let job = (child.as_ref() as &dyn Any)
        .downcast_ref::<JobObjectChild>()
        .map(|child| child.job_handle().clone());
    let (Some(job), Some(process)) = (job, child.process_handle()) else {
        return Err(io::Error::other("the child did not join a job"));
    };
    let process = process.try_clone_to_owned()?;

    let (sender, notices) = crossbeam_channel::bounded(4);
    for (stream, reader) in readers.into_iter().enumerate() {
        let sender = sender.clone();
        std::thread::Builder::new().spawn(move || forward(reader, stream, &sender))?;
    }
    std::thread::Builder::new().spawn(move || {
        // SAFETY: the handle is owned by this thread.
        unsafe { WaitForSingleObject(process.as_raw_handle(), INFINITE) };
        _ = sender.send(Notice::Exited);
    })?;

    let started = super::Stopwatch::start();
    let too_large = || limits.memory.filter(|limit| peak_memory(&job) > *limit);
    let kill_reason = loop {
        let alarm = match limits.poll_timeout(started) {
            Ok(poll_timeout) => {
                poll_timeout.map_or_else(crossbeam_channel::never, crossbeam_channel::after)
            }
            Err(timed_out) => break Some(timed_out),
        };
        select! {
            recv(cancel.channel()) -> _ => break Some(ExitStatus::Cancelled),
            recv(alarm) -> _ => {}
            recv(notices) -> notice => match notice {
                Ok(Notice::Output { stream, bytes }) => output[stream].push(&bytes),
                Ok(Notice::Exited) | Err(_) => break None,
            },
        }
        if too_large().is_some() {
            break None;
        }
    };

    job.terminate(1)?;
    let status = child.wait()?;
    let deadline = Instant::now() + PIPE_GRACE;
    while let Ok(notice) = notices.recv_deadline(deadline) {
        if let Notice::Output { stream, bytes } = notice {
            output[stream].push(&bytes);
        }
    }
    let own_status = match status.code().unwrap_or(1) {
        STATUS_CONTROL_C_EXIT
            if cancel.channel().recv_timeout(PIPE_GRACE).is_err() && cancel.is_triggered() =>
        {
            ExitStatus::Cancelled
        }
        code => ExitStatus::from_windows(code),
    };
    let exit_status =
        kill_reason.or(too_large().map(ExitStatus::OutOfMemory)).unwrap_or(own_status);
    Ok((exit_status, cpu_time(&job)))
}

fn forward(mut reader: PipeReader, stream: usize, sender: &Sender<Notice>) {
    let mut buffer = [0; 32 * 1024];
    while let Ok(length @ 1..) = reader.read(&mut buffer) {
        if sender.send(Notice::Output { stream, bytes: buffer[..length].to_vec() }).is_err() {
            return;
        }
    }
}

fn peak_memory(job: &JobObjectHandle) -> u64 {
    let info: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = query(job, JobObjectExtendedLimitInformation);
    info.PeakJobMemoryUsed as u64
}

fn cpu_time(job: &JobObjectHandle) -> Duration {
    let info: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION =
        query(job, JobObjectBasicAccountingInformation);
    Duration::from_nanos((info.TotalUserTime + info.TotalKernelTime) as u64 * 100)
}

fn query<T: Default>(job: &JobObjectHandle, class: JOBOBJECTINFOCLASS) -> T {
    let mut info = T::default();
    let (handle, size) = (job.as_handle().as_raw_handle(), size_of::<T>() as u32);
    // SAFETY: the call writes at most `size` bytes, and both structs hold only integers.
    unsafe {
        QueryInformationJobObject(handle, class, (&raw mut info).cast(), size, std::ptr::null_mut())
    };
    info
}
