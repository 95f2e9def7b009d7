//! The import tables. By convention each part has a numbered section, so that those of objects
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
use crate::coff::program::{Program, SectionBuilder};
use crate::coff::section::{CODE, READ_ONLY};
use crate::coff::select::mark::Marks;
use crate::coff::symbol::{Definition, ImportId, Location};

/// Where the slots and thunks of the imports in use have gone.
#[derive(Default)]
pub struct Bindings {
    slots: Map<ImportId, Location>,
    thunks: Map<ImportId, Location>,
}

impl Bindings {
    /// Takes the next place in `table` for the import's slot, and adds its thunk if that is used.
    pub fn add(&mut self, id: ImportId, marks: &Marks, table: &SectionBuilder, thunks: &mut SectionBuilder) {
        self.slots.insert(id, table.end());
        if marks.uses_thunk(id) {
            self.thunks.insert(id, thunks.end());
            thunks.machine.put_import_thunk(thunks, table.here());
        }
    }

    pub fn apply(self, program: &mut Program) {
        for definition in &mut program.definitions {
            let location = match *definition {
                Definition::ImportAddress(id) => self.slots.get(&id),
                Definition::ImportThunk(id) => self.thunks.get(&id),
                _ => None,
            };
            *definition = location.map_or(*definition, |&location| Definition::Section(location));
        }
    }
}

/// The imports in use, by DLL. The DLLs come in the order of their libraries, and the loader starts them in that.
pub fn by_dll(program: &Program, marks: &Marks, is_delayed: bool) -> Vec<Vec<ImportId>> {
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

pub fn add(program: &mut Program, marks: &Marks) -> Bindings {
    let mut bindings = Bindings::default();
    let dlls = by_dll(program, marks, false);
    if dlls.is_empty() && !marks.sections.iter().any(|id| program.sections[id].name == ".idata$2") {
        return bindings;
    }
    let [mut descriptors, mut end, mut lookups, mut slots, mut names, mut dll_names] = [
        (".idata$2", 4),
        (".idata$3", 4),
        (".idata$4", 8),
        (".idata$5", 8),
        (".idata$6", 2),
        (".idata$7", 1),
    ]
    .map(|(name, alignment)| program.begin_section(name, READ_ONLY, alignment));
    let mut thunks = program.begin_section(".text", CODE, 16);
    for imports in dlls {
        descriptors.put_rva(lookups.here());
        // The time stamp and the forwarder chain are for imports that are bound in advance.
        descriptors.put_u64(0);
        descriptors.put_rva(dll_names.put_string(program.imports[imports[0]].dll));
        descriptors.put_rva(slots.here());
        for id in imports {
            bindings.add(id, marks, &slots, &mut thunks);
            put_lookup(program.imports[id].name, &mut [&mut lookups, &mut slots], &mut names);
        }
        lookups.put_u64(0);
        slots.put_u64(0);
    }
    end.put(&[0; size_of::<pe::ImageImportDescriptor>()]);
    for builder in [descriptors, end, lookups, slots, names, dll_names, thunks] {
        program.finish_section(builder);
    }
    bindings
}
