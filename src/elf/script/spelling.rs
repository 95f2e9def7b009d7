//! C++ names as other linkers spell them, which is what `extern "C++"` patterns are written against.

use crate::base::diag::{Dialect, demangle_as};

pub fn binutils_spelling(name: &[u8]) -> String {
    demangle_as(name, Dialect::Gnu)
}

/// GNU ld's spelling, and lld's if that is another: a script may have been written for either.
pub fn spellings(name: &[u8]) -> impl Iterator<Item = String> {
    let gnu = binutils_spelling(name);
    let llvm = Some(demangle_as(name, Dialect::Llvm)).filter(|llvm| *llvm != gnu && llvm.as_bytes() != name);
    std::iter::once(gnu).chain(llvm)
}
