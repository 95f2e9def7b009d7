//! The output's symbols say where the inputs' definitions went.

use object::elf::*;

use crate::elf::{Section, Symbol};
use crate::link::Link;
use crate::resolution::{Definition, Target};
use crate::versions;

pub fn check(link: &Link) {
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for (index, symbol) in object.symbols.iter().enumerate().skip(1) {
            if symbol.binding == STB_LOCAL {
                local(link, number, index);
            } else if symbol.is_common() {
                common(link, symbol);
            } else if symbol.is_defined() {
                global(link, number, symbol);
            }
        }
        if object.is_data {
            data_symbols(link, number);
        }
    }
    if !link.is_relocatable() {
        entry(link);
        bounds(link);
    }
}

fn namesakes<'a>(link: &'a Link, name: &'static str) -> impl Iterator<Item = &'a Symbol> {
    let indices = link.resolution.symbols.get(versions::split(name).0);
    indices.into_iter().flatten().map(|&index| &link.output.symbols[index])
}

/// The address that a symbol of the output stands for.
fn address(link: &Link, symbol: &Symbol) -> u64 {
    match symbol.section {
        Some(section) if link.is_relocatable() => link.output.sections[section].address + symbol.value,
        Some(_) if symbol.kind == STT_TLS => symbol.value.wrapping_add(link.image.tls_start),
        _ => symbol.value,
    }
}

fn describes(link: &Link, found: &Symbol, target: &Target, locations: &[u64]) -> bool {
    let is_in_section = match target.definition {
        Definition::Section(id, _) if link.is_relocatable() => {
            link.row(id).map(|row| link.placement.header(row)) == found.section
        }
        Definition::Section(..) => found.section.is_some() || target.symbol.size == 0,
        _ => found.section.is_none(),
    };
    let is_itself =
        locations.contains(&address(link, found)) && found.size == target.symbol.size && is_in_section;
    // Where an IFUNC's address is that of its PLT entry, the symbol may say so.
    let is_entry = || {
        target.symbol.kind == STT_GNU_IFUNC
            && found.kind == STT_FUNC
            && link.plt_entries(target).contains(&found.value)
    };
    found.is_defined() && ((is_itself && found.kind == target.symbol.kind) || is_entry())
}

/// Records and pieces are collected one by one, and their symbols go with them.
fn may_be_missing(link: &Link, target: &Target) -> bool {
    let Definition::Section(id, _) = target.definition else { return false };
    let is_piece = link.section(id).has(SHF_MERGE) && link.arguments.has("gc-sections");
    link.section(id).name == ".eh_frame" || (is_piece && target.dynamic.is_none())
}

fn local(link: &Link, object: usize, index: usize) {
    let target = link.target(object, index);
    let symbol = target.symbol;
    if !matches!(symbol.kind, STT_FUNC | STT_OBJECT | STT_TLS)
        || symbol.name.starts_with(".L")
        || symbol.name.is_empty()
    {
        return;
    }
    let Definition::Section(id, _) = target.definition else { return };
    let locations = link.locations(&target, 0);
    if !locations.is_empty() && !may_be_missing(link, &target) {
        let is_there = namesakes(link, symbol.name).any(|found| describes(link, found, &target, &locations));
        require!(is_there, "the local {} of {} is missing or wrong in .symtab", symbol.name, link.label(id));
    }
}

fn global(link: &Link, object: usize, symbol: &Symbol) {
    let name = symbol.name;
    let target = link.global(*symbol);
    let own = symbol.section.map_or(Definition::Absolute(symbol.value), |section| {
        Definition::Section((object, section), symbol.value)
    });
    let locations = link.locations(&target, 0);
    if target.definition != own || locations.is_empty() || link.scripts.assigned.contains(name) {
        return;
    }
    if may_be_missing(link, &target) {
        return;
    }
    let is_there = namesakes(link, name).any(|found| describes(link, found, &target, &locations));
    require!(is_there, "{name} is missing or wrong in .symtab");
    if let Some(found) = target.dynamic.map(|index| &link.output.dynamic_symbols[index]) {
        require!(describes(link, found, &target, &locations), "{name} is wrong in .dynsym");
        require!(
            matches!(symbol.visibility(), STV_DEFAULT | STV_PROTECTED),
            "{name} is hidden, but exported"
        );
    }
}

