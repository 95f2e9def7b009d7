//! Runs a link in whichever format the command line asks for.

mod backend;
pub mod driver;
mod elf;

use crate::base::text::BString;

pub use backend::{Backend, Link, NamedFile, Options, Request};

/// The first that accepts a command line gets it.
const BACKENDS: [&dyn Backend; 1] = [&elf::Elf];

pub fn backend_of_arguments(arguments: &[BString]) -> &'static dyn Backend {
    BACKENDS.into_iter().find(|backend| backend.accepts(arguments)).expect("the last accepts any")
}

/// The format of a command line that names none.
pub fn default_backend() -> &'static dyn Backend {
    backend_of_arguments(&[])
}

pub fn backend_of_file(bytes: &[u8]) -> Option<&'static dyn Backend> {
    BACKENDS.into_iter().find(|backend| backend.owns(bytes))
}
