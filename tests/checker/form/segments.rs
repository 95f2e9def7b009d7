//! Program headers, and how the sections lie in them.

use object::elf::*;

use crate::arguments::Arguments;
use crate::bytes::u64_at;
use crate::elf::{Elf, Section, Segment};
use crate::script::Scripts;

const PAGE: u64 = 0x1000;

pub fn check(elf: &Elf, arguments: &Arguments, scripts: &Scripts) {
    // A script's PHDRS says which segments there are, and with which permissions.
    let is_by_hand = scripts.has("PHDRS");
    let is_paged = !arguments.is_on("n N nmagic omagic", "no-omagic no-nmagic");
    let may_overlap = scripts.has("OVERLAY") || scripts.has("AT") || arguments.has("no-check-sections");
    for segment in &elf.segments {
        let at = segment.address;
        let align = segment.align.max(1);
        require!(align.is_power_of_two(), "the segment at {at:#x} has the alignment {align}");
        require!(
            segment.file_size <= segment.size || at == 0,
            "the segment at {at:#x} is larger in the file"
        );
        let is_in_file =
            segment.file_size == 0 || segment.offset + segment.file_size <= elf.bytes.len() as u64;
        require!(is_in_file, "the segment at {at:#x} runs past the end of the file");
        if segment.kind == PT_LOAD {
            require!(
                at % align == segment.offset % align,
                "the segment at {at:#x} is not congruent with its offset"
            );
        } else if segment.file_size != 0 && segment.kind != PT_GNU_RELRO && !is_by_hand {
            let is_loaded =
                elf.loads().any(|load| load.holds(at, segment.file_size) && maps(load, at, segment.offset));
            require!(is_loaded, "no PT_LOAD holds the segment of type {:#x}", segment.kind);
        }
    }
    if !is_by_hand && !may_overlap {
        order(elf, is_paged);
    }
    for section in elf.sections.iter().filter(|section| section.has(SHF_ALLOC) && section.size != 0) {
        if !section.is_tbss() {
            let is_exempt = section.kind == SHT_NOBITS && (scripts.has("NOLOAD") || is_by_hand);
            in_load(
                elf,
                section,
                is_exempt || scripts.has("NONE"),
                is_by_hand || arguments.has("execute-only"),
            );
        }
    }
    rising_offsets(elf, may_overlap);
    if !is_by_hand {
        covers(elf);
        relro(elf);
    }
    tls(elf, is_by_hand);
    for kind in [PT_PHDR, PT_INTERP, PT_DYNAMIC, PT_TLS, PT_GNU_EH_FRAME, PT_GNU_STACK, PT_GNU_RELRO] {
        let count = elf.segments.iter().filter(|segment| segment.kind == kind).count();
        require!(count <= 1, "{count} segments have the type {kind:#x}");
    }
    if let Some(table) = elf.segment(PT_PHDR) {
        let is_table = table.offset == u64_at(elf.bytes, 32) && table.size == 56 * elf.segments.len() as u64;
        require!(is_table, "PT_PHDR is not the table of program headers");
        require!(
            table.address.is_multiple_of(8),
            "the program headers are loaded at {:#x}, misaligned",
            table.address
        );
    }
}

fn maps(load: &Segment, address: u64, offset: u64) -> bool {
    address - load.address == offset.wrapping_sub(load.offset)
}

fn order(elf: &Elf, is_paged: bool) {
    let loads: Vec<&Segment> = elf.loads().filter(|load| load.size != 0).collect();
    for pair in loads.windows(2) {
        let end = pair[0].address + pair[0].size;
        let at = pair[1].address;
        require!(end <= at, "the PT_LOAD at {at:#x} does not come after the one before it");
        // The later mapping replaces the whole page.
        let shares_page = is_paged && end <= at && (end - 1) / PAGE == at / PAGE;
        let keeps_it = pair[1].flags & pair[0].flags == pair[0].flags && maps(pair[0], at, pair[1].offset);
        require!(!shares_page || keeps_it, "the PT_LOAD at {at:#x} takes a page from the one before it");
    }
    let mut after_loads = elf.segments.iter().skip_while(|segment| segment.kind != PT_LOAD);
    require!(
        !after_loads.any(|segment| matches!(segment.kind, PT_PHDR | PT_INTERP)),
        "PT_PHDR or PT_INTERP follows a PT_LOAD"
    );
}

