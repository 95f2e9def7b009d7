//! Delay-loaded imports, whose DLL is loaded at the first call and not when the program starts.
//!
//! The loader of Windows knows nothing of them. Their slots lie in writable data, and each first points at a *stub*.
//! The stub jumps to its DLL's *delay loader*, which saves the arguments, and calls the runtime's helper with the slot
//! and the DLL's descriptor. The helper loads the DLL, fills the slot, and returns the function, to which the delay
//! loader then jumps. Later calls go through the slot straight to the function.
//!
//! The tables are numbered like those of [`super::imports`], but are called `.didat`. A variable cannot be
//! delay-loaded, since reading it runs no code.

use object::pe;
use object::read::coff::ImportType;

use super::imports::{ImportPlaces, Loading, by_dll, put_lookup};
use crate::base::diag::{Error, Result};
use crate::base::text::Text;
use crate::coff::arch::{Referent, RuntimeFunction};
use crate::coff::file::ImportName;
use crate::coff::program::{Additions, Program, SectionBuilder, reserved};
use crate::coff::section::{CODE, READ_ONLY, WRITABLE};
use crate::coff::select::mark::Marks;
use crate::coff::symbol::{Location, SymbolId};

/// Control Flow Guard checks the targets of indirect calls in steps of this many bytes.
const STUB_ALIGNMENT: usize = 16;
/// The descriptor holds RVAs.
const RVA_BASED: u32 = 1;

/// Gives the stubs, which are the targets of indirect calls.
pub fn add(
    program: &Program,
    marks: &Marks,
    places: &mut ImportPlaces,
    functions: &mut Vec<RuntimeFunction>,
    additions: &mut Additions,
) -> Result<Vec<Location>> {
    let dlls = by_dll(program, marks, Loading::Delayed);

    if !dlls.is_empty() || program.files.iter().any(|file| file.has_delay_descriptors) {
        let mut end = additions.begin_section(".didat$3", READ_ONLY, 4);
        end.put(&[0; size_of::<pe::ImageDelayloadDescriptor>()]);
        additions.finish_section(end);
    }
    if dlls.is_empty() {
        return Ok(Vec::new());
    }
    let Some(helper) = program.names.find(reserved::DELAY_LOAD_HELPER.as_bytes()) else {
        return Ok(Vec::new());
    };
    let mut tables = Tables {
        descriptors: additions.begin_section(".didat$2", READ_ONLY, 8),
        lookups: additions.begin_section(".didat$4", READ_ONLY, 8),
        names: additions.begin_section(".didat$6", READ_ONLY, 8),
        unwind_info: additions.begin_section(".xdata", READ_ONLY, 8),
        originals: additions.begin_section(".didat$7", READ_ONLY, 8),
        slots: additions.begin_section(".data", WRITABLE, 8),
        code: additions.begin_section(".text", CODE, 16),
        can_unload: program.config.image.can_unload_delayed,
        stubs: Vec::new(),
    };
    for imports in dlls {
        let loader = tables.code.here();
        functions.push(tables.put_loader(helper));
        tables.put_descriptor(program.imports[imports[0]].dll);
        for id in imports {
            let import = program.imports[id];
            if import.kind != ImportType::Code {
                let name = program.config.spell(import.symbol);
                return Err(Error::Unlinkable(format!(
                    "cannot delay-load {}, since {name} is data",
                    import.dll
                )));
            }
            places.add(id, marks, &tables.slots, &mut tables.code);
            tables.put_import(import.name, loader);
        }
        tables.end_dll();
    }
    tables.unwind_info.put(program.config.machine.info().delay_loader_unwind_info);
    let Tables { descriptors, lookups, names, unwind_info, originals, slots, code, stubs, .. } = tables;
    for builder in [descriptors, lookups, names, originals, unwind_info, slots, code] {
        additions.finish_section(builder);
    }
    Ok(stubs)
}

struct Tables {
    descriptors: SectionBuilder,
    lookups: SectionBuilder,
    names: SectionBuilder,
    /// All delay loaders share one record.
    unwind_info: SectionBuilder,
    /// To unload a DLL, the runtime copies its slots' first values back from here.
    originals: SectionBuilder,
    slots: SectionBuilder,
    code: SectionBuilder,
    can_unload: bool,
    stubs: Vec<Location>,
}

impl Tables {
    /// Appends the delay loader of the DLL whose descriptor comes next.
    fn put_loader(&mut self, helper: SymbolId) -> RuntimeFunction {
        let start = self.code.end();
        self.code.machine.put_delay_loader(&mut self.code, self.descriptors.here(), helper.into());
        RuntimeFunction { start, end: self.code.size(), unwind_info: self.unwind_info.end() }
    }

    fn put_descriptor(&mut self, dll: Text) {
        self.descriptors.put_u32(RVA_BASED);
        self.descriptors.put_rva(self.names.put_string(dll));
        self.names.align(2);
        // The DLL's handle lies before its slots.
        self.descriptors.put_rva(self.slots.here());
        self.slots.put_u64(0);
        self.descriptors.put_rva(self.slots.here());
        self.descriptors.put_rva(self.lookups.here());
        self.descriptors.put_u32(0); // There is no table for binding.
        if self.can_unload {
            self.descriptors.put_rva(self.originals.here());
        } else {
            self.descriptors.put_u32(0);
        }
        self.descriptors.put_u32(0); // The time stamp is for binding too.
    }

    fn put_import(&mut self, name: ImportName, loader: Referent) {
        self.code.align_code(STUB_ALIGNMENT);
        self.stubs.push(self.code.end());
        let stub = self.code.here();
        self.code.machine.put_delay_stub(&mut self.code, self.slots.here(), loader);
        self.slots.put_address(stub);
        if self.can_unload {
            self.originals.put_address(stub);
        }
        put_lookup(name, &mut [&mut self.lookups], &mut self.names);
    }

    /// A zero ends each of a DLL's tables.
    fn end_dll(&mut self) {
        self.slots.put_u64(0);
        self.lookups.put_u64(0);
        if self.can_unload {
            self.originals.put_u64(0);
        }
    }
}
