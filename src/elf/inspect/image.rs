//! Reads a finished ELF file back, whichever linker made it.

use std::borrow::Cow;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{
    CompressedData, CompressionFormat, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable,
    RelocationFlags, RelocationTarget, SectionFlags, SectionKind, SymbolKind, elf,
};

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::Bytes;
use crate::elf::debug;
use crate::elf::model::format::{LE, string_at};
use crate::inspect::image::{DynamicSymbol, Image, Pointer, Role, Section, Symbol};
use crate::provenance::OutputSection;

/// 32-bit DWARF cannot address more.
const LARGEST_COMPRESSED_SECTION: u64 = 4 << 30;
const DERIVED_PREFIXES: &str = ".dyn .rela .relr .rel. .got .plt .iplt .hash .gnu.hash .gnu.version .eh_frame \
                                .gcc_except_table .symtab .strtab .shstrtab";

/// A flat binary has no sections.
pub fn output_sections(bytes: Bytes<'_>) -> object::Result<Vec<OutputSection<'_>>> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Ok(Vec::new());
    }
    let table = *ElfFile64::<LE>::parse(bytes)?.elf_section_table();
    let mut sections = Vec::new();
    for header in table.iter().skip(1) {
        let name = table.section_name(LE, header)?;
        sections.push(OutputSection {
            name: name.into(),
            size: header.sh_size(LE),
            bytes: header.data(LE, bytes)?,
        });
    }
    Ok(sections)
}

pub fn image<'a>(path: &str, bytes: Bytes<'a>) -> Result<Image<'a>> {
    let damaged = |error: object::Error| Error::bad_file(path, error);
    let file = object::File::parse(bytes).map_err(damaged)?;
    let mut sections = Vec::new();
    let mut mapped = Vec::new();
    for section in file.sections() {
        let name = String::from_utf8_lossy(section.name_bytes().map_err(damaged)?).into_owned();
        let data = uncompressed(section.compressed_data().map_err(damaged)?)
            .map_err(|error| Error::bad_file(path, format!("cannot decompress {name}: {error}")))?;
        if section.address() != 0 && section.size() != 0 && section.kind() != SectionKind::UninitializedTls {
            mapped.push(sections.len());
        }
        sections.push(Section {
            address: section.address(),
            size: if data.is_empty() { section.size() } else { data.len() as u64 },
            stored_size: section.file_range().map_or(0, |(_, size)| size),
            role: role_of(&name),
            is_loaded: has_flag(&section, elf::SHF_ALLOC),
            is_writable: has_flag(&section, elf::SHF_WRITE),
            is_code: has_flag(&section, elf::SHF_EXECINSTR),
            name,
            data,
        });
    }
    mapped.sort_by_key(|&index| sections[index].address);
    let (symbols, sources) = symbols(&file, &sections).map_err(damaged)?;
    let is_64_le = file.is_64() && file.is_little_endian();
    Ok(Image {
        bytes,
        architecture: file.architecture(),
        kind: file.kind(),
        loader_settings: loader_settings(&sections, is_64_le),
        sections,
        mapped,
        symbols,
        sizeless: sizeless(&file),
        sources,
        pointers: pointers(&file),
        entry: file.entry(),
        headers: headers(&file),
        exports: dynamic_symbols(&file, Direction::Exported),
        imports: dynamic_symbols(&file, Direction::Imported),
        timestamp: None,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Exported,
    Imported,
}

fn dynamic_symbols<'a>(file: &object::File<'a>, direction: Direction) -> Vec<DynamicSymbol<'a>> {
    let object::File::Elf64(file) = file else { return Vec::new() };
    let endian = file.endian();
    let versions = file.elf_section_table().versions(endian, file.data()).ok().flatten().unwrap_or_default();
    let mut symbols = Vec::new();
    for symbol in file.dynamic_symbols() {
        let Ok(name) = symbol.name_bytes() else { continue };
        let own_direction = if symbol.is_undefined() { Direction::Imported } else { Direction::Exported };
        if symbol.is_local() || own_direction != direction {
            continue;
        }
        let entry = symbol.elf_symbol();
        let mut nature = String::from(match entry.st_bind() {
            elf::STB_WEAK => "weak",
            elf::STB_GNU_UNIQUE => "unique",
            _ => "global",
        });
        if entry.st_visibility() == elf::STV_PROTECTED {
            nature += ", protected";
        }
        if direction == Direction::Exported {
            nature += match entry.st_type() {
                elf::STT_FUNC => " code",
                elf::STT_GNU_IFUNC => " indirect code",
                elf::STT_OBJECT => " data",
                elf::STT_TLS => " thread-local data",
                _ => "",
            };
        }
        let index = versions.version_index(endian, symbol.index());
        if let Ok(Some(version)) = versions.version(index) {
            let kind = if index.is_hidden() { "hidden version" } else { "version" };
            nature += &format!(" of {kind} {}", String::from_utf8_lossy(version.name()));
        }
        symbols.push(DynamicSymbol { name, nature });
    }
    symbols
}

