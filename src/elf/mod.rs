//! The ELF format. [`link`] is the list of phases, and the place to start reading.

mod arch;
mod debug;
pub mod facts;
mod file;
mod format;
mod graph;
mod internal;
mod layout;
mod link;
mod linked;
mod lto;
mod placement;
mod program;
mod relax;
mod relocatable;
mod report;
mod resolve;
mod route;
mod scripts;
mod section;
mod symbol;
mod synth;
mod unwind;
mod write;

pub use file::machine_of;
pub use link::{Failure, link};
pub use linked::Linked;
use program::Program;
pub use report::listings;
pub use write::{Destination, write};
