//! How a process ended.

use std::fmt;
use std::time::Duration;

use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExitStatus {
    Exited(i32),
    #[cfg_attr(windows, allow(dead_code))]
    Signalled(i32),
    /// On Windows, it did not handle the exception with this code.
    Exception(u32),
    TimedOut(Duration),
    OutOfMemory(u64),
    Cancelled,
    NotStarted(String),
}

impl ExitStatus {
    /// Windows reports a crash, or a program that it could not load, through the exit code.
    #[cfg_attr(not(any(windows, test)), expect(dead_code))]
    pub(super) fn from_windows(code: i32) -> ExitStatus {
        match code.cast_unsigned() {
            code @ (0xC000_007B | 0xC000_0135 | 0xC000_0138 | 0xC000_0139 | 0xC000_0142) => {
                ExitStatus::NotStarted(exception_name(code))
            }
            code @ (0xC000_0001..=0xC0FF_FFFF
            | 0x8000_0001..=0x8000_0004
            | 0x4000_0015
            | 0xE06D_7363
            | 0xE043_4352) => ExitStatus::Exception(code),
            _ => ExitStatus::Exited(code),
        }
    }
    /// The status that a shell would report.
    pub(crate) fn shell_code(&self) -> i32 {
        match self {
            ExitStatus::Exited(code) => *code,
            ExitStatus::Signalled(signal) => 128 + signal,
            ExitStatus::Exception(code) => code.cast_signed(),
            ExitStatus::TimedOut(_) => 124,
            ExitStatus::NotStarted(_) => 127,
            ExitStatus::Cancelled => 130,
            ExitStatus::OutOfMemory(_) => 137,
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ExitStatus::Exited(code) => write!(f, "exited with code {code}"),
            ExitStatus::Signalled(signal) => {
                write!(f, "was killed by {}", signal_name(*signal))
            }
            ExitStatus::TimedOut(limit) => {
                write!(f, "exceeded the timeout of {} s", limit.as_secs_f64())
            }
            ExitStatus::OutOfMemory(limit) => {
                write!(f, "exceeded the memory limit of {}", limits::describe(*limit))
            }
            ExitStatus::Exception(code) => write!(f, "was ended by {}", exception_name(*code)),
            ExitStatus::Cancelled => write!(f, "was interrupted"),
            ExitStatus::NotStarted(why) => write!(f, "could not start: {why}"),
        }
    }
}

fn signal_name(signal: i32) -> String {
    #[cfg(unix)]
    if let Some(name) = signal_hook::low_level::signal_name(signal) {
        return name.into();
    }
    format!("signal {signal}")
}

fn exception_name(code: u32) -> String {
    let name = match code {
        0x4000_0015 => "STATUS_FATAL_APP_EXIT",
        0x8000_0002 => "STATUS_DATATYPE_MISALIGNMENT",
        0x8000_0003 => "STATUS_BREAKPOINT",
        0xC000_0005 => "STATUS_ACCESS_VIOLATION",
        0xC000_0017 => "STATUS_NO_MEMORY",
        0xC000_001D => "STATUS_ILLEGAL_INSTRUCTION",
        0xC000_007B => "STATUS_INVALID_IMAGE_FORMAT",
        0xC000_008E => "STATUS_FLOAT_DIVIDE_BY_ZERO",
        0xC000_0094 => "STATUS_INTEGER_DIVIDE_BY_ZERO",
        0xC000_0095 => "STATUS_INTEGER_OVERFLOW",
        0xC000_0096 => "STATUS_PRIVILEGED_INSTRUCTION",
        0xC000_00FD => "STATUS_STACK_OVERFLOW",
        0xC000_0135 => "STATUS_DLL_NOT_FOUND",
        0xC000_0138 => "STATUS_ORDINAL_NOT_FOUND",
        0xC000_0139 => "STATUS_ENTRYPOINT_NOT_FOUND",
        0xC000_013A => "STATUS_CONTROL_C_EXIT",
        0xC000_0142 => "STATUS_DLL_INIT_FAILED",
        0xC000_0374 => "STATUS_HEAP_CORRUPTION",
        0xC000_0409 => "STATUS_STACK_BUFFER_OVERRUN",
        _ => "an exception",
    };
    format!("{name} (0x{code:08X})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_codes_of_exceptions_are_crashes_on_windows() {
        let shown = |code: u32| ExitStatus::from_windows(code.cast_signed()).to_string();
        assert_eq!(shown(0xC000_0005), "was ended by STATUS_ACCESS_VIOLATION (0xC0000005)");
        assert_eq!(shown(0xC000_0135), "could not start: STATUS_DLL_NOT_FOUND (0xC0000135)");
        assert_eq!(shown(0xFFFF_FFFF), "exited with code -1");
    }
}
