//! Finds the symbols whose loads from the GOT must not be relaxed, which takes a look at all their uses.

use super::arch::Relaxation;
use super::linked::{Layout, Linked};
use super::route::Route;
use super::section::SectionFlags;
use super::symbol::SymbolId;
use crate::base::par;
use crate::passes::graph::SectionId;

/// How far a relaxed instruction reaches, less the instruction itself.
const REACH: u64 = (1 << 31) - 16;

/// After layout: the symbols that a relaxed instruction does not reach.
pub fn out_of_reach(linked: Linked) -> Vec<SymbolId> {
    if span(linked.layout) < REACH {
        return Vec::new();
    }
    let Linked { program, selection, .. } = linked;
    let is_loaded = |id: &SectionId| program.sections[*id].has_all(SectionFlags::ALLOCATED);
    let sections: Vec<SectionId> = selection.present.iter().filter(is_loaded).collect();
    let by_section = par::map(&sections, |&id| {
        let section = &program.sections[id];
        let mut far = Vec::new();
        for routed in program.route_all(section, section.relocations) {
            let place = linked.address(id).at(routed.relocation.offset);
            if routed.route == Route::Relaxed(Relaxation::GotToDirect)
                && let Some(target) = linked.target(routed.symbol, routed.relocation.addend)
                && i32::try_from(target.wrapping_sub(place) as i64).is_err()
            {
                far.push(routed.symbol.definition);
            }
        }
        far
    });
    by_section.concat()
}

/// The distance from the lowest address in the output to the highest.
fn span(layout: &Layout) -> u64 {
    let outputs = layout.written().filter(|(_, output)| output.is_allocated());
    let bounds = outputs.flat_map(|(_, output)| [output.header.address, output.end()]);
    let addresses = bounds.chain(layout.computed.iter().map(|placed| placed.value));
    addresses.clone().max().unwrap_or(0) - addresses.min().unwrap_or(0)
}
