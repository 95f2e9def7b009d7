//! `/lib`: does the job of lib.exe, which makes a static library of objects or an import library of exports.

mod members;

use ar_archive_writer::ArchiveKind;

use super::file::{FileKind, read_object};
use super::options::{ALREADY_DEFINED, Config, def_file, directives};
use super::program::ResolvedExport;
use super::{archive, import_library};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::BString;
use crate::input::Files;
use members::{Contents, Member};

pub struct Library {
    pub path: BString,
    pub bytes: Vec<u8>,
}

pub fn make<'a>(config: &mut Config<'a>, files: &mut Files<'a>, reporter: &Reporter) -> Result<Library> {
    let Contents { members, is_update, doubtful } = members::read(config, files)?;
    let path = config.output_path();
    if config.librarian.makes_import_library {
        return Ok(Library { path: path.into(), bytes: make_import_library(config, files, &members)? });
    }
    warn_of_duplicates(config, &members, reporter);
    // Build systems add objects to a library in batches. Its members are all in the new one.
    if is_update {
        sys::unprotect(as_path(path));
    }
    for id in doubtful {
        reporter.warn(format_args!(
            "{id} stays, behind the new object of that name, which defines other things; if it is an older version, /remove it before adding the object"
        ));
    }
    let bytes = archive::write(
        ArchiveKind::Coff,
        members.iter().map(|member| (member.name().to_string(), member.bytes)),
    )?;
    Ok(Library { path: path.into(), bytes })
}

/// A line for each member.
pub fn list<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<String> {
    Ok(members::read(config, files)?.members.iter().map(|member| format!("{}\n", member.name())).collect())
}

fn warn_of_duplicates(config: &Config, members: &[Member], reporter: &Reporter) {
    let mut definers = Map::default();
    for (index, member) in members.iter().enumerate() {
        for &name in &member.unique_names {
            let first = *definers.entry(name).or_insert(index);
            if first != index {
                let message = format_args!(
                    "{}: {} is already defined in {}, which a link will take [LNK{ALREADY_DEFINED}]",
                    member.id,
                    config.spell(name),
                    members[first].id
                );
                config.warn(reporter, ALREADY_DEFINED, message);
            }
        }
    }
}

fn make_import_library<'a>(
    config: &mut Config<'a>,
    files: &mut Files<'a>,
    members: &[Member<'a>],
) -> Result<Vec<u8>> {
    config.image.is_dll = true;
    def_file::read_all(config, files)?;
    for &Member { id, bytes, .. } in members {
        if matches!(FileKind::of(bytes), FileKind::Object | FileKind::Bitcode) {
            let (_, outline) = read_object(id, bytes)?;
            for directive in outline.directives {
                directives::apply(config, files.arena.lend(directive))
                    .map_err(|cause| Error::bad_file(id, cause))?;
            }
        }
    }
    let mut exports = Map::default();
    for &export in &config.exports.list {
        let ordinal = export.ordinal.unwrap_or(0);
        exports.entry(export.name).or_insert(ResolvedExport {
            export,
            symbol: None,
            decorated: None,
            ordinal,
        });
    }
    exports.sort_keys();
    let default = as_path(paths::file_name(config.output_path())).with_extension("dll");
    let dll = config.exports.image_name.unwrap_or(of_path(&default));
    import_library::with_short_imports(config.machine, dll, &Vec::from_iter(exports.into_values()))
}
