//! Input files, as views of their bytes. Only the tables' bounds are checked, and only ELF32's tables are copied.

mod bitcode;
mod library;
mod made;
mod wrap;

use std::borrow::Cow;
use std::fmt::Display;

use index_vec::IndexVec;
use object::elf;
use object::endian::U32;
use xxhash_rust::xxh3::xxh3_64;

use super::arch;
use super::model::elf_class::ElfClass;
use super::model::format::{self, LE, SHN_X86_64_LCOMMON, SectionHeader, Sym, prefetch_string, string_at};
use super::model::record::{SectionRecord, SymbolRecord};
use super::model::widen::{self, Widen};
use super::options::{Config, Machine};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Set};
use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;
use crate::cli::OutputKind;
use crate::input::{Format, Input};
use crate::passes::graph::FileId;

pub use library::Library;
pub use made::ObjectBuilder;

pub type FileList<'a> = IndexVec<FileId, File<'a>>;

/// No loader runs for a static program, so a library that it is offered must not make it dynamic.
pub fn can_load_libraries(kind: OutputKind, files: &FileList) -> bool {
    !kind.is_static() && files.iter().any(File::is_library)
}

/// The most that `resolve/definitions.rs` can pack into a word.
pub const MOST_FILES: usize = 1 << 24;
pub const MOST_SYMBOLS_IN_A_FILE: usize = 1 << 28;

/// How many symbols ahead a walk prefetches names.
const NAME_LOOKAHEAD: usize = 8;

#[derive(Clone, Default)]
pub struct File<'a> {
    pub input: Input<'a>,
    /// How the file encodes its records. The tables below have been widened to ELF64.
    pub class: ElfClass,
    pub headers: &'a [SectionHeader],
    pub section_names: Bytes<'a>,
    /// The dynamic symbols, for a shared library.
    pub symbols: &'a [Sym],
    pub symbol_names: Bytes<'a>,
    pub first_global: usize,
    pub extended_indices: &'a [U32<LE>],
    pub library: Option<Box<Library<'a>>>,
}

/// Where a symbol table entry says that its symbol is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolPlace {
    Undefined,
    Absolute,
    Common,
    /// The index is not yet checked.
    Section(usize),
}

/// Returns the files, with an empty one in the place of the linker's own, and their machine.
pub fn parse_all<'a>(
    arena: &'a Arena,
    config: &Config<'a>,
    inputs: &[Input<'a>],
    script_machine: Option<Machine>,
) -> Result<(FileList<'a>, Machine)> {
    let mut elf_inputs = inputs.iter().filter(|input| !input.state.raw_binary);
    let machine = config.inputs.machine.or_else(|| elf_inputs.find_map(|input| machine_of(input.bytes)));
    let machine = machine.or(script_machine).unwrap_or(Machine::X86_64);
    if inputs.len() >= MOST_FILES {
        return Err(Error::Unlinkable(format!("more than {MOST_FILES} input files")));
    }
    let wrapped = config.symbols.wrapped.iter().map(|name| name.as_bytes()).collect();
    let parse =
        |input| File::parse(arena, config, input, machine).map(|file| wrap::redirect(arena, file, &wrapped));

    let mut files = vec![File::default()];
    let mut libraries: par::Map<Bytes, usize> = Default::default();
    for file in par::try_map(inputs, parse)? {
        if let Some(library) = &file.library {
            file.check_library_is_welcome(config)?;
            // A library that is named twice is linked once.
            let first = *libraries.entry(library.name).or_insert(files.len());
            if let Some(earlier) = files.get_mut(first) {
                earlier.input.state.as_needed &= file.input.state.as_needed;
                continue;
            }
        }
        files.push(file);
    }
    if script_machine.is_some_and(|named| named != machine) {
        let name = arch::of(machine).info().name;
        return Err(Error::Unlinkable(format!(
            "a script names another machine, but the inputs are for {name}"
        )));
    }
    Ok((files.into(), machine))
}

/// The machine of an ELF file, if it is one that held links for.
pub fn machine_of(bytes: &[u8]) -> Option<Machine> {
    let header = widen::file_header(bytes).ok()?;
    let machine = match header.e_machine.get(LE) {
        elf::EM_X86_64 => Machine::X86_64,
        elf::EM_AARCH64 => Machine::AArch64,
        _ => return None,
    };
    let is_little_endian = header.e_ident.data == elf::ELFDATA2LSB;
    if !is_little_endian || header.e_ident.class != arch::of(machine).info().class.identifier() {
        return None;
    }
    Some(machine)
}

