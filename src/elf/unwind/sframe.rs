//! `.sframe`: the stack trace format that profilers read. A reader expects one table for the whole output.
//!
//! A table is a header, an FDE for each function, and each function's rows (FREs). Merging keeps the
//! functions that are in the output, copies their rows, and sorts the FDEs by address. `-r` knows no addresses,
//! so it leaves the FDEs in their order, each with a relocation.

use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::elf::arch::RelocationError;
use crate::elf::model::format::{Rela, Relocation, read_u32};
use crate::elf::model::section_address::SectionAddress;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::program::Program;
use crate::elf::section::Sections;
use crate::elf::symbol::Symbols;
use crate::passes::graph::{FileId, SectionId, SectionSet};

const MAGIC: [u8; 2] = [0xe2, 0xde];
const HEADER_SIZE: usize = 28;
// The offsets of the header's fields.
const FDE_COUNT_FIELD: usize = 8;
const ROWS_SIZE_FIELD: usize = 16;
const FDES_OFFSET_FIELD: usize = 20;
const ROWS_OFFSET_FIELD: usize = 24;

// Before version 3, an FDE has these fields. From then on, they are attributes that precede the function's rows.
const ROW_COUNT_FIELD: usize = 12;
const INFO_FIELD: usize = 16;
const ATTRIBUTES_SIZE: usize = 5;

const F_FDE_SORTED: u8 = 1;
const F_FRAME_POINTER: u8 = 2;
/// A function's start counts from the FDE's own field, and not from the table.
const F_FDE_FUNC_START_PCREL: u8 = 4;

/// What all tables must agree on.
#[derive(Clone, Copy, PartialEq)]
struct Format {
    version: u8,
    /// The ABI, and the fixed offsets of the frame pointer and the return address.
    abi: [u8; 3],
}

struct Function<'a> {
    section: SectionId,
    start: u64,
    /// The type of the relocation that named it.
    relocation_kind: u32,
    fde: Bytes<'a>,
    /// From version 3 on, these bytes start with the function's attributes.
    rows: Bytes<'a>,
    row_count: u32,
}

struct Table<'a> {
    format: Format,
    flags: u8,
    functions: Vec<Function<'a>>,
}

#[derive(Default)]
pub struct SFrame<'a> {
    table: Option<Table<'a>>,
    /// A later link will fill in the addresses of the functions, and sort them.
    is_unfinished: bool,
}

impl Format {
    /// The size of an FDE, and that of its first field, the function's start.
    fn sizes(self) -> Option<(usize, usize)> {
        match self.version {
            1 => Some((17, 4)),
            2 => Some((20, 4)),
            3 => Some((16, 8)),
            _ => None,
        }
    }
}

impl<'a> SFrame<'a> {
    pub fn merge(program: &Program<'a>, present: &SectionSet, reporter: &Reporter) -> Result<Self> {
        let mut tables = Vec::new();
        for (id, file_sections) in program.sections.by_file.iter_enumerated() {
            for table in &file_sections.sframes {
                tables.push((id, table));
            }
        }
        let inputs = par::try_map(&tables, |&(id, &(index, relocations))| {
            let file = &program.files[id];
            let bytes = file.contents(file.header(index)?)?;
            read(&program.sections, &program.symbols, id, bytes, relocations)
                .ok_or_else(|| file.damaged("its .sframe is unsound"))
        })?;
        let mut merged: Option<Table> = None;
        for (input, (id, _)) in inputs.into_iter().zip(tables) {
            let all = merged.get_or_insert(Table { functions: Vec::new(), ..input });
            if input.format != all.format || input.format.sizes().is_none() {
                let cause =
                    "its .sframe has an unknown version, or another than the others, so the output has none";
                reporter.warn(program.files[id].error(cause));
                return Ok(Self::default());
            }
            all.flags &= input.flags;
            all.functions
                .extend(input.functions.into_iter().filter(|function| present.contains(function.section)));
        }
        let table = merged.filter(|all| !all.functions.is_empty());
        Ok(Self { table, is_unfinished: !program.config.duties().finishes_unwind_tables })
    }

    /// The relocations that `-r` leaves, each with the section from whose start its addend counts.
    pub fn relocations(&self) -> Vec<(Relocation, SectionId)> {
        let mut relocations = Vec::new();
        if self.is_unfinished
            && let Some(table) = &self.table
        {
            for (index, function) in table.functions.iter().enumerate() {
                let offset = (HEADER_SIZE + index * function.fde.len()) as u64;
                let kind = function.relocation_kind;
                let relocation = Relocation { offset, kind, symbol: 0, addend: function.start as i64 };
                relocations.push((relocation, function.section));
            }
        }
        relocations
    }

    pub fn size(&self) -> u64 {
        let Some(Table { functions, .. }) = &self.table else { return 0 };
        let body: usize = functions.iter().map(|function| function.fde.len() + function.rows.len()).sum();
        (HEADER_SIZE + body) as u64
    }

