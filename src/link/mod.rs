//! Runs a link in whichever format the command line asks for.

mod backend;
mod coff;
pub mod driver;
mod elf;
mod librarian;
mod macho;
mod standard_output;

use crate::base::diag::Result;
use crate::base::text::BString;
use crate::cli::{darwin, microsoft};
use crate::input::Files;

pub use backend::{Backend, Link, Options, Request};
pub use coff::{debug_database, is_pdb};
pub use elf::{
    NamedFile, check_package, files_named_in, is_debug_file, library_names, split_debug_file, supersedes,
};

/// The format of a command line that names none.
pub const DEFAULT_BACKEND: &dyn Backend = &elf::Elf;
pub const OTHER_BACKENDS: [&dyn Backend; 4] =
    [&coff::MINGW, &coff::MSVC, &librarian::Librarian, &macho::MachO];

/// Understands a command line, in the syntax and for the format that it names.
pub fn configure<'a>(arguments: &[BString], files: &mut Files<'a>) -> Result<Request<'a>> {
    if let Some((flavor, rest)) = arguments.split_first_chunk::<2>()
        && *flavor == microsoft::FLAVOR
    {
        let expanded = coff::expand_microsoft_arguments(rest, files)?;
        return match expanded.split_first() {
            Some((first, rest)) if librarian::is_asked_for(first) => {
                librarian::Librarian.configure(rest, files)
            }
            _ => coff::MSVC.configure(&expanded, files),
        };
    }
    if let Some((flavor, rest)) = arguments.split_first_chunk::<2>()
        && *flavor == darwin::FLAVOR
    {
        let expanded = macho::expand_darwin_arguments(rest, files)?;
        return macho::MachO.configure(&expanded, files);
    }
    let expanded = elf::expand_gnu_arguments(arguments, files)?;
    let backend = if coff::is_for_mingw(&expanded) { &coff::MINGW } else { DEFAULT_BACKEND };
    backend.configure(&expanded, files)
}

pub fn backend_of_file(bytes: &[u8]) -> Option<&'static dyn Backend> {
    [DEFAULT_BACKEND, &coff::MSVC, &macho::MachO].into_iter().find(|backend| backend.owns(bytes))
}
