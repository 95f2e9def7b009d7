//! What was extracted, collected, folded and ordered, for the lists that every format has.

use super::{map, symbols};
use crate::elf::file::FileList;
use crate::elf::inspect;
use crate::elf::linked::Linked;
use crate::elf::options::Config;
use crate::elf::resolve::Resolution;
use crate::inspect::listings::Decisions;
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, ExtractedMember, Spot};
use crate::passes::extract::depth_first::Extraction;
use crate::passes::graph::{FileId, SectionId};
use crate::passes::icf::Folded;

pub fn extractions(config: &Config, files: &FileList, resolution: &Resolution) -> Vec<ExtractedMember> {
    let file_name = |file: FileId| files[file].input.id.to_string();
    let describe = |&Extraction { member, by, name }| ExtractedMember {
        member: file_name(member),
        symbol: config.spell(resolution.names.spelling(name)),
        by: file_name(by),
    };
    resolution.loaded.extractions.iter().map(describe).collect()
}

impl Decisions for Linked<'_> {
    fn extractions(&self) -> Vec<ExtractedMember> {
        extractions(self.program.config, &self.program.files, &self.program.resolution)
    }

    fn collected(&self) -> Vec<SectionId> {
        let is_collected =
            |&id: &SectionId| !self.selection.live.contains(id) && !self.program.placement.is_discarded(id);
        self.program.sections.all.indices().filter(is_collected).collect()
    }

    fn folded(&self) -> &[Folded] {
        &self.selection.folding.folded
    }

    fn section_label(&self, section: SectionId) -> String {
        self.program.label(section)
    }

    fn section_size(&self, section: SectionId) -> u64 {
        self.program.sections[section].size
    }

    fn live_symbols(&self, pattern: &Pattern) -> Vec<(Spot, Chain)> {
        inspect::live_symbols(self.program, self.selection, pattern)
    }

    fn ordered_symbols(&self) -> Vec<&[u8]> {
        let program = self.program;
        let defined = symbols::by_section(&program.symbols);
        let mut names = Vec::new();
        for &section in &self.selection.order {
            for id in symbols::in_section(&defined, section) {
                names.push(program.symbols.full_name(&program.files, id));
            }
        }
        // Every section has mapping symbols of the same names.
        names.retain(|name| !name.starts_with(b"$"));
        names
    }

    fn map(&self) -> String {
        map::map(*self)
    }

    fn cross_references(&self) -> String {
        symbols::cross_references(self.program)
    }
}
