//! The debug directory. Its CodeView record has the GUID and the name by which a debugger finds the PDB.

use object::pe;

use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::{BString, ByteSlice};
use crate::coff::options::Config;
use crate::coff::program::{Program, reserved};
use crate::coff::section::READ_ONLY;
use crate::coff::symbol::{Definition, Location};

const ENTRY_SIZE: usize = size_of::<pe::ImageDebugDirectory>();
/// `IMAGE_DEBUG_TYPE_EX_DLLCHARACTERISTICS`
const EXTENDED_CHARACTERISTICS: u32 = 20;

/// The time stamps, the GUID and the offsets in the file are filled in last.
#[derive(Default)]
pub struct DebugDirectory {
    /// Each entry, and the record that it points to.
    pub entries: Vec<(Location, Option<Location>)>,
    pub guid: Option<Location>,
}

pub fn pdb_path(config: &Config) -> BString {
    config
        .debug
        .pdb_path
        .map_or_else(|| of_path(&as_path(config.output_path()).with_extension("pdb")).into(), Into::into)
}

/// By default only the file's name, which is the same in every folder.
fn pdb_name_in_image(config: &Config) -> Vec<u8> {
    let path = pdb_path(config);
    let extension = as_path(config.output_path()).extension().unwrap_or_default();
    let pattern = config.debug.pdb_alternate_path.unwrap_or("%_PDB%".into());
    let expand = |(nth, part): (usize, &[u8])| match &part.to_ascii_uppercase()[..] {
        _ if nth % 2 == 0 => part.to_vec(),
        b"_PDB" => paths::file_name(&path).to_vec(),
        b"_EXT" => extension.as_encoded_bytes().to_vec(),
        _ => [b"%", part, b"%"].concat(),
    };
    pattern.split_str("%").enumerate().flat_map(expand).collect()
}

pub fn add(program: &mut Program) -> DebugDirectory {
    let config = program.config;
    let mut records = Vec::new();
    if config.debug.has_pdb || config.debug.build_id.is_some() {
        let name = if config.debug.has_pdb { pdb_name_in_image(config) } else { Vec::new() };
        // The GUID, and the PDB's age.
        records.push((
            pe::IMAGE_DEBUG_TYPE_CODEVIEW,
            [&b"RSDS"[..], &[0; 16], &1_u32.to_le_bytes(), &name, b"\0"].concat(),
        ));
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
    let mut section = program.begin_section(name, READ_ONLY, 4);
    let mut next_record = section.end().plus((records.len() * ENTRY_SIZE) as u32);
    for (kind, record) in &records {
        directory.entries.push((section.end(), Some(next_record).filter(|_| !record.is_empty())));
        directory.guid =
            directory.guid.or((*kind == pe::IMAGE_DEBUG_TYPE_CODEVIEW).then(|| next_record.plus(4)));
        section.put(&[0; 12]);
        section.put_u32(*kind);
        section.put_u32(record.len() as u32);
        section.put_u64(0);
        next_record = next_record.plus(record.len().next_multiple_of(4) as u32);
    }
    for (_, record) in records {
        section.put(&record);
        section.align(4);
    }
    program.finish_section(section);
    if let Some(guid) = directory.guid {
        program.define_reserved(reserved::BUILD_ID, Definition::Section(guid));
    }
    directory
}
