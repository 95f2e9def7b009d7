//! Picks the interface out of a shared library.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::Result;
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};

use super::{Area, Definition, Interface, Symbol};

/// A variable's alignment can only be guessed from its address, which any edit may move. Claiming this
/// much for all is safe, and hides the moves.
const LEAST_ALIGNMENT: u64 = 64;

/// It is libc's, but has a version only while some function's body makes the library need libc.
const START_FILES_IMPORT: &[u8] = b"__cxa_finalize";

type Sections<'a> = SectionTable<'a, FileHeader64<LE>>;

/// `file_name` is what dependents load if the library has no soname.
pub fn interface<'a>(bytes: &'a [u8], file_name: &'a [u8]) -> Result<Interface<'a>> {
    let header = FileHeader64::<LE>::parse(bytes)?;
    let sections = header.sections(LE, bytes)?;
    let mut needed = dynamic_strings(&sections, bytes, elf::DT_NEEDED)?;
    // Imports with a version are left out: they are bound to another library, such as libc, and the
    // next edit may bring one more. So are the libraries that they come from.
    if let Some((mut needs, strings)) = sections.gnu_verneed(LE, bytes)? {
        while let Some((need, _)) = needs.next()? {
            let file = need.file(LE, sections.strings(LE, bytes, strings)?)?;
            needed.retain(|name| *name != file);
        }
    }
    Ok(Interface {
        machine: header.e_machine(LE),
        os_abi: header.e_ident().os_abi,
        flags: header.e_flags(LE),
        soname: dynamic_strings(&sections, bytes, elf::DT_SONAME)?.pop().unwrap_or(file_name),
        needed,
        versions: versions(&sections, bytes)?,
        symbols: symbols(&sections, header.program_headers(LE, bytes)?, bytes)?,
    })
}

fn dynamic_strings<'a>(sections: &Sections<'a>, bytes: &'a [u8], tag: u32) -> Result<Vec<&'a [u8]>> {
    let Some((entries, strings)) = sections.dynamic(LE, bytes)? else { return Ok(Vec::new()) };
    let strings = sections.strings(LE, bytes, strings)?;
    entries
        .iter()
        .filter(|entry| entry.tag32(LE) == Some(tag))
        .map(|entry| entry.string(LE, strings))
        .collect()
}

fn versions<'a>(sections: &Sections<'a>, bytes: &'a [u8]) -> Result<Vec<(u16, &'a [u8])>> {
    let mut versions = Vec::new();
    if let Some((mut definitions, strings)) = sections.gnu_verdef(LE, bytes)? {
        let strings = sections.strings(LE, bytes, strings)?;
        while let Some((definition, mut names)) = definitions.next()? {
            if let Some(name) = names.next()? {
                versions.push((definition.vd_flags.get(LE), name.name(LE, strings)?));
            }
        }
    }
    Ok(versions)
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
        let version = versions.get(index.0).map_or(elf::VER_NDX_GLOBAL, |version| version.0.get(LE));
        let definition = match table.symbol_section(LE, symbol, index)? {
            Some(section) => definition(symbol, sections.section(section)?, segments),
            None if !symbol.is_undefined(LE) => Definition::Absolute(symbol.st_value(LE)),
            None if version > elf::VER_NDX_GLOBAL => continue,
            None => Definition::Undefined,
        };
        let (name, info, other) = (table.symbol_name(LE, symbol)?, symbol.st_info(), symbol.st_other());
        if name == START_FILES_IMPORT && symbol.is_undefined(LE) {
            continue;
        }
        symbols.push(Symbol { name, version: version.max(elf::VER_NDX_GLOBAL), info, other, definition });
    }
    symbols.sort_by_key(|symbol| (symbol.name, symbol.version));
    Ok(symbols)
}

fn definition(
    symbol: &Sym64<LE>,
    section: &SectionHeader64<LE>,
    segments: &[ProgramHeader64<LE>],
) -> Definition {
    let has = |flag: u32| section.sh_flags(LE) & u64::from(flag) != 0;
    let address = symbol.st_value(LE);
    let is_relro = |segment: &ProgramHeader64<LE>| {
        segment.p_type(LE) == elf::PT_GNU_RELRO
            && address.checked_sub(segment.p_vaddr(LE)).is_some_and(|offset| offset < segment.p_memsz(LE))
    };
    let area = match symbol.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => return Definition::Code,
        elf::STT_TLS => Area::ThreadLocal,
        _ if has(elf::SHF_WRITE) && !segments.iter().any(is_relro) => Area::Writable,
        _ => Area::ReadOnly,
    };
    let alignment = 1 << (address | section.sh_addralign(LE).max(1)).trailing_zeros();
    Definition::Data { area, address, size: symbol.st_size(LE), alignment: LEAST_ALIGNMENT.max(alignment) }
}
