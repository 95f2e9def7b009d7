//! Shows the sections to identical code folding.
//!
//! A function's meaning includes its unwind info and its handlers. Funclets are sections like any other: their
//! parent's table names them and they name their parent, and the fixed point folds such a circle whole or not at all.

use object::LittleEndian as LE;
use tracing::{debug, trace_span};

use super::foldable::Rules;
use crate::base::diag::Result;
use crate::base::par;
use crate::cli::value::Icf;
use crate::coff::arch::RuntimeFunction;
use crate::coff::program::Program;
use crate::coff::section::{Class, IMAGE_CHARACTERISTICS, Section, output_name};
use crate::coff::symbol::{Definition, Location};
use crate::coff::unwind::{Reference, RuntimeFunctions, UnwindInfo};
use crate::passes::graph::{Fold, SectionId, SectionSet};
use crate::passes::icf::{self, Folded};

pub fn fold(program: &Program, functions: &RuntimeFunctions, live: &SectionSet) -> Result<Vec<Folded>> {
    if program.config.common.passes.icf() == Icf::None {
        return Ok(Vec::new());
    }
    let rules = trace_span!("significance").in_scope(|| Rules::new(program, functions, live))?;
    let candidates = par::map_runs(program.sections.len(), 4096, |run| {
        let is_candidate = |&id: &SectionId| live.contains(id) && rules.obstacle(id).is_none();
        Vec::from_iter(run.map(SectionId::new).filter(is_candidate))
    });
    let folded = icf::fold(&Graph { program, functions, rules }, &candidates.concat());
    let size = |fold: &Folded| u64::from(program.sections[fold.section].size);
    debug!(target: "stats", folded = folded.len(), saved_bytes = folded.iter().map(size).sum::<u64>());
    Ok(folded)
}

struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    functions: &'p RuntimeFunctions,
    rules: Rules<'p, 'a>,
}

/// All that two sections must have in common besides their bytes. Their shapes must be equal, and their targets
/// equal or folded. A small number before each item tells its kind, so that no two kinds can read alike.
struct Description<'d> {
    shape: &'d mut Vec<u8>,
    targets: &'d mut Vec<SectionId>,
}

impl Description<'_> {
    #[inline]
    fn put(&mut self, number: u32) {
        self.shape.extend(number.to_le_bytes());
    }

    #[inline]
    fn refer(&mut self, definition: Definition) {
        let (kind, number) = match definition {
            Definition::Section(Location { section, offset }) => {
                self.targets.push(section);
                (0, offset)
            }
            Definition::Absolute(value) => (1, value),
            Definition::ImageBase => (2, 0),
            Definition::ImportAddress(id) => (3, id.0),
            Definition::ImportThunk(id) => (4, id.0),
            Definition::Reserved(id) => (5, id.0),
            Definition::AutoImport(id) => (6, id.0),
            Definition::Undefined(id) => (7, id.0),
            Definition::Discarded => (8, 0),
        };
        self.shape.push(kind);
        self.put(number);
    }

    /// Two catch funclets of one function may have the same code and the same table. They must stay apart, since
    /// the table tells them apart by their addresses. So a table's mention of the section itself is marked.
    fn mention(&mut self, reference: Reference, owner: SectionId) {
        match reference {
            Reference::Number(number) => {
                self.shape.push(0);
                self.put(number);
            }
            Reference::To(definition, addend) => {
                let is_to_owner = definition.location().is_some_and(|location| location.section == owner);
                self.shape.push(if is_to_owner { 1 } else { 2 });
                self.refer(definition);
                self.put(addend);
            }
        }
    }
}

impl Graph<'_, '_> {
    fn describe_function(
        &self,
        section: &Section,
        function: &RuntimeFunction,
        description: &mut Description,
    ) {
        let id = function.start.section;
        description.put(function.start.offset);
        description.put(function.end);
        let Some(UnwindInfo { codes, handlers }) = UnwindInfo::read(self.program, function) else {
            // The table counts by its bytes and targets. It may tell funclets apart, so they fold only with their parents.
            description.shape.push(0);
            description.refer(Definition::Section(function.unwind_info));
            let file = &self.program.files[section.file];
            let parent = file.comdats[section.number as usize].root;
            description.refer(file.locate(parent, section.number.wrapping_sub(parent)));
            return;
        };
        description.shape.push(1);
        description.shape.extend(codes);
        if let Some(handlers) = handlers {
            description.mention(handlers.personality, id);
            description.put(handlers.map.references().count() as u32);
            let targets = &mut *description.targets;
            handlers.map.write_canonical(description.shape, |&reference, shape| {
                Description { shape, targets }.mention(reference, id);
            });
        }
    }
}

impl Fold for Graph<'_, '_> {
    fn section_count(&self) -> usize {
        self.program.sections.len()
    }

    fn key(&self, id: SectionId) -> u64 {
        let section = &self.program.sections[id];
        u64::from(section.size) << 32 | (section.relocations.len() as u64) << 1 | u64::from(section.is_code())
    }

    fn contents(&self, id: SectionId) -> &[u8] {
        self.program.sections[id].data
    }

    fn describe(&self, id: SectionId, shape: &mut Vec<u8>, targets: &mut Vec<SectionId>) -> Option<()> {
        let section = &self.program.sections[id];
        if self.rules.obstacle_in_code(id).is_some() {
            return None;
        }
        // A suffix that a programmer has chosen asks for a place, which a fold must not change.
        let is_placed_freely = section.is_named_for_symbol || section.class == Class::UnwindInfo;
        shape.extend_from_slice(if is_placed_freely { output_name(section.name) } else { section.name });
        shape.push(0);
        let mut description = Description { shape, targets };
        description.put(section.characteristics & IMAGE_CHARACTERISTICS);
        description.put(section.relocations.len() as u32);
        for relocation in section.relocations {
            description.put(relocation.virtual_address.get(LE));
            description.shape.extend(relocation.typ.get(LE).to_le_bytes());
            description.refer(self.program.target_of(section, relocation));
        }
        let functions = self.functions.of(id);
        description.put(functions.len() as u32);
        for function in functions {
            self.describe_function(section, function, &mut description);
        }
        Some(())
    }
}
