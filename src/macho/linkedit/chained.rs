//! Chained fixups. Each pointer holds its own fixup, and the distance to the next pointer of its page. The table only
//! has the first pointer of each page and the list of imports, so the kernel can fix a page up when it is first used.

use object::macho::BIND_SPECIAL_DYLIB_WEAK_LOOKUP;

use super::fixups::{Fixup, Value};
use crate::base::par::{Map, Set};
use crate::macho::layout::Placed;
use crate::macho::model::symbol::SymbolId;

/// `DYLD_CHAINED_PTR_64`. A rebase has 36 bits of address and then the address's top byte. A bind has 24 bits for its
/// import and 8 of addend. In both, bit 51 starts the distance to the next.
const POINTER_FORMAT: u16 = 2;
const ADDRESS_BITS: u32 = 36;
const ADDEND_SHIFT: u32 = 24;
const NEXT_SHIFT: u32 = 51;
const IS_BIND: u64 = 1 << 63;
/// The unit of that distance.
const STRIDE: u64 = 4;
const NO_FIXUPS_IN_PAGE: u16 = 0xffff;
const HEADER_SIZE: usize = 32;

/// The sizes that an import's entry can have.
#[derive(Clone, Copy, PartialEq)]
enum ImportFormat {
    Plain = 1,
    WithAddend = 2,
    Wide = 3,
}

/// The address of a pointer that no chain can hold, and why.
pub fn find_unchainable(placed: &Placed, fixups: &[Fixup]) -> Option<(u64, &'static str)> {
    let page_size = placed.program.config.cpu.info().page_size;
    let mut previous = None;
    for &Fixup { address, value } in fixups {
        let distance = previous
            .filter(|previous| previous / page_size == address / page_size)
            .map(|previous| address - previous);
        if address % page_size > page_size - 8
            || distance.is_some_and(|distance| distance < 8 || distance % STRIDE != 0)
        {
            return Some((address, "is not aligned"));
        }
        if matches!(value, Value::Rebase(target) if (target << 8 >> 8) >> ADDRESS_BITS != 0) {
            return Some((address, "leads outside the first 64 GiB"));
        }
        previous = Some(address);
    }
    None
}

/// Gives the table, and each pointer's address and bits.
pub fn encode(placed: &Placed, fixups: &[Fixup]) -> (Vec<u8>, Vec<(u64, u64)>) {
    let page_size = placed.program.config.cpu.info().page_size;
    let mut imports = Set::default();
    let mut pointers = Vec::with_capacity(fixups.len());
    for (index, fixup) in fixups.iter().enumerate() {
        let mut bits = match fixup.value {
            Value::Rebase(target) => (target << 8 >> 8) | (target >> 56) << ADDRESS_BITS,
            Value::Bind(id, addend @ 0..=255) => {
                IS_BIND | (addend as u64) << ADDEND_SHIFT | imports.insert_full((id, 0)).0 as u64
            }
            Value::Bind(id, addend) => IS_BIND | imports.insert_full((id, addend)).0 as u64,
            Value::Lazy(_) => unreachable!("chains have no lazy pointers"),
        };
        if let Some(next) = fixups.get(index + 1)
            && next.address / page_size == fixup.address / page_size
        {
            bits |= ((next.address - fixup.address) / STRIDE) << NEXT_SHIFT;
        }
        pointers.push((fixup.address, bits));
    }
    let mut table = vec![0; HEADER_SIZE];
    push_starts(&mut table, placed, fixups);
    let imports_offset = table.len();
    let (format, names) = push_imports(&mut table, placed, &imports);
    let header = [0, HEADER_SIZE, imports_offset, table.len(), imports.len(), format as usize, 0, 0];
    table[..HEADER_SIZE].copy_from_slice(header.map(|word| (word as u32).to_le_bytes()).as_flattened());
    table.extend(names);
    (table, pointers)
}

/// For each segment, the offset of a list that has the first pointer of each page.
fn push_starts(table: &mut Vec<u8>, placed: &Placed, fixups: &[Fixup]) {
    let layout = placed.layout;
    let page_size = placed.program.config.cpu.info().page_size;
    let origin = table.len();
    table.extend((layout.segments.len() as u32).to_le_bytes());
    table.resize(origin + 4 * (1 + layout.segments.len()), 0);
    for in_segment in fixups.chunk_by(|a, b| layout.segment_at(a.address) == layout.segment_at(b.address)) {
        let index = layout.segment_at(in_segment[0].address);
        let start = layout.segments[index].address;
        let mut firsts = Vec::new();
        for offset in in_segment.iter().map(|fixup| fixup.address - start) {
            if firsts.len() as u64 <= offset / page_size {
                firsts.resize((offset / page_size) as usize, NO_FIXUPS_IN_PAGE);
                firsts.push((offset % page_size) as u16);
            }
        }
        table.resize(table.len().next_multiple_of(8), 0);
        let offset = (table.len() - origin) as u32;
        table[origin + 4 * (1 + index)..][..4].copy_from_slice(&offset.to_le_bytes());
        const FIXED_PART: usize = 22;
        table.extend(((FIXED_PART + 2 * firsts.len()) as u32).to_le_bytes());
        table.extend([page_size as u16, POINTER_FORMAT].map(u16::to_le_bytes).as_flattened());
        table.extend((start - layout.starts.image).to_le_bytes());
        // Only a format of 32 bits has a greatest valid pointer.
        table.extend(0_u32.to_le_bytes());
        table.extend((firsts.len() as u16).to_le_bytes());
        table.extend(firsts.into_iter().flat_map(u16::to_le_bytes));
    }
    table.resize(table.len().next_multiple_of(8), 0);
}

/// Gives the format that it has used, and the names.
fn push_imports(
    table: &mut Vec<u8>,
    placed: &Placed,
    imports: &Set<(SymbolId, i64)>,
) -> (ImportFormat, Vec<u8>) {
    /// Higher values of a byte stand for the negative ordinals.
    const MOST_NARROW_ORDINALS: usize = 240;
    let program = placed.program;
    let mut names = Vec::new();
    let mut name_offsets = Map::default();
    for &(id, _) in imports {
        name_offsets.entry(id).or_insert_with(|| {
            let offset = names.len() as u64;
            names.extend_from_slice(program.names.texts[id]);
            names.push(0);
            offset
        });
    }
    let is_wide = names.len() >= 1 << 23
        || placed.slots.dylibs.list.len() > MOST_NARROW_ORDINALS
        || imports.iter().any(|&(_, addend)| i32::try_from(addend).is_err());
    let format = match imports.iter().any(|&(_, addend)| addend != 0) {
        _ if is_wide => ImportFormat::Wide,
        true => ImportFormat::WithAddend,
        false => ImportFormat::Plain,
    };
    for &(id, addend) in imports {
        let is_coalesced = program.symbols[id].is_coalesced();
        let ordinal = if is_coalesced {
            BIND_SPECIAL_DYLIB_WEAK_LOOKUP.into()
        } else {
            placed.slots.dylibs.ordinal(program, id)
        };
        let is_weak = u64::from(program.is_weak_import(id));
        if format == ImportFormat::Wide {
            table.extend((u64::from(ordinal as u16) | is_weak << 16 | name_offsets[&id] << 32).to_le_bytes());
            table.extend(addend.to_le_bytes());
            continue;
        }
        table.extend(
            ((u64::from(ordinal as u8) | is_weak << 8 | name_offsets[&id] << 9) as u32).to_le_bytes(),
        );
        if format == ImportFormat::WithAddend {
            table.extend((addend as i32).to_le_bytes());
        }
    }
    (format, names)
}
