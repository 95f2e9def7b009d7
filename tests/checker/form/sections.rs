//! Section headers: types, entry sizes, alignment, links and room in the file.

use object::elf::*;

use crate::bytes::{u32_at, u64_at};
use crate::elf::{Elf, Section};
use crate::rela::{self, SHT_ANDROID_RELA};

pub fn check(elf: &Elf) {
    let Some(null) = elf.sections.first() else { return };
    require!(null.kind == SHT_NULL && null.flags == 0 && null.offset == 0, "section 0 is not null");
    for section in &elf.sections[1..] {
        let name = section.name;
        let align = section.align.max(1);
        require!(section.kind != SHT_NULL, "{name} has no type");
        require!(align.is_power_of_two(), "{name} has the alignment {align}");
        require!(
            section.address.is_multiple_of(align),
            "{name} is at {:#x}, not aligned to {align}",
            section.address
        );
        require!(
            !section.has(SHF_COMPRESSED) || !section.has(SHF_ALLOC),
            "{name} is both loaded and compressed"
        );
        require!(!section.has(SHF_TLS) || section.has(SHF_ALLOC), "{name} is thread-local, but not loaded");
        require!(elf.kind == ET_REL || !section.has(SHF_GROUP), "{name} is in a group, outside an object");
        entries(section);
        links(elf, section);
        // Other notes are copied from the inputs, whatever they hold.
        if matches!(name, ".note.gnu.build-id" | ".note.gnu.property" | ".note.package") {
            notes(section);
        }
    }
    for kind in [SHT_SYMTAB, SHT_DYNSYM, SHT_DYNAMIC, SHT_HASH, SHT_GNU_HASH] {
        let count = elf.sections.iter().filter(|section| section.kind == kind).count();
        require!(count <= 1, "{count} sections have the type {kind:#x}");
    }
    room(elf);
    groups(elf);
}

fn entries(section: &Section) {
    let name = section.name;
    let (size, align) = match section.kind {
        SHT_SYMTAB | SHT_DYNSYM | SHT_RELA => (Some(24), 8),
        SHT_DYNAMIC => (Some(16), 8),
        SHT_RELR => (Some(8), 8),
        SHT_HASH | SHT_GROUP | SHT_SYMTAB_SHNDX => (Some(4), 4),
        SHT_GNU_VERSYM => (Some(2), 2),
        SHT_GNU_HASH => (None, 8),
        SHT_GNU_VERDEF | SHT_GNU_VERNEED => (None, 4),
        _ if matches!(name, ".eh_frame" | ".eh_frame_hdr") && section.size != 0 => (None, 4),
        _ => (None, 1),
    };
    if let Some(size) = size {
        require!(section.entry_size == size, "{name} has sh_entsize {}, not {size}", section.entry_size);
        require!(section.size.is_multiple_of(size), "{name} ends within an entry");
    }
    require!(
        (section.address | section.offset).is_multiple_of(align),
        "{name} does not lie at a multiple of {align}"
    );
    if section.has(SHF_MERGE) {
        let is_whole = section.entry_size == 0 || section.size.is_multiple_of(section.entry_size);
        require!(is_whole, "{name} can be merged, but ends within an entry");
    }
    let kind = match name {
        ".symtab" => SHT_SYMTAB,
        ".dynsym" => SHT_DYNSYM,
        ".strtab" | ".dynstr" | ".shstrtab" => SHT_STRTAB,
        ".dynamic" => SHT_DYNAMIC,
        ".hash" => SHT_HASH,
        ".gnu.hash" => SHT_GNU_HASH,
        ".gnu.version" => SHT_GNU_VERSYM,
        ".gnu.version_d" => SHT_GNU_VERDEF,
        ".gnu.version_r" => SHT_GNU_VERNEED,
        ".rela.plt" => SHT_RELA,
        ".note.gnu.build-id" | ".note.gnu.property" => SHT_NOTE,
        _ => section.kind,
    };
    require!(
        section.kind == kind || section.size == 0,
        "{name} has the type {:#x}, not {kind:#x}",
        section.kind
    );
    if section.kind == SHT_STRTAB && section.size != 0 {
        require!(
            section.data[0] == 0 && section.data.ends_with(&[0]),
            "{name} does not start and end with NUL"
        );
    }
}

