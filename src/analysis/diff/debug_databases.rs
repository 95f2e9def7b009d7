//! Why two PDBs differ: a path, a source file, a type or a module.

use super::findings::{Cause, Findings, SORT_INPUTS};
use super::lists::{contrast, lacking, swapped};
use crate::analysis::wording;
use crate::base::par::Map;
use crate::base::text::{BString, ByteSlice};
use crate::inspect::debug_database::{DebugDatabase, Module};

const PATH_CURE: &str =
    "compile with -fdebug-compilation-dir=. and relative paths, or with -ffile-prefix-map";

/// The two files are not the same.
pub fn compare(a: &DebugDatabase, b: &DebugDatabase) -> Findings {
    let mut causes = Vec::new();
    let paths = unshared([a, b].map(|it| it.source_files.keys().collect()));
    causes.extend(
        paths.map(|paths| {
            Cause::new("debug-path", format!("among the source files, {paths}")).cure(PATH_CURE)
        }),
    );
    let strings = unshared([a, b].map(|it| it.build_words.iter().collect()));
    causes.extend(strings.map(|strings| {
        Cause::new("debug-path", format!("among the folders and flags of the tools, {strings}"))
            .cure(PATH_CURE)
    }));
    causes.extend(
        changed(&a.source_files, &b.source_files).map(|path| Cause::new("source", format!("{path} changed"))),
    );
    causes.extend(changed(&a.types, &b.types).map(|name| Cause::new("type", format!("{name} changed"))));
    causes
        .extend(unshared([a, b].map(|it| it.types.keys().collect())).map(|types| Cause::new("type", types)));

    let names = [a, b].map(|it| Vec::from_iter(it.modules.iter().map(|module| &module.name)));
    if let Some((first, second)) = swapped(&names[0], &names[1]) {
        let message = format!("{first} comes before {second} in A, and after it in B");
        causes.push(Cause::new("order", message).cure(SORT_INPUTS));
    }
    causes.extend(unshared(names).map(|modules| Cause::new("module", modules)));
    let pairs = changed_modules(a, b);
    causes.extend(pairs.iter().filter_map(|&(a, b)| functions(a, b)));

    let names = Vec::from_iter(pairs.iter().map(|(module, _)| module.name.to_string()));
    let records = (!names.is_empty()).then(|| format!("records changed in {}", wording::list(&names)));
    if !causes.is_empty() {
        return Findings { causes, effects: records.into_iter().collect(), untraced: Vec::new() };
    }
    let cause = records.map_or_else(
        || {
            Cause::new("debug-info", "no type, module or path differs".into())
                .cure("`held diff` on the two images says more")
        },
        |records| Cause::new("module", records),
    );
    Findings { causes: vec![cause], ..Findings::default() }
}

/// Says which items only one list has, if any.
fn unshared([a, b]: [Vec<&BString>; 2]) -> Option<String> {
    let quote = |items: Vec<&BString>| {
        Vec::from_iter(items.iter().map(|item| format!("\"{}\"", item.to_str_lossy())))
    };
    let [only_a, only_b] = [lacking(&a, &b), lacking(&b, &a)].map(quote);
    (!only_a.is_empty() || !only_b.is_empty()).then(|| contrast(&only_a, &only_b))
}

fn changed<'m, T: PartialEq>(
    a: &'m Map<BString, T>,
    b: &'m Map<BString, T>,
) -> impl Iterator<Item = &'m BString> {
    a.iter().filter(|&(name, old)| b.get(name).is_some_and(|new| new != old)).map(|(name, _)| name)
}

/// Modules of one name are paired in their order.
fn changed_modules<'m>(a: &'m DebugDatabase, b: &'m DebugDatabase) -> Vec<(&'m Module, &'m Module)> {
    let mut unpaired = Map::<_, Vec<_>>::default();
    for module in b.modules.iter().rev() {
        unpaired.entry(&module.name).or_default().push(module);
    }
    let pairs = a.modules.iter().filter_map(|old| Some((old, unpaired.get_mut(&old.name)?.pop()?)));
    pairs.filter(|(old, new)| old.hash != new.hash).collect()
}

fn functions(a: &Module, b: &Module) -> Option<Cause> {
    let resized = Vec::from_iter(changed(&a.functions, &b.functions).map(ToString::to_string));
    let resized = (!resized.is_empty()).then(|| format!("the size of {} changed", wording::list(&resized)));
    let findings =
        Vec::from_iter(resized.into_iter().chain(unshared([a, b].map(|it| it.functions.keys().collect()))));
    (!findings.is_empty()).then(|| Cause::new("module", format!("in {}, {}", a.name, findings.join("; "))))
}
