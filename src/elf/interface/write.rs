//! Writes an interface as a shared library whose code and data take no room in the file.

use std::ops::Range;

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SectionIndex, Sym, Writer};
use object::write::{Result, StringId};
use object::{Endianness, elf};

use super::layout::Layout;
use super::{Area, Definition, Interface};

const PAGE: u64 = 0x10000;
const WORD: usize = 8;

/// The section and the segment that stand for an area.
struct AreaHeaders {
    area: Area,
    name: &'static str,
    section_flags: u32,
    segment_flags: u32,
}

const AREAS: [AreaHeaders; 4] = [
    AreaHeaders {
        area: Area::Code,
        name: ".text",
        section_flags: elf::SHF_EXECINSTR,
        segment_flags: elf::PF_X,
    },
    AreaHeaders { area: Area::ReadOnly, name: ".rodata", section_flags: 0, segment_flags: 0 },
    AreaHeaders {
        area: Area::Writable,
        name: ".bss",
        section_flags: elf::SHF_WRITE,
        segment_flags: elf::PF_W,
    },
    AreaHeaders {
        area: Area::ThreadLocal,
        name: ".tbss",
        section_flags: elf::SHF_WRITE | elf::SHF_TLS,
        segment_flags: elf::PF_W,
    },
];

/// A section that is repeated from the library.
struct Verbatim<'a> {
    name: StringId,
    bytes: &'a [u8],
    kind: u32,
    offset: u64,
}

impl Verbatim<'_> {
    fn is_note(&self) -> bool {
        self.kind == elf::SHT_NOTE
    }
}

struct Stub<'a> {
    interface: &'a Interface<'a>,
    layout: &'a Layout,
    out: Writer<'a>,
    /// The sections of `AREAS`.
    areas: Vec<(StringId, SectionIndex)>,
    verbatim: Vec<Verbatim<'a>>,
    /// The entries of `.dynamic` that hold no name.
    numbers: Vec<(i64, u64)>,
    dynamic: Range<u64>,
    /// Where the first segment ends.
    loaded_size: u64,
}

pub fn stub(interface: &Interface, layout: &Layout) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut stub = Stub {
        interface,
        layout,
        out: Writer::new(Endianness::Little, true, &mut bytes),
        areas: Vec::new(),
        verbatim: Vec::new(),
        numbers: interface.dynamic_flags.clone(),
        dynamic: 0..0,
        loaded_size: 0,
    };
    stub.reserve_names();
    stub.reserve_room();
    stub.write_file_header()?;
    stub.write_program_headers();
    stub.write_contents();
    stub.write_section_headers();
    Ok(bytes)
}

impl<'a> Stub<'a> {
    fn reserve_names(&mut self) {
        let interface = self.interface;
        self.out.reserve_null_section_index();
        self.out.reserve_dynsym_section_index();
        self.out.reserve_dynstr_section_index();
        interface.versions.reserve_sections(&mut self.out);
        self.out.reserve_dynamic_section_index();
        for AreaHeaders { name, .. } in AREAS {
            self.areas.push((self.out.add_section_name(name.as_bytes()), self.out.reserve_section_index()));
        }
        if let Some(properties) = interface.properties {
            self.repeat(b".note.gnu.property", elf::SHT_NOTE, properties);
        }
        for &(name, text) in &interface.warnings {
            self.repeat(name, elf::SHT_PROGBITS, text);
        }
        self.out.reserve_shstrtab_section_index();

        for &(_, name) in &interface.names {
            self.out.add_dynamic_string(name);
        }
        self.out.reserve_null_dynamic_symbol_index();
        for symbol in &interface.symbols {
            self.out.add_dynamic_string(symbol.name);
            self.out.reserve_dynamic_symbol_index();
        }
    }

    fn repeat(&mut self, name: &'a [u8], kind: u32, bytes: &'a [u8]) {
        self.out.reserve_section_index();
        self.verbatim.push(Verbatim { name: self.out.add_section_name(name), bytes, kind, offset: 0 });
    }

    fn reserve_room(&mut self) {
        let interface = self.interface;
        let out = &mut self.out;
        let note_segments = if interface.properties.is_some() { 2 } else { 0 };
        out.reserve_file_header();
        // The other two segments are the first `PT_LOAD` and `PT_DYNAMIC`.
        out.reserve_program_headers(2 + AREAS.len() as u32 + note_segments);

        self.numbers.push((elf::DT_SYMTAB, out.reserve_dynsym() as u64));
        self.numbers.push((elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64));
        self.numbers.push((elf::DT_STRTAB, out.reserve_dynstr() as u64));
        self.numbers.push((elf::DT_STRSZ, out.dynstr_len() as u64));
        self.numbers.extend(interface.versions.reserve(out));
        self.numbers.push((elf::DT_NULL, 0));
        self.dynamic.start = out.reserve_dynamic(interface.names.len() + self.numbers.len()) as u64;
        self.dynamic.end = out.reserved_len() as u64;

        for section in &mut self.verbatim {
            section.offset = out.reserve(section.bytes.len(), WORD) as u64;
        }
        self.loaded_size = out.reserved_len() as u64;
        out.reserve_shstrtab();
        out.reserve_section_headers();
    }

