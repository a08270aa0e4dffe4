//! Sets one-shot breakpoints in the memory of traced x86-64 processes. The files are not changed.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::mappings::{self, Mapping};
use crate::process::{Breakpoint, Debugger};

/// Memory is changed in pieces of this size, since a system call for each breakpoint is too slow.
const PIECE: u64 = 64 << 10;
/// The places of two registers in the kernel's `user_regs_struct`.
const INSTRUCTION_POINTER: u64 = 16 * 8;
const STACK_POINTER: u64 = 19 * 8;

/// The breakpoints of one process tree. A new thread or process inherits those in its memory.
#[derive(Default)]
pub(super) struct Breakpoints {
    /// By thread. One is read at the thread's first trap, and again after a library is loaded.
    layouts: HashMap<c_int, Layout>,
    /// By thread: the mappings in which it is known to have its breakpoints set.
    already_set: HashMap<c_int, Vec<Mapping>>,
}

/// Where a process has breakpoints.
struct Layout {
    code: Vec<Code>,
    /// The address of the dynamic linker's hook for debuggers.
    loader_hook: Option<u64>,
}

/// A mapping that has breakpoints.
struct Code {
    mapping: Mapping,
    breakpoints: Arc<[Breakpoint]>,
}

impl Breakpoints {
    /// Call it when `process` has stopped after an `exec`.
    pub(super) fn start(&mut self, process: c_int, debugger: &mut dyn Debugger) -> io::Result<()> {
        self.forget(process);
        if let Some(hook) = self.set_in_new_mappings(process, debugger)?.loader_hook {
            write_byte(process, hook, Breakpoint::INSTRUCTION)?;
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, thread: c_int) {
        self.layouts.remove(&thread);
        self.already_set.remove(&thread);
    }

    /// Handles a `SIGTRAP`. False if no breakpoint of ours caused it.
    pub(super) fn trap(&mut self, thread: c_int, debugger: &mut dyn Debugger) -> io::Result<bool> {
        let address = peek(libc::PTRACE_PEEKUSER, thread, INSTRUCTION_POINTER)?.wrapping_sub(1);
        let layout = match self.layouts.entry(thread) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Layout::of(thread, debugger)?),
        };
        let resume_at = if layout.loader_hook == Some(address) {
            // The libraries have not run yet, so their initialisers are recorded too.
            self.layouts.clear();
            self.set_in_new_mappings(thread, debugger)?;
            // The hook does nothing but return. Doing that for it leaves the breakpoint in place.
            let stack = peek(libc::PTRACE_PEEKUSER, thread, STACK_POINTER)?;
            poke(libc::PTRACE_POKEUSER, thread, STACK_POINTER, stack + 8)?;
            peek(libc::PTRACE_PEEKDATA, thread, stack)?
        } else {
            let found = layout.code.iter().find_map(|code| Some((code, code.index_at(address)?)));
            let Some((code, index)) = found else { return Ok(false) };
            debugger.hit(&code.mapping.file, index);
            write_byte(thread, address, code.breakpoints[index].original)?;
            address
        };
        poke(libc::PTRACE_POKEUSER, thread, INSTRUCTION_POINTER, resume_at)?;
        Ok(true)
    }

    fn set_in_new_mappings(
        &mut self,
        thread: c_int,
        debugger: &mut dyn Debugger,
    ) -> io::Result<&Layout> {
        let layout = Layout::of(thread, debugger)?;
        let mappings = layout.code.iter().map(|code| code.mapping.clone()).collect();
        let earlier = self.already_set.insert(thread, mappings).unwrap_or_default();
        let mut new = layout.code.iter().filter(|code| !earlier.contains(&code.mapping));
        new.try_for_each(|code| code.set(thread))?;
        Ok(self.layouts.entry(thread).insert_entry(layout).into_mut())
    }
}

impl Layout {
    fn of(thread: c_int, debugger: &mut dyn Debugger) -> io::Result<Layout> {
        let mut layout = Layout { code: Vec::new(), loader_hook: None };
        for mapping in mappings::of(thread)?.into_iter().filter(|mapping| mapping.is_executable) {
            if let Some(offset) = debugger.loader_hook(&mapping.file) {
                layout.loader_hook = layout.loader_hook.or(mapping.address_of(offset));
            } else if let Some(breakpoints) = debugger.breakpoints(&mapping.file) {
                layout.code.push(Code { mapping, breakpoints });
            }
        }
        Ok(layout)
    }
}

impl Code {
    fn index_at(&self, address: u64) -> Option<usize> {
        let Mapping { addresses, offset, .. } = &self.mapping;
        let offset = addresses.contains(&address).then(|| address - addresses.start + offset)?;
        self.breakpoints.binary_search_by_key(&offset, |at| at.offset).ok()
    }
    fn set(&self, process: c_int) -> io::Result<()> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"))?;
        let enabled = self.breakpoints.iter().filter(|at| at.is_enabled.load(Ordering::Relaxed));
        let wanted: Vec<_> = enabled.filter_map(|at| self.mapping.address_of(at.offset)).collect();
        let mut piece = Vec::new();
        for group in wanted.chunk_by(|a, b| a / PIECE == b / PIECE) {
            let (first, last) = (group[0], group[group.len() - 1]);
            piece.resize((last - first + 1) as usize, 0);
            memory.read_exact_at(&mut piece, first)?;
            group.iter().for_each(|at| piece[(at - first) as usize] = Breakpoint::INSTRUCTION);
            memory.write_all_at(&piece, first)?;
        }
        Ok(())
    }
}

fn write_byte(thread: c_int, address: u64, byte: u8) -> io::Result<()> {
    // An aligned word never reaches into the next page, which may not be mapped.
    let (word_address, index) = (address & !7, address as usize & 7);
    let mut word = peek(libc::PTRACE_PEEKTEXT, thread, word_address)?.to_ne_bytes();
    word[index] = byte;
    poke(libc::PTRACE_POKETEXT, thread, word_address, u64::from_ne_bytes(word))
}

/// Uses the raw system call, because with libc's `ptrace` a result of -1 may be data or an error.
fn peek(request: impl Into<i64>, thread: c_int, address: u64) -> io::Result<u64> {
    let (request, mut word) = (request.into(), 0_u64);
    // SAFETY: the call writes one word, to a live local.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, address, &raw mut word) })?;
    Ok(word)
}

fn poke(request: impl Into<i64>, thread: c_int, address: u64, word: u64) -> io::Result<()> {
    // SAFETY: the call changes only the other process.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, request.into(), thread, address, word) })
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
