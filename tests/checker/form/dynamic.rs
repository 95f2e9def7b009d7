//! The dynamic section and the dynamic relocations.

use foldhash::HashSet;
use object::elf::*;

use crate::elf::Elf;
use crate::image::Word;
use crate::rela::{self, SHT_ANDROID_RELA, SHT_ANDROID_RELR};

const DT_RELRSZ: i64 = 35;
const DT_RELR: i64 = 36;
const DT_RELRENT: i64 = 37;
const DT_ANDROID_RELA: i64 = 0x6000_0011;
const DT_ANDROID_RELASZ: i64 = 0x6000_0012;
const DT_ANDROID_RELR: i64 = 0x6fff_e000;
const DT_ANDROID_RELRSZ: i64 = 0x6fff_e001;

/// A type of section, and the tags of its address and size.
const TABLES: &[(u32, i64, Option<i64>)] = &[
    (SHT_DYNSYM, DT_SYMTAB, None),
    (SHT_STRTAB, DT_STRTAB, Some(DT_STRSZ)),
    (SHT_HASH, DT_HASH, None),
    (SHT_GNU_HASH, DT_GNU_HASH, None),
    (SHT_GNU_VERSYM, DT_VERSYM, None),
    (SHT_GNU_VERDEF, DT_VERDEF, None),
    (SHT_GNU_VERNEED, DT_VERNEED, None),
    (SHT_RELR, DT_RELR, Some(DT_RELRSZ)),
    (SHT_ANDROID_RELA, DT_ANDROID_RELA, Some(DT_ANDROID_RELASZ)),
    (SHT_ANDROID_RELR, DT_ANDROID_RELR, Some(DT_ANDROID_RELRSZ)),
    (SHT_INIT_ARRAY, DT_INIT_ARRAY, Some(DT_INIT_ARRAYSZ)),
    (SHT_FINI_ARRAY, DT_FINI_ARRAY, Some(DT_FINI_ARRAYSZ)),
    (SHT_PREINIT_ARRAY, DT_PREINIT_ARRAY, Some(DT_PREINIT_ARRAYSZ)),
];

pub fn check(elf: &Elf) {
    if let Some(section) = elf.section_of_kind(SHT_DYNAMIC) {
        require!(16 * elf.dynamic.len() < section.data.len(), ".dynamic does not end with DT_NULL");
        tags(elf);
        relocation_tables(elf);
    }
    relocations(elf);
}

fn tags(elf: &Elf) {
    for &(kind, address, size) in TABLES {
        let mut sections =
            elf.sections.iter().filter(|section| section.kind == kind && section.has(SHF_ALLOC));
        let Some(value) = elf.tag(address) else {
            require!(
                sections.all(|section| section.size == 0),
                "no tag leads to the section of type {kind:#x}"
            );
            continue;
        };
        // A script may put a table into a section of another type.
        let length = size.map(|size| elf.tag(size).unwrap_or(u64::MAX));
        let is_table = |section: &crate::elf::Section| {
            section.address == value && length.is_none_or(|length| length == section.size)
        };
        let is_inside = || sections.clone().count() == 0 && elf.load_of(value, length.unwrap_or(1)).is_some();
        require!(is_inside() || sections.any(is_table), "the tag {address:#x} does not describe its section");
    }
    for (table, size, right) in [
        (DT_SYMTAB, DT_SYMENT, 24),
        (DT_RELA, DT_RELAENT, 24),
        (DT_RELR, DT_RELRENT, 8),
        (DT_JMPREL, DT_PLTREL, 7),
    ] {
        require!(
            elf.tag(table).is_none() || elf.tag(size) == Some(right),
            "the tag {size:#x} is not {right}"
        );
    }
    for (kind, count) in [(SHT_GNU_VERDEF, DT_VERDEFNUM), (SHT_GNU_VERNEED, DT_VERNEEDNUM)] {
        let right = elf.section_of_kind(kind).map(|section| section.info as u64);
        require!(elf.tag(count) == right, "the tag {count:#x} miscounts the versions");
    }
    require!(
        elf.tag(DT_SYMTAB).is_some() && elf.tag(DT_STRTAB).is_some(),
        "DT_SYMTAB or DT_STRTAB is missing"
    );
    require!(elf.tag(DT_JMPREL).is_none() || elf.tag(DT_PLTGOT).is_some(), "DT_PLTGOT is missing");
    for tag in [DT_INIT, DT_FINI] {
        let is_code = |address| elf.load_of(address, 1).is_some_and(|load| load.flags & PF_X != 0);
        require!(elf.tag(tag).is_none_or(is_code), "the tag {tag:#x} does not lead to code");
    }
    let mut seen = HashSet::default();
    for &(tag, value) in &elf.dynamic {
        let may_repeat = matches!(tag, DT_NEEDED | DT_AUXILIARY | DT_FILTER | DT_AUDIT | DT_DEPAUDIT);
        require!(seen.insert((tag, if may_repeat { value } else { 0 })), "the tag {tag:#x} is there twice");
    }
}

