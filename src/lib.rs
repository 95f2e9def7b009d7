//! held, a hermetic linker. Its interface is its command line; `docs/architecture.md` is the
//! map of this crate.

mod base;
mod cli;
mod coff;
mod commands;
mod elf;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod input;
mod inspect;
mod isa;
mod link;
mod lto;
mod output;
mod passes;
mod provenance;
mod script;

#[doc(hidden)]
pub use base::sys::Allocator;
pub use commands::run;
