//! The regions of a script's `MEMORY`, and how full they are.

use object::elf;

use crate::elf::linked::{OutputSection, RegionUse};
use crate::elf::scripts::Scripts;
use crate::script::ast::Name;

pub(super) fn find(scripts: &Scripts, regions: &[RegionUse], name: Name) -> Option<usize> {
    let name =
        scripts.region_aliases.iter().find(|&&(alias, _)| alias == name).map_or(name, |&(_, region)| region);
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
    let mut lists = used.region.attributes.split('!').enumerate();
    let has_any = |is_negated: bool| {
        lists.clone().any(|(nth, list)| (nth % 2 == 1) == is_negated && list.chars().any(has))
    };
    let is_wanted = has_any(false);
    let is_barred = has_any(true);
    !is_barred
        && (is_wanted || lists.next().is_some_and(|(_, first)| first.is_empty()) && lists.next().is_some())
}

/// Whether `address` lies in the part of the region that no section has taken.
pub(super) fn is_free(used: &RegionUse, address: u64) -> bool {
    address >= used.next && address.wrapping_sub(used.origin) < used.length
}
