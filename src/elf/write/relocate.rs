//! Applies the relocations of an allocated section.

use super::Flaw;
use crate::elf::Linked;
use crate::elf::arch::{Fault, Origin, Shortcut, Site};
use crate::elf::model::format::Relocation;
use crate::elf::route::{Route, SlotKind, Use};
use crate::elf::section::Flags;
use crate::elf::select::{Cause, Problem, Rebased};
use crate::elf::symbol::Traits;
use crate::passes::graph::SectionId;

const PAGE_MASK: u64 = !0xfff;

#[inline]
pub fn section(linked: Linked, id: SectionId, bytes: &mut [u8], flaws: &mut Vec<Flaw>) {
    let program = linked.program;
    let (section, address) = (&program.sections[id], linked.address(id));
    for used in program.uses(section, section.relocations) {
        if let Err(fault) = apply(&linked, used, bytes, address) {
            flaws.push(flaw(id, used.relocation, fault));
        }
    }
    if program.config.dynamic.no_apply_relocations {
        clear_dynamic_places(linked, id, bytes);
    }
    if program.arch.facts().polishes && section.is(Flags::EXECUTABLE) && !program.config.passes.no_relax {
        let own = program.symbols.of(section.file);
        program.arch.polish(bytes, address, section.relocations, &|relocation| {
            let symbol = own.get(relocation.symbol as usize)?;
            linked.target(symbol, relocation.addend).filter(|_| program.router.may_hold_address(symbol))
        });
    }
}

/// `--no-apply-dynamic-relocs`. RELR has no addends but those in place, so they stay.
#[cold]
fn clear_dynamic_places(Linked { program, .. }: Linked, id: SectionId, bytes: &mut [u8]) {
    let section = &program.sections[id];
    for Use { relocation, rule, route, .. } in program.uses(section, section.relocations) {
        let is_packed = program.config.dynamic.pack_relative && Rebased::is_aligned(section, relocation);
        if route == Route::Imported || (route == Route::Rebased && !is_packed) {
            // A field outside the section has been reported.
            _ = rule.field.store(bytes, relocation.offset, 0);
        }
    }
}

#[cold]
pub fn flaw(section: SectionId, relocation: Relocation, fault: Fault) -> Flaw {
    Flaw::Relocation(Problem { section, relocation, cause: Cause::Fault(fault) })
}

/// `bytes` will lie at `address`, and the relocation's offset counts from there.
#[inline(always)]
pub fn apply(linked: &Linked, used: Use, bytes: &mut [u8], address: u64) -> Result<(), Fault> {
    let Use { relocation, rule, symbol, route } = used;
    let place = address.wrapping_add(relocation.offset);
    let target = match route {
        Route::Direct | Route::Rebased if !symbol.is(Traits::UNUSUAL) => {
            linked.address(symbol.section).wrapping_add(symbol.value)
        }
        _ if symbol.is(Traits::DISCARDED) => return apply_unusual(linked, used, bytes, place),
        Route::Plt => linked.tables.slots.plt_address(linked, symbol),
        Route::Slot(kind) => linked.tables.slots.slot_address(linked, symbol, kind),
        _ => return apply_unusual(linked, used, bytes, place),
    };
    let target = target.wrapping_add_signed(relocation.addend);
    let stored = rule.field.store(bytes, relocation.offset, from_origin(linked, rule.origin, target, place));
    stored.or_else(|fault| through_thunk(linked, used, bytes, place, fault))
}

#[inline(always)]
pub fn from_origin(linked: &Linked, origin: Origin, value: u64, place: u64) -> u64 {
    match origin {
        Origin::Place => value.wrapping_sub(place),
        Origin::Zero => value,
        Origin::Page => (value & PAGE_MASK).wrapping_sub(place & PAGE_MASK),
        Origin::Got => value.wrapping_sub(linked.got_base()),
        Origin::GotPage => value.wrapping_sub(linked.got_base() & PAGE_MASK),
    }
}

/// For the routes that [`apply`] leaves.
#[inline(never)]
fn apply_unusual(linked: &Linked, used: Use, bytes: &mut [u8], place: u64) -> Result<(), Fault> {
    let Use { relocation, rule, symbol, route } = used;
    let (slots, thread, addend) = (&linked.tables.slots, linked.layout.thread, relocation.addend);
    let plus_addend = |value: u64| Some(value.wrapping_add_signed(addend));
    let value = match route {
        Route::Nothing | Route::Refused(_) => return Ok(()),
        _ if symbol.is(Traits::DISCARDED) => return rule.field.store(bytes, relocation.offset, 0),
        Route::Plt | Route::Slot(_) => return Ok(()),
        Route::Place => plus_addend(place),
        Route::Direct | Route::Rebased | Route::Adopted | Route::Short(Shortcut::Address) => {
            linked.target(symbol, addend)
        }
        Route::Imported | Route::Short(Shortcut::ThreadPointer | Shortcut::Absent) => plus_addend(0),
        Route::Short(Shortcut::ThreadOffsetSlot) => {
            plus_addend(slots.slot_address(linked, symbol, SlotKind::ThreadOffset))
        }
        Route::GotBase => plus_addend(linked.got_base()),
        Route::Size => plus_addend(linked.size_of(symbol)),
        Route::ThreadOffset | Route::Short(Shortcut::ThreadOffset) => {
            linked.offset_from(thread.pointer, symbol, addend)
        }
        Route::ModuleOffset => linked.offset_from(thread.start, symbol, addend),
    };
    let value = value.ok_or(Fault::OutsidePieces)?;
    if let Route::Short(shortcut) = route {
        return linked.program.arch.shorten(shortcut, Site { code: bytes, relocation, place, value });
    }
    let stored = rule.field.store(bytes, relocation.offset, from_origin(linked, rule.origin, value, place));
    stored.or_else(|fault| through_thunk(linked, used, bytes, place, fault))
}

#[cold]
fn through_thunk(
    linked: &Linked,
    Use { relocation, rule, symbol, .. }: Use,
    bytes: &mut [u8],
    place: u64,
    fault: Fault,
) -> Result<(), Fault> {
    let detours = linked.program.arch.detours().filter(|detours| detours.may_detour(relocation.kind));
    let thunk = detours.and_then(|detours| {
        linked.layout.islands.thunk(detours, place, (symbol.definition, relocation.addend))
    });
    rule.field.store(bytes, relocation.offset, thunk.ok_or(fault)?.wrapping_sub(place))
}
