//! Asks the machine which bytes its relaxation deletes, and gives the sections their new sizes.

use crate::base::par::{self, Map};
use crate::elf::arch::Shrinker;
use crate::elf::linked::{Layout, Linked};
use crate::elf::model::format::Relocation;
use crate::elf::model::offset_map::OffsetMap;
use crate::elf::section::{SectionFlags, Sections};
use crate::passes::graph::SectionId;

/// The offset maps that the present addresses call for. `None` if the layout has them already.
pub(super) fn new_maps(linked: Linked) -> Option<Map<SectionId, OffsetMap>> {
    let Linked { program, selection, layout, .. } = linked;
    let shrinker = program.arch.shrinker()?;
    if !program.config.duties().applies_relocations {
        return None;
    }
    let mut code = Vec::new();
    for member in layout.members.iter().flat_map(|members| &members.list) {
        let is_code = member.flags.contains(SectionFlags::EXECUTABLE | SectionFlags::ALLOCATED);
        if is_code && !program.sections[member.id].relocations.is_empty() {
            code.push(member.id);
        }
    }
    let found = par::map(&code, |&id| map_of(linked, shrinker, id));
    let mut maps: Map<_, _> = code.into_iter().zip(found).filter(|(_, map)| !map.is_empty()).collect();
    // A folded section's symbols lie in its survivor.
    for fold in &selection.folding.folded {
        if let Some(map) = maps.get(&fold.survivor) {
            maps.insert(fold.section, map.clone());
        }
    }
    if maps == layout.offset_maps {
        return None;
    }
    Some(maps)
}

fn map_of(linked: Linked, shrinker: &dyn Shrinker, id: SectionId) -> OffsetMap {
    let section = &linked.program.sections[id];
    let file_symbols = linked.program.symbols.of(section.file);
    let target = |relocation: Relocation| {
        let symbol = file_symbols.get(relocation.symbol as usize)?;
        Some(linked.callee_address((symbol.definition, relocation.addend)))
    };
    OffsetMap::deleting(shrinker.deletions(section.data, section.relocations, linked.address(id), &target))
}

/// The next pass gives the sections the addresses that go with their new sizes.
pub(super) fn adopt(layout: &mut Layout, sections: &Sections, maps: Map<SectionId, OffsetMap>) {
    for member in layout.members.iter_mut().flat_map(|members| &mut members.list) {
        if let Some(map) = maps.get(&member.id) {
            member.size = map.output_offset(sections[member.id].size);
        } else if layout.offset_maps.contains_key(&member.id) {
            member.size = sections[member.id].size;
        }
    }
    layout.offset_maps = maps;
}
