//! Data that every phase may read, and that depends on none.

pub mod elf_class;
pub mod format;
pub mod offset_map;
pub mod record;
pub mod section_address;
pub mod section_table;
pub mod synthetic_section;
pub mod widen;
