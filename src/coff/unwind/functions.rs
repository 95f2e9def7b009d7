//! The entries of `.pdata`, by the sections that they describe.

use object::{LittleEndian as LE, pe};

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::sys::Trail;
use crate::coff::program::Program;
use crate::coff::section::Table;
use crate::coff::symbol::{Definition, Location};
use crate::passes::graph::{FileId, SectionId};

#[derive(Clone, Copy)]
pub struct RuntimeFunction {
    pub start: Location,
    /// In the same section.
    pub end: u32,
    pub unwind_info: Location,
}

impl RuntimeFunction {
    pub const SIZE: usize = 12;
}

pub struct RuntimeFunctions {
    /// By their starts.
    pub all: Vec<RuntimeFunction>,
    /// Where each section's begin in `all`.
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
    let mut fields = Vec::new();
    for number in file.tables(Table::RuntimeFunctions) {
        let damaged = |cause| {
            file.object.damaged(format_args!("an entry of {} {cause}", file.object.section_name(number)))
        };
        let data = file.object.contents(number)?;
        if !data.len().is_multiple_of(RuntimeFunction::SIZE) {
            return Err(damaged("is cut short"));
        }
        let words = data.as_chunks::<4>().0;
        fields.clear();
        fields.resize(words.len(), None);
        for relocation in file.object.relocations(number)? {
            let offset = relocation.virtual_address.get(LE) as usize;
            let is_sound = relocation.typ.get(LE) == pe::IMAGE_REL_AMD64_ADDR32NB && offset.is_multiple_of(4);
            let field = fields
                .get_mut(offset / 4)
                .filter(|_| is_sound)
                .ok_or_else(|| damaged("has a stray relocation"))?;
            // An entry describes its own object's copy of a function, even if another copy is linked.
            let index = relocation.symbol_table_index.get(LE);
            let target = file.own_definition(index).unwrap_or_else(|| program.target(id, index));
            *field =
                Some(target.location().map_or(target, |at| {
                    Definition::Section(at.plus(u32::from_le_bytes(words[offset / 4])))
                }));
        }
        for entry in fields.as_chunks::<3>().0 {
            use Definition::{Discarded, Section};
            match *entry {
                [Some(Discarded), ..] => {}
                [Some(Section(start)), Some(Section(end)), Some(Section(unwind_info))]
                    if end.section == start.section =>
                {
                    functions.push(RuntimeFunction { start, end: end.offset, unwind_info });
                }
                _ => return Err(damaged("does not name a function and its unwind info")),
            }
        }
    }
    functions.sort_by_key(|function| function.start);
    Ok(functions)
}
