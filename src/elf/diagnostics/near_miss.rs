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

/// The likeliest first.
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
    let best_in = |file: &File| {
        let defined =
            (1..file.symbols.len()).filter(|&index| file.symbol_place(index) != SymbolPlace::Undefined);
        let candidates =
            defined.filter(|&index| index >= file.first_global || file.symbol_name(index) == name);
        candidates.filter_map(|index| Some((compare(name, &spelled, file.symbol_name(index))?, index))).min()
    };
    let misses = files.par_map(|id, file| best_in(file).map(|(miss, index)| (miss, id, index)));
    let text = String::from_utf8_lossy(name);
    let library = LIBRARIES
        .iter()
        .find(|(starts, _)| starts.iter().any(|start| text.starts_with(start)))
        .map(|&(_, library)| library);
    let library = library
        .or(MATH.contains(&text.strip_suffix('f').unwrap_or(&text)).then_some("the math library: pass -lm"));

    match (misses.into_iter().flatten().min(), library) {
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
            let meant = config.spell(files[id].symbol_name(index));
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

fn compare(wanted: &[u8], spelled: &str, found: &[u8]) -> Option<Miss> {
    let function = |spelled: &str| spelled.split_once('(').map(|(function, _)| function.to_owned());
    // Demangling is slow, so only names that start alike get that far.
    let shared = wanted.iter().zip(found).take_while(|(a, b)| a == b).count();
    match (wanted.starts_with(b"_Z"), found.starts_with(b"_Z")) {
        _ if wanted == found => Some(Miss::Unavailable),
        (true, false)
            if spelled.as_bytes().strip_prefix(found).is_some_and(|rest| rest.starts_with(b"(")) =>
        {
            Some(Miss::MissingExternC)
        }
        (false, true)
            if memchr::memmem::find(found, wanted).is_some_and(|at| at <= 5)
                && function(&demangle(found)).as_deref() == Some(spelled) =>
        {
            Some(Miss::NeedlessExternC)
        }
        (true, true)
            if shared >= function(spelled).map_or(usize::MAX, |name| name.len())
                && function(&demangle(found)) == function(spelled) =>
        {
            Some(Miss::Signature)
        }
        _ if wanted.eq_ignore_ascii_case(found)
            || (wanted.len() > 2 && is_one_slip(&wanted[shared..], &found[shared..])) =>
        {
            Some(Miss::Spelling)
        }
        _ => None,
    }
}

/// Whether two names that differ in their first bytes differ by one byte changed, added or swapped.
/// This sees every symbol of the link, as bytes. `strsim` takes text, and quadratic time for each pair.
fn is_one_slip(a: &[u8], b: &[u8]) -> bool {
    let is_swap = matches!((a, b), ([a0, a1, a @ ..], [b0, b1, b @ ..]) if (a0, a1, a) == (b1, b0, b));
    is_swap || a.get(1..) == b.get(1..) || a.get(1..) == Some(b) || b.get(1..) == Some(a)
}
