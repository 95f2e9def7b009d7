//! The import tables as a whole. Each slot that code uses is checked with that code's relocations.

use std::collections::{BTreeMap, BTreeSet};

use object::pe;

use super::link::Link;
use super::placement::Placement;

pub fn check(placement: &mut Placement) {
    let link = placement.link;
    let image = &link.image;
    let delayed =
        Vec::from_iter(link.arguments.values("delayload").iter().map(|name| name.to_ascii_lowercase()));
    let (start, size) = image.directory_range(pe::IMAGE_DIRECTORY_ENTRY_IAT);
    for dll in &image.dlls {
        let is_asked = delayed.contains(&dll.name);
        match dll.module_handle {
            Some(handle) => {
                require!(is_asked, "nothing asks to delay {}", dll.name);
                let is_ready = image.u64_at(handle) == 0 && image.allows(handle, pe::IMAGE_SCN_MEM_WRITE);
                require!(is_ready, "the module handle of {} is not a writable zero", dll.name);
            }
            None => require!(!is_asked, "{} is not delayed", dll.name),
        }
        let has_tables =
            [dll.lookup_table, dll.address_table].iter().all(|&table| image.section_at(table).is_some());
        require!(has_tables, "the descriptor of {} has no lookup table or no IAT", dll.name);
        if image.u64_at(dll.lookup_table) == 0 {
            require!(image.u64_at(dll.address_table) == 0, "the IAT of {} has no end", dll.name);
        }
    }
    for (&slot, &(index, lookup)) in &image.slots {
        let dll = &image.dlls[index];
        let entry = dll.lookup_table + (slot - dll.address_table);
        if dll.module_handle.is_some() {
            check_delayed_slot(placement, slot);
            continue;
        }
        require!(
            (start..start + size).contains(&slot),
            "the slot of {lookup:?} is outside the IAT, which alone the loader makes writable"
        );
        let ends_alike = (image.u64_at(entry + 8) == 0) == (image.u64_at(slot + 8) == 0);
        require!(
            image.u64_at(slot) == image.u64_at(entry) && ends_alike,
            "the IAT and the lookup table differ at {lookup:?}"
        );
    }
    check_order(link);
    // A bare `/wholearchive` also covers the system's libraries, whose DLLs nobody means to load.
    if link.arguments.values("wholearchive").iter().all(|file| !file.is_empty()) {
        check_whole_libraries(link);
    }
}

/// A program may want a DLL only for what that does as it starts.
fn check_whole_libraries(link: &Link) {
    for file in link.inputs.files.iter().filter(|file| file.is_whole_archive && file.bytes.starts_with(b"!<"))
    {
        let Some(library) = file.library() else { continue };
        for dll in BTreeSet::from_iter(library.imports().map(|import| import.dll.to_ascii_lowercase())) {
            let is_delayed =
                link.arguments.values("delayload").iter().any(|name| name.eq_ignore_ascii_case(&dll));
            let is_imported = link.image.dlls.iter().any(|own| own.name == dll);
            require!(is_imported || is_delayed, "{dll} is not imported, though its library is linked whole");
        }
    }
}

/// A slot starts as the address of a stub, which passes the slot's address to the code that calls the helper.
fn check_delayed_slot(placement: &mut Placement, slot: u32) {
    const LEA_TO_RAX: [u8; 3] = [0x48, 0x8d, 0x05];
    let image = &placement.link.image;
    let name = image.import_at(slot).unwrap_or_default();
    placement.base_relocations.insert((slot, pe::IMAGE_REL_BASED_DIR64));
    require!(image.allows(slot, pe::IMAGE_SCN_MEM_WRITE), "the delayed slot of {name} is not writable");
    let stub = image.relative(image.u64_at(slot)).unwrap_or(0);
    let is_stub =
        image.allows(stub, pe::IMAGE_SCN_MEM_EXECUTE) && image.bytes_at(stub).starts_with(&LEA_TO_RAX);
    let passed = (stub + 7).wrapping_add(image.u32_at(stub + 3));
    require!(is_stub && passed == slot, "the delayed slot of {name} does not lead to its own stub");
}

/// DLLs start in the order of their descriptors, which must be that of their libraries.
fn check_order(link: &Link) {
    let mut libraries: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    let symbols = link.inputs.objects.iter().flat_map(|object| &object.symbols);
    let undefined =
        symbols.filter(|symbol| symbol.is_external() && symbol.section_number == 0).map(|symbol| symbol.name);
    let listed = link
        .map
        .rows
        .iter()
        .filter(|row| link.is_made_by_linker(row))
        .flat_map(|row| row.symbols.iter().copied());
    for name in undefined.chain(listed).filter(|name| !link.resolution.definitions.contains_key(name)) {
        let slot = format!("__imp_{}", name.strip_prefix("__imp_").unwrap_or(name));
        if let Some((file, import)) = link.inputs.import(&slot) {
            libraries.entry(import.dll.to_ascii_lowercase()).or_default().insert(file);
        }
    }
    let mut last = (0, "");
    for dll in link.image.dlls.iter().filter(|dll| dll.module_handle.is_none()) {
        let Some(files) = libraries.get(&dll.name) else { continue };
        match files.range(last.0..).next() {
            Some(&file) => last = (file, &dll.name),
            None => complain!("{} is imported after {}, though its library comes first", dll.name, last.1),
        }
    }
}
