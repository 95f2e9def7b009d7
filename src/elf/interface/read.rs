//! Picks the interface out of a shared library.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::Result;
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};

use super::versions::Versions;
use super::{Area, Definition, Interface, Sections, Symbol};
use crate::elf::model::format::{is_code, is_function, is_read_only};

/// GNU ld follows the run paths to a library's own dependencies.
const NAME_TAGS: [i64; 8] = [
    elf::DT_NEEDED,
    elf::DT_SONAME,
    elf::DT_RPATH,
    elf::DT_RUNPATH,
    elf::DT_AUDIT,
    elf::DT_DEPAUDIT,
    elf::DT_FILTER,
    elf::DT_AUXILIARY,
];

/// `file_name` is what dependents load if the library has no soname. `None` if it has no `.dynamic`.
pub fn interface<'a>(bytes: &'a [u8], file_name: &'a [u8]) -> Result<Option<Interface<'a>>> {
    let header = FileHeader64::<LE>::parse(bytes)?;
    let sections = header.sections(LE, bytes)?;
    let Some((entries, strings)) = sections.dynamic(LE, bytes)? else { return Ok(None) };
    let strings = sections.strings(LE, bytes, strings)?;
    let mut interface = Interface {
        machine: header.e_machine(LE),
        os_abi: header.e_ident().os_abi,
        abi_version: header.e_ident().abi_version,
        flags: header.e_flags(LE),
        names: Vec::new(),
        dynamic_flags: Vec::new(),
        versions: Versions::read(&sections, bytes)?,
        symbols: symbols(&sections, header.program_headers(LE, bytes)?, bytes)?,
        properties: None,
        warnings: Vec::new(),
    };
    for entry in entries {
        let tag = entry.tag(LE);
        if NAME_TAGS.contains(&tag) {
            interface.names.push((tag, entry.string(LE, strings)?));
        } else if matches!(tag, elf::DT_FLAGS | elf::DT_FLAGS_1) {
            interface.dynamic_flags.push((tag, entry.d_val(LE)));
        }
    }
    if !interface.names.iter().any(|&(tag, _)| tag == elf::DT_SONAME) {
        interface.names.push((elf::DT_SONAME, file_name));
    }
    for section in sections.iter() {
        let name = sections.section_name(LE, section)?;
        if name == b".note.gnu.property" {
            interface.properties = Some(section.data(LE, bytes)?);
        } else if name.starts_with(b".gnu.warning") {
            interface.warnings.push((name, section.data(LE, bytes)?));
        }
    }
    Ok(Some(interface))
}

fn symbols<'a>(
    sections: &Sections<'a>,
    segments: &[ProgramHeader64<LE>],
    bytes: &'a [u8],
) -> Result<Vec<Symbol<'a>>> {
    let table = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
    let versions = sections.gnu_versym(LE, bytes)?.map_or(&[][..], |(versions, _)| versions);
    let mut symbols = Vec::new();
    for (index, symbol) in table.enumerate().filter(|(_, symbol)| !symbol.is_local()) {
        let definition = match table.symbol_section(LE, symbol, index)? {
            None => Definition::Sectionless { index: symbol.st_shndx(LE), value: symbol.st_value(LE) },
            Some(_) if is_function(symbol.st_type()) => Definition::Function,
            Some(section) => data(symbol, section.0, sections.section(section)?, segments),
        };
        symbols.push(Symbol {
            name: table.symbol_name(LE, symbol)?,
            version: versions.get(index.0).map_or(elf::VER_NDX_GLOBAL, |version| version.0.get(LE)),
            info: symbol.st_info(),
            other: symbol.st_other(),
            size: if is_function(symbol.st_type()) { 0 } else { symbol.st_size(LE) },
            definition,
        });
    }
    Ok(symbols)
}

fn data(
    symbol: &Sym64<LE>,
    section_index: usize,
    section: &SectionHeader64<LE>,
    segments: &[ProgramHeader64<LE>],
) -> Definition {
    let address = symbol.st_value(LE);
    let place = (section_index, address);
    if symbol.st_type() == elf::STT_TLS {
        // Nothing copies a thread-local variable, so its alignment is of no use.
        return Definition::Data { area: Area::ThreadLocal, place, alignment: 1 };
    }
    // A label in code gets a PLT entry, as a function does.
    let area = if is_code(symbol.st_type(), Some(section)) {
        Area::Code
    } else if is_read_only(segments, address) {
        Area::ReadOnly
    } else {
        Area::Writable
    };
    // Every linker takes a copy's alignment to be the most that the address and the section allow.
    let alignment = 1 << (address | section.sh_addralign(LE).max(1)).trailing_zeros();
    Definition::Data { area, place, alignment }
}