fn headers(file: &object::File) -> Vec<(&'static str, String)> {
    let object::File::Elf64(file) = file else { return Vec::new() };
    let endian = file.endian();
    let segments =
        |kind| file.elf_program_headers().iter().filter(move |segment| segment.p_type(endian) == kind);
    let stack = segments(elf::PT_GNU_STACK).next();
    let stack_kind = match stack {
        Some(stack) if stack.p_flags(endian) & elf::PF_X != 0 => "executable",
        Some(_) => "not executable",
        None => "not described",
    };
    let base = segments(elf::PT_LOAD).map(|load| load.p_vaddr(endian)).min().unwrap_or(0);
    let page_size = segments(elf::PT_LOAD).map(|load| load.p_align(endian)).min().unwrap_or(0);
    let relro = if segments(elf::PT_GNU_RELRO).next().is_some() { "on" } else { "off" };
    let mut headers = vec![
        ("the stack", stack_kind.into()),
        ("the stack size", stack.map_or(0, |stack| stack.p_memsz(endian)).to_string()),
        ("the image base", format!("{base:#x}")),
        ("the page size", format!("{page_size:#x}")),
        ("RELRO", relro.into()),
        ("the OS ABI", file.elf_header().e_ident().os_abi.to_string()),
    ];
    if let Some(Ok(stored)) = file.section_by_name(".debug_info").map(|section| section.compressed_data()) {
        let format = match stored.format {
            CompressionFormat::None => "none",
            CompressionFormat::Zstandard => "zstd",
            _ => "zlib",
        };
        headers.push(("the compression of debug info", format.into()));
    }
    headers
}

fn has_flag(section: &object::Section, flag: u32) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(flag) != 0)
}

pub(super) fn role_of(name: &str) -> Role {
    match name {
        ".symtab" => Role::SymbolTable,
        ".note.gnu.build-id" => Role::BuildId,
        ".gnu_debuglink" => Role::DebugLink,
        _ if name.starts_with(".debug_") || name == ".gdb_index" => Role::DebugInfo,
        _ if DERIVED_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix)) => Role::Derived,
        _ => Role::Contents,
    }
}

