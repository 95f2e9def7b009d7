//! Writes an interface as a shared library whose code and data take no room in the file.

use std::collections::BTreeMap;

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SectionIndex, Sym, Verdef, Writer};
use object::write::{Result, StringId};
use object::{Endianness, elf};

use super::{Area, Definition, Interface};

const PAGE: u64 = 0x10000;
/// The distance between areas, and from the tables to the first. No library is that large.
const AREA_SPAN: u64 = 1 << 40;

/// Each area with its section's name and flags, and its segment's flags.
const AREAS: [(Area, &str, u32, u32); 4] = [
    (Area::Code, ".text", elf::SHF_EXECINSTR, elf::PF_X),
    (Area::ReadOnly, ".rodata", 0, 0),
    (Area::Writable, ".bss", elf::SHF_WRITE, elf::PF_W),
    (Area::ThreadLocal, ".tbss", elf::SHF_WRITE | elf::SHF_TLS, elf::PF_W),
];

/// Made-up places for the variables, given in the order of their names.
struct Layout {
    /// By the real address, which aliases share.
    offsets: BTreeMap<(Area, u64), u64>,
    sizes: [u64; AREAS.len()],
    alignments: [u64; AREAS.len()],
}

impl Layout {
    fn new(interface: &Interface) -> Self {
        let mut layout = Self { offsets: BTreeMap::new(), sizes: [1; _], alignments: [1; _] };
        for symbol in &interface.symbols {
            let Definition::Data { area, address, size, alignment } = symbol.definition else { continue };
            let (end, strictest) = (&mut layout.sizes[area as usize], &mut layout.alignments[area as usize]);
            let offset = *layout.offsets.entry((area, address)).or_insert(end.next_multiple_of(alignment));
            *end = (*end).max(offset.saturating_add(size.max(1)));
            *strictest = alignment.max(*strictest);
        }
        layout
    }

    fn start(area: Area) -> u64 {
        (area as u64 + 1) * AREA_SPAN
    }

    /// The area, value and size of a symbol.
    fn place(&self, definition: Definition) -> (Option<Area>, u64, u64) {
        match definition {
            Definition::Undefined => (None, 0, 0),
            Definition::Absolute(value) => (None, value, 0),
            Definition::Code => (Some(Area::Code), Self::start(Area::Code), 0),
            Definition::Data { area, address, size, .. } => {
                let start = if area == Area::ThreadLocal { 0 } else { Self::start(area) };
                (Some(area), start + self.offsets[&(area, address)], size)
            }
        }
    }
}

pub fn stub(interface: &Interface) -> Result<Vec<u8>> {
    let layout = Layout::new(interface);
    let has_versions = !interface.versions.is_empty();
    let mut bytes = Vec::new();
    let mut out = Writer::new(Endianness::Little, true, &mut bytes);

    out.reserve_null_section_index();
    out.reserve_dynsym_section_index();
    out.reserve_dynstr_section_index();
    if has_versions {
        out.reserve_gnu_versym_section_index();
        out.reserve_gnu_verdef_section_index();
    }
    out.reserve_dynamic_section_index();
    let sections =
        AREAS.map(|(_, name, ..)| (out.add_section_name(name.as_bytes()), out.reserve_section_index()));
    out.reserve_shstrtab_section_index();

    let needed = interface.needed.iter().map(|&name| (elf::DT_NEEDED, name));
    let dynamic = needed.chain([(elf::DT_SONAME, interface.soname)]);
    let dynamic: Vec<_> = dynamic.map(|(tag, name)| (tag, out.add_dynamic_string(name))).collect();
    let versions: Vec<_> =
        interface.versions.iter().map(|&(flags, name)| (flags, out.add_dynamic_string(name))).collect();
    let names: Vec<_> = interface.symbols.iter().map(|symbol| out.add_dynamic_string(symbol.name)).collect();
    out.reserve_null_dynamic_symbol_index();
    for _ in &names {
        out.reserve_dynamic_symbol_index();
    }

    out.reserve_file_header();
    out.reserve_program_headers(2 + AREAS.len() as u32);
    let symbols_at = out.reserve_dynsym() as u64;
    let strings_at = out.reserve_dynstr() as u64;
    let version_tables_at = has_versions.then(|| {
        (out.reserve_gnu_versym() as u64, out.reserve_gnu_verdef(versions.len(), versions.len()) as u64)
    });
    let mut numbers = vec![
        (elf::DT_SYMTAB, symbols_at),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_STRTAB, strings_at),
        (elf::DT_STRSZ, out.dynstr_len() as u64),
    ];
    if let Some((versym, verdef)) = version_tables_at {
        numbers.extend([
            (elf::DT_VERSYM, versym),
            (elf::DT_VERDEF, verdef),
            (elf::DT_VERDEFNUM, versions.len() as u64),
        ]);
    }
    numbers.push((elf::DT_NULL, 0));
    let dynamic_at = out.reserve_dynamic(dynamic.len() + numbers.len()) as u64;
    let tables_end = out.reserved_len() as u64;
    out.reserve_shstrtab();
    out.reserve_section_headers();

    write_headers(&mut out, interface, &layout, dynamic_at, tables_end)?;
    write_symbols(&mut out, interface, &layout, &names, &sections.map(|(_, index)| index));
    out.write_dynstr();
    if has_versions {
        write_versions(&mut out, interface, &versions);
    }
    out.write_align_dynamic();
    dynamic.iter().for_each(|&(tag, name)| out.write_dynamic_string(tag, name));
    numbers.iter().for_each(|&(tag, value)| out.write_dynamic(tag, value));
    out.write_shstrtab();

    out.write_null_section_header();
    out.write_dynsym_section_header(symbols_at, 1);
    out.write_dynstr_section_header(strings_at);
    if let Some((versym, verdef)) = version_tables_at {
        out.write_gnu_versym_section_header(versym);
        out.write_gnu_verdef_section_header(verdef);
    }
    out.write_dynamic_section_header(dynamic_at);
    write_area_sections(&mut out, &layout, &sections.map(|(name, _)| name));
    out.write_shstrtab_section_header();
    Ok(bytes)
}

