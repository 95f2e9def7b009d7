//! Mach-O's own notions, as plain data.

pub mod leb;
pub mod names;
pub mod relocation;
pub mod symbol;
pub mod trie;
pub mod version;
