//! What a link can say about itself: maps, lists of sections, and the events of the log.

mod cross_references;
mod map;
mod microsoft_map;

use tracing::{Level, enabled, info};

use super::linked::Linked;
use super::program::{Extraction, Program};
use super::section::Class;
use super::select::Selection;
use crate::base::text::{BString, Text, as_path, of_path};
use crate::passes::graph::SectionId;

/// Each text, with the path that it goes to. `-` is standard output.
pub fn listings(linked: &Linked) -> Vec<(BString, BString)> {
    let Linked { program, selection, .. } = linked;
    let reports = &program.config.reports;
    let or_default = |path: Text| {
        let default = as_path(program.config.output_path()).with_extension("map");
        BString::from(if path.is_empty() { of_path(&default) } else { path })
    };
    let mut printed = String::new();
    if reports.loaded_files {
        printed.extend(program.files.iter().skip(1).map(|file| format!("{}\n", file.object.id)));
    }
    if reports.collected {
        printed.extend(
            collected(program, selection)
                .map(|id| format!("removing unused section {}\n", program.label(id))),
        );
    }
    for class in selection.folded.chunk_by(|a, b| a.survivor == b.survivor).filter(|_| reports.folded) {
        printed += &format!("selected section {}\n", label_with_symbol(program, class[0].survivor));
        printed.extend(class.iter().map(|fold| {
            format!("  removing identical section {}\n", label_with_symbol(program, fold.section))
        }));
    }
    let mut cross_references = String::new();
    if reports.cross_references {
        let text = if reports.map.is_some() { &mut cross_references } else { &mut printed };
        *text += &cross_references::cross_references(program);
    }
    let mut listings = Vec::from_iter((!printed.is_empty()).then(|| ("-".into(), printed.into())));
    listings
        .extend(reports.map.map(|path| (or_default(path), (map::map(linked) + &cross_references).into())));
    listings.extend(reports.microsoft_map.map(|path| (or_default(path), microsoft_map::map(linked).into())));
    listings.extend(reports.symbol_order.map(|path| (path.into(), map::symbol_order(linked))));
    listings
}

/// Most compilers for Windows give all their functions' sections one name.
fn label_with_symbol(program: &Program, id: SectionId) -> String {
    let section = &program.sections[id];
    let file = &program.files[section.file];
    match file.comdats.get(section.number as usize).and_then(|comdat| comdat.leader) {
        Some(leader) => format!(
            "{} {}",
            program.label(id),
            program.config.spell(program.target_name(section.file, leader.get()))
        ),
        None => program.label(id),
    }
}

fn collected(program: &Program, selection: &Selection) -> impl Iterator<Item = SectionId> {
    let ids = (1..selection.first_synthetic.index()).map(SectionId::new);
    ids.filter(|&id| !selection.live.contains(id) && program.sections[id].class == Class::Ordinary)
}

pub fn log(program: &Program, selection: &Selection) {
    if !enabled!(kind: tracing::metadata::Kind::EVENT, Level::INFO) {
        return;
    }
    for &Extraction { member, symbol, by } in &program.extractions {
        info!(
            event = "extracted",
            member = member.to_string(),
            symbol = program.spell(symbol),
            by = program.files[by].object.id.to_string()
        );
    }
    let label = |id| label_with_symbol(program, id);
    for id in collected(program, selection) {
        info!(event = "collected", section = label(id), size = program.sections[id].size);
    }
    for fold in &selection.folded {
        info!(
            event = "folded",
            section = label(fold.section),
            into = label(fold.survivor),
            size = program.sections[fold.section].size
        );
    }
}
