//! The numbers of the streams. The format fixes the first four, and any others are found through those.

pub const INFO: usize = 1;
pub const TPI: usize = 2;
pub const DBI: usize = 3;
pub const IPI: usize = 4;
pub(super) const TPI_HASHES: usize = 5;
pub(super) const IPI_HASHES: usize = 6;
pub(super) const GLOBALS: usize = 7;
pub(super) const PUBLICS: usize = 8;
pub(super) const SYMBOL_RECORDS: usize = 9;
pub(super) const SECTION_HEADERS: usize = 10;
pub(super) const FIRST_MODULE: usize = 11;
pub(super) const NONE: u16 = 0xffff;
