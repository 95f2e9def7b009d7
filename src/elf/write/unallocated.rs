//! Applies the relocations of debug info, and of other sections that are not loaded.

use std::cell::LazyCell;

use super::relocate::from_base;
use crate::elf::arch::{Expression, RelocationType, Tls};
use crate::elf::diagnostics::WriteError;
use crate::elf::linked::Linked;
use crate::elf::model::format::{Rela, Relocation};
use crate::elf::route::Refusal;
use crate::elf::scan::{BadRelocation, Cause};
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::passes::graph::SectionId;

/// The relocations that name pieces are put off until the end of a batch of this size, by when their data is fetched.
const BATCH: usize = 256;

/// `bytes` start at offset `base` of the section, and hold the fields of all of `relocations`.
pub fn relocate(
    linked: Linked,
    id: SectionId,
    relocations: &[Rela],
    base: u64,
    bytes: &mut [u8],
    errors: &mut Vec<WriteError>,
) {
    let program = linked.program;
    if let Some(stretch) = linked.layout.stretched.get(&id) {
        stretch.apply(base, bytes);
    }
    let mut among_pieces = Vec::new();
    let file_symbols = program.symbols.of(program.sections[id].file);
    let name = LazyCell::new(|| program.section_name(id));
    let mut store = |relocation: Relocation, relocation_type: &RelocationType, value| {
        relocation_type
            .field
            .store(bytes, relocation.offset.wrapping_sub(base), value)
            .map_err(Cause::RelocationError)
    };
    let mut report = |relocation, cause| {
        errors.push(WriteError::Relocation(BadRelocation { section: id, relocation, cause }))
    };
    for batch in relocations.chunks(BATCH) {
        for relocation in batch.iter().map(Relocation::from) {
            let relocation_type = program.router.types.get(relocation.kind);
            let is_address = matches!(relocation_type.expression, Expression::Word | Expression::Narrow);
            let value = match file_symbols.get(relocation.symbol as usize) {
                Some(symbol) if is_address && symbol.has_any(SymbolFlags::MERGED) => {
                    linked.selection.prefetch_piece(&program.sections, symbol, relocation.addend);
                    among_pieces.push((relocation, symbol, 0));
                    continue;
                }
                Some(symbol)
                    if is_address
                        && !symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS | SymbolFlags::THREAD_LOCAL)
                        && linked.selection.is_present(symbol.section) =>
                {
                    Ok(linked.in_section(symbol, relocation.addend))
                }
                Some(symbol) => unusual_value(&linked, id, *name, relocation_type, symbol, relocation)
                    .ok_or(Refusal::UnknownKind),
                None => Err(Refusal::UnknownSymbol),
            };
            let stored = match value {
                Ok(value) => store(relocation, relocation_type, value),
                Err(refusal) => Err(Cause::Refused(refusal)),
            };
            if let Err(cause) = stored {
                report(relocation, cause);
            }
        }
        // Each lookup of a piece misses the cache. In a loop with no other branch, the misses overlap.
        for (relocation, symbol, value) in &mut among_pieces {
            let piece = linked.selection.piece(&program.sections, symbol, relocation.addend);
            *value = piece.map_or(0, |(holder, offset)| linked.address(holder).at(offset));
        }
        for (relocation, _, value) in among_pieces.drain(..) {
            if let Err(cause) = store(relocation, program.router.types.get(relocation.kind), value) {
                report(relocation, cause);
            }
        }
    }
}

/// What the section `name` holds in place of the address of something that is not in the output.
fn tombstone(name: &[u8]) -> u64 {
    match name {
        // A pair of zeros would end these lists.
        b".debug_loc" | b".debug_ranges" => 1,
        // Zero is the offset of a unit.
        b".debug_names" => u32::MAX.into(),
        _ => 0,
    }
}

/// `name` is that of the section `id`. `None` for a relocation that means nothing in a section that is not loaded.
#[inline(never)]
fn unusual_value(
    linked: &Linked,
    id: SectionId,
    name: &[u8],
    relocation_type: &RelocationType,
    symbol: &Symbol,
    relocation: Relocation,
) -> Option<u64> {
    let Linked { selection, layout, .. } = linked;
    if symbol.has_any(SymbolFlags::DISCARDED)
        || symbol.section().is_some_and(|section| !selection.is_present(section))
    {
        let is_folded = symbol.section().is_some_and(|section| selection.live.contains(section));
        // A breakpoint on a folded function's line should still be hit.
        let follows_folding = name == b".debug_line" || !name.starts_with(b".debug");
        if !(is_folded && follows_folding) {
            return Some(tombstone(name));
        }
    }
    let value = match relocation_type.expression {
        Expression::Nothing => None,
        // GCC's `.debug_addr` names a thread-local variable so, and means its offset.
        Expression::Word | Expression::Narrow
            if symbol.has_any(SymbolFlags::THREAD_LOCAL) && !symbol.has_any(SymbolFlags::SECTION) =>
        {
            linked.offset_from(layout.tls.start, symbol, relocation.addend)
        }
        Expression::Word | Expression::Narrow | Expression::Relative | Expression::Call => {
            linked.location(symbol, relocation.addend)
        }
        Expression::GotBase => Some(linked.got_base().wrapping_add_signed(relocation.addend)),
        Expression::Tls(Tls::DtpOffset) => linked.offset_from(layout.tls.start, symbol, relocation.addend),
        Expression::Size => Some(linked.size_of(symbol).wrapping_add_signed(relocation.addend)),
        _ => return None,
    };
    let place = linked.address(id).at(relocation.offset);
    Some(from_base(linked, relocation_type.base, value.unwrap_or(0), place))
}
