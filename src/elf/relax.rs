//! Relaxation: rewriting an instruction into a cheaper one, once the linker knows what the compiler did not.
//!
//! A compiler that cannot tell where `x` is defined loads its address from the GOT. If `x` turns out to be in the
//! output, and the loader cannot preempt it, the address can be computed, and needs no slot:
//!
//! ```text
//! mov x@GOTPCREL(%rip), %rax   ->   lea x(%rip), %rax
//! call *f@GOTPCREL(%rip)       ->   addr32 call f
//! ```
//!
//! The psABI lists the rewrites, and the relocation's type says that one is allowed. Each keeps the length of the
//! code, so nothing moves. Accesses to thread-local variables are relaxed too: see `route/tls.rs`.
//!
//! `route` decides whether to relax, and `arch/*/relax.rs` rewrites the bytes. The decision comes before layout,
//! because it sets the size of the GOT. But a relaxed instruction reaches only 2 GiB. So this module looks again
//! after layout, and the link gives each symbol that is too far its slot back, and lays out once more.

use super::arch::Relaxation;
use super::linked::{Layout, Linked};
use super::route::Route;
use super::section::SectionFlags;
use super::symbol::SymbolId;
use crate::base::par;
use crate::passes::graph::SectionId;

/// How far a relaxed instruction reaches, less the instruction itself.
const REACH: u64 = (1 << 31) - 16;

/// After layout: the symbols that a relaxed instruction does not reach, and that have not been sent to the GOT yet.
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
                && !program.router.stays_in_got(routed.symbol.definition)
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
    let addresses = bounds.chain(layout.computed.iter().map(|computed| computed.value));
    addresses.clone().max().unwrap_or(0) - addresses.min().unwrap_or(0)
}
