//! Symbol names as their programmers wrote them.

mod microsoft_size;
mod node;
mod operators;
mod parse;
mod print;

use msvc_demangler::DemangleFlags;

/// Whose spelling of C++ to follow. They differ in spaces, lambdas and expressions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// GNU ld's spelling, which `c++filt --no-verbose` prints.
    Gnu,
    /// lld's spelling, which `llvm-cxxfilt` prints.
    Llvm,
}

#[derive(Debug, PartialEq)]
pub enum Spelling {
    Whole(String),
    /// The name is too long or too deep to spell, but its spelling starts with this.
    Start(String),
}

/// The C++ or Rust spelling of `name`, or `name` itself if it is not mangled or is past the limits.
pub fn demangle(name: &[u8]) -> String {
    match spell(name, Dialect::Gnu) {
        Spelling::Whole(spelling) => spelling,
        Spelling::Start(_) => String::from_utf8_lossy(name).into_owned(),
    }
}

/// A name that is not mangled is its own spelling.
pub fn spell(name: &[u8], dialect: Dialect) -> Spelling {
    let text = String::from_utf8_lossy(name);
    if let Some(spelling) = rust(&text).or_else(|| microsoft(&text, DemangleFlags::llvm())) {
        return Spelling::Whole(spelling);
    }
    cpp(&text, dialect).unwrap_or_else(|| Spelling::Whole(text.into_owned()))
}

/// For a name of Microsoft's ABI, whose full spelling starts with a type: the qualified name alone.
pub fn demangle_name(name: &[u8]) -> Option<String> {
    microsoft(str::from_utf8(name).ok()?, DemangleFlags::NAME_ONLY)
}

/// Microsoft's compiler hashes any name that would be longer, and the crate recurses as deep as a name is long.
const LONGEST_MICROSOFT_NAME: usize = 4096;
/// The crate copies whatever a name refers back to, so its time and memory follow this size.
const LARGEST_MICROSOFT_EXPANSION: usize = 64 << 10;

fn microsoft(name: &str, flags: DemangleFlags) -> Option<String> {
    if !name.starts_with('?') || name.len() > LONGEST_MICROSOFT_NAME {
        return None;
    }
    if microsoft_size::expanded_size(name.as_bytes()) > LARGEST_MICROSOFT_EXPANSION {
        return None;
    }
    msvc_demangler::demangle(name, flags).ok()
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
fn cpp(name: &str, dialect: Dialect) -> Option<Spelling> {
    let name = name.strip_prefix("_Z")?;
    match cpp_within(name, dialect, USUAL_DEPTH) {
        Some(Spelling::Start(start)) => {
            cpp_on_deep_stack(name, dialect).unwrap_or(Some(Spelling::Start(start)))
        }
        spelling => spelling,
    }
}

/// Fails if no thread can be started.
fn cpp_on_deep_stack(name: &str, dialect: Dialect) -> std::io::Result<Option<Spelling>> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(DEEP_STACK_SIZE);
        let thread = builder.spawn_scoped(scope, || cpp_within(name, dialect, GREATEST_DEPTH))?;
        Ok(thread.join().expect("demangling does not panic"))
    })
}

/// This many rules within each other fit in a worker's stack, even in an unoptimised build. The rare name that is
/// deeper gets a thread of its own.
const USUAL_DEPTH: usize = 256;
const GREATEST_DEPTH: usize = 8192;
const DEEP_STACK_SIZE: usize = 128 << 20;

fn cpp_within(name: &str, dialect: Dialect, depth: usize) -> Option<Spelling> {
    match parse::parse(name, dialect, depth) {
        // Printing takes more steps for a level than parsing does.
        Ok((nodes, root)) => print::print(&nodes, root, dialect, depth + depth / 2),
        Err(parse::Failure::TooDeep) => Some(Spelling::Start(String::new())),
        Err(parse::Failure::Malformed) => None,
    }
}
