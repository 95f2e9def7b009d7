//! What was extracted, collected, folded and ordered: as text, and as events of the log.

use tracing::{Level, enabled, info};

use super::symbols;
use crate::base::text::BString;
use crate::elf::file::FileList;
use crate::elf::placement::Placement;
use crate::elf::program::Program;
use crate::elf::section::Sections;
use crate::elf::select::Selection;
use crate::elf::symbol::Symbols;
use crate::passes::extract::Extraction;
use crate::passes::graph::{FileId, SectionId};

/// The file that wanted a symbol, the member that was extracted for it, and its name.
fn extractions(program: &Program) -> impl Iterator<Item = [String; 3]> {
    program.resolution.loaded.extractions.iter().map(|&Extraction { member, by, name }| {
        let file_name = |file: FileId| program.files[file].input.id.to_string();
        [file_name(by), file_name(member), program.config.spell(program.resolution.names.spelling(name))]
    })
}

fn dead_sections(
    sections: &Sections,
    placement: &Placement,
    selection: &Selection,
) -> impl Iterator<Item = SectionId> {
    sections.all.indices().filter(|&id| !selection.live.contains(id) && !placement.is_discarded(id))
}

pub fn log_extractions(program: &Program) {
    if enabled!(kind: tracing::metadata::Kind::EVENT, Level::INFO) {
        for [by, member, symbol] in extractions(program) {
            info!(event = "extracted", member, symbol, by);
        }
    }
}

pub fn log(program: &Program, selection: &Selection) {
    if enabled!(kind: tracing::metadata::Kind::EVENT, Level::INFO) {
        for id in dead_sections(&program.sections, &program.placement, selection) {
            info!(event = "collected", section = program.label(id), size = program.sections[id].size);
        }
        for fold in &selection.folding.folded {
            let size = program.sections[fold.section].size;
            info!(
                event = "folded",
                section = program.label(fold.section),
                into = program.label(fold.survivor),
                size
            );
        }
    }
}

pub fn extracted(program: &Program) -> String {
    "reference\textracted\tsymbol\n".to_owned()
        + &extractions(program).map(|fields| fields.join("\t") + "\n").collect::<String>()
}

pub fn collected(program: &Program, selection: &Selection) -> String {
    dead_sections(&program.sections, &program.placement, selection)
        .map(|id| format!("removing unused section {}\n", program.label(id)))
        .collect()
}

pub fn folded(program: &Program, selection: &Selection) -> String {
    let mut text = String::new();
    for class in selection.folding.folded.chunk_by(|a, b| a.survivor == b.survivor) {
        text += &format!("selected section {}\n", program.label(class[0].survivor));
        text.extend(
            class
                .iter()
                .map(|fold| format!("  removing identical section {}\n", program.label(fold.section))),
        );
    }
    text
}

/// In the form that `--symbol-ordering-file` reads.
pub fn symbol_order(files: &FileList, symbols: &Symbols, selection: &Selection) -> BString {
    let defined = symbols::by_section(symbols);
    let ordered = selection.order.iter().flat_map(|&section| symbols::in_section(&defined, section));
    let names = ordered.map(|id| symbols.full_name(files, id));
    // Every section has mapping symbols of the same names.
    names.filter(|name| !name.starts_with(b"$")).flat_map(|name| [name, b"\n"]).collect()
}
