//! The start of the image: a DOS program, the PE headers with the data directories, and the section table.

use object::{LittleEndian as LE, U16, U32, U64, bytes_of, pe};

use super::symbol_table::SymbolTable;
use crate::base::diag::Result;
use crate::coff::layout::PE_HEADER_OFFSET;
use crate::coff::linked::Linked;
use crate::coff::program::{Program, reserved};
use crate::coff::section::output_name;
use crate::coff::symbol::Location;

pub const TIMESTAMP_OFFSET: usize =
    PE_HEADER_OFFSET + std::mem::offset_of!(pe::ImageNtHeaders64, file_header.time_date_stamp);
pub const CHECKSUM_OFFSET: usize =
    PE_HEADER_OFFSET + std::mem::offset_of!(pe::ImageNtHeaders64, optional_header.check_sum);

/// Under DOS it prints the text after it, and exits with 1.
const DOS_PROGRAM: &[u8] =
    b"\x0e\x1f\xba\x0e\x00\xb4\x09\xcd\x21\xb8\x01\x4c\xcd\x21This program cannot be run in DOS mode.$";
/// Some of Windows' own code takes an image from an older linker for an old program.
const LINKER_VERSION: u8 = 14;

pub fn headers(linked: &Linked, symbol_table: &SymbolTable) -> Result<Vec<u8>> {
    let mut bytes = dos_stub();
    bytes.extend(pe::IMAGE_NT_SIGNATURE.to_le_bytes());
    bytes.extend(bytes_of(&file_header(linked, symbol_table)));
    bytes.extend(bytes_of(&optional_header(linked)));
    for (address, size) in directories(linked)? {
        bytes.extend(address.to_le_bytes());
        bytes.extend(size.to_le_bytes());
    }
    for (output, name) in linked.layout.outputs.iter().zip(&symbol_table.section_names) {
        bytes.extend(bytes_of(&output.header(*name)));
    }
    Ok(bytes)
}

fn dos_stub() -> Vec<u8> {
    let mut bytes = vec![0; size_of::<pe::ImageDosHeader>()];
    let (header, _) =
        object::from_bytes_mut::<pe::ImageDosHeader>(&mut bytes).expect("it has the header's size");
    header.e_magic.set(LE, pe::IMAGE_DOS_SIGNATURE);
    header.e_cblp.set(LE, PE_HEADER_OFFSET as u16);
    header.e_cp.set(LE, 1);
    header.e_cparhdr.set(LE, size_of::<pe::ImageDosHeader>() as u16 / 16);
    header.e_lfarlc.set(LE, size_of::<pe::ImageDosHeader>() as u16);
    header.e_lfanew.set(LE, PE_HEADER_OFFSET as u32);
    bytes.extend(DOS_PROGRAM);
    bytes.resize(PE_HEADER_OFFSET, 0);
    bytes
}

fn file_header(Linked { program, layout, .. }: &Linked, symbol_table: &SymbolTable) -> pe::ImageFileHeader {
    let image = &program.config.image;
    let mut characteristics = image.characteristics;
    if image.is_dll {
        characteristics |= pe::IMAGE_FILE_DLL;
    }
    if image.is_fixed {
        characteristics |= pe::IMAGE_FILE_RELOCS_STRIPPED;
    }
    let directories_size = pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES * size_of::<pe::ImageDataDirectory>();
    pe::ImageFileHeader {
        machine: U16::new(LE, program.config.machine.info().number),
        number_of_sections: U16::new(LE, layout.outputs.len() as u16),
        time_date_stamp: U32::default(),
        pointer_to_symbol_table: U32::new(LE, if symbol_table.size() == 0 { 0 } else { layout.file_size }),
        number_of_symbols: U32::new(LE, symbol_table.count),
        size_of_optional_header: U16::new(
            LE,
            (size_of::<pe::ImageOptionalHeader64>() + directories_size) as u16,
        ),
        characteristics: U16::new(LE, characteristics),
    }
}

