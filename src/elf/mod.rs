//! The ELF format.

mod unwind;
