//! Writes archives, and import libraries of Microsoft's kind and of GNU's.

use std::io::Cursor;

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};
use object::pe::*;

use crate::object_file::{CODE, ObjectFile, WRITABLE};

#[derive(Clone, Copy)]
pub struct Export {
    pub name: &'static str,
    pub is_data: bool,
    /// If it is imported by this, and not by its name.
    pub ordinal: Option<u16>,
}

/// The members' names have at most 15 bytes.
pub fn archive(members: Vec<(String, ObjectFile)>) -> Vec<u8> {
    let entry = |name: &str, data: &[u8]| {
        let header = format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, data.len());
        [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
    };
    let mut positions = Vec::new();
    let mut names = Vec::new();
    let mut entries = Vec::new();
    for (name, object) in members {
        for symbol in &object.offered {
            positions.push(entries.len());
            names.extend(symbol.bytes().chain([0]));
        }
        entries.extend(entry(&format!("{name}/"), &object.finish()));
    }
    let start = 8 + 60 + (4 + 4 * positions.len() + names.len()).next_multiple_of(2);
    let mut index = (positions.len() as u32).to_be_bytes().to_vec();
    for position in positions {
        index.extend(((start + position) as u32).to_be_bytes());
    }
    index.extend(names);
    [b"!<arch>\n".to_vec(), entry("/", &index), entries].concat()
}

pub fn short_imports(dll: &str, exports: &[Export], is_mingw: bool) -> Vec<u8> {
    let describe = |export: &Export| COFFShortExport {
        name: export.name.into(),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: export.ordinal.unwrap_or(0),
        noname: export.ordinal.is_some(),
        data: export.is_data,
        private: false,
        constant: false,
    };
    let mut bytes = Cursor::new(Vec::new());
    let exports = Vec::from_iter(exports.iter().map(describe));
    write_import_library(&mut bytes, dll, &exports, MachineTypes::AMD64, is_mingw, false, &[]).unwrap();
    bytes.into_inner()
}

/// As dlltool makes them: a head with the descriptor, a member for each import, and a tail that ends the tables.
/// The members' names sort in that order.
pub fn long_imports(library: &str, dll: &str, exports: &[Export]) -> Vec<u8> {
    let head_name = format!("_head_{library}");
    let dll_name = format!("__{library}_iname");
    let mut head = ObjectFile::default();
    let descriptor = head.section(".idata$2", WRITABLE, 4, &[0; 20]);
    head.section(".idata$5", WRITABLE, 4, &[]);
    head.section(".idata$4", WRITABLE, 4, &[]);
    head.define(&head_name, descriptor, 0);
    for (offset, name) in [(0, ".idata$4"), (12, &dll_name), (16, ".idata$5")] {
        head.relocate(descriptor, offset, name, IMAGE_REL_AMD64_ADDR32NB);
    }
    let mut tail = ObjectFile::default();
    tail.section(".idata$4", WRITABLE, 4, &[0; 8]);
    tail.section(".idata$5", WRITABLE, 4, &[0; 8]);
    let name = tail.section(".idata$7", WRITABLE, 4, format!("{dll}\0").as_bytes());
    tail.define(&dll_name, name, 0);
    let mut members = vec![(format!("{library}t.o"), tail), (format!("{library}h.o"), head)];
    for (index, export) in exports.iter().enumerate() {
        members.push((format!("{library}s{index:05}.o"), long_import(export, &head_name)));
    }
    archive(members)
}

fn long_import(export: &Export, head_name: &str) -> ObjectFile {
    let mut member = ObjectFile::default();
    if !export.is_data {
        let thunk = member.section(".text", CODE, 4, &[0xff, 0x25, 0, 0, 0, 0, 0x90, 0x90]);
        member.define(export.name, thunk, 0);
        member.relocate(thunk, 2, ".idata$5", IMAGE_REL_AMD64_REL32);
    }
    let to_head = member.section(".idata$7", WRITABLE, 4, &[0; 4]);
    member.relocate(to_head, 0, head_name, IMAGE_REL_AMD64_ADDR32NB);
    let entry = export.ordinal.map_or(0, |ordinal| IMAGE_ORDINAL_FLAG64 | u64::from(ordinal));
    let [slot, lookup] =
        [".idata$5", ".idata$4"].map(|name| member.section(name, WRITABLE, 4, &entry.to_le_bytes()));
    member.define(&format!("__imp_{}", export.name), slot, 0);
    if export.ordinal.is_none() {
        member.section(".idata$6", WRITABLE, 2, format!("\0\0{}\0", export.name).as_bytes());
        member.relocate(slot, 0, ".idata$6", IMAGE_REL_AMD64_ADDR32NB);
        member.relocate(lookup, 0, ".idata$6", IMAGE_REL_AMD64_ADDR32NB);
    }
    member
}