impl<'a> File<'a> {
    fn parse(arena: &'a Arena, config: &Config<'a>, input: &Input<'a>, machine: Machine) -> Result<Self> {
        if input.state.raw_binary {
            return Ok(made::from_raw_data(arena, input));
        }
        let file = Self { input: *input, ..Self::default() };
        if input.state.just_symbols && (input.id.member.is_some() || file.is_bitcode()) {
            return Err(file.error("--just-symbols takes an ELF file, not an archive or bitcode"));
        }
        if file.is_bitcode() {
            let may_be_passed_over = input.state.lazy && !config.common.lto.wants_all_bitcode();
            if may_be_passed_over && let Some(member) = bitcode::definitions(arena, input) {
                return Ok(member);
            }
            return Err(file.needs_plugin("LLVM", "clang"));
        }
        let arch::TargetInfo { name, class, .. } = arch::of(machine).info();
        if (input.bytes.len() as u64) < class.file_header_size() {
            return Err(file.damaged("the ELF header is cut short"));
        }
        if machine_of(input.bytes) != Some(machine) {
            let bits = class.word_bits();
            return Err(file.error(format_args!("incompatible: it is not a {bits}-bit ELF file for {name}")));
        }
        let header = widen::file_header(input.bytes).map_err(|error| file.damaged(error))?;
        let mut file = Self::with_sections(arena, input)?;
        if input.state.just_symbols {
            file.read_symbols(arena, elf::SHT_SYMTAB)?;
            if file.symbols.is_empty() {
                file.read_symbols(arena, elf::SHT_DYNSYM)?;
            }
            return made::from_symbols(arena, &file);
        }
        match header.e_type.get(LE) {
            elf::ET_REL => file.read_symbols(arena, elf::SHT_SYMTAB)?,
            elf::ET_DYN => {
                file.read_symbols(arena, elf::SHT_DYNSYM)?;
                file.library = Some(Box::new(Library::parse(arena, &file)?));
                file.input.state.lazy = false;
            }
            _ => return Err(file.error("neither an object nor a shared library")),
        }
        Ok(file)
    }

    /// An ELF file of either class, of which only the section table has been read.
    pub fn with_sections(arena: &'a Arena, input: &Input<'a>) -> Result<Self> {
        let mut file = Self { input: *input, class: ElfClass::of_file(input.bytes), ..Self::default() };
        file.headers = keep(arena, widen::section_headers(input.bytes).map_err(|error| file.damaged(error))?);
        if file.headers.is_empty() {
            return Err(file.damaged("it has no section table"));
        }
        let names = widen::section_names_index(input.bytes).map_err(|error| file.damaged(error))?;
        file.section_names = file.strings(names)?;
        Ok(file)
    }

    /// `kind` is `SHT_SYMTAB` or `SHT_DYNSYM`.
    pub fn read_symbols(&mut self, arena: &'a Arena, kind: u32) -> Result<()> {
        // Assemblers put the table near the end, behind thousands of headers that need not be read.
        let last_of = |kind| self.headers.iter().rfind(|header| header.kind() == kind);
        let Some(table) = last_of(kind) else { return Ok(()) };
        if self.headers.len() >= elf::SHN_LORESERVE.into() {
            self.extended_indices = match last_of(elf::SHT_SYMTAB_SHNDX) {
                Some(header) => self.array(header)?,
                None => &[],
            };
        }
        self.symbols = self.records(arena, table)?;
        self.symbol_names = self.strings(table.linked_index())?;
        self.first_global = (table.info() as usize).max(1).min(self.symbols.len());
        if self.symbols.len() >= MOST_SYMBOLS_IN_A_FILE || u32::try_from(self.symbol_names.len()).is_err() {
            return Err(self.error("more than 2^28 symbols, or 4 GiB of their names"));
        }
        Ok(())
    }

    fn check_library_is_welcome(&self, config: &Config) -> Result<()> {
        if !config.duties().links_libraries {
            Err(self.error("-r cannot link a shared library"))
        } else if self.input.state.static_only {
            Err(self.error("a shared library, but -static is in force"))
        } else {
            Ok(())
        }
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::bad_file(self.input.id, cause)
    }

    #[cold]
    pub fn needs_plugin(&self, compiler: &'static str, driver: &'static str) -> Error {
        Error::NeedsPlugin { file: self.input.id.to_string(), compiler, driver }
    }