fn in_load(elf: &Elf, section: &Section, may_be_outside: bool, has_own_permissions: bool) {
    let name = section.name;
    let holds = |load: &&Segment| {
        let in_file =
            || maps(load, section.address, section.offset) && section.end() - load.address <= load.file_size;
        load.holds(section.address, section.size) && (section.kind == SHT_NOBITS || in_file())
    };
    let Some(load) = elf.loads().find(holds) else {
        return require!(may_be_outside, "no PT_LOAD maps {name}");
    };
    if section.kind == SHT_NOBITS && !may_be_outside {
        let in_file = elf.loaded(section.address);
        let in_file = &in_file[..in_file.len().min(section.size as usize).min(1 << 20)];
        require!(in_file.iter().all(|&byte| byte == 0), "{name} is loaded with bytes that are not zero");
    }
    if !has_own_permissions {
        let is_permitted = |flag, permission| !section.has(flag) || load.flags & permission != 0;
        let is_usable = is_permitted(SHF_WRITE, PF_W) && is_permitted(SHF_EXECINSTR, PF_X);
        require!(
            is_usable && is_permitted(SHF_ALLOC, PF_R | PF_X),
            "the segment of {name} lacks a permission"
        );
    }
    if elf.kind == ET_DYN {
        require!(load.align >= section.align, "a loader may misalign {name}: its segment asks for less");
    }
}

/// strip and objcopy sort a segment's sections by their offsets, even the empty ones.
fn rising_offsets(elf: &Elf, may_overlap: bool) {
    let loaded: Vec<&Section> =
        elf.sections.iter().filter(|section| section.has(SHF_ALLOC) && !section.is_tbss()).collect();
    for pair in loaded.windows(2).filter(|_| !may_overlap) {
        let is_together = elf
            .loads()
            .any(|load| pair.iter().all(|section| load.holds(section.address, section.size.max(1))));
        let rises = pair[0].offset <= pair[1].offset || pair[0].address > pair[1].address;
        require!(
            !is_together || rises,
            "{} has a lower offset than {} before it",
            pair[1].name,
            pair[0].name
        );
    }
    let mut by_address: Vec<&Section> = loaded.into_iter().filter(|section| section.size != 0).collect();
    by_address.sort_by_key(|section| section.address);
    for pair in by_address.windows(2).filter(|_| !may_overlap) {
        require!(pair[0].end() <= pair[1].address, "{} and {} overlap in memory", pair[0].name, pair[1].name);
    }
}

/// Loaders find these sections by their segments.
fn covers(elf: &Elf) {
    for section in elf.sections.iter().filter(|section| section.has(SHF_ALLOC) && section.size != 0) {
        let kind = match section.name {
            ".interp" => PT_INTERP,
            ".dynamic" => PT_DYNAMIC,
            ".eh_frame_hdr" => PT_GNU_EH_FRAME,
            ".note.gnu.property" => PT_GNU_PROPERTY,
            _ if section.kind == SHT_NOTE => PT_NOTE,
            _ => continue,
        };
        let is_for_it = |segment: &Segment| {
            let starts_it = segment.address == section.address || kind == PT_NOTE;
            let pads_alike = kind != PT_NOTE || (segment.align == 8) == (section.align == 8);
            segment.kind == kind && segment.holds(section.address, section.size) && starts_it && pads_alike
        };
        require!(elf.segments.iter().any(is_for_it), "{} has no segment of type {kind:#x}", section.name);
    }
}

fn tls(elf: &Elf, is_by_hand: bool) {
    let segment = elf.segment(PT_TLS);
    let mut end = 0;
    for section in elf.sections.iter().filter(|section| section.has(SHF_TLS) && section.size != 0) {
        let name = section.name;
        let Some(segment) = segment else { return require!(is_by_hand, "{name} has no PT_TLS") };
        require!(segment.holds(section.address, section.size), "{name} lies outside PT_TLS");
        require!(segment.align >= section.align, "PT_TLS is less aligned than {name}");
        require!(section.address >= end, "{name} overlaps the thread-local section before it");
        require!(
            section.is_tbss() || section.end() <= segment.address + segment.file_size,
            "PT_TLS leaves out bytes of {name}"
        );
        require!(
            segment.address.is_multiple_of(section.align.max(1)),
            "PT_TLS starts at an address that misaligns {name}"
        );
        end = section.end();
    }
}

/// A loader rounds both ends of `PT_GNU_RELRO` down to a page.
fn relro(elf: &Elf) {
    let Some(relro) = elf.segment(PT_GNU_RELRO) else { return };
    let protected = relro.address / PAGE * PAGE..(relro.address + relro.size) / PAGE * PAGE;
    let is_lazy =
        elf.tag(DT_FLAGS).unwrap_or(0) & u64::from(DF_BIND_NOW) == 0 && elf.tag(DT_JMPREL).is_some();
    for section in elf
        .sections
        .iter()
        .filter(|section| section.has(SHF_ALLOC) && section.size != 0 && !section.is_tbss())
    {
        let is_variable = matches!(section.name, ".data" | ".bss") || (section.name == ".got.plt" && is_lazy);
        let is_touched = section.address < protected.end && protected.start < section.end();
        require!(
            !is_touched || !(is_variable || section.has(SHF_EXECINSTR)),
            "PT_GNU_RELRO covers {}",
            section.name
        );
    }
}
