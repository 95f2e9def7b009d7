//! The small files that appear beside an image: its import library, a `.def` file, an application manifest and a
//! stripped PDB.

use crate::base::diag::Result;
use crate::base::sys::NewFile;
use crate::base::sys::paths::{as_path, of_path};
use crate::base::text::{BStr, BString, join};
use crate::coff::file::exports_of_dll;
use crate::coff::import_library;
use crate::coff::linked::Linked;
use crate::coff::program::{Program, ResolvedExport};
use crate::coff::synthetic::side_by_side_manifest;
use crate::input::InputId;
use crate::pdb::{self, Msf};

pub fn companions(linked: &Linked, image: &NewFile) -> Result<Vec<(BString, Vec<u8>)>> {
    let program = &linked.program;
    let config = program.config;
    let mut files = Vec::new();
    if let Some(path) = import_library_path(program) {
        files.push((path, import_library(program, image)?));
    }
    if let Some(path) = config.exports.output_def {
        files.push((path.into(), def_file(program)));
    }
    if let Some(text) = side_by_side_manifest(config)? {
        let path = match config.manifest.path {
            Some(path) => path.into(),
            None => join!(config.output_path(), ".manifest"),
        };
        files.push((path, text));
    }
    if let Some(path) = config.debug.stripped_pdb_path
        && let Some(pdb) = &linked.stripped_pdb
    {
        files.push((path.into(), stripped_pdb(linked, pdb, &image.contents()?)));
    }
    Ok(files)
}

/// CMake names an import library for every program, and that may be the path of another target's library.
fn import_library_path(program: &Program) -> Option<BString> {
    let config = program.config;
    let named = config.exports.import_library.map(BString::from);
    // With link.exe's flags, an `.exp` file comes with an import library that is to stay.
    if config.exports.no_import_library || (program.has_given_export_table && !config.is_mingw()) {
        return None;
    }
    // A build system that has asked for a DLL's expects the file, even if nothing is exported.
    let is_expected = config.image.is_dll && (named.is_some() || !config.inputs.def_files.is_empty());
    if program.exports.is_empty() && !program.has_given_export_table && !is_expected {
        return None;
    }
    if named.is_some() || config.is_mingw() {
        return named;
    }
    Some(of_path(&as_path(config.output_path()).with_extension("lib")).into())
}

fn import_library(program: &Program, image: &NewFile) -> Result<Vec<u8>> {
    let dll = program.image_name();
    let machine = program.config.machine;
    if !program.config.is_mingw() {
        return import_library::with_short_imports(machine, dll, &program.exports);
    }
    if program.has_given_export_table {
        let image = image.contents()?;
        let imports = exports_of_dll(InputId { path: program.config.output_path(), member: None }, &image)?;
        return import_library::with_long_imports(
            machine,
            imports.first().map_or(dll, |import| import.dll),
            &imports,
        );
    }
    let public = program.exports.iter().filter(|resolved| !resolved.export.is_private);
    import_library::with_long_imports(
        machine,
        dll,
        &Vec::from_iter(public.map(|export| export.as_import(dll))),
    )
}

/// A stripped PDB has the GUID of the full one, so a debugger takes either.
fn stripped_pdb(linked: &Linked, pdb: &Msf, image: &[u8]) -> Vec<u8> {
    let location = linked.debug_directory.guid.expect("an image with a PDB has a GUID");
    let offset = linked.layout.file_offset(location).expect("the GUID is in the image");
    let guid = image[offset as usize..].first_chunk().expect("the GUID is whole");
    let mut bytes = vec![0; pdb.size() as usize];
    let parts = pdb.parts().into_iter().map(|part| (part.offset, part.source));
    for (offset, source) in parts.chain(pdb::identity(pdb, guid)) {
        bytes[offset as usize..][..source.len()].copy_from_slice(source);
    }
    bytes
}

fn def_file(program: &Program) -> Vec<u8> {
    let quoted = |name: &BStr| {
        let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_?@$.".contains(byte));
        // Any word in capitals may be a keyword, and GNU ld reads the attributes in small letters too.
        let is_attribute = ["constant", "data", "noname", "private"].iter().any(|&word| name == word);
        if is_plain && !is_attribute && !name.iter().all(u8::is_ascii_uppercase) {
            name.into()
        } else {
            join!("\"", name, "\"")
        }
    };
    let mut text = b"EXPORTS\n".to_vec();
    for ResolvedExport { export, ordinal, .. } in &program.exports {
        text.extend(&*join!("    ", quoted(export.name)));
        if export.target != export.name {
            text.extend(&*join!(" = ", quoted(export.target)));
        }
        text.extend(format!(" @{ordinal}").bytes());
        for (applies, word) in
            [(export.has_no_name, " NONAME"), (export.is_data, " DATA"), (export.is_private, " PRIVATE")]
        {
            if applies {
                text.extend(word.bytes());
            }
        }
        if let Some(name) = export.exported_as {
            text.extend(&*join!(" == ", quoted(name)));
        }
        text.push(b'\n');
    }
    text
}
