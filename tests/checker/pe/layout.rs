//! Each section lies where its name, its alignment and its permissions ask, and none that must stay is lost.

use foldhash::HashMap;
use object::pe;

use super::arguments::Folding;
use super::link::{Link, SectionId};
use super::placement::Placement;
use super::resolution::Target;
use crate::arguments::is_among;
use crate::bytes::Name;

/// The sections that linkers put into others without being asked.
const MERGED: &str = ".00cfg .bss .CRT .ctors .dtors .didat .edata .idata .xdata";
/// GNU's tools mark these as writable, but only the loader writes to them.
const ONLY_READ: &str = ".CRT .ctors .dtors .edata .idata .xdata";

pub fn check(placement: &Placement) {
    let link = placement.link;
    check_rows(link);
    let merged = Vec::from_iter(link.values("merge").iter().filter_map(|value| value.split('=').next()));
    let changed = Vec::from_iter(link.values("section").iter().filter_map(|value| value.split(',').next()));
    for (&id, &address) in &placement.addresses {
        let section = link.section(id);
        let Some(row) = link.map.row_at(address).filter(|_| section.size > 0) else { continue };
        let (stem, output) = (section.stem(), link.map.rows[row].output);
        let alignment =
            section.alignment().min(link.image.header().section_alignment.get(object::LittleEndian));
        require!(
            address % alignment == 0,
            "{} at {address:#x} is not aligned to {alignment}",
            link.label(id)
        );
        let is_merged = merged.contains(&stem) || is_among(stem, MERGED);
        let has_own_name = output == stem || section.name.split('$').next() == Some(output);
        require!(has_own_name || is_merged, "{} is in {output}", link.label(id));
        if !merged.contains(&stem) && !changed.contains(&output) {
            check_permissions(link, id, address);
        }
    }
    check_order(placement);
    check_commons(placement);
    for id in link.section_ids().filter(|id| !placement.addresses.contains_key(id)) {
        if let Some(reason) = reason_to_stay(placement, id) {
            complain!("{} is lost, though {reason}", link.label(id));
        }
    }
}

fn check_rows(link: &Link) {
    let mut end = 0;
    for row in link.map.rows.iter().filter(|row| row.size > 0) {
        require!(row.address >= end, "{} overlaps the section before it", row.label());
        end = row.address + row.size;
        let is_inside =
            link.image.section_at(row.address).is_some_and(|output| end <= output.address + output.size);
        require!(is_inside, "{} lies outside the image's sections", row.label());
    }
}

fn check_permissions(link: &Link, id: SectionId, address: u32) {
    let section = link.section(id);
    // A plain object's `.idata$5` has the slots of dlltool's delay imports, which the program itself fills.
    let is_delay_slot =
        section.name == ".idata$5" && section.relocations.iter().any(|relocation| relocation.width() == 8);
    let is_only_read = is_among(section.stem(), ONLY_READ) && !is_delay_slot;
    for (permission, word) in [
        (pe::IMAGE_SCN_MEM_READ, "readable"),
        (pe::IMAGE_SCN_MEM_WRITE, "writable"),
        (pe::IMAGE_SCN_MEM_EXECUTE, "executable"),
    ] {
        if section.has(permission) && !(permission == pe::IMAGE_SCN_MEM_WRITE && is_only_read) {
            require!(link.image.allows(address, permission), "{} is no longer {word}", link.label(id));
        }
    }
}

/// Groups are sorted by their names. Within one, the entries of a table keep the order of their files.
fn check_order(placement: &Placement) {
    let link = placement.link;
    let is_reordered = link.arguments.has("order symbol-ordering-file call-graph-ordering-file");
    let mut last_groups: HashMap<(u32, Name), Name> = HashMap::default();
    let mut last_files: HashMap<(Name, u32, bool), usize> = HashMap::default();
    for (row, owner) in link.map.rows.iter().zip(&placement.owners) {
        let Some(id) = *owner else { continue };
        let (object, section) = (link.object(id), link.section(id));
        let Some(output) = link.image.section_at(row.address).filter(|_| row.size > 0) else { continue };
        let is_list = is_among(section.stem(), ".ctors .dtors");
        if link.is_named_after_symbol(id)
            && is_among(section.stem(), ".text .rdata .data .bss .xdata .ctors .dtors .tls")
        {
            continue;
        }
        let group = if is_list { section.name } else { link.group(id) };
        if is_list || group == section.name {
            let before = last_groups.insert((output.address, section.stem()), group).unwrap_or(group);
            require!(before <= group, "{} comes after {before}", link.label(id));
        }
        let is_table =
            !section.is_code() && !is_among(section.stem(), ".rdata .data .bss .xdata .idata .didat");
        // link.exe takes members in the order in which they are needed.
        if is_table && !is_reordered && !section.is_dwarf() && (link.is_mingw || !object.is_member) {
            let key = (section.name, section.characteristics >> 28, object.is_member);
            let before = last_files.insert(key, object.file).unwrap_or(0);
            require!(before <= object.file, "{} comes after that of a later file", link.label(id));
        }
    }
}

fn check_commons(placement: &Placement) {
    let link = placement.link;
    let mut alignments: HashMap<Name, u32> = HashMap::default();
    for (name, log2) in link.values("aligncomm").iter().filter_map(|value| value.rsplit_once(',')) {
        let alignment = alignments.entry(name).or_default();
        *alignment = u32::max(*alignment, 1 << log2.trim().parse().unwrap_or(0));
    }
    for (&name, &size) in &link.resolution.commons {
        let target = link.resolve(name);
        let Some(address) = placement.address_of(&target).filter(|_| target == Target::Common(name)) else {
            continue;
        };
        let row = link.map.row_at(address).map(|row| &link.map.rows[row]);
        let has_room = row.is_some_and(|row| address + size <= row.address + row.size);
        let is_zero = link.image.bytes_at(address).iter().take(size as usize).all(|&byte| byte == 0);
        let is_writable =
            link.image.allows(address, pe::IMAGE_SCN_MEM_WRITE) || !link.values("merge section").is_empty();
        require!(has_room && is_zero && is_writable, "the common symbol {name} lacks {size} writable zeros");
        let natural = 1 << size.trailing_zeros().min(4);
        let alignment = alignments.get(name).copied().unwrap_or(natural);
        require!(address % alignment == 0, "the common symbol {name} is not aligned to {alignment}");
    }
}

/// What a relocation leads to is placed by that, so only the other reasons are left.
fn reason_to_stay(placement: &Placement, id: SectionId) -> Option<&'static str> {
    let link = placement.link;
    let section = link.section(id);
    if section.size == 0 || link.is_consumed(id) || link.is_discarded(id) || section.is_unwind_data() {
        return None;
    }
    let root = (id.0, link.object(id).root_of(id.1));
    let may_be_folded = link.folding != Folding::None && !section.has(pe::IMAGE_SCN_MEM_WRITE);
    if section.is_dwarf() {
        let is_kept = !link.arguments.has_link_syntax && !link.arguments.has("s S strip-all strip-debug");
        (is_kept && section.selection == 0).then_some("debug info is not stripped")
    } else if root != id && placement.addresses.contains_key(&root) {
        (!(may_be_folded && section.is_code())).then_some("the section that it is associated with stays")
    } else if link.is_mingw && section.stem() == ".ctors" && root != id && !link.has_lto() {
        Some("it is an initializer")
    } else if section.selection != 0 || (link.is_named_after_symbol(id) && (link.collects || may_be_folded)) {
        None
    } else {
        Some("it is no COMDAT")
    }
}
