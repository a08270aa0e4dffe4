//! The seccomp filter that picks the system calls to stop at.

use std::ffi::{c_char, c_long};
use std::sync::LazyLock;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

use super::calls::{self, FIRST_UNKNOWN_CALL, NATIVE_ABI};

/// Offsets in the kernel's `seccomp_data`.
const NUMBER: u32 = 0;
const ABI: u32 = 4;
const FOURTH_ARGUMENT: u32 = 16 + 3 * 8;

/// Marks our own `execve`, in an argument that the call does not use. The filter must let this call
/// through, because ptrace's options can be set only at the stop that follows it.
const OUR_EXEC: u32 = 0x7E57_7001;

pub(crate) fn filter() -> &'static [sock_filter] {
    static FILTER: LazyLock<Vec<sock_filter>> = LazyLock::new(|| {
        let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
        let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
        let if_equal = |value, jt, jf| instruction(BPF_JMP | BPF_JEQ | BPF_K, value, jt, jf);
        let allow = instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);
        let stop = instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_TRACE, 0, 0);

        let mut program = vec![load(ABI), if_equal(NATIVE_ABI, 1, 0), stop, load(NUMBER)];
        program.extend([
            if_equal(libc::SYS_execve as u32, 0, 4),
            load(FOURTH_ARGUMENT),
            if_equal(OUR_EXEC, 0, 1),
            allow,
            stop,
        ]);
        program.extend([
            instruction(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL as u32, 0, 1),
            stop,
        ]);
        for number in (0..FIRST_UNKNOWN_CALL).filter(|number| calls::meaning(*number).is_some()) {
            program.extend([if_equal(number as u32, 0, 1), stop]);
        }
        program.push(allow);
        program
    });
    &FILTER
}

/// Puts this process under observation by its parent, and replaces it. Returns only on failure.
///
/// # Safety
/// The pointers must be valid for `execve`. It is async-signal-safe.
pub(crate) unsafe fn exec_observed(
    filter: &[sock_filter],
    program: *const c_char,
    args: *const *const c_char,
    env: *const *const c_char,
) {
    let filter = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // Without this flag, older kernels also slow the process down to prevent speculation.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the filter outlives the call, and the caller vouches for the rest.
    unsafe {
        if libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) == 0
            && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
            && libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const filter,
            ) == 0
        {
            libc::syscall(libc::SYS_execve, program, args, env, OUR_EXEC as c_long);
        }
    }
}
