//! The tables of Control Flow Guard list what the compilers ask for, and allow calls to functions alone.

use std::collections::BTreeSet;

use object::{LittleEndian as LE, pe};

use super::folding::is_branch;
use super::placement::Placement;
use super::resolution::Target;
use crate::bytes::u32_at;

/// Where the load configuration has `GuardCFFunctionTable`. The count follows it, as it does each table.
const FUNCTION_TABLE: u32 = 128;
const GUARD_FLAGS: u32 = 144;
/// The objects' other lists, each with the place of its table and the flag that says it is there.
const OTHER_TABLES: [(&str, u32, u32); 3] = [
    (".giats$y", 160, pe::IMAGE_GUARD_CF_FUNCTION_TABLE_PRESENT),
    (".gljmp$y", 176, pe::IMAGE_GUARD_CF_LONGJUMP_TABLE_PRESENT),
    (".gehcont$y", 264, 0x40_0000),
];

pub fn check(placement: &Placement) {
    let link = placement.link;
    let image = &link.image;
    let (config, size) = image.directory_range(pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG);
    let is_on = image.header().dll_characteristics.get(LE) & pe::IMAGE_DLLCHARACTERISTICS_GUARD_CF != 0;
    if !is_on || size < GUARD_FLAGS + 4 || !placement.linker_values.contains_key("__guard_fids_table") {
        return;
    }
    let flags = image.u32_at(config + GUARD_FLAGS);
    require!(
        flags & pe::IMAGE_GUARD_CF_FUNCTION_TABLE_PRESENT != 0,
        "the guard's flags name no table of functions"
    );
    let table = read_table(placement, config + FUNCTION_TABLE, flags);
    let functions = functions(placement);
    let mut needed = listed(placement, ".gfids$y");
    needed.extend(unlisted(placement).intersection(&functions));
    needed.insert(image.header().address_of_entry_point.get(LE));
    needed.extend(
        image.exports().iter().map(|export| export.address).filter(|address| functions.contains(address)),
    );
    needed.retain(|&address| image.allows(address, pe::IMAGE_SCN_MEM_EXECUTE));
    for address in needed.difference(&table) {
        complain!("the guard does not allow a call to the function at {address:#x}");
    }
    for &address in table.difference(&needed).filter(|address| !functions.contains(address)) {
        let row = link.map.row_at(address).map(|row| &link.map.rows[row]);
        let is_entry = row
            .is_some_and(|row| row.address == address || link.is_made_by_linker(row) || link.is_unread(row));
        let is_named = link.map.rows.iter().flat_map(|row| &row.symbols).any(|name| {
            link.resolution.definitions.contains_key(name)
                && placement.address_of(&link.resolve(name)) == Some(address)
        });
        let is_code = image.allows(address, pe::IMAGE_SCN_MEM_EXECUTE);
        require!(
            is_code && (is_entry || is_named),
            "the guard allows a call to {address:#x}, which is no function"
        );
    }
    for (name, field, flag) in OTHER_TABLES {
        if flags & flag != 0 && size >= field + 16 {
            for address in listed(placement, name).difference(&read_table(placement, config + field, flags)) {
                complain!("the guard's table lacks {address:#x}, which {name} lists");
            }
        }
    }
}

fn read_table(placement: &Placement, field: u32, flags: u32) -> BTreeSet<u32> {
    let image = &placement.link.image;
    let start = image.relative(image.u64_at(field)).unwrap_or(0);
    let entries =
        image.bytes_at(start).chunks(4 + (flags >> 28) as usize).take(image.u64_at(field + 8) as usize);
    let addresses = Vec::from_iter(entries.map(|entry| u32_at(entry, 0)));
    require!(addresses.is_sorted_by(|a, b| a < b), "a table of the guard is not sorted");
    addresses.into_iter().collect()
}

/// The addresses of the symbols that their objects call functions.
fn functions(placement: &Placement) -> BTreeSet<u32> {
    let mut functions = BTreeSet::new();
    for (&id, &address) in &placement.addresses {
        for &index in &placement.link.section(id).symbols {
            let symbol = &placement.link.object(id).symbols[index];
            if symbol.is_function {
                functions.insert(address + symbol.value);
            }
        }
    }
    functions
}

/// What the sections of this name list by symbol index.
fn listed(placement: &Placement, name: &str) -> BTreeSet<u32> {
    let link = placement.link;
    let mut addresses = BTreeSet::new();
    for id in link.section_ids().filter(|&id| link.section(id).name == name) {
        let root = (id.0, link.object(id).root_of(id.1));
        if root == id || placement.addresses.contains_key(&root) {
            for index in link.section(id).data.chunks_exact(4) {
                addresses.extend(placement.address_of(&link.target(id.0, u32_at(index, 0) as usize)));
            }
        }
    }
    addresses
}

/// An object that was compiled without the guard may call whatever it takes the address of.
fn unlisted(placement: &Placement) -> BTreeSet<u32> {
    const HAS_GUARD_TABLES: u32 = 0x800;
    let link = placement.link;
    let mut addresses = BTreeSet::new();
    for (index, object) in link.inputs.objects.iter().enumerate() {
        if object
            .symbols
            .iter()
            .any(|symbol| symbol.name == "@feat.00" && symbol.value & HAS_GUARD_TABLES != 0)
        {
            continue;
        }
        for (&id, _) in placement.addresses.range((index, 0)..(index + 1, 0)) {
            let section = link.section(id);
            if section.is_dwarf() || section.is_unwind_data() {
                continue;
            }
            for relocation in section.relocations.iter().filter(|relocation| !is_branch(section, relocation))
            {
                // GCC names a static function by its section and an addend.
                if let target @ Target::Section(..) = link.target(index, relocation.symbol)
                    && relocation.width() >= 4
                    && let Some(address) = placement.address_of(&target)
                {
                    addresses.insert(address.wrapping_add(u32_at(section.data, relocation.offset as usize)));
                }
            }
        }
    }
    addresses
}
