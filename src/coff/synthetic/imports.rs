//! The import tables, by which the loader connects an image to its DLLs.
//!
//! Code never holds the address of a DLL's function. It reads that from a *slot* of the import address table (IAT),
//! which the loader fills when the program starts. So the loader writes one small table, and no code. A slot's symbol
//! is `__imp_NAME`. Code that was compiled without `__declspec(dllimport)` calls `NAME`, and for it the linker makes
//! a *thunk* of that name, which jumps through the slot.
//!
//! By convention each part has a numbered section, so that those of objects
//! fall into place beside these:
//!
//! | Section | Holds |
//! |---|---|
//! | `.idata$2` | a descriptor for each DLL; `$3` has the null one that ends them |
//! | `.idata$4` | each DLL's lookup table: what to import, by name or by ordinal |
//! | `.idata$5` | the IAT, which starts as a copy of that, and which the loader overwrites |
//! | `.idata$6`, `$7` | the names of the imports, and of the DLLs |

use object::pe;

use crate::base::par::Map;
use crate::coff::file::ImportName;
use crate::coff::program::{Additions, Program, SectionBuilder};
use crate::coff::section::{CODE, READ_ONLY};
use crate::coff::select::mark::Marks;
use crate::coff::symbol::{Definition, ImportId, Location};

/// Where the slots and thunks of the imports in use have gone.
#[derive(Default)]
pub struct ImportPlaces {
    slots: Map<ImportId, Location>,
    thunks: Map<ImportId, Location>,
}

impl ImportPlaces {
    /// Takes the next place in `table` for the import's slot, and adds its thunk if that is used.
    pub fn add(&mut self, id: ImportId, marks: &Marks, table: &SectionBuilder, thunks: &mut SectionBuilder) {
        self.slots.insert(id, table.end());
        if marks.uses_thunk(id) {
            self.thunks.insert(id, thunks.end());
            thunks.machine.put_import_thunk(thunks, table.here());
        }
    }

    /// Lets the names of the imports stand for their places.
    pub fn define_symbols(self, program: &Program, additions: &mut Additions) {
        for (symbol, definition) in program.definitions.iter_enumerated() {
            let place = match definition {
                Definition::ImportAddress(id) => self.slots.get(id),
                Definition::ImportThunk(id) => self.thunks.get(id),
                _ => None,
            };
            if let Some(&location) = place {
                additions.define(symbol, Definition::Section(location));
            }
        }
    }
}

/// When a DLL is loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Loading {
    AtStart,
    Delayed,
}

/// The imports in use, by DLL. The DLLs come in the order of their libraries, and the loader starts them in that order.
pub fn by_dll(program: &Program, marks: &Marks, loading: Loading) -> Vec<Vec<ImportId>> {
    let is_delayed = loading == Loading::Delayed;
    let mut by_dll = Map::<_, Vec<_>>::default();
    for (id, import) in program.imports.iter_enumerated().filter(|&(id, _)| marks.uses_import(id)) {
        by_dll.entry(import.dll.to_ascii_lowercase()).or_default().push(id);
    }
    by_dll.retain(|dll, _| program.config.image.delay_loaded.contains(dll) == is_delayed);
    by_dll.sort_by_cached_key(|_, imports| imports.iter().map(|&id| program.imports[id].mention).min());
    for imports in by_dll.values_mut() {
        imports.sort_by_key(|&id| program.imports[id].symbol);
    }
    by_dll.into_values().collect()
}

/// Appends an entry to each of `tables`, and the name to `names`.
pub fn put_lookup(name: ImportName, tables: &mut [&mut SectionBuilder], names: &mut SectionBuilder) {
    for table in tables {
        match name {
            ImportName::Ordinal(ordinal) => table.put_u64(pe::IMAGE_ORDINAL_FLAG64 | u64::from(ordinal)),
            ImportName::Name(..) => {
                table.put_rva(names.here());
                table.put_u32(0);
            }
        }
    }
    if let ImportName::Name(text, hint) = name {
        names.put_u16(hint);
        names.put_string(text);
        names.align(2);
    }
}

pub fn add(program: &Program, marks: &Marks, additions: &mut Additions) -> ImportPlaces {
    let mut places = ImportPlaces::default();
    let dlls = by_dll(program, marks, Loading::AtStart);
    if dlls.is_empty() && !marks.sections.iter().any(|id| program.sections[id].name == ".idata$2") {
        return places;
    }
    let mut descriptors = additions.begin_section(".idata$2", READ_ONLY, 4);
    let mut end = additions.begin_section(".idata$3", READ_ONLY, 4);
    let mut lookups = additions.begin_section(".idata$4", READ_ONLY, 8);
    let mut slots = additions.begin_section(".idata$5", READ_ONLY, 8);
    let mut names = additions.begin_section(".idata$6", READ_ONLY, 2);
    let mut dll_names = additions.begin_section(".idata$7", READ_ONLY, 1);
    let mut thunks = additions.begin_section(".text", CODE, 16);
    for imports in dlls {
        descriptors.put_rva(lookups.here());
        // The time stamp and the forwarder chain are for imports that are bound in advance.
        descriptors.put_u64(0);
        descriptors.put_rva(dll_names.put_string(program.imports[imports[0]].dll));
        descriptors.put_rva(slots.here());
        for id in imports {
            places.add(id, marks, &slots, &mut thunks);
            put_lookup(program.imports[id].name, &mut [&mut lookups, &mut slots], &mut names);
        }
        lookups.put_u64(0);
        slots.put_u64(0);
    }
    end.put(&[0; size_of::<pe::ImageImportDescriptor>()]);
    for builder in [descriptors, end, lookups, slots, names, dll_names, thunks] {
        additions.finish_section(builder);
    }
    places
}
