//! C++ names as other linkers spell them, which is what `extern "C++"` patterns are written against.

use crate::diag::demangle;

pub fn binutils_spelling(name: &[u8]) -> String {
    demangle(name)
}
