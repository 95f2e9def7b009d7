//! `/lib`: does the job of lib.exe, which makes a static library of objects or an import library of exports.

use ar_archive_writer::ArchiveKind;

use super::file::{FileKind, read_object};
use super::load::{Member, Requests};
use super::options::{Config, def_file, directives};
use super::program::ResolvedExport;
use super::{archive, import_library};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::Bytes;
use crate::base::text::{self, BString, ByteSlice, Text, as_path, of_path};
use crate::input::{self, Files, InputId};

pub struct Library {
    pub path: BString,
    pub bytes: Vec<u8>,
}

/// An object, bitcode, an import or a `.res` file.
type Input<'a> = (InputId<'a>, Bytes<'a>);

pub fn make<'a>(config: &mut Config<'a>, files: &mut Files<'a>) -> Result<Library> {
    let inputs = read_inputs(config, files)?;
    let bytes = if config.librarian.makes_import_library {
        make_import_library(config, files, &inputs)?
    } else {
        // This names the file that is at fault, which the writer of the index cannot.
        par::try_map(&inputs, |&(id, bytes)| Member::Bytes(id, bytes).defined_names().map(drop))?;
        archive::write(
            ArchiveKind::Coff,
            inputs.iter().map(|&(id, bytes)| (member_name(id).to_string(), bytes)),
        )?
    };
    Ok(Library { path: config.output_path().into(), bytes })
}

/// A line for each member.
pub fn list<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<String> {
    Ok(read_inputs(config, files)?.iter().map(|&(id, _)| format!("{}\n", member_name(id))).collect())
}

/// Without its folder, so that a library is the same wherever it is made.
fn member_name(id: InputId<'_>) -> Text<'_> {
    let name = text::file_name(id.member.unwrap_or(id.path));
    name.rsplit_once_str("\\").map_or(name, |(_, last)| last.as_bstr())
}

/// The members of an archive take its place.
fn read_inputs<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<Vec<Input<'a>>> {
    let mut requests = Requests::default();
    requests.add_command_line(config, files)?;
    let mut inputs = Vec::new();
    for request in &requests.all {
        let id = InputId { path: request.path, member: None };
        let bytes = files.read(request.path, request.asked_by)?;
        match FileKind::of(bytes) {
            FileKind::Archive => {
                let mut reads = Vec::new();
                for (name, bytes) in input::archive::members(files, request.path, bytes, &mut reads)? {
                    inputs.push((InputId { member: Some(name), ..id }, bytes));
                }
                for read in reads {
                    files.record(read);
                }
            }
            FileKind::Image => {
                return Err(Error::bad_file(
                    id,
                    "a library cannot hold a DLL; make its import library with /def",
                ));
            }
            _ => inputs.push((id, bytes)),
        }
    }
    let key = |id| member_name(id).to_ascii_lowercase();
    let present = Set::from_iter(inputs.iter().map(|&(id, _)| key(id)));
    let mut removed = Set::default();
    for &path in &config.librarian.removed_members {
        let name = key(InputId { path, member: None });
        if !present.contains(&name) {
            return Err(Error::Usage(format!("/remove:{path}: there is no such member")));
        }
        removed.insert(name);
    }
    inputs.retain(|&(id, _)| !removed.contains(&key(id)));
    Ok(inputs)
}

fn make_import_library<'a>(
    config: &mut Config<'a>,
    files: &mut Files<'a>,
    inputs: &[Input<'a>],
) -> Result<Vec<u8>> {
    config.image.is_dll = true;
    def_file::read_all(config, files)?;
    for &(id, bytes) in inputs {
        if matches!(FileKind::of(bytes), FileKind::Object | FileKind::Bitcode) {
            for directive in read_object(id, bytes)?.1.directives {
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
    let default = as_path(text::file_name(config.output_path())).with_extension("dll");
    let dll = config.exports.image_name.unwrap_or(of_path(&default));
    import_library::with_short_imports(dll, &Vec::from_iter(exports.into_values()))
}
