//! Data that every phase may read, and that depends on none.

pub mod format;
pub mod synthetic_section;
