//! The small files that appear beside an image: its import library, a `.def` file and an application manifest.

use std::io::Cursor;

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};

use crate::base::diag::{Error, Result};
use crate::base::text::{BStr, BString, ByteSlice, as_path, join, of_path};
use crate::coff::linked::Linked;
use crate::coff::program::{Program, ResolvedExport};
use crate::coff::synthetic::side_by_side_manifest;

pub fn companions(Linked { program, .. }: &Linked) -> Result<Vec<(BString, Vec<u8>)>> {
    let config = program.config;
    let output = config.output_path();
    let mut files = Vec::new();
    let has_default = !config.is_mingw() && (config.image.is_dll || !program.exports.is_empty());
    let default = has_default.then(|| of_path(&as_path(output).with_extension("lib")).into());
    if let Some(path) = config
        .exports
        .import_library
        .map(BString::from)
        .or(default)
        .filter(|_| !config.exports.no_import_library)
    {
        files.push((path, import_library(program)?));
    }
    files.extend(config.exports.output_def.map(|path| (path.into(), def_file(program))));
    if let Some(text) = side_by_side_manifest(config)? {
        files.push((config.manifest.path.map_or_else(|| join!(output, ".manifest"), BString::from), text));
    }
    Ok(files)
}

/// Its bytes depend on the exports and the image's name alone, so an edit to a function relinks no dependent.
fn import_library(program: &Program) -> Result<Vec<u8>> {
    let text = |name: &BStr| match name.to_str() {
        Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
        _ => Err(Error::Unlinkable(format!("an import library cannot hold {name:?}, which is not UTF-8"))),
    };
    let describe = |resolved: &ResolvedExport| {
        let export = resolved.export;
        let is_renamed = resolved.decorated.is_some() || export.exported_as.is_some();
        Ok(COFFShortExport {
            name: text(resolved.decorated.unwrap_or(export.name))?,
            ext_name: None,
            symbol_name: None,
            import_name: None,
            export_as: (is_renamed && !export.has_no_name)
                .then(|| text(resolved.table_name()))
                .transpose()?,
            ordinal: export.ordinal.unwrap_or(0),
            noname: export.has_no_name,
            data: export.is_data,
            private: export.is_private,
            constant: export.is_constant,
        })
    };
    let exports: Vec<_> = program.exports.iter().map(describe).collect::<Result<_>>()?;
    let mut archive = Cursor::new(Vec::new());
    let name = text(program.image_name())?;
    write_import_library(
        &mut archive,
        &name,
        &exports,
        MachineTypes::AMD64,
        program.config.is_mingw(),
        false,
        &[],
    )
    .map_err(Error::io("make", "the import library"))?;
    Ok(archive.into_inner())
}

fn def_file(program: &Program) -> Vec<u8> {
    let quoted = |name: &BStr| {
        let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_?@$.".contains(byte));
        // A word in capitals may be a keyword.
        if is_plain && !name.iter().all(u8::is_ascii_uppercase) {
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
        let words = [
            (export.has_no_name, " NONAME"),
            (export.is_data, " DATA"),
            (export.is_private, " PRIVATE"),
            (true, "\n"),
        ];
        text.extend(words.into_iter().filter(|&(applies, _)| applies).flat_map(|(_, word)| word.bytes()));
    }
    text
}
