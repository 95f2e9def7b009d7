//! What debuggers and disassemblers are told of the code, even after it is stripped.

use object::LittleEndian as LE;

use crate::base::ids::ParMap;
use crate::base::par;
use crate::macho::layout::Placed;
use crate::macho::model::leb::push_unsigned;
use crate::macho::program::AtomFlags;
use crate::macho::symbol_map;
use crate::passes::graph::{FileId, SectionId};

/// The distance from each function to the next, from the header on, and then a zero.
pub fn function_starts(placed: &Placed) -> Vec<u8> {
    let Placed { program, layout, .. } = placed;
    let mut addresses = Vec::new();
    let mut with_inner_symbols: Vec<FileId> = Vec::new();
    for section in layout.sections.iter().filter(|section| section.is_code()) {
        for &id in section.members().iter().filter(|&&id| program.atoms[id].size > 0) {
            addresses.push(layout.addresses[id]);
            if program.atoms[id].has(AtomFlags::HAS_INNER_SYMBOLS) {
                with_inner_symbols.push(program.atoms[id].file);
            }
        }
    }
    with_inner_symbols.sort_unstable();
    with_inner_symbols.dedup();
    for id in with_inner_symbols {
        let file = &program.files[id];
        for symbol in symbol_map::locals(program, id, file).chain(symbol_map::externals(program, id, file)) {
            let atom = &program.atoms[symbol.location.atom];
            if atom.has(AtomFlags::CODE)
                && symbol.location.offset < atom.size
                && placed.selection.has(symbol.location.atom)
            {
                addresses.push(layout.address(symbol.location));
            }
        }
    }
    par::sort(&mut addresses);
    addresses.dedup();
    let mut table = Vec::new();
    let mut last = layout.starts.image;
    for address in addresses {
        push_unsigned(&mut table, address - last);
        last = address;
    }
    table.push(0);
    table
}

/// The jump tables and the like among the code. An entry is an offset in the image, a length and a kind.
pub fn data_in_code(placed: &Placed) -> Vec<u8> {
    let Placed { program, selection, layout, .. } = placed;
    let entries = program.files.par_map(|_, file| {
        let mut entries = Vec::new();
        for entry in file.object.data_in_code {
            let address = entry.offset.get(LE).into();
            let place: Option<(SectionId, i64)> = file
                .section_at(address)
                .and_then(|number| file.locate(&program.atoms.raw, 0, number, address));
            if let Some((atom, offset)) = place
                && selection.has(atom)
            {
                let start = layout.addresses[atom].wrapping_add_signed(offset) - layout.starts.image;
                entries.push((start as u32, entry.length.get(LE), entry.kind.get(LE)));
            }
        }
        entries
    });
    let mut entries = entries.raw.concat();
    entries.sort_unstable();
    let mut table = Vec::new();
    for (start, length, kind) in entries {
        table.extend(start.to_le_bytes());
        table.extend([length, kind].map(u16::to_le_bytes).as_flattened());
    }
    table
}
