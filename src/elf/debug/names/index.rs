//! One name index, as plain data.

use gimli::{DwForm, DwIdx};

pub const VERSION: u16 = 5;

pub struct Index<'a> {
    /// Offsets in `.debug_info`.
    pub compile_units: Vec<u32>,
    pub local_type_units: Vec<u32>,
    /// The signatures of the type units in `.dwo` files. Entries number these after the local ones.
    pub foreign_type_units: Vec<u64>,
    pub augmentation: &'a [u8],
    pub names: Vec<Name<'a>>,
}

pub struct Name<'a> {
    pub text: &'a [u8],
    /// The offset of the text in `.debug_str`.
    pub text_offset: u32,
    pub hash: u32,
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    /// The offset in its index's pool of entries, by which a child names its parent.
    pub offset: u32,
    pub tag: u64,
    pub compile_unit: Option<u32>,
    pub type_unit: Option<u32>,
    pub parent: Option<u32>,
    /// The attributes that merging leaves as they are.
    pub others: Vec<(DwIdx, DwForm, &'a [u8])>,
}
