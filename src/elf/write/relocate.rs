//! Applies the relocations of an allocated section.

use crate::elf::arch::{Base, Relaxation, RelocationError, Site};
use crate::elf::diagnostics::WriteError;
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::program::Program;
use crate::elf::route::{GotEntry, Route, RoutedRelocation};
use crate::elf::scan::{BadRelocation, Cause, RelativeRelocations};
use crate::elf::section::SectionFlags;
use crate::elf::symbol::SymbolFlags;
use crate::passes::graph::SectionId;

const PAGE_MASK: u64 = !0xfff;

#[inline]
pub fn section(linked: Linked, id: SectionId, bytes: &mut [u8], errors: &mut Vec<WriteError>) {
    let program = linked.program;
    let section = &program.sections[id];
    let address = linked.address(id);
    for routed in program.route_all(section, section.relocations) {
        if let Err(cause) = apply(&linked, routed, bytes, address.at(routed.relocation.offset)) {
            errors.push(write_error(id, routed.relocation, cause));
        }
    }
    if program.clears_dynamic_places() {
        clear_dynamic_places(program, id, bytes);
    }
    if program.arch.info().relaxes_pairs
        && section.has_all(SectionFlags::EXECUTABLE)
        && !program.config.passes.no_relax
    {
        let file_symbols = program.symbols.of(section.file);
        program.arch.relax_pairs(bytes, address, section.relocations, &|relocation| {
            let symbol = file_symbols.get(relocation.symbol as usize)?;
            if !program.router.may_hold_address(symbol) {
                return None;
            }
            linked.target(symbol, relocation.addend)
        });
    }
}

/// `--no-apply-dynamic-relocs`. RELR has no addends but those in place, so they stay.
#[cold]
fn clear_dynamic_places(program: &Program, id: SectionId, bytes: &mut [u8]) {
    let section = &program.sections[id];
    for routed in program.route_all(section, section.relocations) {
        let RoutedRelocation { relocation, relocation_type, route, .. } = routed;
        let is_packed = program.config.dynamic.pack_relative
            && RelativeRelocations::is_aligned(program.class, section, relocation);
        if route == Route::DynamicSymbolic || (route == Route::DynamicRelative && !is_packed) {
            // A field outside the section has been reported.
            _ = relocation_type.field.store(bytes, relocation.offset, 0);
        }
    }
}

#[cold]
pub fn write_error(section: SectionId, relocation: Relocation, cause: RelocationError) -> WriteError {
    WriteError::Relocation(BadRelocation { section, relocation, cause: Cause::RelocationError(cause) })
}

/// The relocation's offset counts in `bytes`, and `place` is the address of its field: `P` in the psABIs.
#[inline(always)]
pub fn apply(
    linked: &Linked,
    routed: RoutedRelocation,
    bytes: &mut [u8],
    place: u64,
) -> Result<(), RelocationError> {
    let RoutedRelocation { relocation, symbol, route, .. } = routed;
    let target = match route {
        Route::Direct | Route::DynamicRelative if !symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS) => {
            linked.in_section(symbol, relocation.addend)
        }
        _ if symbol.has_any(SymbolFlags::DISCARDED) => return apply_unusual(linked, routed, bytes, place),
        Route::Plt => linked.plt_address(symbol).wrapping_add_signed(relocation.addend),
        Route::Got(kind) => linked.slot_address(symbol, kind).wrapping_add_signed(relocation.addend),
        _ => return apply_unusual(linked, routed, bytes, place),
    };

    store(linked, routed, bytes, place, target)
}

/// Stores `target`, less what the relocation's formula subtracts. A branch that does not reach goes to its thunk.
#[inline(always)]
fn store(
    linked: &Linked,
    routed: RoutedRelocation,
    bytes: &mut [u8],
    place: u64,
    target: u64,
) -> Result<(), RelocationError> {
    let RoutedRelocation { relocation, relocation_type, .. } = routed;
    let value = from_base(linked, relocation_type.base, target, place);
    match relocation_type.field.store(bytes, relocation.offset, value) {
        Ok(()) => Ok(()),
        Err(cause) => through_thunk(linked, routed, bytes, place, cause),
    }
}

#[inline(always)]
pub fn from_base(linked: &Linked, base: Base, value: u64, place: u64) -> u64 {
    match base {
        Base::Place => value.wrapping_sub(place),
        Base::Zero => value,
        Base::Page => (value & PAGE_MASK).wrapping_sub(place & PAGE_MASK),
        Base::Got => value.wrapping_sub(linked.got_base()),
        Base::GotPage => value.wrapping_sub(linked.got_base() & PAGE_MASK),
    }
}

/// For the routes that [`apply`] leaves.
#[inline(never)]
fn apply_unusual(
    linked: &Linked,
    routed: RoutedRelocation,
    bytes: &mut [u8],
    place: u64,
) -> Result<(), RelocationError> {
    let RoutedRelocation { relocation, relocation_type, symbol, route } = routed;
    let tls = linked.layout.tls;
    let addend = relocation.addend;
    let plus_addend = |value: u64| Some(value.wrapping_add_signed(addend));
    let value = match route {
        Route::Nothing | Route::Refused(_) => return Ok(()),
        _ if symbol.has_any(SymbolFlags::DISCARDED) => {
            return relocation_type.field.store(bytes, relocation.offset, 0);
        }
        Route::Plt | Route::Got(_) => return Ok(()),
        Route::Place => plus_addend(place),
        Route::Direct
        | Route::DynamicRelative
        | Route::CopyOrCanonicalPlt
        | Route::Relaxed(Relaxation::GotToDirect) => linked.target(symbol, addend),
        Route::DynamicSymbolic
        | Route::Relaxed(Relaxation::LocalDynamicToLocalExec | Relaxation::UndefinedWeakCall) => {
            plus_addend(0)
        }
        Route::Relaxed(Relaxation::ToInitialExec) => {
            plus_addend(linked.slot_address(symbol, GotEntry::GotTpOff))
        }
        Route::GotBase => plus_addend(linked.got_base()),
        Route::Size => plus_addend(linked.size_of(symbol)),
        Route::TpOffset | Route::Relaxed(Relaxation::ToLocalExec) => {
            linked.offset_from(tls.pointer, symbol, addend)
        }
        Route::DtpOffset => linked.offset_from(tls.start, symbol, addend),
    };
    let value = value.ok_or(RelocationError::OutsidePieces)?;
    if let Route::Relaxed(relaxation) = route {
        return linked.program.arch.relax(relaxation, Site { code: bytes, relocation, place, value });
    }
    store(linked, routed, bytes, place, value)
}

/// Fails with `cause` if the relocation has no thunk.
#[cold]
fn through_thunk(
    linked: &Linked,
    routed: RoutedRelocation,
    bytes: &mut [u8],
    place: u64,
    cause: RelocationError,
) -> Result<(), RelocationError> {
    let RoutedRelocation { relocation, relocation_type, symbol, .. } = routed;
    let callee = (symbol.definition, relocation.addend);
    if let Some(range_thunks) = linked.program.arch.range_thunks()
        && range_thunks.may_use_thunk(relocation.kind)
        && let Some(thunk) = linked.layout.thunk_sections.thunk(range_thunks, place, callee)
    {
        return relocation_type.field.store(bytes, relocation.offset, thunk.wrapping_sub(place));
    }
    Err(cause)
}
