//! What the output owes to the shared libraries that it was linked with.

use object::elf::*;

use crate::image::Word;
use crate::link::Link;
use crate::resolution::Definition;
use crate::versions;

const STO_AARCH64_VARIANT_PCS: u8 = 0x80;
const DT_AARCH64_VARIANT_PCS: i64 = 0x7000_0005;

pub fn check(link: &Link) {
    if link.is_relocatable() {
        return;
    }
    references(link);
    copies(link);
    underlinked(link);
}

fn references(link: &Link) {
    let mut needs_variant_pcs = false;
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for (index, symbol) in
            object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != STB_LOCAL)
        {
            let name = symbol.name;
            let is_marked = !link.output.is_x86_64() && symbol.other & STO_AARCH64_VARIANT_PCS != 0;
            let (base, version) = versions::split(name);
            if !is_marked && version.is_none() {
                continue;
            }
            let target = link.target(number, index);
            let has_entry = |index| !link.image.slots(&[Word::JumpSlot(index, 0)]).is_empty();
            if let Some(index) = target.dynamic.filter(|&index| is_marked && has_entry(index)) {
                needs_variant_pcs = true;
                let found = link.output.dynamic_symbols[index];
                require!(
                    found.other & STO_AARCH64_VARIANT_PCS != 0,
                    "{name} has lost STO_AARCH64_VARIANT_PCS"
                );
            }
            if version.is_some() && target.definition == Definition::Undefined && symbol.binding != STB_WEAK {
                let is_plain = |other: &crate::elf::Symbol| other.name == base && !other.is_defined();
                let is_also_plain =
                    link.inputs.objects.iter().any(|object| object.symbols.iter().any(is_plain));
                let mut imports = link.resolution.dynamic_symbols.get(base).into_iter().flatten();
                let is_dropped = imports.any(|&index| {
                    link.output.versions.of(index).is_none() && is_plain(&link.output.dynamic_symbols[index])
                });
                require!(!is_dropped || is_also_plain, "the reference to {name} has lost its version");
            }
        }
    }
    require!(
        !needs_variant_pcs || link.output.tag(DT_AARCH64_VARIANT_PCS).is_some(),
        "DT_AARCH64_VARIANT_PCS is missing"
    );
}

/// A copy has the original's size and alignment, and takes all of its names along.
fn copies(link: &Link) {
    for (&address, &index) in &link.image.copies {
        let copy = link.output.dynamic_symbols[index];
        let name = copy.name;
        let version = link.output.versions.name_of(index);
        let mut originals = link.resolution.shared.get(name).into_iter().flatten();
        let has_version = |&&(library, index): &&(usize, usize)| {
            link.inputs.libraries[library].elf.versions.name_of(index) == version
        };
        let Some(&(library, index)) = originals.find(has_version) else {
            complain!("{name} is copied, but no library has it");
            continue;
        };
        let library = &link.inputs.libraries[library].elf;
        let original = library.dynamic_symbols[index];
        let section_align = original
            .section
            .and_then(|section| library.sections.get(section))
            .map_or(1, |section| section.align.max(1));
        let align = 1 << (section_align | original.value).trailing_zeros();
        require!(!link.is_shared, "a shared library has a copy relocation for {name}");
        require!(
            copy.value == address && copy.size == original.size,
            "the copy of {name} differs from the original"
        );
        require!(address.is_multiple_of(align), "the copy of {name} is not aligned to {align}");
        for (index, alias) in library.dynamic_symbols.iter().enumerate() {
            let is_alias = alias.value == original.value
                && alias.section == original.section
                && alias.kind == STT_OBJECT;
            if is_alias && !library.versions.is_hidden(index) && link.resolution.shared[alias.name].len() == 1
            {
                let mut exports = link.resolution.dynamic_symbols.get(alias.name).into_iter().flatten();
                let is_moved = exports.any(|&index| link.output.dynamic_symbols[index].is_defined());
                require!(
                    is_moved || link.resolution.definitions.contains_key(alias.name),
                    "{name} is copied without its alias {}",
                    alias.name
                );
            }
        }
    }
}

/// A library that is dropped as unneeded may be all that defines something which a needed one uses.
fn underlinked(link: &Link) {
    let libraries = &link.inputs.libraries;
    let is_needed = &link.resolution.is_needed;
    let users = || libraries.iter().zip(is_needed).filter(|entry| *entry.1).map(|entry| entry.0);
    let loaded: Vec<&str> = users().flat_map(|user| user.elf.tag_strings(DT_NEEDED)).collect();
    let is_loaded: Vec<bool> = libraries
        .iter()
        .zip(is_needed)
        .map(|(library, &is_needed)| is_needed || loaded.iter().any(|name| library.is_called(name)))
        .collect();
    for user in users().filter(|_| !link.is_shared) {
        for symbol in user
            .elf
            .dynamic_symbols
            .iter()
            .filter(|symbol| !symbol.is_defined() && symbol.binding == STB_GLOBAL)
        {
            let Some(definers) = link.resolution.shared.get(symbol.name) else { continue };
            let mut exports = link.resolution.dynamic_symbols.get(symbol.name).into_iter().flatten();
            let is_exported = exports.any(|&index| link.output.dynamic_symbols[index].is_defined());
            require!(
                is_exported || definers.iter().any(|definer| is_loaded[definer.0]),
                "{} uses {}, but {} is not needed",
                user.path,
                symbol.name,
                libraries[definers[0].0].path
            );
        }
    }
}