/// The checks read relocations by section, and a loader by tag.
fn relocation_tables(elf: &Elf) {
    let range =
        |address, size| elf.tag(address).map_or(0..0, |start| start..start + elf.tag(size).unwrap_or(0));
    let eager = range(DT_RELA, DT_RELASZ);
    let lazy = range(DT_JMPREL, DT_PLTRELSZ);
    let mut total = 0;
    for table in elf.sections.iter().filter(|section| section.kind == SHT_RELA && section.has(SHF_ALLOC)) {
        total += table.size;
        for (rela, address) in rela::read(elf, table).iter().zip((table.address..).step_by(24)) {
            require!(
                eager.contains(&address) || lazy.contains(&address),
                "no tag covers an entry of {}",
                table.name
            );
            let word = Word::of(elf, rela);
            let may_be_lazy = matches!(word, Word::JumpSlot(..) | Word::Irelative(_) | Word::Descriptor(..));
            require!(
                !lazy.contains(&address) || may_be_lazy,
                "DT_JMPREL covers a relocation of type {}",
                rela.kind
            );
            let is_counted =
                eager.contains(&address) && (address - eager.start) / 24 < elf.tag(DT_RELACOUNT).unwrap_or(0);
            let is_relative = matches!(rela.kind, R_X86_64_RELATIVE | R_AARCH64_RELATIVE);
            require!(!is_counted || is_relative, "DT_RELACOUNT covers a relocation of type {}", rela.kind);
        }
    }
    let shared = eager.end.min(lazy.end).saturating_sub(eager.start.max(lazy.start));
    let covered = (eager.end - eager.start) + (lazy.end - lazy.start) - shared;
    require!(covered == total, "the tags cover {covered} bytes of relocations, and the sections {total}");
}

fn relocations(elf: &Elf) {
    let may_patch_text =
        elf.tag(DT_TEXTREL).is_some() || elf.tag(DT_FLAGS).unwrap_or(0) & u64::from(DF_TEXTREL) != 0;
    let mut places = HashSet::default();
    let mut has_called_resolver = false;
    for rela in rela::dynamic(elf) {
        let at = rela.offset;
        let word = Word::of(elf, &rela);
        require!(places.insert(at), "two dynamic relocations apply at {at:#x}");
        let Some(load) = elf.load_of(at, 1) else {
            complain!("the dynamic relocation at {at:#x} is outside the image");
            continue;
        };
        require!(
            load.flags & PF_W != 0 || may_patch_text,
            "{at:#x} is relocated, but read-only, with no DT_TEXTREL"
        );
        require!(
            rela.symbol == 0 || rela.symbol < elf.dynamic_symbols.len(),
            "the relocation at {at:#x} has no symbol"
        );
        // A kernel discards .dynamic, and relocates itself.
        require!(
            elf.kind == ET_DYN || !elf.dynamic.is_empty() || matches!(word, Word::Irelative(_)),
            "nothing would apply the relocation at {at:#x}"
        );
        // A resolver may use whatever the other relocations set.
        let is_own_ifunc = elf
            .dynamic_symbols
            .get(rela.symbol)
            .is_some_and(|symbol| symbol.kind == STT_GNU_IFUNC && symbol.is_defined());
        match word {
            Word::Irelative(_) => has_called_resolver = true,
            Word::Symbol(..) if is_own_ifunc => has_called_resolver = true,
            Word::Symbol(..) | Word::Relative(_) if elf.section_of_kind(SHT_RELR).is_none() => {
                require!(!has_called_resolver, "an IFUNC's resolver runs before {at:#x} is relocated")
            }
            Word::TpOffset(..) if elf.segment(PT_INTERP).is_none() && elf.is_x86_64() => {
                let flags = elf.tag(DT_FLAGS).unwrap_or(0) & u64::from(DF_STATIC_TLS);
                let is_program =
                    elf.tag(DT_FLAGS_1).unwrap_or(0) & u64::from(DF_1_PIE) != 0 || elf.kind == ET_EXEC;
                require!(flags != 0 || is_program, "initial-exec TLS is used with no DF_STATIC_TLS");
            }
            _ => {}
        }
    }
}
