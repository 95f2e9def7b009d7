//! `-r` and `--emit-relocs`: outputs that keep their relocations.
//!
//! Both are laid out like any other, except that with `-r` every section starts at address zero. All
//! that is particular to them then goes into an [`Appendix`] at the end of the file: the relocations,
//! the groups, and a symbol table and a section table that can describe those.

mod appendix;
mod groups;
mod relocations;
mod symbols;

pub use appendix::{Appendix, AppendixPart};
