//! held, a hermetic ELF linker. Its interface is its command line; `docs/architecture.md` is the
//! map of this crate.

pub mod base;
pub mod cli;
mod commands;
mod elf;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod input;
pub mod link;
mod lto;
mod output;
pub mod passes;
mod provenance;

pub use crate::commands::run;
#[doc(hidden)]
pub use base::sys::Allocator;
