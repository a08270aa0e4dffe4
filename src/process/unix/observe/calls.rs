//! Says what each system call means for the cache, and reads its arguments from the stopped
//! process.

use std::ffi::{OsStr, c_int, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::process::{Observation, Observer};

/// `AUDIT_ARCH_*`. A 32-bit program has other call numbers, so it cannot be understood.
pub(super) const NATIVE_ABI: u32 =
    if cfg!(target_arch = "x86_64") { 0xC000_003E } else { 0xC000_00B7 };
/// Calls from this number on are newer than the table below, or belong to the x32 ABI.
pub(super) const FIRST_UNKNOWN_CALL: c_long = 463;
/// These have the same number on every processor.
const FCHMODAT2: c_long = 452;
const MOUNT_CALLS: std::ops::RangeInclusive<c_long> = 428..=433;

/// Which arguments hold a path.
#[derive(Clone, Copy)]
pub(super) enum PathArgument {
    /// The argument at this index is a path relative to the working directory.
    Plain(usize),
    /// The argument at this index is a directory descriptor. The next is a path relative to it.
    At(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Lookup(PathArgument),
    /// The flags follow the path.
    Open(PathArgument),
    /// `openat2`, which has its flags in a struct.
    OpenHow,
    Execute(PathArgument),
    Write(PathArgument),
    MakeDirectory(PathArgument),
    /// Renames or links the first path to the second.
    Move(PathArgument, PathArgument),
    List,
    Socket,
    Connect,
    Clone,
    Clone3,
    Trace,
    Opaque,
}

/// `None` for a call that touches nothing outside the process tree and its open descriptors.
#[allow(non_upper_case_globals, reason = "libc names the calls so")]
pub(super) fn meaning(number: c_long) -> Option<Meaning> {
    use Meaning::*;
    use PathArgument::{At, Plain};
    use libc::*;
    Some(match number {
        SYS_openat => Open(At(0)),
        SYS_openat2 => OpenHow,
        SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2 | SYS_readlinkat => {
            Lookup(At(0))
        }
        SYS_chdir | SYS_statfs | SYS_getxattr | SYS_lgetxattr | SYS_listxattr | SYS_llistxattr => {
            Lookup(Plain(0))
        }
        SYS_execve => Execute(Plain(0)),
        SYS_execveat => Execute(At(0)),
        SYS_getdents64 => List,
        SYS_mkdirat => MakeDirectory(At(0)),
        SYS_unlinkat | SYS_fchmodat | FCHMODAT2 | SYS_fchownat | SYS_utimensat | SYS_mknodat => {
            Write(At(0))
        }
        SYS_truncate | SYS_setxattr | SYS_lsetxattr | SYS_removexattr | SYS_lremovexattr => {
            Write(Plain(0))
        }
        SYS_renameat | SYS_renameat2 | SYS_linkat => Move(At(0), At(2)),
        SYS_socket => Socket,
        SYS_connect => Connect,
        SYS_clone => Clone,
        SYS_clone3 => Clone3,
        SYS_ptrace => Trace,
        // A link that the step makes could lead from the worker's directory to anywhere.
        SYS_symlinkat | SYS_bind | SYS_io_uring_setup | SYS_open_by_handle_at | SYS_seccomp => {
            Opaque
        }
        SYS_chroot | SYS_pivot_root | SYS_mount | SYS_setns | SYS_unshare | SYS_pidfd_getfd => {
            Opaque
        }
        SYS_shmget | SYS_msgget | SYS_semget | SYS_mq_open => Opaque,
        _ if MOUNT_CALLS.contains(&number) || number >= FIRST_UNKNOWN_CALL => Opaque,
        #[cfg(target_arch = "x86_64")]
        _ => match number {
            SYS_open => Open(Plain(0)),
            SYS_stat | SYS_lstat | SYS_access | SYS_readlink => Lookup(Plain(0)),
            SYS_getdents => List,
            SYS_mkdir => MakeDirectory(Plain(0)),
            SYS_creat | SYS_unlink | SYS_rmdir | SYS_chmod | SYS_chown | SYS_lchown | SYS_utime
            | SYS_utimes | SYS_mknod => Write(Plain(0)),
            SYS_futimesat => Write(At(0)),
            SYS_rename | SYS_link => Move(Plain(0), Plain(1)),
            SYS_symlink | SYS_uselib => Opaque,
            _ => return None,
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => return None,
    })
}

/// The kernel's `ptrace_syscall_info`, as it is filled at a seccomp stop.
#[repr(C)]
#[derive(Default)]
struct Call {
    kind: u8,
    abi: u32,
    pointers: [u64; 2],
    number: u64,
    args: [u64; 6],
    filter_data: u32,
}

/// Reports the call at which `process` has stopped.
pub(super) fn report(process: c_int, observer: &mut dyn Observer) {
    const PTRACE_GET_SYSCALL_INFO: c_long = 0x420E;
    let mut call = Call::default();
    // SAFETY: the kernel writes at most the given size, and any bytes are a valid `Call`.
    let size = unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            PTRACE_GET_SYSCALL_INFO,
            process,
            size_of::<Call>(),
            &raw mut call,
        )
    };
    let stopped = Stopped { process, args: call.args };
    let meaning = meaning(call.number as c_long).filter(|_| size > 0 && call.abi == NATIVE_ABI);
    if meaning.and_then(|meaning| stopped.report(meaning, observer)).is_none() {
        observer.observe(Observation::Opaque);
    }
}

/// Reports the files mapped after an exec. The kernel loads the program and its dynamic linker
/// itself, so no system call shows them being opened.
pub(super) fn mapped_files(process: c_int, observer: &mut dyn Observer) {
    let Ok(mut mappings) = super::mappings::of(process) else {
        return observer.observe(Observation::Opaque);
    };
    mappings.dedup_by(|a, b| a.file == b.file);
    mappings.into_iter().for_each(|mapping| observer.observe(Observation::Execute(mapping.file)));
}

struct Stopped {
    process: c_int,
    args: [u64; 6],
}

impl Stopped {
    /// `None` when what the call does cannot be told.
    fn report(&self, meaning: Meaning, observer: &mut dyn Observer) -> Option<()> {
        let mut on = |argument, observation: fn(PathBuf) -> Observation| {
            self.path(argument)?.into_iter().for_each(|path| observer.observe(observation(path)));
            Some(())
        };
        let open = |flags: u64| match flags as c_int {
            flags if flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != 0 => {
                Observation::Write
            }
            _ => Observation::Read,
        };
        match meaning {
            Meaning::Lookup(path) => on(path, Observation::Lookup),
            Meaning::Open(path @ PathArgument::Plain(_)) => on(path, open(self.args[1])),
            Meaning::Open(path) => on(path, open(self.args[2])),
            Meaning::OpenHow => on(PathArgument::At(0), open(self.word_at(self.args[2])?)),
            Meaning::Execute(path) => on(path, Observation::Execute),
            Meaning::Write(path) => on(path, Observation::Write),
            // `mkdir -p` tries each directory on the way.
            Meaning::MakeDirectory(path) => on(path, |path| {
                if path.is_dir() { Observation::Lookup(path) } else { Observation::Write(path) }
            }),
            Meaning::Move(from, to) => on(from, Observation::Write).and(on(to, Observation::Write)),
            Meaning::List => {
                self.descriptor(self.args[0]).map(|path| observer.observe(Observation::List(path)))
            }
            Meaning::Socket => {
                let (family, kind) = (self.args[0] as c_int, self.args[1] as c_int & 0xF);
                (family == libc::AF_UNIX && kind == libc::SOCK_STREAM).then_some(())
            }
            // libc tries to connect to nscd's socket, which usually does not exist. Connecting to a
            // missing path counts as a lookup; any other connection is opaque.
            Meaning::Connect => {
                let path = PathBuf::from(OsStr::from_bytes(&self.string_at(self.args[1] + 2)?));
                (path.is_absolute() && !path.exists())
                    .then(|| observer.observe(Observation::Lookup(path)))
            }
            Meaning::Clone => self.report_clone(self.args[0], observer),
            Meaning::Clone3 => self.report_clone(self.word_at(self.args[0])?, observer),
            // LeakSanitizer traces its own process, and a process can have only one tracer.
            Meaning::Trace => {
                observer.observe(Observation::Disturbed);
                Some(())
            }
            Meaning::Opaque => None,
        }
    }

    fn report_clone(&self, flags: u64, observer: &mut dyn Observer) -> Option<()> {
        if flags & libc::CLONE_UNTRACED as u64 != 0 {
            observer.observe(Observation::Disturbed);
        }
        (flags & libc::CLONE_NEWNS as u64 == 0).then_some(())
    }

    /// `Some(None)` when the call is about an open descriptor, which was reported when it was
    /// opened.
    fn path(&self, argument: PathArgument) -> Option<Option<PathBuf>> {
        let (directory, address) = match argument {
            PathArgument::Plain(index) => (libc::AT_FDCWD as u64, self.args[index]),
            PathArgument::At(index) => (self.args[index], self.args[index + 1]),
        };
        let name = if address == 0 { Vec::new() } else { self.string_at(address)? };
        let name = Path::new(OsStr::from_bytes(&name));
        Some(match name {
            _ if name.as_os_str().is_empty() => None,
            _ if name.is_absolute() => Some(name.into()),
            _ => Some(self.descriptor(directory)?.join(name)),
        })
    }

    fn descriptor(&self, number: u64) -> Option<PathBuf> {
        let link = match number as c_int {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.process),
            number => format!("/proc/{}/fd/{number}", self.process),
        };
        std::fs::read_link(link).ok().filter(|path| path.is_absolute())
    }

    fn word_at(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    /// In pieces that never cross into a page that may not be mapped.
    fn string_at(&self, address: u64) -> Option<Vec<u8>> {
        const PIECE: u64 = 512;
        let mut string = Vec::new();
        while string.len() < libc::PATH_MAX as usize {
            let (start, at) = (string.len(), address + string.len() as u64);
            string.resize(start + (PIECE - at % PIECE) as usize, 0);
            self.read(at, &mut string[start..])?;
            if let Some(length) = string[start..].find_byte(0) {
                string.truncate(start + length);
                return Some(string);
            }
        }
        None
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: only `buffer` is written, and the other address is never used in this process.
        let length = unsafe { libc::process_vm_readv(self.process, &ours, 1, &theirs, 1, 0) };
        (length == buffer.len() as isize).then_some(())
    }
}
