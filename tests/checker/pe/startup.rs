//! What the loader reads before it runs any code: the entry point, the TLS directory, the load configuration and the
//! base relocations.

use std::collections::BTreeSet;

use object::{LittleEndian as LE, pe};

use super::link::{Link, SectionId};
use super::placement::Placement;
use super::resolution::Target;
use crate::bytes::Name;

const TLS_DIRECTORY: &str = "_tls_used";
const LOAD_CONFIG: &str = "_load_config_used";
const TLS_CHARACTERISTICS: u32 = 36;
const DEPENDENT_LOAD_FLAGS: u32 = 78;

impl Link<'_> {
    /// The offset and the width of a field that the linker fills without a relocation.
    pub fn completed_field(&self, id: SectionId) -> Option<(usize, usize)> {
        for (name, field, width) in
            [(TLS_DIRECTORY, TLS_CHARACTERISTICS, 4), (LOAD_CONFIG, DEPENDENT_LOAD_FLAGS, 2)]
        {
            if let Some(&(object, index)) = self.resolution.definitions.get(name)
                && let symbol = &self.inputs.objects[object].symbols[index]
                && (object, symbol.section()) == (id.0, Some(id.1))
                && (name == TLS_DIRECTORY || self.arguments.has("dependentloadflag dependent-load-flag"))
            {
                return Some(((symbol.value + field) as usize, width));
            }
        }
        None
    }
}

/// Follows the addresses in the headers, and requires the symbols that flags keep.
pub fn follow(placement: &mut Placement) {
    let link = placement.link;
    let image = &link.image;
    let entry = image.header().address_of_entry_point.get(LE);
    match entry_name(link) {
        None => require!(entry == 0, "there is an entry point, where none is asked for"),
        Some(name) => follow_name(placement, "the entry point", name, entry),
    }
    for (index, name, what) in [
        (pe::IMAGE_DIRECTORY_ENTRY_TLS, TLS_DIRECTORY, "the TLS directory"),
        (pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG, LOAD_CONFIG, "the load configuration"),
    ] {
        let (address, size) = image.directory_range(index);
        if address != 0 || link.resolution.definitions.contains_key(name) {
            follow_name(placement, what, name, address);
            let expected = if name == TLS_DIRECTORY { 40 } else { image.u32_at(address) };
            require!(size == expected, "{what} has {size} bytes, not {expected}");
        }
    }
}

fn follow_name(placement: &mut Placement, what: &str, name: Name, address: u32) {
    let link = placement.link;
    let target = link.resolve_undecorated(name);
    if target == Target::Undefined && link.arguments.allows_undefined() {
        return;
    }
    if let Err(cause) = placement.leads_to(&target, link.image.base + u64::from(address)) {
        complain!("{what} is not {name}: {cause}");
    }
}

/// A flag wins over a directive.
fn entry_name(link: &Link) -> Option<Name> {
    let by_directive = link.inputs.directives.iter().rfind(|flag| flag.is("entry")).map(|flag| flag.value);
    let named = link.arguments.value("entry e").or(by_directive);
    if link.arguments.has("noentry") || named == Some("") {
        return None;
    }
    if named.is_some() {
        return named;
    }
    if link.image.file.nt_headers().file_header.characteristics.get(LE) & pe::IMAGE_FILE_DLL != 0 {
        return Some(if link.is_mingw { "DllMainCRTStartup" } else { "_DllMainCRTStartup" });
    }
    let is_gui = link.image.header().subsystem.get(LE) == pe::IMAGE_SUBSYSTEM_WINDOWS_GUI;
    let [narrow, wide] = if is_gui { ["WinMain", "wWinMain"] } else { ["main", "wmain"] };
    let has = |name| link.resolve_undecorated(name) != Target::Undefined;
    let main = if !link.is_mingw && has(wide) && !link.resolution.definitions.contains_key(narrow) {
        wide
    } else {
        narrow
    };
    Some(format!("{main}CRTStartup").leak())
}

pub fn check(placement: &Placement) {
    let link = placement.link;
    for name in link.values("include includeoptional u undefined require-defined") {
        if let Target::Section(id, _) = link.resolve(name) {
            require!(
                placement.addresses.contains_key(&id),
                "{name} is lost, though a flag or a directive keeps it"
            );
        }
    }
    let (directory, _) = link.image.directory_range(pe::IMAGE_DIRECTORY_ENTRY_TLS);
    let sections = placement.addresses.keys().map(|&id| link.section(id));
    let needed = sections.filter(|section| section.stem() == ".tls").map(|section| section.alignment()).max();
    if let Some(needed) = needed.filter(|_| directory != 0) {
        let field = (link.image.u32_at(directory + TLS_CHARACTERISTICS) & pe::IMAGE_SCN_ALIGN_MASK) >> 20;
        require!((1 << field) / 2 >= needed, "the TLS directory does not ask for an alignment of {needed}");
    }
    check_base_relocations(placement);
}

fn check_base_relocations(placement: &Placement) {
    let link = placement.link;
    let image = &link.image;
    let listed = image.base_relocations();
    let actual = BTreeSet::from_iter(listed.iter().copied());
    require!(actual.len() == listed.len(), "a place has two base relocations");
    let characteristics = image.file.nt_headers().file_header.characteristics.get(LE);
    if characteristics & pe::IMAGE_FILE_RELOCS_STRIPPED != 0 {
        let may_move =
            image.header().dll_characteristics.get(LE) & pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE != 0;
        return require!(
            actual.is_empty() && !may_move,
            "an image with a fixed base has base relocations, or may move"
        );
    }
    for (place, _) in placement.base_relocations.difference(&actual) {
        complain!("the address at {place:#x} has no base relocation");
    }
    for &(place, _) in actual.difference(&placement.base_relocations) {
        let is_excused = link.map.row_at(place).is_some_and(|row| {
            let row = &link.map.rows[row];
            // The linker's own pointers need one even if no code uses them. Debug info is never loaded.
            let is_pointer = link.is_made_by_linker(row) && image.relative(image.u64_at(place)).is_some();
            is_pointer || link.is_unread(row) || row.section.starts_with(".debug_")
        });
        require!(is_excused, "the base relocation at {place:#x} is for no address");
    }
}
