//! Who defines and who uses each symbol: `--trace`, `-y` and `--cref`.

use crate::base::par::{self, KeyId, Map, Set};
use crate::base::text::ByteSlice;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::options::Config;
use crate::elf::program::Program;
use crate::elf::resolve::Resolution;
use crate::elf::symbol::{SymbolFlags, SymbolId, Symbols};
use crate::inspect::cross_references::CrossReferences;
use crate::passes::graph::{FileId, SectionId};

pub fn trace(config: &Config, files: &FileList, resolution: &Resolution) -> String {
    let options = &config.reports;
    let names = &resolution.names;
    let traced: Set<KeyId> =
        options.traced_symbols.iter().filter_map(|name| names.find(name.as_bytes())).collect();
    let mut text = String::new();
    for (id, file) in files.iter_enumerated().skip(1) {
        let input_id = file.input.id;
        let is_loaded = resolution.loaded.contains(id);
        if config.common.reports.loaded_files && is_loaded {
            text += &format!("{input_id}\n");
        }
        for (index, key_id) in file.globals().zip(&names.by_file[id].key_ids) {
            if !traced.contains(key_id) {
                continue;
            }
            let mention = match file.symbol_place(index) {
                SymbolPlace::Undefined if !is_loaded => continue,
                SymbolPlace::Undefined => "reference to",
                _ if !is_loaded => "lazy definition of",
                _ if file.is_library() => "shared definition of",
                SymbolPlace::Common => "common definition of",
                _ => "definition of",
            };
            text += &format!("{input_id}: {mention} {}\n", String::from_utf8_lossy(file.symbol_name(index)));
        }
    }
    text
}

/// As GNU ld prints it: the file that defines a symbol, and under that those that use it.
pub fn cross_references(program: &Program) -> String {
    let mut users: Map<SymbolId, Vec<FileId>> = Map::default();
    for id in program.objects() {
        for index in program.files[id].globals() {
            users.entry(program.symbols.of(id)[index].definition).or_default().push(id);
        }
    }
    let mut table = CrossReferences::default();
    for (symbol, users) in users {
        let is_defined = !program.symbols[symbol].has_any(SymbolFlags::UNDEFINED);
        let definer = if is_defined { Some(program.file_of(symbol)) } else { None };
        let files = definer.into_iter().chain(users.into_iter().filter(|&user| Some(user) != definer));
        table.add(program.spell(symbol), files.map(|file| program.files[file].input.id));
    }
    table.into_text()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    section: SectionId,
    offset: u64,
    symbol: SymbolId,
}

/// The named definitions in sections, sorted by section and offset.
pub fn by_section(symbols: &Symbols) -> Vec<Definition> {
    let mut definitions = Vec::new();
    for (id, symbol) in symbols.all.iter_enumerated() {
        if id == { symbol.definition }
            && !symbol.has_any(SymbolFlags::SECTION)
            && let Some(section) = symbol.section()
        {
            definitions.push(Definition { section, offset: symbol.value, symbol: id });
        }
    }
    par::sort(&mut definitions);
    definitions
}

pub fn in_section(definitions: &[Definition], section: SectionId) -> impl Iterator<Item = SymbolId> {
    let start = definitions.partition_point(|definition| definition.section < section);
    definitions[start..]
        .iter()
        .take_while(move |definition| definition.section == section)
        .map(|definition| definition.symbol)
}
