//! Which atoms may be folded, by the rules of `passes/icf/safety`.

use super::significance;
use crate::cli::value::Icf;
use crate::isa::Ending;
use crate::macho::program::{AtomFlags, Program};
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::safety::{Objection, Safety};

const ADDRESS_IS_SIGNIFICANT: &str = "its address is significant";

pub struct Rules<'p, 'a> {
    program: &'p Program<'a>,
    safety: Safety,
    /// For each file, whether it lists its significant addresses.
    has_table: Vec<bool>,
}

impl<'p, 'a> Rules<'p, 'a> {
    pub fn new(program: &'p Program<'a>, live: &SectionSet) -> Self {
        let has_table =
            Vec::from_iter(program.files.iter().map(|file| significance::address_table(file).is_some()));
        Self { program, safety: significance::judge_references(program, live, &has_table), has_table }
    }

    /// Why an atom may not be folded, as far as can be told without reading it.
    pub fn obstacle(&self, id: SectionId) -> Option<&'static str> {
        let atom = &self.program.atoms[id];
        let Some(contents) = significance::contents(self.program.section_of(id).name) else {
            return Some("it is writable, or its section's name may make it an entry of a table");
        };
        if !self.program.files[atom.file].object.has_subsections {
            return Some("its object lacks .subsections_via_symbols");
        }
        if atom.size == 0 || atom.flags.intersects(AtomFlags::HAS_INNER_SYMBOLS | AtomFlags::RETAINED) {
            return Some("it is empty, is marked as used, or has a second entry");
        }
        match self.safety.objection(id, contents, self.has_table[atom.file.index()])? {
            Objection::NotVouchedFor => {
                Some("it is a constant, and its object has no __llvm_addrsig; compile with -faddrsig")
            }
            Objection::AddressTaken | Objection::Identified => Some(ADDRESS_IS_SIGNIFICANT),
        }
    }

    /// What only a look at the instructions shows. It is asked once an atom is known to have a likely twin.
    pub fn obstacle_in_code(&self, id: SectionId) -> Option<&'static str> {
        let program = self.program;
        let is_entered = program.atoms[id].start > 0 && self.runs_on(SectionId(id.0 - 1));
        if is_entered || self.runs_on(id) {
            return Some("it may run on into the next code, or be entered so");
        }
        if program.config.common.passes.icf() == Icf::Safe && program.atoms[id].has(AtomFlags::CODE) {
            let relocated = program.relocations(id).map(|relocation| relocation.offset.into());
            if program.config.cpu.takes_own_address(program.data(id), relocated) {
                return Some(ADDRESS_IS_SIGNIFICANT);
            }
        }
        None
    }

    /// Assembly may do so in spite of its object's promise. A compiler's function has unwind info that ends with it.
    fn runs_on(&self, id: SectionId) -> bool {
        let atom = &self.program.atoms[id];
        match self.program.functions(id).last() {
            Some(last) => last.start.offset.saturating_add(last.length) > atom.size,
            None => {
                atom.has(AtomFlags::CODE)
                    && self.program.config.cpu.ending(self.program.data(id)) == Ending::RunsOn
            }
        }
    }
}
