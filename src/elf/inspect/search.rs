//! Finds the symbols that match a pattern.

use object::elf;

use crate::base::ids::ParMap;
use crate::base::par;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::resolve::{Resolution, split_version};
use crate::elf::symbol::{SymbolFlags, SymbolId, Symbols};
use crate::inspect::pattern::Pattern;
use crate::passes::graph::FileId;

/// The definitions that match, by rising id. A library's definition counts only if an object mentions it.
pub fn linked_symbols(
    pattern: &Pattern,
    files: &FileList,
    resolution: &Resolution,
    symbols: &Symbols,
) -> Vec<SymbolId> {
    let in_file = |file: FileId| {
        let object = &files[file];
        let is_wanted = |&(index, id): &(usize, SymbolId)| {
            let symbol = &symbols[id];
            id == { symbol.definition }
                && !matches!(object.symbols[index].st_type(), elf::STT_SECTION | elf::STT_FILE)
                && (!object.is_library() || symbol.has_any(SymbolFlags::IN_OBJECT))
                && pattern.matches(split_version(object.symbol_name(index)).0)
        };
        symbols.spans.ids(file).enumerate().filter(is_wanted).map(|(_, id)| id).collect::<Vec<_>>()
    };
    let files: Vec<_> = files.indices().filter(|&id| resolution.loaded.contains(id)).collect();
    par::map(&files, |&file| in_file(file)).concat()
}

/// The definitions that match in libraries, and in the archive members that were not extracted.
pub fn offered_symbols(pattern: &Pattern, files: &FileList, resolution: &Resolution) -> Vec<(FileId, usize)> {
    let offered = files.par_map(|id, file| {
        let is_on_offer = file.is_library() || !resolution.loaded.contains(id);
        if !is_on_offer {
            return Vec::new();
        }
        let defined = file.globals().filter(|&index| file.symbol_place(index) != SymbolPlace::Undefined);
        let matching = defined.filter(|&index| pattern.matches(split_version(file.symbol_name(index)).0));
        matching.map(|index| (id, index)).collect()
    });
    offered.raw.concat()
}
