//! Symbol names as their programmers wrote them.

mod node;
mod operators;
mod parse;
mod print;

use msvc_demangler::DemangleFlags;

/// Whose spelling of C++ to follow. They differ in spaces, lambdas and expressions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// That of GNU ld, which `c++filt --no-verbose` prints.
    Gnu,
    /// That of lld, which `llvm-cxxfilt` prints.
    Llvm,
}

/// The C++ or Rust spelling of `name`, or `name` itself if it is not mangled.
pub fn demangle(name: &[u8]) -> String {
    demangle_as(name, Dialect::Gnu)
}

pub fn demangle_as(name: &[u8], dialect: Dialect) -> String {
    let text = String::from_utf8_lossy(name);
    rust(&text)
        .or_else(|| cpp(&text, dialect))
        .or_else(|| microsoft(&text, DemangleFlags::llvm()))
        .unwrap_or_else(|| text.into_owned())
}

/// For a name of Microsoft's ABI, whose full spelling starts with a type: the qualified name alone.
pub fn demangle_name(name: &[u8]) -> Option<String> {
    microsoft(str::from_utf8(name).ok()?, DemangleFlags::NAME_ONLY)
}

/// Microsoft's compiler hashes any name that would be longer, and the crate recurses as deep as a name is long.
const LONGEST_MICROSOFT_NAME: usize = 4096;

fn microsoft(name: &str, flags: DemangleFlags) -> Option<String> {
    let is_mangled = name.starts_with('?') && name.len() <= LONGEST_MICROSOFT_NAME;
    is_mangled.then(|| msvc_demangler::demangle(name, flags).ok())?
}

fn rust(name: &str) -> Option<String> {
    if !name.starts_with("_R") && !is_legacy_rust(name) {
        return None;
    }
    let demangled = rustc_demangle::try_demangle(name).ok()?;
    Some(format!("{demangled:#}"))
}

/// Rust's legacy scheme is a subset of C++'s: only the trailing hash tells them apart.
fn is_legacy_rust(name: &str) -> bool {
    let starts_with_hash =
        |rest: &[u8]| rest.get(16) == Some(&b'E') && rest[..16].iter().all(u8::is_ascii_hexdigit);
    name.starts_with("_ZN") && name.split("17h").skip(1).any(|rest| starts_with_hash(rest.as_bytes()))
}

/// Follows the Itanium C++ ABI's chapter on mangling.
fn cpp(name: &str, dialect: Dialect) -> Option<String> {
    let (nodes, root) = parse::parse(name.strip_prefix("_Z")?, dialect)?;
    print::print(&nodes, root, dialect)
}