    /// `address` gives a section's place in the output.
    pub fn write<'l>(
        &self,
        address: impl Fn(SectionId) -> SectionAddress<'l>,
        out: &mut Vec<u8>,
    ) -> Result<(), RelocationError> {
        let Some(Table { format, flags, functions }) = &self.table else { return Ok(()) };
        let Some((fde_size, start_size)) = format.sizes() else { return Ok(()) };
        let address_of = |function: &Function| address(function.section).at(function.start);
        let mut sorted: Vec<&Function> = functions.iter().collect();
        let mut kept_flags = flags & (F_FRAME_POINTER | F_FDE_FUNC_START_PCREL);
        if !self.is_unfinished {
            sorted.sort_by_key(|function| address_of(function));
            kept_flags |= F_FDE_SORTED;
        }

        let row_count =
            functions.iter().fold(0_u32, |count, function| count.wrapping_add(function.row_count));
        let fdes_size = fde_size * functions.len();
        let size = RelocationError::check_signed(self.size() as i64, 32)? as usize;
        let rows_size = size - HEADER_SIZE - fdes_size;
        let extra_header_size = 0;
        let fdes_offset = 0;
        out.extend(MAGIC);
        out.extend([format.version, kept_flags]);
        out.extend(format.abi);
        out.push(extra_header_size);
        let fields = [functions.len() as u32, row_count, rows_size as u32, fdes_offset, fdes_size as u32];
        out.extend(fields.into_iter().flat_map(u32::to_le_bytes));

        let table = address(SyntheticSection::SFrame.section()).start();
        let mut rows_offset = 0_u32;
        for (index, function) in sorted.iter().enumerate() {
            let field = if flags & F_FDE_FUNC_START_PCREL != 0 { HEADER_SIZE + index * fde_size } else { 0 };
            let distance = address_of(function).wrapping_sub(table).wrapping_sub(field as u64) as i64;
            let start = if self.is_unfinished { 0 } else { distance };
            if start_size == 4 {
                RelocationError::check_signed(start, 32)?;
            }
            out.extend(&start.to_le_bytes()[..start_size]);
            // The function's size lies between its start and the offset of its rows.
            out.extend(&function.fde[start_size..start_size + 4]);
            out.extend(rows_offset.to_le_bytes());
            out.extend(&function.fde[start_size + 8..]);
            rows_offset += function.rows.len() as u32;
        }
        for function in sorted {
            out.extend(function.rows);
        }
        Ok(())
    }
}

/// `None` if the table is damaged. One of an unknown version has no functions.
fn read<'a>(
    sections: &Sections<'a>,
    symbols: &Symbols<'a>,
    file: FileId,
    bytes: Bytes<'a>,
    relocations: &[Rela],
) -> Option<Table<'a>> {
    let &[version, flags, abi @ .., extra_header] = bytes.strip_prefix(&MAGIC)?.first_chunk::<6>()?;
    let mut input = Table { format: Format { version, abi }, flags, functions: Vec::new() };
    let Some((fde_size, start_size)) = input.format.sizes() else { return Some(input) };
    let body = HEADER_SIZE + usize::from(extra_header);
    let fde_count = read_u32(bytes, FDE_COUNT_FIELD)? as usize;
    let fdes_start = body + read_u32(bytes, FDES_OFFSET_FIELD)? as usize;
    let rows_start = body + read_u32(bytes, ROWS_OFFSET_FIELD)? as usize;
    let mut rows_left = read_u32(bytes, ROWS_SIZE_FIELD)? as usize;
    let all_rows = bytes.get(rows_start..)?.get(..rows_left)?;
    let fdes = bytes.get(fdes_start..)?.get(..fde_count * fde_size)?;
    let relocations: Map<u64, Relocation> =
        relocations.iter().map(Relocation::from).map(|relocation| (relocation.offset, relocation)).collect();
    for (index, fde) in fdes.chunks(fde_size).enumerate() {
        let rows = all_rows.get(read_u32(fde, start_size + 4)? as usize..)?;
        let (attributes_size, row_count, info) = match (version, rows) {
            (3, &[low, high, info, ..]) => (ATTRIBUTES_SIZE, u16::from_le_bytes([low, high]).into(), info),
            (3, _) => return None,
            _ => (0, read_u32(fde, ROW_COUNT_FIELD)?, fde[INFO_FIELD]),
        };
        let size = attributes_size + size_of_rows(rows.get(attributes_size..)?, row_count, info)?;
        rows_left = rows_left.checked_sub(size)?;
        // After an older `-r`, a function that was discarded has no relocation.
        let Some(relocation) = relocations.get(&((fdes_start + index * fde_size) as u64)) else { continue };
        let symbol = symbols.of(file).get(relocation.symbol as usize)?;
        if let Some(section) = symbol.section().filter(|&section| sections[section].file == file) {
            let start = symbol.value.wrapping_add_signed(relocation.addend);
            let rows = rows.get(..size)?;
            input.functions.push(Function {
                section,
                start,
                relocation_kind: relocation.kind,
                fde,
                rows,
                row_count,
            });
        }
    }
    Some(input)
}

/// A row is an address, whose size the function's `info` gives, then a byte that describes its offsets,
/// then the offsets.
fn size_of_rows(rows: &[u8], count: u32, info: u8) -> Option<usize> {
    let address_size = [1, 2, 4].get(usize::from(info & 0xf))?;
    let mut size = 0;
    for _ in 0..count {
        let shape = usize::from(*rows.get(size + address_size)?);
        let offset_count = shape >> 1 & 0xf;
        let offset_size_log2 = shape >> 5 & 3;
        size += address_size + 1 + (offset_count << offset_size_log2);
    }
    Some(size)
}