fn write_headers(
    out: &mut Writer,
    interface: &Interface,
    layout: &Layout,
    dynamic_at: u64,
    end: u64,
) -> Result<()> {
    let Interface { os_abi, machine: e_machine, flags: e_flags, .. } = *interface;
    out.write_file_header(&FileHeader {
        os_abi,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine,
        e_entry: 0,
        e_flags,
    })?;
    out.write_align_program_headers();
    let in_file = |p_type, start: u64, p_align| ProgramHeader {
        p_type,
        p_flags: elf::PF_R,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: end - start,
        p_memsz: end - start,
        p_align,
    };
    out.write_program_header(&in_file(elf::PT_LOAD, 0, PAGE));
    for (area, _, _, flags) in AREAS {
        out.write_program_header(&ProgramHeader {
            p_type: if area == Area::ThreadLocal { elf::PT_TLS } else { elf::PT_LOAD },
            p_flags: elf::PF_R | flags,
            p_offset: 0,
            p_vaddr: Layout::start(area),
            p_paddr: Layout::start(area),
            p_filesz: 0,
            p_memsz: layout.sizes[area as usize],
            p_align: PAGE,
        });
    }
    out.write_program_header(&in_file(elf::PT_DYNAMIC, dynamic_at, 8));
    Ok(())
}

fn write_symbols(
    out: &mut Writer,
    interface: &Interface,
    layout: &Layout,
    names: &[StringId],
    sections: &[SectionIndex],
) {
    out.write_null_dynamic_symbol();
    for (symbol, &name) in interface.symbols.iter().zip(names) {
        let (area, st_value, st_size) = layout.place(symbol.definition);
        let is_absolute = matches!(symbol.definition, Definition::Absolute(_));
        out.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: area.map(|area| sections[area as usize]),
            st_info: symbol.info,
            st_other: symbol.other,
            st_shndx: if is_absolute { elf::SHN_ABS } else { elf::SHN_UNDEF },
            st_value,
            st_size,
        });
    }
}

fn write_versions(out: &mut Writer, interface: &Interface, versions: &[(u16, StringId)]) {
    out.write_null_gnu_versym();
    interface.symbols.iter().for_each(|symbol| out.write_gnu_versym(symbol.version));
    out.write_align_gnu_verdef();
    for (&(flags, name), index) in versions.iter().zip(1..) {
        out.write_gnu_verdef(&Verdef { version: elf::VER_DEF_CURRENT, flags, index, aux_count: 1, name });
    }
}

fn write_area_sections(out: &mut Writer, layout: &Layout, names: &[StringId]) {
    for ((area, _, flags, _), &name) in AREAS.into_iter().zip(names) {
        out.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type: elf::SHT_NOBITS,
            sh_flags: (elf::SHF_ALLOC | flags).into(),
            sh_addr: Layout::start(area),
            sh_offset: 0,
            sh_size: layout.sizes[area as usize],
            sh_link: 0,
            sh_info: 0,
            sh_addralign: layout.alignments[area as usize],
            sh_entsize: 0,
        });
    }
}
