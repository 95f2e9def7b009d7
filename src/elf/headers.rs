//! The ELF header, the program headers and the section headers.

use object::elf;
use object::endian::{U16, U32, U64};

use super::linked::{Layout, Linked, OutputSection};
use super::model::format::{FileHeader, LE, SectionFields};
use super::model::section_table::SectionTable;
use super::model::synthetic_section::SyntheticSection;
use super::synthetic::SyntheticSections;
use crate::cli::OutputKind;

/// Where `e_ident` says which system's extensions the file uses.
const OS_ABI: usize = 7;

/// The ELF header, and the program headers that follow it.
pub fn file_headers(linked: Linked, section_table: Option<&SectionTable>, out: &mut Vec<u8>) {
    let Linked { program, layout, .. } = linked;
    let class = program.class;
    let half = |value| U16::new(LE, value);
    let word = |value| U32::new(LE, value);
    let long = |value| U64::new(LE, value);
    let is_gnu = program.objects().any(|id| {
        program.files[id].input.bytes.get(OS_ABI) == Some(&elf::ELFOSABI_GNU)
            && !program.files[id].input.state.raw_binary
    });
    let os_abi = if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    let mut header = FileHeader {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: class.identifier(),
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: half(file_type(program.config.kind)),
        e_machine: half(program.arch.info().machine),
        e_version: word(elf::EV_CURRENT.into()),
        e_entry: long(linked.entry_point().unwrap_or(0)),
        e_phoff: long(class.file_header_size()),
        e_shoff: long(0),
        e_flags: word(0),
        e_ehsize: half(class.file_header_size() as u16),
        e_phentsize: half(class.program_header_size() as u16),
        e_phnum: half(u16::try_from(layout.segments.len()).unwrap_or(elf::PN_XNUM)),
        e_shentsize: half(0),
        e_shnum: half(0),
        e_shstrndx: half(0),
    };
    if let Some(section_table) = section_table {
        section_table.describe_in(&mut header);
    }
    if !program.config.duties().makes_image {
        header.e_entry.set(LE, 0);
        header.e_phoff.set(LE, 0);
        header.e_phentsize.set(LE, 0);
    }
    class.put_file_header(out, &header);
    for &segment in &layout.segments {
        class.put_program_header(out, &segment.into());
    }
}

fn file_type(kind: OutputKind) -> u16 {
    match kind {
        OutputKind::Relocatable => elf::ET_REL,
        OutputKind::NoPie | OutputKind::Static => elf::ET_EXEC,
        OutputKind::Pie | OutputKind::StaticPie | OutputKind::Shared => elf::ET_DYN,
    }
}

/// The null section's header holds the number of segments, if that is too large for the ELF header.
pub fn null_section(layout: &Layout) -> SectionFields {
    let count = layout.segments.len() as u32;
    SectionFields { info: if count >= elf::PN_XNUM.into() { count } else { 0 }, ..SectionFields::default() }
}

fn index_of(linked: Linked, synthetic: SyntheticSection) -> u32 {
    linked.layout.output_holding(&linked.program.placement, synthetic).map_or(0, |output| output.index)
}

/// `None` under `-z nosectionheader`.
pub fn section_table(linked: Linked, synthetic_sections: &SyntheticSections) -> Option<SectionTable> {
    let offset = linked.layout.section_table_offset?;
    let mut headers = vec![null_section(linked.layout).into()];
    for (_, output) in linked.layout.written() {
        headers.push(with_links(linked, synthetic_sections, output).into());
    }
    Some(SectionTable {
        class: linked.program.class,
        offset,
        headers,
        names_index: index_of(linked, SyntheticSection::SectionNames) as usize,
    })
}

/// The section's header, with `sh_link` and `sh_info` filled in.
pub fn with_links(
    linked: Linked,
    synthetic_sections: &SyntheticSections,
    output: &OutputSection,
) -> SectionFields {
    let Linked { program, layout, .. } = linked;
    let mut header = output.header;
    let Some(first) = output.first else { return header };
    if let Some(synthetic) = SyntheticSection::of(first)
        && header.kind != elf::SHT_PROGBITS
    {
        header.link = synthetic.link().map_or(0, |link| index_of(linked, link));
        header.info = synthetic_sections.info(synthetic);
        if synthetic == SyntheticSection::PltRelocations {
            header.flags |= u64::from(elf::SHF_INFO_LINK);
            header.info = index_of(linked, SyntheticSection::GotPlt);
        }
    } else if output.has(elf::SHF_LINK_ORDER) {
        let parent = program.sections.parent(&program.files, first);
        header.link = layout.index_of(&program.placement, parent);
    }
    header
}
