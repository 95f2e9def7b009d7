//! The ELF format.

mod debug;
mod unwind;
