//! Which sections may be folded, by the rules of `passes/icf/safety`.

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::significance;
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::cli::value::Icf;
use crate::coff::program::Program;
use crate::coff::section::{Class, File, Retention, Section, output_name};
use crate::coff::unwind::RuntimeFunctions;
use crate::isa::Ending;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::safety::{Contents, Objection, Safety};

const ADDRESS_IS_SIGNIFICANT: &str = "its address is significant";

pub struct Rules<'p, 'a> {
    program: &'p Program<'a>,
    vftables: SectionSet,
    safety: Safety,
    is_safe: bool,
    /// Whether the file has code that may run on from one section into another.
    runs_on: IndexVec<FileId, bool>,
}

impl<'p, 'a> Rules<'p, 'a> {
    pub fn new(program: &'p Program<'a>, functions: &RuntimeFunctions, live: &SectionSet) -> Result<Self> {
        let is_safe = program.config.common.passes.icf() == Icf::Safe;
        let vftables = significance::find_vftables(program);
        let safety = significance::judge_references(program, live, &vftables)?;
        let runs_on =
            program.files.par_map(|_, file| has_code_that_runs_on(program, functions, file, is_safe));
        Ok(Self { program, vftables, safety, is_safe, runs_on })
    }

    /// Why a section may not be folded, as far as can be told without reading it.
    pub fn obstacle(&self, id: SectionId) -> Option<&'static str> {
        let program = self.program;
        let section = &program.sections[id];

        if section.is_writable() || section.data.is_empty() || section.class == Class::Dwarf {
            return Some("it is writable, empty or debug info");
        }
        if section.class == Class::UnwindInfo {
            return None;
        }
        if section.retention == Retention::Always {
            return Some("it is no COMDAT; compile with -ffunction-sections or /Gy");
        }
        let Some(contents) = self.contents(id, section) else {
            return Some("its section's name may make it an entry of a table");
        };
        if !section.is_comdat() && self.runs_on[section.file] {
            return Some("code in its object runs on from one section into the next");
        }
        match self.safety.objection(id, contents, program.files[section.file].has_address_table) {
            Some(Objection::NotVouchedFor) => Some("it is a constant, and its object has no .llvm_addrsig"),
            Some(Objection::AddressTaken | Objection::Identified) => Some(ADDRESS_IS_SIGNIFICANT),
            None if program.children_of(id).any(|child| !program.sections[child].is_code()) => {
                Some("data is associated with it")
            }
            None => None,
        }
    }

    /// What only a look at the instructions shows. It is asked once a section is known to have a likely twin.
    pub fn obstacle_in_code(&self, id: SectionId) -> Option<&'static str> {
        let section = &self.program.sections[id];
        if self.is_safe && section.is_code() {
            let relocated =
                section.relocations.iter().map(|relocation| relocation.virtual_address.get(LE).into());
            if self.program.config.machine.takes_own_address(section.data, relocated.collect()) {
                return Some(ADDRESS_IS_SIGNIFICANT);
            }
        }
        None
    }

    /// `None` for a section that a program may find by its place.
    fn contents(&self, id: SectionId, section: &Section) -> Option<Contents> {
        if section.is_code() {
            if self.is_safe && output_name(section.name) != ".text" {
                return None;
            }
            return Some(Contents::Code);
        }
        // Microsoft's compiler keeps RTTI in `.rdata$r`.
        if !section.is_named_for_symbol && section.name != ".rdata" && section.name != ".rdata$r" {
            return None;
        }
        // Whoever promises not to compare functions promises the same of their tables, as link.exe has it.
        Some(if self.vftables.contains(id) && !self.is_safe { Contents::Code } else { Contents::Constants })
    }
}

/// A COMDAT may lie anywhere, and a compiler's function has unwind info. Only what is neither can run on.
fn has_code_that_runs_on(
    program: &Program,
    functions: &RuntimeFunctions,
    file: &File,
    is_safe: bool,
) -> bool {
    // With link.exe's flags, nothing but COMDATs is folded.
    if !program.config.is_mingw() {
        return false;
    }
    file.section_ids.iter().any(|&id| {
        let section = &program.sections[id];
        if !section.is_code()
            || section.is_comdat()
            || section.data.is_empty()
            || !functions.of(id).is_empty()
        {
            return false;
        }
        match program.config.machine.ending(section.data) {
            Ending::Stops => false,
            Ending::MayStop => is_safe,
            Ending::RunsOn => true,
        }
    })
}
