//! Restates the inputs' relocations in terms of the output's sections and symbols.

use crate::elf::Linked;
use crate::elf::arch::{Fault, Reference};
use crate::elf::layout::{Filling, Member, Run};
use crate::elf::model::format::Relocation;
use crate::elf::route::Refusal;
use crate::elf::section::{Class, Flags};
use crate::elf::select::{Cause, Problem};
use crate::elf::symbol::{SymbolId, Traits};
use crate::passes::graph::SectionId;

#[derive(Clone, Copy)]
pub enum Target {
    Nothing,
    /// By its place in the layout's order, from 1.
    Output(u32),
    Symbol(SymbolId),
}

/// Gives `sink` each relocation of `run` that the output keeps. Its `symbol` is still the input's.
pub fn each_in(linked: Linked, run: &Run, mut sink: impl FnMut(Result<(Relocation, Target), Problem>)) {
    let Linked { program, selection, layout, .. } = linked;
    let Filling::Members(bin, members) = &run.filling else { return };
    for &Member { id, .. } in &layout.members[*bin].list[members.clone()] {
        let section = &program.sections[id];
        let mut restate_all = |relocations: &[_], shift: u64| {
            for relocation in relocations.iter().map(Relocation::from) {
                let offset = linked.address(id).wrapping_add(shift).wrapping_add(relocation.offset);
                match restate(linked, id, relocation) {
                    Ok(Some((target, addend))) => {
                        sink(Ok((Relocation { offset, addend, ..relocation }, target)));
                    }
                    // GNU ld expects a relocation for each function, if only one that does nothing.
                    Ok(None) if program.sections.is_sframe(section.file, id) => {
                        sink(Ok((Relocation { offset, kind: 0, symbol: 0, addend: 0 }, Target::Nothing)));
                    }
                    Ok(None) => {}
                    Err(cause) => sink(Err(Problem { section: id, relocation, cause })),
                }
            }
        };
        if section.class != Class::Frames {
            restate_all(section.relocations, 0);
            continue;
        }
        let present = &selection.folding.present;
        for kept in selection.kept_frames.records(&selection.frames, present, section.file, id) {
            let shift = u64::from(kept.offset).wrapping_sub(kept.record.offset.into());
            restate_all(kept.record.relocations(section), shift);
        }
    }
}

/// The new target and addend. `None` if the old target is gone, so that the field is to stay zero.
fn restate(linked: Linked, id: SectionId, relocation: Relocation) -> Result<Option<(Target, i64)>, Cause> {
    let Linked { program, selection, layout, .. } = linked;
    let (section, reference) = (&program.sections[id], program.router.rules.get(relocation.kind).reference);
    let own = program.symbols.of(section.file);
    let symbol = own.get(relocation.symbol as usize).ok_or(Cause::Refused(Refusal::UnknownSymbol))?;
    if relocation.offset >= section.size && reference != Reference::Nothing {
        return Err(Cause::Fault(Fault::OutsideSection));
    }
    if relocation.symbol == 0 {
        return Ok(Some((Target::Nothing, relocation.addend)));
    }
    let (is_loaded, piece) =
        (section.is(Flags::ALLOCATED), || selection.piece(program, symbol, relocation.addend));
    let is_gone = match symbol.section() {
        None => symbol.is(Traits::DISCARDED),
        Some(_) if symbol.is(Traits::MERGED) => match piece() {
            None if is_loaded => return Err(Cause::Fault(Fault::OutsidePieces)),
            piece => piece.is_none(),
        },
        // Code may call a folded function, but debug info describes only the survivor.
        Some(home) if is_loaded || program.sections[home].index == 0 => !selection.live.contains(home),
        Some(home) => !selection.is_present(home),
    };
    if is_gone {
        // A pair of zeros would end these lists. Any other value serves, but GNU ld wants a symbol.
        let is_list = matches!(program.section_name(id), b".debug_loc" | b".debug_ranges");
        let own = Target::Output(layout.index_of(program, id));
        return Ok((is_list && reference == Reference::Word).then_some((own, 1)));
    }
    use Reference::*;
    // With the other kinds, the addend does not count from the symbol, so it cannot make up for a move.
    let may_rebase =
        matches!(reference, Nothing | Relative | Call | Word | Narrow | LocalExec | ModuleOffset);
    let Some(own) = symbol.section().filter(|_| symbol.is(Traits::SECTION) && may_rebase) else {
        return Ok(Some((Target::Symbol(symbol.definition), relocation.addend)));
    };
    let home = symbol.is(Traits::MERGED).then(piece).flatten().map_or(own, |(home, _)| home);
    let output = &layout.outputs[program.placement.output_of(home)];
    // `crtbeginT.o` names where its records start. The final link moves all but the first of them.
    if program.config.output.relocatable && program.sections[own].class == Class::Frames {
        return Ok(Some((Target::Output(output.index), relocation.addend)));
    }
    let addend = linked.location(symbol, relocation.addend).map(|at| at.wrapping_sub(output.header.address));
    Ok(addend.filter(|_| output.index != 0).map(|addend| (Target::Output(output.index), addend as i64)))
}
