//! The regions of a script's `MEMORY`, and how full they are.

use object::elf;

use crate::elf::linked::{OutputSection, RegionUse};
use crate::elf::placement::OutputId;
use crate::elf::scripts::Scripts;
use crate::script::ast::Name;

pub(super) fn find(scripts: &Scripts, regions: &[RegionUse], name: Name) -> Option<usize> {
    let alias = scripts.region_aliases.iter().find(|&&(alias, _)| alias == name);
    let name = alias.map_or(name, |&(_, region)| region);
    regions.iter().position(|used| used.region.name == name)
}

/// Whether a section that names no region may go here.
pub(super) fn admits(used: &RegionUse, output: &OutputSection) -> bool {
    let has = |attribute| match attribute {
        'r' => !output.has(elf::SHF_WRITE),
        'w' => output.has(elf::SHF_WRITE),
        'x' => output.has(elf::SHF_EXECINSTR),
        'a' => output.is_allocated(),
        _ => output.is_in_file(),
    };
    // Each `!` inverts the sense of the attributes after it.
    let attributes = &used.region.attributes;
    let mut is_wanted = attributes.starts_with('!');
    let mut is_negated = false;
    for attribute in attributes.chars() {
        if attribute == '!' {
            is_negated = !is_negated;
        } else if has(attribute) {
            if is_negated {
                return false;
            }
            is_wanted = true;
        }
    }
    is_wanted
}

/// Notes that `output` takes the region up to `end`.
pub(super) fn fill_up_to(used: &mut RegionUse, end: u64, output: OutputId) {
    used.next = used.next.max(end);
    if used.first_to_overflow.is_none() && used.used() > used.length {
        used.first_to_overflow = Some(output);
    }
}

/// Whether `address` lies in the part of the region that no section has taken.
pub(super) fn is_free(used: &RegionUse, address: u64) -> bool {
    address >= used.next && address.wrapping_sub(used.origin) < used.length
}
