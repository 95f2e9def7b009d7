//! Applies the relocations of debug info, and of other sections that are not loaded.

use std::cell::LazyCell;

use super::Flaw;
use super::relocate::from_origin;
use crate::elf::Linked;
use crate::elf::arch::{Reference, Rule};
use crate::elf::model::format::{Rela, Relocation};
use crate::elf::route::Refusal;
use crate::elf::select::{Cause, Problem};
use crate::elf::symbol::{Symbol, Traits};
use crate::passes::graph::SectionId;

const BATCH: usize = 256;

/// `bytes` start at offset `base` of the section, and hold the fields of all of `relocations`.
pub fn relocate(
    linked: Linked,
    id: SectionId,
    relocations: &[Rela],
    base: u64,
    bytes: &mut [u8],
    flaws: &mut Vec<Flaw>,
) {
    let (program, mut among_pieces) = (linked.program, Vec::new());
    let (own, name) =
        (program.symbols.of(program.sections[id].file), LazyCell::new(|| program.section_name(id)));
    let mut store = |relocation: Relocation, rule: &Rule, value| {
        rule.field.store(bytes, relocation.offset.wrapping_sub(base), value).map_err(Cause::Fault)
    };
    let mut note =
        |relocation, cause| flaws.push(Flaw::Relocation(Problem { section: id, relocation, cause }));
    for batch in relocations.chunks(BATCH) {
        for relocation in batch.iter().map(Relocation::from) {
            let rule = program.router.rules.get(relocation.kind);
            let is_address = matches!(rule.reference, Reference::Word | Reference::Narrow);
            let value = match own.get(relocation.symbol as usize) {
                Some(symbol) if is_address && symbol.is(Traits::MERGED) => {
                    linked.selection.prefetch_piece(program, symbol, relocation.addend);
                    among_pieces.push((relocation, symbol, 0));
                    continue;
                }
                Some(symbol)
                    if is_address
                        && !symbol.is(Traits::UNUSUAL | Traits::THREAD_LOCAL)
                        && linked.selection.is_present(symbol.section) =>
                {
                    Ok(linked
                        .address(symbol.section)
                        .wrapping_add(symbol.value)
                        .wrapping_add_signed(relocation.addend))
                }
                Some(symbol) => {
                    unusual_value(&linked, id, *name, rule, symbol, relocation).ok_or(Refusal::UnknownKind)
                }
                None => Err(Refusal::UnknownSymbol),
            };
            if let Err(cause) = value.map_err(Cause::Refused).and_then(|value| store(relocation, rule, value))
            {
                note(relocation, cause);
            }
        }
        // Each of these misses the cache. In a loop with no other branch, the misses overlap.
        for (relocation, symbol, value) in &mut among_pieces {
            let piece = linked.selection.piece(program, symbol, relocation.addend);
            *value = piece.map_or(0, |(home, offset)| linked.address(home).wrapping_add(offset));
        }
        for (relocation, _, value) in among_pieces.drain(..) {
            if let Err(cause) = store(relocation, program.router.rules.get(relocation.kind), value) {
                note(relocation, cause);
            }
        }
    }
}

/// `None` for a relocation that means nothing in such a section, which is called `name`.
#[inline(never)]
fn unusual_value(
    linked: &Linked,
    id: SectionId,
    name: &[u8],
    rule: &Rule,
    symbol: &Symbol,
    relocation: Relocation,
) -> Option<u64> {
    let Linked { selection, layout, .. } = linked;
    if symbol.is(Traits::DISCARDED) || symbol.section().is_some_and(|section| !selection.is_present(section))
    {
        let is_folded = symbol.section().is_some_and(|section| selection.live.contains(section));
        match name {
            // A breakpoint on a folded function's line should still be hit.
            _ if is_folded && (name == b".debug_line" || !name.starts_with(b".debug")) => {}
            // A pair of zeros would end these lists.
            b".debug_loc" | b".debug_ranges" => return Some(1),
            _ => return Some(0),
        }
    }
    let value = match rule.reference {
        Reference::Nothing => None,
        // GCC's `.debug_addr` names a thread-local variable so, and means its offset.
        Reference::Word | Reference::Narrow
            if symbol.is(Traits::THREAD_LOCAL) && !symbol.is(Traits::SECTION) =>
        {
            linked.offset_from(layout.thread.start, symbol, relocation.addend)
        }
        Reference::Word | Reference::Narrow | Reference::Relative | Reference::Call => {
            linked.location(symbol, relocation.addend)
        }
        Reference::GotBase => Some(linked.got_base().wrapping_add_signed(relocation.addend)),
        Reference::ModuleOffset => linked.offset_from(layout.thread.start, symbol, relocation.addend),
        Reference::Size => Some(linked.size_of(symbol).wrapping_add_signed(relocation.addend)),
        _ => return None,
    };
    Some(from_origin(
        linked,
        rule.origin,
        value.unwrap_or(0),
        linked.address(id).wrapping_add(relocation.offset),
    ))
}
