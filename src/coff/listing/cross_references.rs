//! `--cref`: the file that defines each symbol, and under that those that use it.

use crate::base::par::Map;
use crate::coff::program::Program;
use crate::coff::symbol::SymbolId;
use crate::inspect::cross_references::CrossReferences;
use crate::passes::graph::FileId;

pub fn cross_references(program: &Program) -> String {
    let mut mentions = Map::<SymbolId, Vec<FileId>>::default();
    for &id in &program.file_order {
        for &symbol in program.files[id].symbol_ids.iter().filter(|&&symbol| symbol != SymbolId::LOCAL) {
            mentions.entry(symbol).or_default().push(id);
        }
    }
    mentions.sort_by_cached_key(|&symbol, _| program.names.texts[symbol]);
    let libraries = Map::from_iter(program.imports.iter().map(|import| (&**import.symbol, import.source)));
    let mut table = CrossReferences::default();
    for (symbol, mut files) in mentions {
        let name = program.names.texts[symbol];
        let definer = program.lookup().definer(symbol);
        let first = match definer {
            FileId::INTERNAL => libraries.get(name.strip_prefix(b"__imp_").unwrap_or(name)).copied(),
            file => Some(program.files[file].object.id),
        };
        files.retain(|&file| file != definer);
        table.add(
            program.spell(symbol),
            first.into_iter().chain(files.iter().map(|&file| program.files[file].object.id)),
        );
    }
    table.into_text()
}
