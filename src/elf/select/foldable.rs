//! Which ELF sections may be folded, by the rules of `passes/icf/safety`.

use super::anchors::{self, Anchors};
use super::significance;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::cli::value::Icf;
use crate::elf::program::Program;
use crate::elf::section::{Class, Section, SectionFlags};
use crate::elf::unwind::EhFrames;
use crate::isa::Ending;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::safety::{Contents, Objection, Safety};

/// What keeps a section from being folded, whatever its twins are.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Writable,
    /// Something may find it by its name or its place.
    Anchored,
    /// Execution may cross one of its ends.
    RunsOn,
    /// Something refers to it in a way that folding would break.
    Referenced(Objection),
}

pub struct Rules<'a> {
    program: &'a Program<'a>,
    frames: &'a EhFrames,
    live: &'a SectionSet,
    anchors: &'a Anchors,
    /// `None` without `--icf`.
    safety: Option<Safety>,
}

impl<'a> Rules<'a> {
    pub fn new(
        program: &'a Program<'a>,
        frames: &'a EhFrames,
        live: &'a SectionSet,
        anchors: &'a Anchors,
        reporter: &Reporter,
    ) -> Result<Self> {
        let safety = match program.config.common.passes.icf() {
            Icf::None => None,
            _ => Some(significance::judge_references(program, live, anchors, reporter)?),
        };
        Ok(Self { program, frames, live, anchors, safety })
    }

    /// The obstacle that shows without a look at the section's bytes.
    #[inline]
    pub fn obstacle(&self, id: SectionId) -> Option<Obstacle> {
        let section = &self.program.sections[id];
        if section.has_all(SectionFlags::WRITABLE) && section.class != Class::DataRelRo {
            return Some(Obstacle::Writable);
        }
        let Some(contents) = contents(section) else { return Some(Obstacle::Anchored) };
        if self.anchors.contains(id) {
            return Some(Obstacle::Anchored);
        }
        let has_table = self.program.sections.by_file[section.file].address_table.is_some();
        self.safety.as_ref()?.objection(id, contents, has_table).map(Obstacle::Referenced)
    }

    /// The obstacle that only the instructions show. That is slow, so it is asked only of a section with a likely twin.
    pub fn obstacle_in_code(&self, id: SectionId) -> Option<Obstacle> {
        let program = self.program;
        let section = &program.sections[id];
        if self.safety.is_none() || !section.has_all(SectionFlags::EXECUTABLE) {
            return None;
        }
        let may_run_on = |id| match self.anchors.ending(&program.sections, program.arch, self.frames, id) {
            Ending::Stops => false,
            Ending::MayStop => program.config.common.passes.icf() == Icf::Safe,
            Ending::RunsOn => true,
        };
        if may_run_on(id) || anchors::predecessor(&program.sections, self.live, id).is_some_and(may_run_on) {
            return Some(Obstacle::RunsOn);
        }
        if program.config.common.passes.icf() == Icf::All {
            return None;
        }
        // The whole `.text` of an assembly file may be one row of a table of stubs.
        if !self.anchors.is_compiled(section.file) && program.section_name(id) == b".text" {
            return Some(Obstacle::Anchored);
        }
        if program.arch.takes_own_address(section.data, section.relocations) {
            return Some(Obstacle::Referenced(Objection::AddressTaken));
        }
        None
    }
}

/// `None` for every kind of section that is never folded.
#[inline]
fn contents(section: &Section) -> Option<Contents> {
    let special = SectionFlags::MERGED | SectionFlags::NOBITS | SectionFlags::THREAD_LOCAL;
    if section.size == 0 || section.flags.intersects(special) {
        return None;
    }
    let is_code = section.has_all(SectionFlags::EXECUTABLE);
    match section.class {
        class if is_code && (class.is_text() || class == Class::LargeText) => Some(Contents::Code),
        Class::ReadOnly | Class::LargeReadOnly | Class::DataRelRo if !is_code => Some(Contents::Constants),
        Class::Lsda if !is_code => Some(Contents::ExceptionTable),
        _ => None,
    }
}
