//! Completes a report with the names that only the file's own symbol tables have, such as those that the linker defines.

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::base::par;
use crate::base::text::ByteSlice;
use crate::inspect::sizes::{Contribution, Sizes, is_assembler_label};

/// The added names get no bytes, and count for `source`.
pub fn add_missing(sizes: &mut Sizes, output: &[u8], source: Option<usize>) {
    // A flat binary has no names.
    let Ok(file) = object::File::parse(output) else { return };
    let names = sizes.contributions.iter().map(|contribution| &*contribution.name);
    let aliases = sizes.aliases.iter().map(|&(_, alias)| alias);
    let mut known = par::Set::from_iter(names.chain(aliases).map(without_version));
    let section_indices = par::Map::from_iter(sizes.sections.iter().map(String::as_str).zip(0..));
    let mut missing = Vec::new();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let name = symbol.name_bytes().unwrap_or_default();
        if symbol.kind() == SymbolKind::File
            || is_assembler_label(name)
            || !known.insert(without_version(name))
        {
            continue;
        }
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let index = section.and_then(|section| section_indices.get(section.name().ok()?).copied());
        missing.push(Contribution {
            name: name.to_vec().into(),
            source,
            // The last section stands for none.
            section: index.unwrap_or(sizes.sections.len() - 1),
            is_imported: symbol.is_undefined(),
            ..Contribution::default()
        });
    }
    sizes.contributions.append(&mut missing);
}

/// Microsoft's mangled names begin with `?`, and their `@` marks no version.
fn without_version(name: &[u8]) -> &[u8] {
    match name.split_once_str("@") {
        Some((bare, _)) if !bare.is_empty() && !bare.contains(&b'?') => bare,
        _ => name,
    }
}
