//! The symbol table, which is for tools: dyld reads only the trie and the fixups. It has the local symbols and the
//! debug map, then the exports, and then the imports. The *indirect* table says which symbol each stub and slot is for.

use std::ops::Range;

use object::LittleEndian as LE;
use object::macho::*;
use xxhash_rust::xxh3::xxh3_64;

use super::debug_map::{self, DebugPaths};
use super::nlist::Entry;
use crate::base::ids::ParMap;
use crate::base::par::{self, Map};
use crate::macho::file::is_external;
use crate::macho::layout::{OutputBody, Placed};
use crate::macho::model::symbol::{Definition, SymbolFlags, SymbolId, Target};
use crate::macho::program::{Content, File};
use crate::macho::symbol_map;
use crate::passes::graph::FileId;

/// ld64 starts the strings so. The second is the empty name.
const FIRST_STRINGS: &[u8] = b" \0";

#[derive(Default)]
pub struct SymbolTable<'a> {
    entries: Vec<Entry<'a>>,
    pub local_count: usize,
    pub export_count: usize,
    pub import_count: usize,
    name_offsets: Vec<u32>,
    /// The entries that are the first with their names, which lie in this order among the strings.
    named: Vec<u32>,
    pub strings_size: u64,
    /// The index of each name that has a stub or a slot.
    indices: Map<SymbolId, u32>,
}

impl<'a> SymbolTable<'a> {
    /// `exported` are sorted by name.
    pub fn new(placed: &Placed<'_, 'a>, exported: &[SymbolId], debug_paths: &DebugPaths<'a>) -> Self {
        let Placed { program, slots, .. } = placed;
        let of_files = program.files.par_map(|id, file| {
            let mut entries = local_entries(placed, id, file);
            debug_map::add_object(placed, id, debug_paths, &mut entries);
            entries
        });
        let mut table = Self { entries: debug_map::swift_modules(debug_paths), ..Self::default() };
        table
            .entries
            .reserve(of_files.iter().map(Vec::len).sum::<usize>() + exported.len() + slots.imports.len());
        for entries in of_files {
            table.entries.extend(entries);
        }
        table.local_count = table.entries.len();
        for &id in exported.iter().filter(|&&id| !program.symbols[id].is_imported()) {
            table.push_name(placed, id, defined_entry(placed, id));
        }
        table.export_count = table.entries.len() - table.local_count;
        let mut imports = slots.imports.clone();
        imports.sort_by_key(|&id| program.names.texts[id]);
        for &id in &imports {
            table.push_name(placed, id, import_entry(placed, id));
        }
        table.import_count = imports.len();
        table.place_names();
        table
    }

    fn push_name(&mut self, placed: &Placed, id: SymbolId, entry: Entry<'a>) {
        if placed.program.symbols[id].has(SymbolFlags::BOUND) {
            self.indices.insert(id, self.entries.len() as u32);
        }
        self.entries.push(entry);
    }

    /// Equal names share their bytes. The debug map repeats each name, and local ones recur from object to object.
    fn place_names(&mut self) {
        let entries = &self.entries;
        let firsts = par::first_equal(
            entries.len(),
            |at| xxh3_64(entries[at].name),
            |a, b| entries[a].name == entries[b].name,
        );
        let mut size = FIRST_STRINGS.len() as u64;
        self.name_offsets.reserve(entries.len());
        for ((entry, first), index) in entries.iter().zip(firsts).zip(0..) {
            if entry.name.is_empty() {
                self.name_offsets.push(1);
            } else if first < index {
                self.name_offsets.push(self.name_offsets[first as usize]);
            } else {
                self.name_offsets.push(size as u32);
                self.named.push(index);
                size += entry.name.len() as u64 + 1;
            }
        }
        self.strings_size = size;
    }

    pub fn records_size(&self) -> u64 {
        (Entry::SIZE * self.entries.len()) as u64
    }

    /// Gives `put` the records that have bytes in `range` of their table, each with its offset there.
    pub fn write_records(&self, range: Range<u64>, mut put: impl FnMut(u64, &[u8])) {
        for index in range.start as usize / Entry::SIZE..(range.end as usize).div_ceil(Entry::SIZE) {
            put((index * Entry::SIZE) as u64, &self.entries[index].encode(self.name_offsets[index]));
        }
    }

    /// The same for the strings, without their zeros.
    pub fn write_strings(&self, range: Range<u64>, mut put: impl FnMut(u64, &[u8])) {
        put(0, FIRST_STRINGS);
        let offset = |index: u32| u64::from(self.name_offsets[index as usize]);
        let first = self.named.partition_point(|&index| offset(index) <= range.start).saturating_sub(1);
        for &index in self.named[first..].iter().take_while(|&&index| offset(index) < range.end) {
            put(offset(index), self.entries[index as usize].name);
        }
    }

