//! Which of the live sections have bytes of their own in the output.

use super::fold::Folding;
use crate::elf::file::FileList;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::section::{SectionFlags, Sections};
use crate::passes::graph::SectionSet;

/// A folded section has no such bytes, and neither has one that `-r` leaves for the final link to make or place.
pub fn present(
    config: &Config,
    files: &FileList,
    sections: &Sections,
    live: &SectionSet,
    folding: &Folding,
) -> SectionSet {
    let mut present = live.clone();
    for fold in &folding.folded {
        present.remove(fold.section);
        for dependent in sections.dependents_of(fold.section) {
            present.remove(dependent);
        }
    }
    for table in SyntheticSection::ALL {
        if is_left_out(config, table) {
            present.remove(table.section());
        }
    }
    if !config.duties().allocates_commons {
        for &common in sections.commons.values() {
            present.remove(common);
        }
    }
    if config.duties().joins_sections {
        return present;
    }
    // A later link must find the parent of each section that follows one.
    for id in sections.all.indices().filter(|&id| sections[id].has_all(SectionFlags::LINK_ORDER)) {
        if !present.contains(sections.parent(files, id)) {
            present.remove(id);
        }
    }
    present
}

fn is_left_out(config: &Config, table: SyntheticSection) -> bool {
    use SyntheticSection::*;
    match table {
        // An output that keeps its relocations has these in its appendix.
        Symbols | SymbolSections | Strings | SectionNames => config.duties().keeps_relocations,
        _ => !config.duties().makes_image && !table.is_in_objects(),
    }
}
