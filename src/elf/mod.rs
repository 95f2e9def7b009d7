//! The ELF format. [`link`] is the list of phases, and the place to start reading.

mod arch;
pub mod debug;
mod diagnostics;
mod file;
mod headers;
pub mod inspect;
pub mod interface;
mod internal;
mod layout;
mod link;
mod linked;
pub mod listing;
mod load;
mod lto;
pub mod model;
pub mod options;
mod placement;
mod program;
mod relax;
mod relocatable;
mod resolve;
mod route;
mod scan;
mod scripts;
mod section;
mod select;
mod slots;
mod symbol;
mod synthetic;
mod unwind;
mod write;

pub use link::{Job, Link, link, write};
