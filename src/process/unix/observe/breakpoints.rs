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
/// The place of the instruction pointer in the kernel's `user_regs_struct`.
const INSTRUCTION_POINTER: u64 = 16 * 8;

/// The breakpoints of one process tree.
#[derive(Default)]
pub(super) struct Breakpoints {
    /// By thread. A new thread or process inherits the breakpoints, and is added at its first hit.
    code: HashMap<c_int, Vec<Code>>,
    /// By process: the address of its entry point and the original byte there. The entry is removed
    /// when the process reaches that address.
    entry_points: HashMap<c_int, (u64, u8)>,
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
        let auxiliary = std::fs::read(format!("/proc/{process}/auxv"))?;
        let value = |key: u64| {
            let (words, _) = auxiliary.as_chunks();
            let pair = words.chunks_exact(2).find(|pair| u64::from_ne_bytes(pair[0]) == key)?;
            Some(u64::from_ne_bytes(pair[1])).filter(|value| *value != 0)
        };
        // The libraries are not mapped yet. They are by the time the dynamic linker jumps to the
        // entry point, so stop there and set the breakpoints then.
        match value(libc::AT_BASE).and(value(libc::AT_ENTRY)) {
            Some(entry) => {
                let original = replace_byte(process, entry, Breakpoint::INSTRUCTION)?;
                self.entry_points.insert(process, (entry, original));
                Ok(())
            }
            None => self.set_all(process, debugger),
        }
    }

    pub(super) fn forget(&mut self, thread: c_int) {
        self.code.remove(&thread);
        self.entry_points.remove(&thread);
    }

    /// Handles a `SIGTRAP`. False if no breakpoint of ours caused it.
    pub(super) fn trap(&mut self, thread: c_int, debugger: &mut dyn Debugger) -> io::Result<bool> {
        let address = peek(libc::PTRACE_PEEKUSER, thread, INSTRUCTION_POINTER)?.wrapping_sub(1);
        if let Some(&(entry, original)) = self.entry_points.get(&thread)
            && entry == address
        {
            self.entry_points.remove(&thread);
            replace_byte(thread, address, original)?;
            self.set_all(thread, debugger)?;
        } else {
            let code = match self.code.entry(thread) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(code_of(thread, debugger)?),
            };
            let found = code.iter().find_map(|code| Some((code, code.index_at(address)?)));
            let Some((code, index)) = found else { return Ok(false) };
            debugger.hit(&code.mapping.file, index);
            replace_byte(thread, address, code.breakpoints[index].original)?;
        }
        poke(libc::PTRACE_POKEUSER, thread, INSTRUCTION_POINTER, address)?;
        Ok(true)
    }

    fn set_all(&mut self, process: c_int, debugger: &mut dyn Debugger) -> io::Result<()> {
        let code = code_of(process, debugger)?;
        code.iter().try_for_each(|code| code.set(process))?;
        self.code.insert(process, code);
        Ok(())
    }
}

fn code_of(process: c_int, debugger: &mut dyn Debugger) -> io::Result<Vec<Code>> {
    let executable = mappings::of(process)?.into_iter().filter(|mapping| mapping.is_executable);
    let with_breakpoints = |mapping: Mapping| {
        Some(Code { breakpoints: debugger.breakpoints(&mapping.file)?, mapping })
    };
    Ok(executable.filter_map(with_breakpoints).collect())
}

impl Code {
    fn index_at(&self, address: u64) -> Option<usize> {
        let Mapping { addresses, offset, .. } = &self.mapping;
        let offset = addresses.contains(&address).then(|| address - addresses.start + offset)?;
        self.breakpoints.binary_search_by_key(&offset, |at| at.offset).ok()
    }
    fn set(&self, process: c_int) -> io::Result<()> {
        let Mapping { addresses, offset, .. } = &self.mapping;
        let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"))?;
        let enabled = self.breakpoints.iter().filter(|at| at.is_enabled.load(Ordering::Relaxed));
        let wanted: Vec<_> = enabled
            .filter_map(|at| Some(addresses.start + at.offset.checked_sub(*offset)?))
            .filter(|address| addresses.contains(address))
            .collect();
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

/// Gives the byte that was there.
fn replace_byte(thread: c_int, address: u64, byte: u8) -> io::Result<u8> {
    // An aligned word never reaches into the next page, which may not be mapped.
    let (word_address, index) = (address & !7, address as usize & 7);
    let mut word = peek(libc::PTRACE_PEEKTEXT, thread, word_address)?.to_ne_bytes();
    let before = std::mem::replace(&mut word[index], byte);
    poke(libc::PTRACE_POKETEXT, thread, word_address, u64::from_ne_bytes(word))?;
    Ok(before)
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
