//! Reads a finished image back, whichever linker made it.

use object::read::pe::{ImageNtHeaders, PeFile64};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolKind, pe};

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;
use crate::coff::arch::Machine;
use crate::inspect::image::{Image, Role, Section, Symbol};
use crate::provenance::OutputSection;

pub fn output_sections(bytes: Bytes<'_>) -> object::Result<Vec<OutputSection<'_>>> {
    let file = PeFile64::parse(bytes)?;
    let strings = file.nt_headers().symbols(bytes)?.strings();
    let headers = file.section_table().iter();
    let mut sections = Vec::new();
    for header in headers {
        sections.push(OutputSection {
            name: header.name(strings)?.into(),
            size: header.virtual_size.get(LE).into(),
            bytes: header.pe_data(bytes)?,
        });
    }
    Ok(sections)
}

pub fn image<'a>(path: &str, bytes: Bytes<'a>) -> Result<Image<'a>> {
    read(bytes).map_err(|error| Error::bad_file(path, error))
}

fn read(bytes: Bytes<'_>) -> object::Result<Image<'_>> {
    let file = PeFile64::parse(bytes)?;
    let mut sections = Vec::new();
    for section in file.sections() {
        let name = section.name_bytes()?.to_str_lossy().into_owned();
        let has = |bit| section.pe_section().characteristics.get(LE) & bit != 0;
        let role = match &*name {
            ".pdata" | ".reloc" | ".idata" | ".edata" => Role::Derived,
            _ if name.starts_with(".debug_") => Role::DebugInfo,
            _ => Role::Contents,
        };
        sections.push(Section {
            name,
            address: section.address(),
            size: section.size(),
            stored_size: section.file_range().map_or(0, |(_, size)| size),
            role,
            is_loaded: role != Role::DebugInfo,
            is_writable: has(pe::IMAGE_SCN_MEM_WRITE),
            is_code: has(pe::IMAGE_SCN_MEM_EXECUTE),
            data: section.data()?.into(),
        });
    }
    let mut mapped = Vec::from_iter((0..sections.len()).filter(|&index| sections[index].is_loaded));
    mapped.sort_by_key(|&index| sections[index].address);
    let symbols = symbols(&file, &sections)?;
    if !symbols.is_empty() {
        sections.push(Section {
            name: ".symtab".into(),
            data: Default::default(),
            address: 0,
            size: 0,
            stored_size: 0,
            role: Role::SymbolTable,
            is_loaded: false,
            is_writable: false,
            is_code: false,
        });
    }
    Ok(Image {
        bytes,
        architecture: file.architecture(),
        kind: file.kind(),
        sections,
        mapped,
        symbols,
        sizeless: par::Set::default(),
        sources: Vec::new(),
        pointers: par::Map::default(),
        loader_settings: loader_settings(&file)?,
        entry: file.entry(),
        headers: headers(&file),
        exports: Vec::new(),
        imports: Vec::new(),
        timestamp: Some(file.nt_headers().file_header.time_date_stamp.get(LE)),
    })
}

fn headers(file: &PeFile64) -> Vec<(&'static str, String)> {
    let header = &file.nt_headers().optional_header;
    let hex = |value: u64| format!("{value:#x}");
    let version =
        |major: object::U16<LE>, minor: object::U16<LE>| format!("{}.{}", major.get(LE), minor.get(LE));
    vec![
        (
            "the set of file characteristics",
            hex(file.nt_headers().file_header.characteristics.get(LE).into()),
        ),
        ("the section alignment", hex(header.section_alignment.get(LE).into())),
        ("the file alignment", hex(header.file_alignment.get(LE).into())),
        ("the committed stack", hex(header.size_of_stack_commit.get(LE))),
        ("the reserved heap", hex(header.size_of_heap_reserve.get(LE))),
        ("the committed heap", hex(header.size_of_heap_commit.get(LE))),
        ("the image version", version(header.major_image_version, header.minor_image_version)),
        (
            "the OS version",
            version(header.major_operating_system_version, header.minor_operating_system_version),
        ),
        ("the subsystem version", version(header.major_subsystem_version, header.minor_subsystem_version)),
    ]
}

/// COFF gives a symbol no size. So each reaches to the next one, less the padding before that.
fn symbols<'a>(file: &PeFile64<'a>, sections: &[Section]) -> object::Result<Vec<Symbol<'a>>> {
    let mut symbols = Vec::new();
    for symbol in file.symbols().filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data))
    {
        if let Some(number) = symbol.section_index()
            && let Some(section) = number.0.checked_sub(1)
            && section < sections.len()
            && sections[section].role == Role::Contents
        {
            let is_function = sections[section].is_code;
            symbols.push(Symbol {
                name: symbol.name_bytes()?,
                source: &[],
                is_function,
                section,
                address: symbol.address(),
                size: 0,
            });
        }
    }
    par::sort_by_key(&mut symbols, |symbol| (symbol.section, symbol.address));
    let machine = Machine::of_number(file.nt_headers().file_header.machine.get(LE)).unwrap_or_default();
    let mut next: Option<Symbol> = None;
    for symbol in symbols.iter_mut().rev() {
        let section = &sections[symbol.section];
        let neighbour = next.filter(|next| next.section == symbol.section);
        let end = match neighbour {
            Some(next) => next.address,
            None => section.address.saturating_add(section.size),
        };
        let room = end.saturating_sub(symbol.address);
        let bytes = section.bytes_from(symbol.address).get(..room as usize).unwrap_or_default();
        let padding = if symbol.is_function { machine.padding_at_end(bytes) } else { 0 };
        symbol.size = match neighbour {
            Some(alias) if room == 0 => alias.size,
            _ => room - padding as u64,
        };
        next = Some(*symbol);
    }
    Ok(symbols)
}

fn loader_settings(file: &PeFile64) -> object::Result<Vec<String>> {
    let header = &file.nt_headers().optional_header;
    let mut settings = vec![
        format!("base {:#x}", header.image_base.get(LE)),
        format!("subsystem {}", header.subsystem.get(LE)),
        format!("DLL characteristics {:#x}", header.dll_characteristics.get(LE)),
        format!("stack {:#x}", header.size_of_stack_reserve.get(LE)),
    ];
    for import in file.imports()? {
        settings.push(format!("import {} from {}", import.name().as_bstr(), import.library().as_bstr()));
    }
    for export in file.exports()? {
        settings.push(format!("export {}", export.name().as_bstr()));
    }
    if let Some(info) = file.pdb_info()? {
        settings.push(format!("PDB {}", info.path().as_bstr()));
    }
    Ok(settings)
}
