//! held, a hermetic linker. Its interface is its command line; `docs/architecture.md` is the
//! map of this crate.

mod analysis;
mod audit;
mod base;
mod cli;
mod coff;
mod commands;
mod demangle;
mod elf;
mod input;
mod inspect;
mod isa;
mod link;
mod lto;
mod macho;
mod output;
mod passes;
mod pdb;
mod provenance;
mod script;
mod toolchain;

#[doc(hidden)]
pub use base::sys::Allocator;
pub use commands::run;
