//! What Windows's loader sees of an image, in terms that stripping does not change.
//!
//! `strip` writes a new time stamp, checksum and linker version, and drops the sections of debug info, which also
//! shrinks the image. `loaded_sha256` is a digest of this, so a change here is a change of the manifest's format.

use object::read::pe::{ImageNtHeaders, PeFile64};
use object::{LittleEndian as LE, pe};

use crate::base::sys::Bytes;
use crate::provenance::LoadedImage;

const STRIPPING_MARKS: u16 =
    pe::IMAGE_FILE_LINE_NUMS_STRIPPED | pe::IMAGE_FILE_LOCAL_SYMS_STRIPPED | pe::IMAGE_FILE_DEBUG_STRIPPED;
const PERMISSIONS: u32 =
    pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_WRITE | pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_SHARED;

pub fn loaded_image(bytes: Bytes<'_>) -> object::Result<Option<LoadedImage>> {
    let file = PeFile64::parse(bytes)?;
    let header = file.nt_headers().file_header();
    let optional = file.nt_headers().optional_header();
    let mut numbers: Vec<u64> = vec![
        header.machine.get(LE).into(),
        (header.characteristics.get(LE) & !STRIPPING_MARKS).into(),
        optional.address_of_entry_point.get(LE).into(),
        optional.image_base.get(LE),
        optional.section_alignment.get(LE).into(),
        optional.major_operating_system_version.get(LE).into(),
        optional.minor_operating_system_version.get(LE).into(),
        optional.major_image_version.get(LE).into(),
        optional.minor_image_version.get(LE).into(),
        optional.major_subsystem_version.get(LE).into(),
        optional.minor_subsystem_version.get(LE).into(),
        optional.win32_version_value.get(LE).into(),
        optional.subsystem.get(LE).into(),
        optional.dll_characteristics.get(LE).into(),
        optional.size_of_stack_reserve.get(LE),
        optional.size_of_stack_commit.get(LE),
        optional.size_of_heap_reserve.get(LE),
        optional.size_of_heap_commit.get(LE),
        optional.loader_flags.get(LE).into(),
        file.data_directories().len() as u64,
    ];
    for (index, directory) in file.data_directories().enumerate() {
        // A signature is appended to a finished file, and is not loaded.
        if index != pe::IMAGE_DIRECTORY_ENTRY_SECURITY {
            numbers.extend([directory.virtual_address.get(LE), directory.size.get(LE)].map(u64::from));
        }
    }

    let strings = file.nt_headers().symbols(bytes)?.strings();
    let mut names = Vec::new();
    let mut sections = Vec::new();
    for (index, section) in file.section_table().iter().enumerate() {
        let name = section.name(strings)?;
        let permissions = section.characteristics.get(LE) & PERMISSIONS;
        let has_debug_name = name.starts_with(b".debug_") || name == b".gnu_debuglink";
        if has_debug_name && permissions & !pe::IMAGE_SCN_MEM_READ == 0 {
            continue;
        }
        numbers.extend(
            [section.virtual_address.get(LE), section.virtual_size.get(LE), permissions].map(u64::from),
        );
        names.extend([name, b"\0"].concat());
        sections.push(index);
    }
    let description = numbers.iter().flat_map(|number| number.to_le_bytes()).chain(names).collect();
    Ok(Some(LoadedImage { description, sections }))
}
