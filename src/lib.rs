//! held, a hermetic ELF linker. Its interface is its command line; `docs/architecture.md` is the
//! map of this crate.

mod commands;
mod config;
mod diag;
mod driver;
mod elf;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod gc;
mod graph;
mod icf;
mod input;
mod merge;
mod order;
mod output;
mod par;
mod provenance;
mod script;
mod sys;
mod text;
mod trace;

pub use commands::run;
#[doc(hidden)]
pub use sys::Allocator;