    /// The sections' entries follow each other in the sections' order.
    pub fn indirect_symbols(&self, placed: &Placed) -> Vec<u8> {
        let slots = placed.slots;
        let mut indices = Vec::new();
        for section in &placed.layout.sections {
            match section.body {
                OutputBody::Stubs => indices.extend(slots.stubs.iter().map(|id| self.indices[id])),
                OutputBody::LazyPointers => indices.extend(slots.lazy.iter().map(|id| self.indices[id])),
                OutputBody::Got => indices.extend(slots.got.iter().map(|target| match target {
                    Target::Name(id) => self.indices[id],
                    Target::Absolute(_) => INDIRECT_SYMBOL_LOCAL | INDIRECT_SYMBOL_ABS,
                    _ => INDIRECT_SYMBOL_LOCAL,
                })),
                _ => {}
            }
        }
        indices.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// A file's local symbols, and the external ones that it defines and the output does not export.
fn local_entries<'a>(placed: &Placed<'_, 'a>, id: FileId, file: &File<'a>) -> Vec<Entry<'a>> {
    let Placed { program, selection, layout, .. } = placed;
    let mut entries = Vec::new();
    if program.config.debug.no_locals {
        return entries;
    }
    for symbol in
        symbol_map::locals(program, id, file).filter(|symbol| selection.live.contains(symbol.location.atom))
    {
        entries.push(Entry::at(layout, symbol.name, N_SECT, symbol.location));
    }
    for symbol in file.object.symbols {
        if symbol.n_type == N_ABS && !is_external(symbol) && !file.object.is_private_label(symbol) {
            entries.push(Entry {
                name: file.object.symbol_name(symbol),
                kind: N_ABS,
                value: symbol.n_value.get(LE),
                ..Entry::default()
            });
        }
    }
    let mut add_if_hidden = |name: SymbolId| {
        let symbol = &program.symbols[name];
        let is_present = match symbol.definition {
            Definition::Place(location) => {
                selection.live.contains(location.atom)
                    && program.section_of(location.atom).content != Content::Dropped
            }
            Definition::Absolute(_) => true,
            _ => false,
        };
        if is_present && !symbol.has(SymbolFlags::EXPORTED) {
            entries.push(defined_entry(placed, name));
        }
    };
    if id == FileId::INTERNAL {
        for name in program.symbols.indices().filter(|&name| program.symbols[name].file == id) {
            add_if_hidden(name);
        }
    }
    for global in &file.globals {
        if (program.symbols[global.id].file, program.symbols[global.id].index) == (id, global.index) {
            add_if_hidden(global.id);
        }
    }
    entries.retain(|entry| program.config.keeps_local(entry.name.into()));
    entries
}

fn defined_entry<'a>(placed: &Placed<'_, 'a>, id: SymbolId) -> Entry<'a> {
    let symbol = &placed.program.symbols[id];
    let name = placed.program.names.texts[id];
    let is_exported = symbol.has(SymbolFlags::EXPORTED);
    let scope = if is_exported { N_EXT } else { N_PEXT };
    let mut entry = match symbol.definition {
        Definition::Place(location) => Entry::at(placed.layout, name, N_SECT | scope, location),
        Definition::Absolute(value) => {
            Entry { name, kind: N_ABS | scope, value: u64::from_le_bytes(value), ..Entry::default() }
        }
        _ => unreachable!("the output defines it"),
    };
    if is_exported && symbol.has(SymbolFlags::WEAK) {
        entry.description |= N_WEAK_DEF;
    }
    if symbol.has(SymbolFlags::REFERENCED_DYNAMICALLY) {
        entry.description |= REFERENCED_DYNAMICALLY;
    }
    entry
}

fn import_entry<'a>(placed: &Placed<'_, 'a>, id: SymbolId) -> Entry<'a> {
    let program = placed.program;
    let ordinal = match placed.slots.dylibs.ordinal(program, id) {
        ordinal if ordinal == i32::from(BIND_SPECIAL_DYLIB_MAIN_EXECUTABLE) => EXECUTABLE_ORDINAL,
        ordinal if (1..=MAX_LIBRARY_ORDINAL.into()).contains(&ordinal) => ordinal as u8,
        _ => DYNAMIC_LOOKUP_ORDINAL,
    };
    let mut description = u16::from(ordinal) << 8;
    if program.symbols[id].has(SymbolFlags::WEAK) {
        description |= N_REF_TO_WEAK;
    }
    if program.is_weak_import(id) {
        description |= N_WEAK_REF;
    }
    Entry { name: program.names.texts[id], kind: N_UNDF | N_EXT, description, ..Entry::default() }
}
