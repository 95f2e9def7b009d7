//! Restates the inputs' relocations in terms of the output's sections and symbols.

use crate::elf::arch::{Expression, RelocationError, Tls};
use crate::elf::linked::{Linked, Member, Run, RunContents};
use crate::elf::model::format::Relocation;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::route::Refusal;
use crate::elf::scan::{BadRelocation, Cause};
use crate::elf::section::{Class, SectionFlags};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

#[derive(Clone, Copy)]
pub enum Target {
    Nothing,
    /// The section symbol of an output section, by that section's place in the layout's order, from 1.
    Output(u32),
    Symbol(SymbolId),
}

/// Gives `sink` each relocation of `run` that the output keeps. Its `symbol` is still the input's.
pub fn each_in(linked: Linked, run: &Run, mut sink: impl FnMut(Result<(Relocation, Target), BadRelocation>)) {
    let Linked { program, selection, layout, .. } = linked;
    if matches!(run.filling, RunContents::SyntheticSection(SyntheticSection::SFrame)) {
        for (relocation, function) in selection.sframe.relocations() {
            let output = &layout.outputs[program.placement.output_of(function)];
            let start = linked.address(function).start().wrapping_sub(output.header.address);
            let offset = run.address + relocation.offset;
            let addend = relocation.addend.wrapping_add_unsigned(start);
            sink(Ok((Relocation { offset, addend, ..relocation }, Target::Output(output.index))));
        }
    }
    let RunContents::Members(description, members) = &run.filling else { return };
    for &Member { id, .. } in &layout.members[*description].list[members.clone()] {
        let section = &program.sections[id];
        let mut restate_all = |relocations: &[_], shift: u64| {
            for relocation in relocations.iter().map(Relocation::from) {
                let offset = linked.address(id).at(shift.wrapping_add(relocation.offset));
                match restate(linked, id, relocation) {
                    Ok(Some((target, addend))) => {
                        sink(Ok((Relocation { offset, addend, ..relocation }, target)));
                    }
                    Ok(None) => {}
                    Err(cause) => sink(Err(BadRelocation { section: id, relocation, cause })),
                }
            }
        };
        if section.class != Class::EhFrame {
            restate_all(section.relocations, 0);
            continue;
        }
        let present = &selection.present;
        for kept in selection.kept_frames.records(&selection.frames, present, section.file, id) {
            let shift = u64::from(kept.offset).wrapping_sub(kept.record.offset.into());
            restate_all(kept.record.relocations(section), shift);
        }
    }
}

/// The new target and addend. `None` if the old target is gone, so that the field is to stay zero.
fn restate(linked: Linked, id: SectionId, relocation: Relocation) -> Result<Option<(Target, i64)>, Cause> {
    let Linked { program, selection, layout, .. } = linked;
    let section = &program.sections[id];
    let expression = program.router.types.get(relocation.kind).expression;
    let symbol = program
        .symbols
        .of(section.file)
        .get(relocation.symbol as usize)
        .ok_or(Cause::Refused(Refusal::UnknownSymbol))?;
    if relocation.offset >= section.size && expression != Expression::Nothing {
        return Err(Cause::RelocationError(RelocationError::OutsideSection));
    }
    if relocation.symbol == 0 {
        return Ok(Some((Target::Nothing, relocation.addend)));
    }
    let is_loaded = section.has_all(SectionFlags::ALLOCATED);
    let piece = || selection.piece(&program.sections, symbol, relocation.addend);
    let is_gone = match symbol.section() {
        None => symbol.has_any(SymbolFlags::DISCARDED),
        Some(_) if symbol.has_any(SymbolFlags::MERGED) => match piece() {
            None if is_loaded => return Err(Cause::RelocationError(RelocationError::OutsidePieces)),
            piece => piece.is_none(),
        },
        // Code may call a folded function, but debug info describes only the survivor.
        Some(target) if is_loaded || program.sections[target].is_common() => !selection.live.contains(target),
        Some(target) => !selection.is_present(target),
    };
    if is_gone {
        // A pair of zeros would end these lists. Any other value serves, but GNU ld wants a symbol.
        let is_list = matches!(program.section_name(id), b".debug_loc" | b".debug_ranges");
        if is_list && expression == Expression::Word {
            let itself = Target::Output(layout.index_of(&program.placement, id));
            return Ok(Some((itself, 1)));
        }
        return Ok(None);
    }

    // With the other kinds, the addend does not count from the symbol, so it cannot make up for a move.
    let may_rebase = matches!(
        expression,
        Expression::Nothing
            | Expression::Relative
            | Expression::Call
            | Expression::Word
            | Expression::Narrow
            | Expression::Tls(Tls::LocalExec | Tls::DtpOffset)
    );
    let named = match symbol.section() {
        Some(section) if symbol.has_any(SymbolFlags::SECTION) && may_rebase => section,
        _ => return Ok(Some((Target::Symbol(symbol.definition), relocation.addend))),
    };
    let mut holder = named;
    if symbol.has_any(SymbolFlags::MERGED)
        && let Some((section, _)) = piece()
    {
        holder = section;
    }
    let output = &layout.outputs[program.placement.output_of(holder)];
    // `crtbeginT.o` names where its records start. The final link moves all but the first of them.
    if !program.config.duties().finishes_unwind_tables && program.sections[named].class == Class::EhFrame {
        return Ok(Some((Target::Output(output.index), relocation.addend)));
    }
    if output.index == 0 {
        return Ok(None);
    }
    let Some(address) = linked.location(symbol, relocation.addend) else { return Ok(None) };
    let addend = address.wrapping_sub(output.header.address) as i64;
    Ok(Some((Target::Output(output.index), addend)))
}
