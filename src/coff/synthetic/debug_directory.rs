//! The debug directory. Its CodeView record has the GUID and the name by which a debugger finds the PDB.

use object::pe;

use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::{BString, ByteSlice};
use crate::coff::options::Config;
use crate::coff::program::{Additions, Program, reserved};
use crate::coff::section::READ_ONLY;
use crate::coff::symbol::{Definition, Location};

const ENTRY_SIZE: usize = size_of::<pe::ImageDebugDirectory>();
/// `IMAGE_DEBUG_TYPE_EX_DLLCHARACTERISTICS`
const EXTENDED_CHARACTERISTICS: u32 = 20;
const CODEVIEW_MAGIC: &[u8] = b"RSDS";

/// The time stamps, the GUID and the offsets in the file are filled in last.
#[derive(Default)]
pub struct DebugDirectory {
    /// Each entry, and the record that it points to.
    pub entries: Vec<(Location, Option<Location>)>,
    pub guid: Option<Location>,
}

pub fn pdb_path(config: &Config) -> BString {
    match config.debug.pdb_path {
        Some(path) => path.into(),
        None => of_path(&as_path(config.output_path()).with_extension("pdb")).into(),
    }
}

/// By default the image holds only the file's name, which is the same in every folder.
fn pdb_name_in_image(config: &Config) -> Vec<u8> {
    let path = pdb_path(config);
    let extension = as_path(config.output_path()).extension().unwrap_or_default();
    let pattern = config.debug.pdb_alternate_path.unwrap_or("%_PDB%".into());
    let mut name = Vec::new();
    for (index, part) in pattern.split_str("%").enumerate() {
        // Every second part lies between two percent signs.
        if index % 2 == 0 {
            name.extend_from_slice(part);
            continue;
        }
        match &part.to_ascii_uppercase()[..] {
            b"_PDB" => name.extend_from_slice(paths::file_name(&path)),
            b"_EXT" => name.extend_from_slice(extension.as_encoded_bytes()),
            _ => name.extend([b"%", part, b"%"].concat()),
        }
    }
    name
}

pub fn add(program: &Program, additions: &mut Additions) -> DebugDirectory {
    let config = program.config;
    let mut records = Vec::new();
    if config.debug.has_pdb || config.debug.build_id.is_some() {
        let name = if config.debug.has_pdb { pdb_name_in_image(config) } else { Vec::new() };
        let guid = [0; 16];
        let age = 1_u32.to_le_bytes();
        records.push((pe::IMAGE_DEBUG_TYPE_CODEVIEW, [CODEVIEW_MAGIC, &guid, &age, &name, b"\0"].concat()));
    }
    if config.image.extended_characteristics != 0 {
        records.push((EXTENDED_CHARACTERISTICS, config.image.extended_characteristics.to_le_bytes().into()));
    }
    let mut directory = DebugDirectory::default();
    if records.is_empty() {
        return directory;
    }
    if config.image.timestamp.is_none() {
        // It tells tools that the time stamps are no times.
        records.push((pe::IMAGE_DEBUG_TYPE_REPRO, Vec::new()));
    }
    // objcopy keeps the ID in a file of debug info only if it has this section to itself.
    let name = if config.is_mingw() { ".buildid" } else { ".rdata" };
    let mut section = additions.begin_section(name, READ_ONLY, 4);
    let mut next_record = section.end().plus((records.len() * ENTRY_SIZE) as u32);
    for (kind, record) in &records {
        let record_location = if record.is_empty() { None } else { Some(next_record) };
        directory.entries.push((section.end(), record_location));
        if *kind == pe::IMAGE_DEBUG_TYPE_CODEVIEW {
            directory.guid = Some(next_record.plus(CODEVIEW_MAGIC.len() as u32));
        }
        section.put(&[0; 12]); // The flags, the time stamp and the version.
        section.put_u32(*kind);
        section.put_u32(record.len() as u32);
        section.put_u64(0); // The record's RVA, and its offset in the file.
        next_record = next_record.plus(record.len().next_multiple_of(4) as u32);
    }
    for (_, record) in records {
        section.put(&record);
        section.align(4);
    }
    additions.finish_section(section);
    if let Some(guid) = directory.guid {
        additions.define_reserved(program.lookup(), reserved::BUILD_ID, Definition::Section(guid));
    }
    directory
}
