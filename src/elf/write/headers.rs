//! The ELF header, the program headers and the section headers.

use object::elf;
use object::endian::{U16, U32, U64};

use crate::elf::layout::OutputSection;
use crate::elf::linked::Linked;
use crate::elf::model::format::{FileHeader, LE, ProgramHeader, SectionFields, SectionHeader, append};
use crate::elf::model::synthetic_section::SyntheticSection;

/// Where `e_ident` says which system's extensions the file uses.
const OS_ABI: usize = 7;

pub fn file_headers(linked: Linked, out: &mut Vec<u8>) {
    let Linked { program, layout, .. } = linked;
    let (half, word, long) =
        (|value| U16::new(LE, value), |value| U32::new(LE, value), |value| U64::new(LE, value));
    let is_gnu = program.objects().any(|id| {
        program.files[id].input.bytes.get(OS_ABI) == Some(&elf::ELFOSABI_GNU)
            && !program.files[id].input.state.raw_binary
    });
    let os_abi = if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    let [segments, sections, names] =
        counts(linked).map(|(count, marker)| half(marker.unwrap_or(count as u16)));
    let header = FileHeader {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: half(if program.config.kind.is_position_independent() { elf::ET_DYN } else { elf::ET_EXEC }),
        e_machine: half(program.arch.info().machine),
        e_version: word(elf::EV_CURRENT.into()),
        e_entry: long(linked.entry_point().unwrap_or(0)),
        e_phoff: long(size_of::<FileHeader>() as u64),
        e_shoff: long(layout.section_table_offset.unwrap_or(0)),
        e_flags: word(0),
        e_ehsize: half(size_of::<FileHeader>() as u16),
        e_phentsize: half(size_of::<ProgramHeader>() as u16),
        e_phnum: segments,
        e_shentsize: half(layout.section_table_offset.map_or(0, |_| size_of::<SectionHeader>() as u16)),
        e_shnum: sections,
        e_shstrndx: names,
    };
    append(out, header);
    for segment in &layout.segments {
        let header = ProgramHeader {
            p_type: word(segment.kind),
            p_flags: word(segment.flags),
            p_offset: long(segment.offset),
            p_vaddr: long(segment.address),
            p_paddr: long(segment.load_address),
            p_filesz: long(segment.file_size),
            p_memsz: long(segment.memory_size),
            p_align: long(segment.alignment),
        };
        append(out, header);
    }
}

/// The numbers of segments and sections, and the index of `.shstrtab`. One that is too large for the
/// ELF header comes with what stands there instead, and goes into the first section header.
fn counts(linked: Linked) -> [(u32, Option<u16>); 3] {
    let sections = linked.layout.section_table_offset.map_or(0, |_| 1 + linked.layout.order.len() as u32);
    let (segments, names) =
        (linked.layout.segments.len() as u32, index_of(linked, SyntheticSection::SectionNames));
    let with = |count: u32, limit: u16, marker: u16| (count, (count >= limit.into()).then_some(marker));
    [
        with(segments, elf::PN_XNUM, elf::PN_XNUM),
        with(sections, elf::SHN_LORESERVE, 0),
        with(names, elf::SHN_LORESERVE, elf::SHN_XINDEX),
    ]
}

fn index_of(linked: Linked, table: SyntheticSection) -> u32 {
    linked.layout.home_of(linked.program, table).map_or(0, |home| home.index)
}

pub fn section_headers(linked: Linked, out: &mut Vec<u8>) {
    let [info, size, link] = counts(linked).map(|(count, marker)| marker.map_or(0, |_| count));
    append(
        out,
        SectionHeader::from(SectionFields { info, size: size.into(), link, ..SectionFields::default() }),
    );
    linked
        .layout
        .written()
        .for_each(|(_, output)| append(out, SectionHeader::from(with_links(linked, output))));
}

pub fn with_links(linked: Linked, output: &OutputSection) -> SectionFields {
    let Linked { program, layout, tables, .. } = linked;
    let (mut header, Some(first)) = (output.header, output.first) else { return output.header };
    match SyntheticSection::of(first).filter(|_| header.kind != elf::SHT_PROGBITS) {
        Some(table) => {
            (header.link, header.info) =
                (table.link().map_or(0, |link| index_of(linked, link)), tables.info(table));
            if table == SyntheticSection::PltRelocations {
                (header.flags, header.info) = (
                    header.flags | u64::from(elf::SHF_INFO_LINK),
                    index_of(linked, SyntheticSection::GotPlt),
                );
            }
        }
        None if output.has(elf::SHF_LINK_ORDER) => {
            let parent = program.sections.parent(&program.files, first);
            header.link = layout.index_of(program, parent);
        }
        None => {}
    }
    header
}