fn optional_header(Linked { program, layout, .. }: &Linked) -> pe::ImageOptionalHeader64 {
    let image = &program.config.image;
    let holding = |kind| layout.outputs.iter().filter(move |output| output.characteristics & kind != 0);
    let total = |kind| U32::new(LE, holding(kind).map(|output| output.file_size).sum());
    let entry = program.entry.and_then(|id| layout.address(program.definitions[id].location()?));
    let os_version = image.os_version.unwrap_or(image.subsystem_version);
    let mut dll_characteristics = image.dll_characteristics;
    if image.guard.calls {
        dll_characteristics |= pe::IMAGE_DLLCHARACTERISTICS_GUARD_CF;
    }
    if image.is_dll {
        dll_characteristics &= !pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE;
    }
    pe::ImageOptionalHeader64 {
        magic: U16::new(LE, pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC),
        major_linker_version: LINKER_VERSION,
        minor_linker_version: 0,
        size_of_code: total(pe::IMAGE_SCN_CNT_CODE),
        size_of_initialized_data: total(pe::IMAGE_SCN_CNT_INITIALIZED_DATA),
        size_of_uninitialized_data: U32::default(),
        address_of_entry_point: U32::new(LE, entry.unwrap_or(0)),
        base_of_code: U32::new(LE, holding(pe::IMAGE_SCN_CNT_CODE).next().map_or(0, |output| output.address)),
        image_base: U64::new(LE, image.base()),
        section_alignment: U32::new(LE, image.section_alignment),
        file_alignment: U32::new(LE, image.file_alignment),
        major_operating_system_version: U16::new(LE, os_version.0),
        minor_operating_system_version: U16::new(LE, os_version.1),
        major_image_version: U16::new(LE, image.version.0),
        minor_image_version: U16::new(LE, image.version.1),
        major_subsystem_version: U16::new(LE, image.subsystem_version.0),
        minor_subsystem_version: U16::new(LE, image.subsystem_version.1),
        win32_version_value: U32::default(),
        size_of_image: U32::new(LE, layout.image_size),
        size_of_headers: U32::new(LE, layout.headers_size),
        check_sum: U32::default(),
        subsystem: U16::new(LE, program.subsystem),
        dll_characteristics: U16::new(LE, dll_characteristics),
        size_of_stack_reserve: U64::new(LE, image.stack.reserve),
        size_of_stack_commit: U64::new(LE, image.stack.commit),
        size_of_heap_reserve: U64::new(LE, image.heap.reserve),
        size_of_heap_commit: U64::new(LE, image.heap.commit),
        loader_flags: U32::default(),
        number_of_rva_and_sizes: U32::new(LE, pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES as u32),
    }
}

/// The RVA and the size of each table that the loader looks for.
fn directories(linked: &Linked) -> Result<[(u32, u32); pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES]> {
    let Linked { program, layout, debug_directory, .. } = linked;
    let mut directories = [(0, 0); _];
    for id in layout.members() {
        let section = &program.sections[id];
        if section.size == 0 || section.is_comdat() {
            continue;
        }
        let index = match &**section.name {
            b".idata$2" | b".idata$3" => pe::IMAGE_DIRECTORY_ENTRY_IMPORT,
            b".idata$5" => pe::IMAGE_DIRECTORY_ENTRY_IAT,
            b".didat$2" | b".didat$3" => pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT,
            b".pdata" => pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION,
            b".rsrc" => pe::IMAGE_DIRECTORY_ENTRY_RESOURCE,
            b".reloc" => pe::IMAGE_DIRECTORY_ENTRY_BASERELOC,
            _ if output_name(section.name) == ".edata" => pe::IMAGE_DIRECTORY_ENTRY_EXPORT,
            _ => continue,
        };
        // A table reaches from its first section to the end of its last.
        let (start, size) = &mut directories[index];
        if *start == 0 {
            *start = layout.addresses[id];
        }
        *size = layout.addresses[id] + section.size - *start;
    }
    let address = |location| layout.address(location).unwrap_or(0);
    if let Some(&(first, _)) = debug_directory.entries.first() {
        let size = debug_directory.entries.len() * size_of::<pe::ImageDebugDirectory>();
        directories[pe::IMAGE_DIRECTORY_ENTRY_DEBUG] = (address(first), size as u32);
    }
    if let Some(location) = program.location_of(reserved::TLS_DIRECTORY) {
        directories[pe::IMAGE_DIRECTORY_ENTRY_TLS] =
            (address(location), size_of::<pe::ImageTlsDirectory64>() as u32);
    }
    if let Some(location) = program.location_of(reserved::LOAD_CONFIG) {
        let size = load_config_size(program, location)?;
        directories[pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG] = (address(location), size);
    }
    Ok(directories)
}

/// The load configuration grows with each version of Windows, and starts with its own size.
fn load_config_size(program: &Program, location: Location) -> Result<u32> {
    let section = &program.sections[location.section];
    let bytes = section.data.get(location.offset as usize..).unwrap_or_default();
    match bytes.first_chunk().map(|&field| u32::from_le_bytes(field)) {
        Some(size) if size as usize <= bytes.len() => Ok(size),
        _ => Err(program.files[section.file].object.damaged("_load_config_used is cut short")),
    }
}

/// The sum of the file's 16-bit words, with the carries folded back in, plus its length.
pub fn checksum(image: &[u8]) -> u32 {
    let (words, rest) = image.as_chunks();
    let mut sum: u64 = words.iter().map(|&word| u64::from(u16::from_le_bytes(word))).sum();
    if let [last] = *rest {
        sum += u64::from(last);
    }
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    (sum as u32).wrapping_add(image.len() as u32)
}
