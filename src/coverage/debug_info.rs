//! Reads the line table of an ELF file: which instructions begin which lines of source.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gimli::{EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};

use crate::{files, text};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub(super) struct DebugInfo {
    /// Every source that it names, also those without code. They need not exist.
    pub files: Vec<PathBuf>,
    /// The directories in which those were compiled.
    pub directories: Vec<PathBuf>,
    pub rows: Vec<Row>,
    /// It checks for leaks with LeakSanitizer, which does not work under ptrace.
    pub checks_leaks: bool,
    /// In a dynamic linker: the offset of the empty function that it calls for debuggers.
    pub loader_hook: Option<u64>,
}

/// An instruction that begins a statement. With optimisation, it may begin several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    /// The offset of the instruction in the ELF file.
    pub offset: u64,
    pub first_byte: u8,
    /// An index into `DebugInfo::files`.
    pub file: u32,
    pub line: u32,
}

impl DebugInfo {
    pub(super) fn read(path: &Path) -> anyhow::Result<DebugInfo> {
        // SAFETY: it is only read, and linkers replace a file rather than cut it short.
        let bytes = unsafe { memmap2::Mmap::map(&files::open(path, u64::MAX)?.0)? };
        let elf = object::File::parse(&*bytes)?;
        let is_sanitizer = |name: &[u8]| matches!(name, b"__asan_init" | b"__lsan_init");
        let mut symbols = elf.dynamic_symbols().chain(elf.symbols());
        let checks_leaks = symbols.any(|symbol| symbol.name_bytes().is_ok_and(is_sanitizer));
        let code: Vec<_> = elf.sections().filter_map(Code::of).collect();
        let hook = elf.dynamic_symbols().find(|symbol| symbol.name() == Ok("_dl_debug_state"));
        let loader_hook =
            hook.and_then(|hook| code.iter().find_map(|code| Some(code.at(hook.address())?.0)));
        let mut reader = TableReader {
            info: DebugInfo { checks_leaks, loader_hook, ..DebugInfo::default() },
            code,
            file_indices: HashMap::new(),
        };
        if elf.architecture() != object::Architecture::X86_64 {
            return Ok(reader.info);
        }

        let sections = gimli::DwarfSections::load(|id| match elf.section_by_name(id.name()) {
            Some(section) => section.uncompressed_data(),
            None => Ok(Cow::default()),
        })?;
        let dwarf = sections.borrow(|section| EndianSlice::new(section, LittleEndian));
        let mut units = dwarf.units();
        while let Some(header) = units.next()? {
            reader.read_unit(&dwarf, &dwarf.unit(header)?)?;
        }
        Ok(reader.info)
    }
}

/// A section of machine code.
struct Code<'a> {
    address: u64,
    offset: u64,
    bytes: &'a [u8],
}

impl<'a> Code<'a> {
    fn of(section: object::Section<'a, '_>) -> Option<Code<'a>> {
        let (offset, _) = section.file_range().filter(|_| section.kind() == SectionKind::Text)?;
        Some(Code { address: section.address(), offset, bytes: section.data().ok()? })
    }

    /// The offset in the file, and the byte there.
    fn at(&self, address: u64) -> Option<(u64, u8)> {
        let index = address.checked_sub(self.address)?;
        self.bytes.get(usize::try_from(index).ok()?).map(|byte| (self.offset + index, *byte))
    }
}

struct TableReader<'a> {
    info: DebugInfo,
    code: Vec<Code<'a>>,
    file_indices: HashMap<PathBuf, u32>,
}

impl TableReader<'_> {
    fn read_unit(
        &mut self,
        dwarf: &gimli::Dwarf<Reader>,
        unit: &gimli::Unit<Reader>,
    ) -> gimli::Result<()> {
        let as_path = |name: Reader| PathBuf::from(text::os_string(name.slice()));
        let base = unit.comp_dir.map(as_path).unwrap_or_default();
        if !self.info.directories.contains(&base) {
            self.info.directories.push(base.clone());
        }
        unit.name.map(|name| self.file_index(base.join(as_path(name))));
        let Some(program) = unit.line_program.clone() else { return Ok(()) };

        let header = program.header();
        // Files are numbered from 0 or from 1, depending on the version of DWARF.
        let mut files = Vec::new();
        for file in (0..=header.file_names().len() as u64).map(|index| header.file(index)) {
            let path = file.map(|file| {
                let directory = file.directory(header).filter(|_| file.directory_index() != 0);
                let mut parts = directory.into_iter().chain([file.path_name()]);
                parts.try_fold(base.clone(), |path, part| {
                    dwarf.attr_string(unit, part).map(|part| path.join(as_path(part)))
                })
            });
            files.push(path.transpose()?.map(|path| self.file_index(path)));
        }

        let (mut rows, mut sequence) = (program.rows(), None);
        while let Some((_, row)) = rows.next_row()? {
            if row.end_sequence() {
                sequence = None;
                continue;
            }
            // The linker moves the rows of discarded code to address 0. Their later addresses may
            // then fall inside other code, so the first row decides for its whole sequence.
            let find_code = || self.code.iter().find(|code| code.at(row.address()).is_some());
            let code = *sequence.get_or_insert_with(find_code);
            if let Some((offset, first_byte)) = code.and_then(|code| code.at(row.address()))
                && let Some(&Some(file)) = files.get(row.file_index() as usize)
                && let Some(line) = row.line().filter(|_| row.is_stmt())
            {
                self.info.rows.push(Row { offset, first_byte, file, line: line.get() as u32 });
            }
        }
        Ok(())
    }

    fn file_index(&mut self, path: PathBuf) -> u32 {
        *self.file_indices.entry(path).or_insert_with_key(|path| {
            self.info.files.push(path.clone());
            self.info.files.len() as u32 - 1
        })
    }
}
