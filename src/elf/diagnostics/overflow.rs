//! Says what has made the output too large for a relocation, and what to do about it.

use std::cmp::Reverse;

use crate::base::par::Map;
use crate::elf::linked::Linked;
use crate::elf::placement::OutputId;
use crate::elf::scan::BadRelocation;
use crate::elf::section::SectionFlags;

const CONTRIBUTORS_SHOWN: usize = 5;

pub fn advice(linked: Linked, bad_relocation: &BadRelocation) -> String {
    let program = linked.program;
    let symbol = bad_relocation.symbol(&program.sections, &program.symbols);
    let target = symbol.and_then(|id| program.symbols[id].section());
    match target {
        Some(target) if !program.sections[target].has_all(SectionFlags::ALLOCATED) => {
            let cure =
                "32-bit DWARF ends at 4 GiB: compile with -gsplit-dwarf, -fdebug-types-section or -gdwarf64";
            format!("{}\n{cure}", contributors(linked, Some(program.placement.output_of(target))))
        }
        _ => {
            let cure = "compile with -mcmodel=medium or -mcmodel=large, link with --gc-sections, or split off a shared library";
            format!("{}\n{cure}", contributors(linked, None))
        }
    }
}

/// The files that give the most to one output section, or else to all that is loaded.
pub fn contributors(linked: Linked, output: Option<OutputId>) -> String {
    let Linked { program, layout, .. } = linked;
    let mut sizes = Map::default();
    for (description, members) in program.placement.descriptions.iter().zip(layout.members.iter()) {
        let counts = match output {
            Some(output) => description.output == output,
            None => layout.outputs[description.output].is_allocated(),
        };
        if !counts {
            continue;
        }
        for member in &members.list {
            let total: &mut u64 =
                sizes.entry((program.sections[member.id].file, description.output)).or_default();
            *total = total.saturating_add(member.size);
        }
    }
    sizes.sort_by_key(|_, size| Reverse(*size));
    let mut text = String::from("the largest contributors are:");
    for (&(file, output), size) in sizes.iter().take(CONTRIBUTORS_SHOWN) {
        let name = program.placement.outputs[output].name.escape_ascii();
        text += &format!("\n  {size} bytes of {name} from {}", program.files[file].input.id);
    }
    text
}
