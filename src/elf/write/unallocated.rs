//! Applies the relocations of debug info, and of other sections that are not loaded.

use super::Flaw;
use super::relocate::{flaw, from_origin};
use crate::elf::Linked;
use crate::elf::arch::{Reference, Rule};
use crate::elf::format::Relocation;
use crate::elf::graph::{Cause, Problem};
use crate::elf::route::Refusal;
use crate::elf::symbol::{Symbol, Traits};
use crate::graph::SectionId;

pub fn relocate(linked: Linked, id: SectionId, bytes: &mut [u8], flaws: &mut Vec<Flaw>) {
    let program = linked.program;
    let (section, own) = (&program.sections[id], program.symbols.of(program.sections[id].file));
    for relocation in section.relocations.iter().map(Relocation::from) {
        let refuse =
            |refusal| Flaw::Relocation(Problem { section: id, relocation, cause: Cause::Refused(refusal) });
        let Some(mention) = own.get(relocation.symbol as usize) else {
            return flaws.push(refuse(Refusal::UnknownSymbol));
        };
        let (symbol, rule) =
            (&program.symbols[mention.definition], program.router.rules.get(relocation.kind));
        let is_address = matches!(rule.reference, Reference::Word | Reference::Narrow);
        let value = if is_address
            && !symbol.is(Traits::UNUSUAL)
            && linked.selection.is_present(symbol.section)
        {
            linked.address(symbol.section).wrapping_add(symbol.value).wrapping_add_signed(relocation.addend)
        } else if is_address && symbol.is(Traits::MERGED) {
            linked.location(symbol, relocation.addend).unwrap_or(0)
        } else {
            let Some(value) = unusual_value(&linked, id, rule, symbol, relocation) else {
                return flaws.push(refuse(Refusal::UnknownKind));
            };
            value
        };
        if let Err(fault) = rule.field.store(bytes, relocation.offset, value) {
            flaws.push(flaw(id, relocation, fault));
        }
    }
}

/// `None` for a relocation that means nothing in such a section.
#[inline(never)]
fn unusual_value(
    linked: &Linked,
    id: SectionId,
    rule: &Rule,
    symbol: &Symbol,
    relocation: Relocation,
) -> Option<u64> {
    let Linked { program, selection, layout, .. } = linked;
    if symbol.is(Traits::DISCARDED) || symbol.section().is_some_and(|section| !selection.is_present(section))
    {
        let is_folded = symbol.section().is_some_and(|section| selection.live.contains(section));
        match program.section_name(id) {
            // A breakpoint on a folded function's line should still be hit.
            name if is_folded && (name == b".debug_line" || !name.starts_with(b".debug")) => {}
            // A pair of zeros would end these lists.
            b".debug_loc" | b".debug_ranges" => return Some(1),
            _ => return Some(0),
        }
    }
    let value = match rule.reference {
        Reference::Nothing => None,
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
