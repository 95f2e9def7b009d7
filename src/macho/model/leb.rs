//! The numbers of varying length that dyld's tables use.

use gimli::leb128::write;

pub fn push_unsigned(out: &mut Vec<u8>, number: u64) {
    write::unsigned(out, number).expect("a vector takes any byte");
}

pub fn push_signed(out: &mut Vec<u8>, number: i64) {
    write::signed(out, number).expect("a vector takes any byte");
}

pub use write::uleb128_size as unsigned_size;