fn uncompressed(stored: CompressedData<'_>) -> Result<Cow<'_, [u8]>, String> {
    let format = match stored.format {
        CompressionFormat::None => return Ok(stored.data.into()),
        CompressionFormat::Zstandard => elf::ELFCOMPRESS_ZSTD,
        _ => elf::ELFCOMPRESS_ZLIB,
    };
    if stored.uncompressed_size > LARGEST_COMPRESSED_SECTION {
        return Err("it claims more than 4 GiB".into());
    }
    debug::decompress_stream(format, stored.data, stored.uncompressed_size).map(Cow::Owned)
}

fn loader_settings(sections: &[Section], is_64_le: bool) -> Vec<String> {
    let contents =
        |name: &str| sections.iter().find(|section| section.name == name).map(|section| &*section.data);
    let mut settings = Vec::new();
    if let Some(path) = contents(".interp") {
        settings.push(format!("interpreter {}", String::from_utf8_lossy(string_at(path, 0))));
    }
    if !is_64_le {
        return settings;
    }
    let names = contents(".dynstr").unwrap_or_default();
    let words = contents(".dynamic").unwrap_or_default().as_chunks().0;
    for entry in words.as_chunks().0 {
        let [tag, value] = entry.map(u64::from_le_bytes);
        let name = String::from_utf8_lossy(string_at(names, value as u32));
        settings.push(match tag as i64 {
            elf::DT_NEEDED => format!("NEEDED {name}"),
            elf::DT_SONAME => format!("SONAME {name}"),
            elf::DT_RPATH => format!("RPATH {name}"),
            elf::DT_RUNPATH => format!("RUNPATH {name}"),
            elf::DT_FLAGS => format!("FLAGS {value:#x}"),
            elf::DT_FLAGS_1 => format!("FLAGS_1 {value:#x}"),
            _ => continue,
        });
    }
    settings
}

/// The symbols that name bytes of the file, and the names of the source files.
fn symbols<'a>(
    file: &object::File<'a>,
    sections: &[Section],
) -> object::Result<(Vec<Symbol<'a>>, Vec<Bytes<'a>>)> {
    let mut symbols = Vec::new();
    let mut sources = Vec::new();
    let mut current_source: Bytes = &[];
    let table = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    let first_tls = file.sections().find(|section| has_flag(section, elf::SHF_TLS));
    let tls_start = first_tls.map_or(0, |section| section.address());
    for symbol in table {
        let name = symbol.name_bytes()?;
        // GNU ld puts a file with no name before the symbols that it has made local itself.
        if symbol.kind() == SymbolKind::File {
            current_source = name;
            if !name.is_empty() {
                sources.push(name);
            }
        }
        // `sections` lacks the null section.
        let Some(section) = symbol.section_index().and_then(|index| index.0.checked_sub(1)) else { continue };
        // Thunks and patches come and go as code moves.
        let is_veneer = ["__CortexA53843419", "e843419@", "__AArch64"]
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()));
        let is_named_piece = (symbol.size() != 0 || symbol.kind() == SymbolKind::Text) && !is_veneer;
        if is_named_piece && sections.get(section).is_some_and(|section| !section.is_derived()) {
            let source = if symbol.is_local() { current_source } else { &[] };
            // The value of a thread-local symbol counts from the start of the block.
            let base = if symbol.kind() == SymbolKind::Tls { tls_start } else { 0 };
            symbols.push(Symbol {
                name,
                source,
                is_function: symbol.kind() == SymbolKind::Text,
                section,
                address: symbol.address().wrapping_add(base),
                size: symbol.size(),
            });
        }
    }
    par::sort_by_key(&mut symbols, |symbol| (symbol.section, symbol.address, symbol.size));
    Ok((symbols, sources))
}

fn sizeless<'a>(file: &object::File<'a>) -> par::Set<Bytes<'a>> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let sizeless = symbols.filter(|symbol| symbol.size() == 0 && symbol.section_index().is_some());
    sizeless.filter_map(|symbol| symbol.name_bytes().ok()).collect()
}

/// The words that dynamic relocations fill, by their addresses.
fn pointers<'a>(file: &object::File<'a>) -> par::Map<u64, Pointer<'a>> {
    const RELATIVE: [u32; 4] =
        [elf::R_X86_64_RELATIVE, elf::R_X86_64_IRELATIVE, elf::R_AARCH64_RELATIVE, elf::R_AARCH64_IRELATIVE];
    let table = file.dynamic_symbol_table();
    let pointer = |(address, relocation): (u64, object::Relocation)| {
        let symbol = match (relocation.target(), relocation.flags()) {
            (RelocationTarget::Symbol(index), _) => {
                table.as_ref()?.symbol_by_index(index).ok()?.name_bytes().ok()?
            }
            // An implicit addend is in the word itself.
            _ if relocation.has_implicit_addend() => return None,
            (_, RelocationFlags::Elf { r_type }) if RELATIVE.contains(&r_type) => &[],
            _ => return None,
        };
        Some((address, Pointer { symbol, addend: relocation.addend() as u64 }))
    };
    file.dynamic_relocations().into_iter().flatten().filter_map(pointer).collect()
}
