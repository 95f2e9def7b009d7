//! The lists and the bounds that MinGW's runtime and programs find by names that the linker defines.

use std::collections::BTreeSet;

use super::coff::stem;
use super::placement::Placement;
use super::resolution::Target;
use crate::bytes::{Name, u32_at};

pub fn check(placement: &Placement) {
    check_pseudo_relocations(placement);
    check_list(placement, "__CTOR_LIST__", ".ctors");
    check_list(placement, "__DTOR_LIST__", ".dtors");
    for (&name, &value) in &placement.linker_values {
        let (section, is_start) = match name {
            "__data_start__" | "__data_end__" => (".data", name.ends_with("start__")),
            "__bss_start__" | "__bss_end__" => (".bss", name.ends_with("start__")),
            _ => match (name.strip_prefix("__start_"), name.strip_prefix("__stop_")) {
                (Some(section), _) => (section, true),
                (_, Some(section)) => (section, false),
                _ => continue,
            },
        };
        let bound = placement.link.image.relative(value).unwrap_or(0);
        for row in placement.link.map.rows.iter().filter(|row| row.size > 0 && stem(row.section) == section) {
            let is_inside = if is_start { bound <= row.address } else { row.address + row.size <= bound };
            require!(
                is_inside || placement.link.is_made_by_linker(row),
                "{} lies beyond {name}",
                row.label()
            );
        }
    }
}

fn address(placement: &Placement, name: Name) -> Option<u32> {
    let target = placement.link.resolve(name);
    placement.address_of(&target).filter(|_| target == Target::DefinedByLinker(name))
}

/// A list is -1, the inputs' entries with no gap, and 0.
fn check_list(placement: &Placement, name: Name, section: &str) {
    let link = placement.link;
    let Some(start) = address(placement, name) else { return };
    require!(link.image.u64_at(start) == u64::MAX, "{name} does not start with -1");
    let mut next = start + 8;
    for row in link.map.rows.iter().filter(|row| row.size > 0 && stem(row.section) == section) {
        if !link.is_made_by_linker(row) {
            require!(row.address == next, "{name} does not reach {}", row.label());
            next = row.address + row.size;
        }
    }
    require!(link.image.u64_at(next) == 0, "{name} does not end with 0");
}

fn check_pseudo_relocations(placement: &Placement) {
    const VERSION_2_HEADER: [u32; 3] = [0, 0, 1];
    let link = placement.link;
    let start = address(placement, "__RUNTIME_PSEUDO_RELOC_LIST__").unwrap_or(0);
    let end = address(placement, "__RUNTIME_PSEUDO_RELOC_LIST_END__").unwrap_or(start);
    let bytes = link.image.copy(start, end.saturating_sub(start));
    let mut entries = bytes.chunks(12).map(|entry| [0, 4, 8].map(|at| u32_at(entry, at)));
    let header = entries.next();
    require!(header.is_none_or(|header| header == VERSION_2_HEADER), "the pseudo-relocations have no header");
    let mut actual = BTreeSet::new();
    for entry @ [_, place, _] in entries {
        require!(actual.insert(entry), "{place:#x} has two pseudo-relocations");
    }
    for [_, place, _] in placement.pseudo_relocations.difference(&actual) {
        complain!("the automatic import at {place:#x} has no pseudo-relocation");
    }
    for &[_, place, _] in actual.difference(&placement.pseudo_relocations) {
        let is_unread = link.map.row_at(place).is_some_and(|row| link.is_unread(&link.map.rows[row]));
        require!(is_unread, "the pseudo-relocation at {place:#x} is for no automatic import");
    }
    let has_runtime = placement.address_of(&link.resolve("_pei386_runtime_relocator")).is_some();
    require!(actual.is_empty() || has_runtime, "nothing in the image applies its pseudo-relocations");
}
