//! Exports and imports that came, went or changed their nature.

use crate::analysis::diff::findings::Cause;
use crate::analysis::diff::lists::{contrast, lacking};
use crate::analysis::wording;
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{DynamicSymbol, Image};

/// The names that both files have, but with another binding, type, visibility or version.
pub fn changed(what: &str, old: &[DynamicSymbol], new: &[DynamicSymbol]) -> Vec<Cause> {
    let in_b = natures_by_name(new);
    let mut causes = Vec::new();
    for (name, old) in &natures_by_name(old) {
        if let Some(new) = in_b.get(name)
            && old != new
        {
            let message = format!(
                "the {what} {} is {} in A, and {} in B",
                demangle(name),
                wording::list(old),
                wording::list(new)
            );
            causes.push(Cause::new("dynamic", message));
        }
    }
    causes
}

/// A name has a nature for each of its versions.
fn natures_by_name<'a>(symbols: &'a [DynamicSymbol]) -> par::Map<&'a [u8], Vec<&'a str>> {
    let mut by_name = par::Map::<_, Vec<&str>>::default();
    for symbol in symbols {
        by_name.entry(symbol.name).or_default().push(&symbol.nature);
    }
    for natures in by_name.values_mut() {
        natures.sort_unstable();
    }
    by_name
}

/// With `are_symbols_compared`, a function or a variable that only one file has is reported as such, and not here.
pub fn lone_exports(a: &Image, b: &Image, are_symbols_compared: bool) -> Option<String> {
    let mut lone = lone_names(&a.exports, &b.exports);
    if are_symbols_compared && lone.iter().any(|names| !names.is_empty()) {
        let [in_a, in_b] =
            [a, b].map(|image| par::Set::from_iter(image.symbols.iter().map(|symbol| symbol.name)));
        for names in &mut lone {
            names.retain(|name| in_a.contains(name) == in_b.contains(name));
        }
    }
    describe("exports", lone)
}

pub fn lone_imports(a: &Image, b: &Image) -> Option<String> {
    describe("imports", lone_names(&a.imports, &b.imports))
}

/// The names that only A has, and those that only B has.
fn lone_names<'a>(old: &[DynamicSymbol<'a>], new: &[DynamicSymbol<'a>]) -> [Vec<&'a [u8]>; 2] {
    let [old, new] = [old, new].map(|symbols| Vec::from_iter(symbols.iter().map(|symbol| symbol.name)));
    [lacking(&old, &new), lacking(&new, &old)]
}

fn describe(what: &str, lone: [Vec<&[u8]>; 2]) -> Option<String> {
    let [only_old, only_new] = lone.map(|names| Vec::from_iter(names.into_iter().map(demangle)));
    if only_old.is_empty() && only_new.is_empty() {
        return None;
    }
    Some(format!("among the {what}, {}", contrast(&only_old, &only_new)))
}