fn links(elf: &Elf, section: &Section) {
    let name = section.name;
    let Some(linked) = elf.sections.get(section.link) else { return complain!("{name} links to no section") };
    let kind = match section.kind {
        SHT_SYMTAB | SHT_DYNSYM | SHT_DYNAMIC | SHT_GNU_VERDEF | SHT_GNU_VERNEED => SHT_STRTAB,
        SHT_HASH | SHT_GNU_HASH | SHT_GNU_VERSYM => SHT_DYNSYM,
        SHT_GROUP | SHT_SYMTAB_SHNDX => SHT_SYMTAB,
        SHT_RELA if !section.has(SHF_ALLOC) => SHT_SYMTAB,
        SHT_RELA | SHT_ANDROID_RELA if !elf.dynamic_symbols.is_empty() => SHT_DYNSYM,
        _ => linked.kind,
    };
    require!(linked.kind == kind, "{name} links to {:?}, whose type is not {kind:#x}", linked.name);
    let is_static_table = rela::is_table(section) && !section.has(SHF_ALLOC);
    if section.has(SHF_INFO_LINK) || is_static_table {
        require!((1..elf.sections.len()).contains(&section.info), "sh_info of {name} names no section");
    }
    if is_static_table && let Some(patched) = elf.sections.get(section.info) {
        let start = if elf.kind == ET_REL { 0 } else { patched.address };
        for rela in rela::read(elf, section).iter().filter(|rela| rela.kind != 0) {
            require!(rela.symbol < elf.symbols.len(), "{name} names a symbol that is not there");
            require!(
                rela.offset.wrapping_sub(start) < patched.size,
                "{name} relocates {:#x}, outside its section",
                rela.offset
            );
        }
    }
}

fn notes(section: &Section) {
    let align = if section.align == 8 { 8 } else { 4 };
    let mut at = 0;
    while at + 12 <= section.data.len() {
        let description = (at + 12 + u32_at(section.data, at) as usize).next_multiple_of(align);
        at = (description + u32_at(section.data, at + 4) as usize).next_multiple_of(align);
    }
    require!(
        at == section.data.len().next_multiple_of(align),
        "the notes of {} do not fill it",
        section.name
    );
}

fn room(elf: &Elf) {
    let mut ranges = vec![
        (0, 64, "the ELF header"),
        (u64_at(elf.bytes, 32), 56 * elf.segments.len() as u64, "the program headers"),
        (u64_at(elf.bytes, 40), 64 * elf.sections.len() as u64, "the section headers"),
    ];
    ranges.extend(elf.sections.iter().map(|section| (section.offset, section.file_size, section.name)));
    ranges.retain(|range| range.1 != 0);
    ranges.sort_unstable();
    for pair in ranges.windows(2) {
        require!(pair[0].0 + pair[0].1 <= pair[1].0, "{} and {} overlap in the file", pair[0].2, pair[1].2);
    }
}

fn groups(elf: &Elf) {
    let mut memberships = vec![0; elf.sections.len()];
    for group in crate::inputs::groups(elf) {
        for &member in &group.members {
            memberships[member] += 1;
        }
    }
    for (section, &count) in elf.sections.iter().zip(&memberships).filter(|_| elf.kind == ET_REL) {
        require!(
            count == i32::from(section.has(SHF_GROUP)),
            "{} is in {count} groups, against its flags",
            section.name
        );
        if rela::is_table(section) {
            require!(count == memberships[section.info], "{} is not in its section's group", section.name);
        }
    }
}
