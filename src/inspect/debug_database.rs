//! A PDB from any linker, as plain lists that do not depend on addresses or type indices.

use crate::base::par::Map;
use crate::base::text::BString;

#[derive(Default)]
pub struct DebugDatabase {
    /// The hashes of the definitions of each class, union and enumeration.
    pub types: Map<BString, Vec<u128>>,
    /// In link order.
    pub modules: Vec<Module>,
    /// Each source file's checksums.
    pub source_files: Map<BString, Vec<Vec<u8>>>,
    /// What compilers and the linker say of their runs: folders, their own paths, and flags.
    pub build_words: Vec<BString>,
}

pub struct Module {
    pub name: BString,
    /// The size of each function.
    pub functions: Map<BString, u32>,
    /// A hash of its records as they are stored.
    pub hash: u64,
}
