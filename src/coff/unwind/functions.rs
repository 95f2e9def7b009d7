//! The entries of `.pdata`, by the sections that they describe.

use object::LittleEndian as LE;

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::sys::Trail;
use crate::coff::arch::{FunctionEntry, RelocationKind, RuntimeFunction};
use crate::coff::program::Program;
use crate::coff::section::Table;
use crate::coff::symbol::Definition;
use crate::passes::graph::{FileId, SectionId};

pub struct RuntimeFunctions {
    /// Sorted by their starts.
    pub all: Vec<RuntimeFunction>,
    /// For each section, the index of its first function in `all`.
    starts: Vec<u32>,
}

impl RuntimeFunctions {
    pub fn read(program: &Program) -> Result<Self> {
        let mappings = program.arena.mappings();
        let by_file = program.files.try_par_map(|id, file| {
            let functions = read_file(program, id);
            // Little reads the section headers after this.
            Trail::new(&mappings).pass(file.object.headers);
            functions
        })?;
        let mut all = Vec::with_capacity(by_file.iter().map(Vec::len).sum());
        for &id in &program.file_order {
            all.extend_from_slice(&by_file[id]);
        }
        if !all.is_sorted_by_key(|function: &RuntimeFunction| function.start) {
            par::sort_by_key(&mut all, |function| function.start);
        }
        let mut starts = Vec::with_capacity(program.sections.len() + 1);
        for (function, index) in all.iter().zip(0..) {
            starts.resize(function.start.section.index() + 1, index);
        }
        starts.resize(program.sections.len() + 1, all.len() as u32);
        Ok(Self { all, starts })
    }

    #[inline]
    pub fn of(&self, section: SectionId) -> &[RuntimeFunction] {
        match self.starts.get(section.index()..section.index() + 2) {
            Some(&[start, end]) => &self.all[start as usize..end as usize],
            _ => &[],
        }
    }
}

fn read_file(program: &Program, id: FileId) -> Result<Vec<RuntimeFunction>> {
    let file = &program.files[id];
    let mut functions = Vec::new();
    let machine = program.config.machine;
    let entry_size = machine.info().runtime_function_size;
    // For each word of a section, where its relocation leads.
    let mut fields = Vec::new();
    for number in file.tables(Table::RuntimeFunctions) {
        let damaged = |cause| {
            file.object.damaged(format_args!("an entry of {} {cause}", file.object.section_name(number)))
        };
        let data = file.object.contents(number)?;
        if !data.len().is_multiple_of(entry_size) {
            return Err(damaged("is cut short"));
        }
        let words = data.as_chunks::<4>().0;
        fields.clear();
        fields.resize(words.len(), None);
        for relocation in file.object.relocations(number)? {
            let offset = relocation.virtual_address.get(LE) as usize;
            let word = offset / 4;
            if program.kind_of(relocation) != RelocationKind::Rva
                || !offset.is_multiple_of(4)
                || word >= words.len()
            {
                return Err(damaged("has a stray relocation"));
            }
            // An entry describes its own object's copy of a function, even if another copy is linked.
            let index = relocation.symbol_table_index.get(LE);
            let mut target = file.own_definition(index).unwrap_or_else(|| program.target(id, index));
            if let Definition::Section(location) = &mut target {
                *location = location.plus(u32::from_le_bytes(words[word]));
            }
            fields[word] = Some(target);
        }
        for entry in fields.chunks_exact(entry_size / 4) {
            match machine.read_runtime_function(entry) {
                FunctionEntry::Linked(function) => functions.push(function),
                FunctionEntry::Discarded => {}
                FunctionEntry::Damaged => {
                    return Err(damaged("does not name a function and its unwind info"));
                }
            }
        }
    }
    functions.sort_by_key(|function| function.start);
    Ok(functions)
}
