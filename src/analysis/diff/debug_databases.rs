//! Why two PDBs differ: a path, a source file, a type or a module.

use super::findings::{Cause, Findings, SORT_INPUTS};
use super::lists::{contrast, describe_swap, lacking, pair_by_key, swapped};
use crate::analysis::wording;
use crate::base::par::Map;
use crate::base::text::{BString, ByteSlice};
use crate::inspect::debug_database::{DebugDatabase, Module};

const PATH_CURE: &str =
    "compile with -fdebug-compilation-dir=. and relative paths, or with -ffile-prefix-map";

/// The files' bytes are known to differ.
pub fn compare(a: &DebugDatabase, b: &DebugDatabase) -> Findings {
    let mut causes = Vec::new();
    if let Some(paths) = unshared(a.source_files.keys(), b.source_files.keys()) {
        causes.push(Cause::new("debug-path", format!("among the source files, {paths}")).cure(PATH_CURE));
    }
    if let Some(words) = unshared(&a.build_words, &b.build_words) {
        let message = format!("among the folders and flags of the tools, {words}");
        causes.push(Cause::new("debug-path", message).cure(PATH_CURE));
    }
    for path in changed(&a.source_files, &b.source_files) {
        causes.push(Cause::new("source", format!("{path} changed")));
    }
    for name in changed(&a.types, &b.types) {
        causes.push(Cause::new("type", format!("{name} changed")));
    }
    if let Some(types) = unshared(a.types.keys(), b.types.keys()) {
        causes.push(Cause::new("type", types));
    }

    let old_modules: Vec<_> = a.modules.iter().map(|module| &module.name).collect();
    let new_modules: Vec<_> = b.modules.iter().map(|module| &module.name).collect();
    if let Some((first, second)) = swapped(&old_modules, &new_modules) {
        causes.push(Cause::new("order", describe_swap(first, second)).cure(SORT_INPUTS));
    }
    if let Some(modules) = unshared(old_modules, new_modules) {
        causes.push(Cause::new("module", modules));
    }
    let mut changed_names = Vec::new();
    for (old, new) in changed_modules(a, b) {
        causes.extend(changed_functions(old, new));
        changed_names.push(old.name.to_string());
    }

    let mut effects = Vec::new();
    if !changed_names.is_empty() {
        let records = format!("records changed in {}", wording::list(&changed_names));
        if causes.is_empty() {
            causes.push(Cause::new("module", records));
        } else {
            effects.push(records);
        }
    }
    if causes.is_empty() {
        let cause = Cause::new("debug-info", "no type, module or path differs".into());
        causes.push(cause.cure("`held diff` on the two images says more"));
    }
    Findings { causes, effects, untraced: Vec::new() }
}

/// Says which items only one list has, if any.
fn unshared<'a>(
    a: impl IntoIterator<Item = &'a BString>,
    b: impl IntoIterator<Item = &'a BString>,
) -> Option<String> {
    let a = Vec::from_iter(a);
    let b = Vec::from_iter(b);
    let only_a = quoted(&lacking(&a, &b));
    let only_b = quoted(&lacking(&b, &a));
    if only_a.is_empty() && only_b.is_empty() {
        return None;
    }
    Some(contrast(&only_a, &only_b))
}

fn quoted(items: &[&BString]) -> Vec<String> {
    items.iter().map(|item| format!("\"{}\"", item.to_str_lossy())).collect()
}

/// The names that both maps have, with different values.
fn changed<'m, T: PartialEq>(
    a: &'m Map<BString, T>,
    b: &'m Map<BString, T>,
) -> impl Iterator<Item = &'m BString> {
    a.iter().filter(|&(name, old)| b.get(name).is_some_and(|new| new != old)).map(|(name, _)| name)
}

/// Modules of one name are paired in their order.
fn changed_modules<'m>(a: &'m DebugDatabase, b: &'m DebugDatabase) -> Vec<(&'m Module, &'m Module)> {
    let [old_names, new_names] =
        [a, b].map(|database| Vec::from_iter(database.modules.iter().map(|module| &module.name)));
    let pairs = pair_by_key(&old_names, &new_names).pairs.into_iter();
    pairs
        .map(|[old, new]| (&a.modules[old], &b.modules[new]))
        .filter(|(old, new)| old.hash != new.hash)
        .collect()
}

fn changed_functions(a: &Module, b: &Module) -> Option<Cause> {
    let mut findings = Vec::new();
    let resized: Vec<_> = changed(&a.functions, &b.functions).map(ToString::to_string).collect();
    if !resized.is_empty() {
        findings.push(format!("the size of {} changed", wording::list(&resized)));
    }
    findings.extend(unshared(a.functions.keys(), b.functions.keys()));
    if findings.is_empty() {
        return None;
    }
    Some(Cause::new("module", format!("in {}, {}", a.name, findings.join("; "))))
}
