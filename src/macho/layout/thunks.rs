//! An arm64 branch reaches 128 MiB. In a larger image, one that falls short goes to a *thunk*, which reaches 4 GiB.
//!
//! Thunks lie in islands among the code, at most 64 MiB apart. Those start empty and only grow, so layout comes to an end.

use super::plan::{Island, Layout, Placed, is_in_reach};
use crate::base::par::{self, Set};
use crate::macho::arch::BRANCH_REACH;
use crate::macho::model::relocation::Form;
use crate::macho::model::symbol::Target;
use crate::macho::program::Program;
use crate::macho::select::Selection;
use crate::macho::slots::Slots;

const ISLAND_SPACING: u64 = BRANCH_REACH / 2;

/// Gives whether the layout has to be made again.
pub fn add_missing(program: &Program, selection: &Selection, slots: &Slots, layout: &mut Layout) -> bool {
    let mut code = layout.sections.iter().filter(|section| section.is_code());
    let start = code.clone().next().map_or(0, |first| first.address);
    let end = code.next_back().map_or(0, |last| last.address + last.size);
    if !program.config.cpu.has_thunks() || end - start < BRANCH_REACH {
        return false;
    }
    if layout.islands.is_empty() {
        layout.islands = choose_islands(program, layout);
        return !layout.islands.is_empty();
    }
    let mut has_grown = false;
    for (island, thunk) in find_far_branches(&Placed { program, selection, slots, layout }) {
        has_grown |= layout.islands[island].thunks.insert(thunk);
    }
    has_grown
}

fn choose_islands(program: &Program, layout: &Layout) -> Vec<Island> {
    let mut islands = Vec::new();
    for (index, section) in layout.sections.iter().enumerate() {
        if !section.is_code() || section.members().is_empty() {
            continue;
        }
        let mut add =
            |member| islands.push(Island { section: index, member, address: 0, thunks: Set::default() });
        let mut last = section.address;
        for (member, &id) in section.members().iter().enumerate() {
            if member == 0 || layout.addresses[id] + u64::from(program.atoms[id].size) - last > ISLAND_SPACING
            {
                last = layout.addresses[id];
                add(member);
            }
        }
        add(section.members().len());
    }
    islands
}

/// Gives each with the island that is to have its thunk, in the order of the code.
fn find_far_branches(placed: &Placed) -> Vec<(usize, (Target, i64))> {
    let Placed { program, layout, .. } = placed;
    let mut branches = Vec::new();
    for section in layout.sections.iter().filter(|section| section.is_code()) {
        let found = par::map_runs(section.members().len(), 1024, |run| {
            let mut found = Vec::new();
            for &id in &section.members()[run] {
                for branch in program.relocations(id).filter(|relocation| relocation.form == Form::Branch) {
                    let place = layout.addresses[id] + u64::from(branch.offset);
                    if let Ok(address) = placed.reach(branch.target, branch.access)
                        && !is_in_reach(place, address.wrapping_add_signed(branch.addend))
                    {
                        found.extend(
                            layout
                                .nearest_island(place)
                                .map(|island| (island, (branch.target, branch.addend))),
                        );
                    }
                }
            }
            found
        });
        branches.extend(found.into_iter().flatten());
    }
    branches
}
