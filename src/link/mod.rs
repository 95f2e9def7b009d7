//! Runs a link in whichever format the command line asks for.

mod backend;
pub mod driver;
mod elf;

pub use backend::{Backend, Link, Options, Request};

use crate::base::text::BString;

/// The first that accepts a command line gets it.
const BACKENDS: [&dyn Backend; 1] = [&elf::Elf];

pub fn backend_of_arguments(arguments: &[BString]) -> &'static dyn Backend {
    BACKENDS.into_iter().find(|backend| backend.accepts(arguments)).expect("the last accepts any")
}

pub fn backend_of_file(bytes: &[u8]) -> Option<&'static dyn Backend> {
    BACKENDS.into_iter().find(|backend| backend.owns(bytes))
}