/// Each object, and each library that defines it too, expects as much room as it declared.
fn common(link: &Link, symbol: &Symbol) {
    let name = symbol.name;
    let winner = link
        .resolution
        .definitions
        .get(name)
        .map(|&(object, index)| link.inputs.objects[object].symbols[index]);
    if !winner.is_some_and(|winner| winner.is_common()) || link.scripts.assigned.contains(name) {
        return;
    }
    let Some(found) = namesakes(link, name).last().filter(|found| found.is_defined()) else {
        return require!(
            link.arguments.has("gc-sections") || link.inputs.has_lto,
            "the common symbol {name} is lost"
        );
    };
    let shared = link.resolution.shared.get(name).into_iter().flatten();
    let shared = shared.map(|&(library, index)| link.inputs.libraries[library].elf.dynamic_symbols[index]);
    let size =
        shared.filter(|other| other.kind == STT_OBJECT).map(|other| other.size).fold(symbol.size, u64::max);
    require!(found.size >= size, "the common symbol {name} has {} bytes, where {size} are used", found.size);
    require!(found.value.is_multiple_of(symbol.value.max(1)), "the common symbol {name} is not aligned");
    if !found.is_common() {
        let start = address(link, found);
        let mut rows = link.map.inputs.iter().filter(|row| row.lists(name));
        let has_room = rows.any(|row| {
            let is_intruder =
                |other: &(&str, u64)| other.0 != name && other.1 > start && other.1 < start + found.size;
            start + found.size <= row.address + row.size && !row.symbols.iter().any(is_intruder)
        });
        require!(has_room, "the common symbol {name} has no room of its own");
    }
}

fn data_symbols(link: &Link, object: usize) {
    let Some(row) = link.row((object, 1)) else { return };
    let has = |end: &str, address: u64| {
        row.symbols.iter().any(|symbol| symbol.0.ends_with(end) && symbol.1 == address)
    };
    require!(
        has("_start", row.address) && has("_end", row.address + row.size),
        "the symbols of {} miss its ends",
        row.label
    );
}

fn entry(link: &Link) {
    let name = match link.arguments.value("e entry") {
        Some(name) => name.to_owned().leak(),
        None if link.scripts.has("ENTRY") => return,
        None => "_start",
    };
    let target = link.global(Symbol { name, ..Symbol::default() });
    let locations = link.locations(&target, 0);
    require!(locations.is_empty() || locations.contains(&link.output.entry), "the entry is not {name}");
}

/// The symbols that a linker defines for the ends of a section.
fn bounds(link: &Link) {
    let output = &link.output;
    let mut pairs: Vec<(String, String, &Section)> = Vec::new();
    for section in output.sections.iter().filter(|section| section.has(SHF_ALLOC) && section.size != 0) {
        let name = section.name;
        match name {
            ".init_array" | ".fini_array" | ".preinit_array" => {
                pairs.push((format!("__{}_start", &name[1..]), format!("__{}_end", &name[1..]), section))
            }
            ".dynamic" => pairs.push(("_DYNAMIC".into(), String::new(), section)),
            _ if section.kind == SHT_RELA && output.dynamic.is_empty() => {
                pairs.push(("__rela_iplt_start".into(), "__rela_iplt_end".into(), section))
            }
            _ if !name.starts_with('.') => {
                pairs.push((format!("__start_{name}"), format!("__stop_{name}"), section))
            }
            _ => {}
        }
    }
    for (start, end, section) in &pairs {
        let is_alone = pairs.iter().filter(|pair| pair.0 == *start).count() == 1;
        for (name, right) in [(start, section.address), (end, section.end())] {
            let name: &'static str = name.clone().leak();
            if is_alone
                && !name.is_empty()
                && !link.scripts.has(name)
                && !link.resolution.definitions.contains_key(name)
            {
                let is_right = namesakes(link, name).all(|found| !found.is_defined() || found.value == right);
                require!(is_right, "{name} is not at that end of {}", section.name);
            }
        }
    }
}
