//! Writes import libraries. The bytes depend on the exports and the DLL's name alone, so an edit to a function
//! relinks no dependent.

use std::io::Cursor;

use ar_archive_writer::{ArchiveKind, COFFShortExport, write_import_library};
use object::pe;
use object::read::coff::ImportType;
use object::write::SymbolSection::{Section, Undefined};

use super::arch::Machine;
use super::archive;
use super::file::long_import::{DLL_NAME_FIELD, DLL_NAME_SUFFIX, HEAD_PREFIX};
use super::file::made::{CODE, ObjectBuilder, WRITABLE};
use super::file::{Import, ImportName};
use super::program::ResolvedExport;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::text::{BStr, ByteSlice, join};

/// Makes a library in Microsoft's form.
pub fn with_short_imports(machine: Machine, dll: &BStr, exports: &[ResolvedExport]) -> Result<Vec<u8>> {
    let text = |name: &BStr| match name.to_str() {
        Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
        _ => Err(Error::Unlinkable(format!("an import library cannot hold {name:?}, which is not UTF-8"))),
    };
    let describe = |resolved: &ResolvedExport| {
        let export = resolved.export;
        let name = resolved.decorated.unwrap_or(export.name);
        let is_renamed = name != resolved.table_name() && !export.has_no_name;
        Ok(COFFShortExport {
            name: text(name)?,
            ext_name: None,
            symbol_name: None,
            import_name: None,
            export_as: if is_renamed { Some(text(resolved.table_name())?) } else { None },
            ordinal: export.ordinal.unwrap_or(0),
            noname: export.has_no_name,
            data: export.is_data,
            private: export.is_private,
            constant: export.is_constant,
        })
    };
    let exports: Vec<_> = exports.iter().map(describe).collect::<Result<_>>()?;
    let mut archive = Cursor::new(Vec::new());
    let is_mingw = false;
    let uses_comdats = false;
    let machine = machine.info().import_library_machine;
    write_import_library(&mut archive, &text(dll)?, &exports, machine, is_mingw, uses_comdats, &[])
        .map_err(Error::io("make", "the import library"))?;
    Ok(archive.into_inner())
}

/// Makes a library in GNU's form.
/// GNU ld 2.40 reads a short import only if it has its symbol's name, and that of its DLL ends in `.dll`.
pub fn with_long_imports(machine: Machine, dll: &BStr, imports: &[Import]) -> Result<Vec<u8>> {
    let mut stem = String::new();
    for &byte in dll.iter() {
        stem.push(if byte.is_ascii_alphanumeric() { byte.into() } else { '_' });
    }
    let head_symbol = format!("{HEAD_PREFIX}{stem}");
    let tail_symbol = format!("{stem}{DLL_NAME_SUFFIX}");
    // Linkers sort the members by their names, which puts the imports between the head and the tail.
    let mut members = vec![(format!("{stem}_h.o"), head(machine, &head_symbol, &tail_symbol))];
    members.extend(par::map_range(0..imports.len(), |index| {
        (format!("{stem}_s{index:05}.o"), long_import(machine, &imports[index], &head_symbol))
    }));
    members.push((format!("{stem}_t.o"), tail(machine, dll, &tail_symbol)));
    archive::write(ArchiveKind::Gnu, members.iter().map(|(name, bytes)| (name.clone(), &bytes[..])))
}

fn head(machine: Machine, symbol: &str, tail_symbol: &str) -> Vec<u8> {
    const LOOKUPS_FIELD: u32 = std::mem::offset_of!(pe::ImageImportDescriptor, original_first_thunk) as u32;
    const SLOTS_FIELD: u32 = std::mem::offset_of!(pe::ImageImportDescriptor, first_thunk) as u32;
    let mut object = ObjectBuilder::new(machine);
    let descriptor = object.section(".idata$2", WRITABLE, 4, &[0; size_of::<pe::ImageImportDescriptor>()]);
    // These empty sections mark the starts of the DLL's tables.
    let lookup_section = object.section(".idata$4", WRITABLE, 8, &[]);
    let lookups = object.start_of(lookup_section);
    let slot_section = object.section(".idata$5", WRITABLE, 8, &[]);
    let slots = object.start_of(slot_section);
    object.external(symbol, Section(descriptor), 0);
    let name = object.external(tail_symbol, Undefined, 0);
    object.relocate_rva(descriptor, LOOKUPS_FIELD, lookups);
    object.relocate_rva(descriptor, DLL_NAME_FIELD, name);
    object.relocate_rva(descriptor, SLOTS_FIELD, slots);
    object.finish()
}

fn long_import(machine: Machine, import: &Import, head_symbol: &str) -> Vec<u8> {
    let mut object = ObjectBuilder::new(machine);
    // This reference is what extracts the head.
    let anchor = object.section(".idata$7", WRITABLE, 4, &[0; 4]);
    let head = object.external(head_symbol, Undefined, 0);
    object.relocate_rva(anchor, 0, head);

    let entry = match import.name {
        ImportName::Ordinal(ordinal) => pe::IMAGE_ORDINAL_FLAG64 | u64::from(ordinal),
        ImportName::Name(..) => 0,
    };
    let lookup = object.section(".idata$4", WRITABLE, 8, &entry.to_le_bytes());
    let slot = object.section(".idata$5", WRITABLE, 8, &entry.to_le_bytes());
    if let ImportName::Name(name, hint) = import.name {
        let section = object.section(".idata$6", WRITABLE, 2, &join!(hint.to_le_bytes(), name, "\0"));
        let start = object.start_of(section);
        object.relocate_rva(lookup, 0, start);
        object.relocate_rva(slot, 0, start);
    }
    object.external(join!("__imp_", import.symbol), Section(slot), 0);
    match import.kind {
        ImportType::Code => {
            let thunk = object.section(".text", CODE, 4, machine.info().long_import_thunk);
            let start = object.start_of(slot);
            for &(offset, relocation_type) in machine.info().long_import_relocations {
                object.relocate(thunk, offset, relocation_type, start);
            }
            object.external(import.symbol, Section(thunk), 0);
        }
        ImportType::Const => {
            object.external(import.symbol, Section(slot), 0);
        }
        ImportType::Data => {}
    }
    object.finish()
}

fn tail(machine: Machine, dll: &BStr, symbol: &str) -> Vec<u8> {
    let mut object = ObjectBuilder::new(machine);
    for name in [".idata$4", ".idata$5"] {
        object.section(name, WRITABLE, 8, &[0; 8]);
    }
    let name = object.section(".idata$7", WRITABLE, 4, &join!(dll, "\0"));
    object.external(symbol, Section(name), 0);
    object.finish()
}