    fn write_file_header(&mut self) -> Result<()> {
        self.out.write_file_header(&FileHeader {
            os_abi: self.interface.os_abi,
            abi_version: self.interface.abi_version,
            e_type: elf::ET_DYN,
            e_machine: self.interface.machine,
            e_entry: 0,
            e_flags: self.interface.flags,
        })
    }

    fn write_program_headers(&mut self) {
        let in_file = |p_type, range: Range<u64>, p_align| ProgramHeader {
            p_type,
            p_flags: elf::PF_R,
            p_offset: range.start,
            p_vaddr: range.start,
            p_paddr: range.start,
            p_filesz: range.end - range.start,
            p_memsz: range.end - range.start,
            p_align,
        };
        self.out.write_align_program_headers();
        self.out.write_program_header(&in_file(elf::PT_LOAD, 0..self.loaded_size, PAGE));
        for AreaHeaders { area, segment_flags, .. } in AREAS {
            self.out.write_program_header(&ProgramHeader {
                p_type: if area == Area::ThreadLocal { elf::PT_TLS } else { elf::PT_LOAD },
                p_flags: elf::PF_R | segment_flags,
                p_offset: 0,
                p_vaddr: Layout::start(area),
                p_paddr: Layout::start(area),
                p_filesz: 0,
                p_memsz: self.layout.extent(area).size,
                p_align: PAGE,
            });
        }
        self.out.write_program_header(&in_file(elf::PT_DYNAMIC, self.dynamic.clone(), WORD as u64));
        for note in self.verbatim.iter().filter(|section| section.is_note()) {
            let range = note.offset..note.offset + note.bytes.len() as u64;
            self.out.write_program_header(&in_file(elf::PT_NOTE, range.clone(), WORD as u64));
            self.out.write_program_header(&in_file(elf::PT_GNU_PROPERTY, range, WORD as u64));
        }
    }

    fn write_contents(&mut self) {
        let interface = self.interface;
        let out = &mut self.out;
        out.write_null_dynamic_symbol();
        for symbol in &interface.symbols {
            let (area, st_value) = self.layout.place(symbol.definition);
            out.write_dynamic_symbol(&Sym {
                name: Some(out.get_dynamic_string(symbol.name)),
                section: area.map(|area| self.areas[area as usize].1),
                st_info: symbol.info,
                st_other: symbol.other,
                st_shndx: match symbol.definition {
                    Definition::Sectionless { index, .. } => index,
                    _ => elf::SHN_UNDEF,
                },
                st_value,
                st_size: symbol.size,
            });
        }
        out.write_dynstr();
        interface.versions.write(out, interface.symbols.iter().map(|symbol| symbol.version));

        out.write_align_dynamic();
        for &(tag, name) in &interface.names {
            out.write_dynamic_string(tag, out.get_dynamic_string(name))
                .expect("a 64-bit entry holds any tag");
        }
        for &(tag, value) in &self.numbers {
            out.write_dynamic(tag, value).expect("a 64-bit entry holds any value");
        }
        for section in &self.verbatim {
            out.write_align(WORD);
            out.write(section.bytes);
        }
        out.write_shstrtab();
    }

    fn write_section_headers(&mut self) {
        let out = &mut self.out;
        out.write_null_section_header();
        for &(tag, address) in &self.numbers {
            match tag {
                elf::DT_SYMTAB => out.write_dynsym_section_header(address, 1),
                elf::DT_STRTAB => out.write_dynstr_section_header(address),
                elf::DT_VERSYM => out.write_gnu_versym_section_header(address),
                elf::DT_VERDEF => out.write_gnu_verdef_section_header(address),
                elf::DT_VERNEED => out.write_gnu_verneed_section_header(address),
                _ => {}
            }
        }
        out.write_dynamic_section_header(self.dynamic.start);
        for (AreaHeaders { area, section_flags, .. }, &(name, _)) in AREAS.into_iter().zip(&self.areas) {
            let extent = self.layout.extent(area);
            out.write_section_header(&SectionHeader {
                name: Some(name),
                sh_type: elf::SHT_NOBITS,
                sh_flags: (elf::SHF_ALLOC | section_flags).into(),
                sh_addr: Layout::start(area),
                sh_offset: 0,
                sh_size: extent.size,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: extent.alignment,
                sh_entsize: 0,
            });
        }
        for section in &self.verbatim {
            out.write_section_header(&SectionHeader {
                name: Some(section.name),
                sh_type: section.kind,
                sh_flags: if section.is_note() { elf::SHF_ALLOC.into() } else { 0 },
                sh_addr: if section.is_note() { section.offset } else { 0 },
                sh_offset: section.offset,
                sh_size: section.bytes.len() as u64,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: WORD as u64,
                sh_entsize: 0,
            });
        }
        out.write_shstrtab_section_header();
    }
}
