//! C++ names as other linkers spell them, which is what `extern "C++"` patterns are written against.

use crate::demangle::{Dialect, Spelling, spell};

/// GNU ld's spelling, and lld's if that is another: a script may have been written for either.
pub fn spellings(name: &[u8]) -> impl Iterator<Item = Spelling> {
    let gnu = spell(name, Dialect::Gnu);
    let llvm = spell(name, Dialect::Llvm);
    let is_another = llvm != gnu && !matches!(&llvm, Spelling::Whole(text) if text.as_bytes() == name);
    let other = if is_another { Some(llvm) } else { None };
    std::iter::once(gnu).chain(other)
}