    #[cold]
    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format_args!("damaged: {cause}"))
    }

    pub fn header(&self, index: u32) -> Result<&'a SectionHeader> {
        self.headers
            .get(index as usize)
            .ok_or_else(|| self.damaged(format_args!("there is no section {index}")))
    }

    #[inline]
    pub fn contents(&self, header: &SectionHeader) -> Result<Bytes<'a>> {
        let offset = header.offset() as usize;
        let size = header.size() as usize;
        let contents = self.input.bytes.get(offset..).and_then(|rest| rest.get(..size));
        contents.ok_or_else(|| self.damaged("a section lies outside the file"))
    }

    #[inline]
    pub fn array<T: object::Pod>(&self, header: &SectionHeader) -> Result<&'a [T]> {
        object::slice_from_all_bytes(self.contents(header)?).map_err(|()| self.ends_in_mid_entry())
    }

    /// As [`Self::array`], for records that differ between the classes.
    #[inline]
    pub fn records<T: Widen>(&self, arena: &'a Arena, header: &SectionHeader) -> Result<&'a [T]> {
        match widen::table(self.class, self.contents(header)?) {
            Some(records) => Ok(keep(arena, records)),
            None => Err(self.ends_in_mid_entry()),
        }
    }

    #[cold]
    pub fn ends_in_mid_entry(&self) -> Error {
        self.damaged("a table ends in mid-entry")
    }

    pub fn strings(&self, index: u32) -> Result<Bytes<'a>> {
        let table = self.contents(self.header(index)?)?;
        if table.last().is_some_and(|&last| last != 0) {
            return Err(self.damaged("a string table does not end its last string"));
        }
        Ok(table)
    }

    pub fn section_name(&self, header: &SectionHeader) -> Bytes<'a> {
        string_at(self.section_names, header.name_offset())
    }

    /// Prefetches a name that a walk over the symbols will need soon after `index`. Names lie in no useful order.
    #[inline]
    pub fn prefetch_names_after(&self, index: usize) {
        if let Some(coming) = self.symbols.get(index + NAME_LOOKAHEAD) {
            prefetch_string(self.symbol_names, coming.name_offset());
        }
    }

    /// As [`Self::prefetch_names_after`], for a walk over the section headers.
    #[inline]
    pub fn prefetch_section_names_after(&self, index: usize) {
        if let Some(coming) = self.headers.get(index + 2 * NAME_LOOKAHEAD) {
            prefetch_string(self.section_names, coming.name_offset());
        }
    }

    /// A section symbol goes by its section's name.
    #[inline]
    pub fn symbol_name(&self, index: usize) -> Bytes<'a> {
        let symbol = &self.symbols[index];
        if symbol.st_type() == elf::STT_SECTION
            && let SymbolPlace::Section(section) = self.symbol_place(index)
            && let Some(header) = self.headers.get(section)
        {
            return self.section_name(header);
        }
        string_at(self.symbol_names, symbol.name_offset())
    }

    #[inline]
    pub fn symbol_place(&self, index: usize) -> SymbolPlace {
        match self.symbols[index].section_index() {
            elf::SHN_UNDEF => SymbolPlace::Undefined,
            section @ ..elf::SHN_LORESERVE => SymbolPlace::Section(section.into()),
            elf::SHN_ABS => SymbolPlace::Absolute,
            elf::SHN_COMMON | SHN_X86_64_LCOMMON => SymbolPlace::Common,
            _ => match self.extended_indices.get(index) {
                Some(section) => SymbolPlace::Section(section.get(LE) as usize),
                None => SymbolPlace::Section(usize::MAX),
            },
        }
    }

    pub fn section_of(&self, symbol: usize) -> Option<&'a SectionHeader> {
        let SymbolPlace::Section(section) = self.symbol_place(symbol) else { return None };
        self.headers.get(section)
    }

    pub fn is_code(&self, symbol: usize) -> bool {
        format::is_code(self.symbols[symbol].st_type(), self.section_of(symbol))
    }

    /// The indices of the symbols that are not local.
    pub fn globals(&self) -> std::ops::Range<usize> {
        self.first_global..self.symbols.len()
    }

    /// Tells an object from others, and mostly outlasts an edit. Its path would not do, since that must not reach the
    /// output. So this is the hash of its source file's name, or else of the first name that it defines.
    pub fn name_hash(&self) -> u64 {
        match self.naming_symbol() {
            Some(index) => xxh3_64(self.symbol_name(index)),
            None => xxh3_64(b""),
        }
    }

    /// The symbol of the source file, or else the first strong definition, or else the first of any kind.
    fn naming_symbol(&self) -> Option<usize> {
        if self.first_global > 1 && self.symbols[1].st_type() == elf::STT_FILE {
            return Some(1);
        }
        let mut defined =
            self.globals().filter(|&index| self.symbols[index].section_index() != elf::SHN_UNDEF);
        let strong = defined.clone().find(|&index| self.symbols[index].st_bind() == elf::STB_GLOBAL);
        strong.or_else(|| defined.next())
    }

    pub fn is_bitcode(&self) -> bool {
        !self.input.state.raw_binary && Format::of(self.input.bytes) == Format::Bitcode
    }

    pub fn is_library(&self) -> bool {
        self.library.is_some()
    }
}

/// Moves a table that has been widened into the arena.
#[inline]
fn keep<'a, T: object::Pod>(arena: &'a Arena, table: Cow<'a, [T]>) -> &'a [T] {
    match table {
        Cow::Borrowed(in_file) => in_file,
        Cow::Owned(widened) => arena.array(&widened),
    }
}

/// The names that `--wrap` gives.
type Wrapped<'a> = Set<Bytes<'a>>;
