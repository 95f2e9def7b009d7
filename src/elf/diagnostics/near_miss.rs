//! Guesses what was meant by a symbol that nothing defines.

use crate::base::ids::ParMap;
use crate::demangle::demangle;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::elf::options::Config;
use crate::elf::symbol::{SymbolFlags, SymbolId, Symbols};

/// By the starts of their names, symbols that a common flag provides.
const LIBRARIES: [(&[&str], &str); 5] = [
    (
        &[
            "_ZSt",
            "_ZNSt",
            "_ZNKSt",
            "_ZNSo",
            "_Znw",
            "_Zna",
            "_Zdl",
            "_Zda",
            "_ZTVN10__cxxabiv1",
            "__cxa_",
            "__gxx_",
        ],
        "the C++ library: link with g++ or clang++, or pass -lstdc++",
    ),
    (
        &["__asan_", "__tsan_", "__ubsan_", "__msan_"],
        "a sanitizer's runtime: pass the same -fsanitize= to the link",
    ),
    (&["__gcov_", "llvm_gcda_", "__llvm_profile_"], "the coverage runtime: pass --coverage to the link"),
    (&["GOMP_", "omp_get_", "__kmpc_"], "the OpenMP runtime: pass -fopenmp to the link"),
    (&["__atomic_"], "the atomics library: pass -latomic"),
];
const MATH: [&str; 16] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log", "log2", "log10", "pow", "sqrt",
    "floor", "ceil", "fmod",
];

/// How a defined name differs from the wanted one. The likeliest mistakes come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    /// The same name, but not on offer.
    Unavailable,
    MissingExternC,
    NeedlessExternC,
    Signature,
    Spelling,
}

pub fn hint(config: &Config, files: &FileList, symbols: &Symbols, symbol: SymbolId) -> String {
    let name = symbols.name(files, symbol);
    let spelled = demangle(name);
    let misses = files.par_map(|id, file| {
        let (miss, index) = nearest_in(file, name, &spelled)?;
        Some((miss, id, index))
    });
    let nearest = misses.into_iter().flatten().min();
    match (nearest, usual_library(name)) {
        (Some((Miss::Unavailable, id, index)), _) => {
            let file = &files[id];
            let reason = if index < file.first_global {
                "only as a local symbol: is it static?"
            } else if symbols[symbol].has_any(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED) {
                "but a hidden or protected symbol must be in the output itself"
            } else if file.is_library() {
                "but not under the version that is asked for"
            } else {
                "but in a group of which another file's copy is kept"
            };
            format!("{} defines it, {reason}", file.input.id)
        }
        (_, Some(library)) => format!("it is in {library}"),
        (Some((miss, id, index)), None) => {
            let file = &files[id];
            let meant = config.spell(file.symbol_name(index));
            let suggestion = match miss {
                Miss::MissingExternC => format!("did you mean: extern \"C\" {meant}"),
                Miss::NeedlessExternC => format!("did you mean to declare {meant} as extern \"C\"?"),
                _ => format!("did you mean: {meant}"),
            };
            format!("{suggestion}\ndefined in {}", file.input.id)
        }
        (None, None) if name.starts_with(b"_ZTV") => {
            "a vtable is emitted with the class's first virtual function that is not inline: is that defined?"
                .into()
        }
        (None, None) => String::new(),
    }
}

/// The library that defines a name, and how to link it, if the name is a well-known one.
fn usual_library(name: &[u8]) -> Option<&'static str> {
    let name = String::from_utf8_lossy(name);
    for (starts, library) in LIBRARIES {
        if starts.iter().any(|start| name.starts_with(start)) {
            return Some(library);
        }
    }
    let for_doubles = name.strip_suffix('f').unwrap_or(&name);
    if MATH.contains(&for_doubles) { Some("the math library: pass -lm") } else { None }
}

/// The file's definition that is most like `wanted`, with its index. A local one counts only if it has that very name.
fn nearest_in(file: &File, wanted: &[u8], spelled: &str) -> Option<(Miss, usize)> {
    let defined = (1..file.symbols.len()).filter(|&index| file.symbol_place(index) != SymbolPlace::Undefined);
    let candidates = defined.filter(|&index| index >= file.first_global || file.symbol_name(index) == wanted);
    let misses = candidates.filter_map(|index| {
        let miss = compare(wanted, spelled, file.symbol_name(index))?;
        Some((miss, index))
    });
    misses.min()
}

/// `spelled` is `wanted`, demangled. Demangling is slow, so `found` gets that far only if the names start alike.
fn compare(wanted: &[u8], spelled: &str, found: &[u8]) -> Option<Miss> {
    /// A mangled function outside any namespace has `_Z` and a length before its name.
    const LONGEST_MANGLED_PREFIX: usize = 5;
    if wanted == found {
        return Some(Miss::Unavailable);
    }
    let shared = wanted.iter().zip(found).take_while(|(a, b)| a == b).count();
    let wanted_is_mangled = wanted.starts_with(b"_Z");
    let found_is_mangled = found.starts_with(b"_Z");
    if wanted_is_mangled
        && !found_is_mangled
        && spelled.as_bytes().strip_prefix(found).is_some_and(|rest| rest.starts_with(b"("))
    {
        return Some(Miss::MissingExternC);
    }
    if !wanted_is_mangled
        && found_is_mangled
        && memchr::memmem::find(found, wanted).is_some_and(|at| at <= LONGEST_MANGLED_PREFIX)
        && function_name(&demangle(found)) == Some(spelled)
    {
        return Some(Miss::NeedlessExternC);
    }
    if wanted_is_mangled
        && found_is_mangled
        && let Some(function) = function_name(spelled)
        && shared >= function.len()
        && function_name(&demangle(found)) == Some(function)
    {
        return Some(Miss::Signature);
    }
    let has_slip = wanted.len() > 2 && is_one_slip(&wanted[shared..], &found[shared..]);
    if has_slip || wanted.eq_ignore_ascii_case(found) { Some(Miss::Spelling) } else { None }
}

/// What comes before the parameters of a demangled function.
fn function_name(spelled: &str) -> Option<&str> {
    let (name, _) = spelled.split_once('(')?;
    Some(name)
}

/// Whether two names that differ in their first bytes differ by one byte changed, added or swapped.
/// This sees every symbol of the link, as bytes. `strsim` takes text, and quadratic time for each pair.
fn is_one_slip(a: &[u8], b: &[u8]) -> bool {
    let is_swap = matches!((a, b), ([a0, a1, a @ ..], [b0, b1, b @ ..]) if (a0, a1, a) == (b1, b0, b));
    let is_changed = a.get(1..) == b.get(1..);
    let is_added = a.get(1..) == Some(b) || b.get(1..) == Some(a);
    is_swap || is_changed || is_added
}
