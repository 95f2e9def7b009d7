//! Gives every byte of the image to one input file and one symbol, or else to the linker.

use super::sources::sources;
use super::symbol_map::SymbolMap;
use super::why_live::{LiveReason, WhyLive};
use crate::base::par::Map;
use crate::coff::linked::{Linked, in_section};
use crate::inspect::sizes::{Contribution, Sizes};
use crate::passes::graph::SectionId;

pub fn sizes<'a>(linked: &Linked<'a>, image: &[u8]) -> Sizes<'a> {
    let Linked { program, selection, layout, .. } = linked;
    let symbol_map = SymbolMap::new(linked);
    let mut contributions = Vec::new();
    // The first contribution of each section.
    let mut firsts = Map::<SectionId, usize>::default();
    for (index, output) in layout.outputs.iter().enumerate() {
        for id in output.members.iter().flat_map(|&id| [id].into_iter().chain(selection.twins_of(id))) {
            firsts.insert(id, contributions.len());
            let folded_into = Some(selection.survivors.of(id))
                .filter(|&survivor| survivor != id)
                .map(|survivor| firsts[&survivor]);
            let section = &program.sections[id];
            let whole = Contribution {
                source: section.file.index().checked_sub(1),
                section: index,
                folded_into,
                ..Contribution::default()
            };
            let stored = if folded_into.is_some() { 0 } else { section.data.len() as u64 };
            let mut unnamed = stored;
            for aliases in in_section(&symbol_map.symbols, id).chunk_by(|a, b| a.location == b.location) {
                let size = u64::from(symbol_map.size_from(aliases[0].location)).min(unnamed);
                unnamed -= size;
                contributions.push(Contribution { name: (&**aliases[0].name).into(), size, ..whole });
            }
            if unnamed > 0 || firsts[&id] == contributions.len() {
                contributions.push(Contribution {
                    name: format!("({})", section.name).into_bytes().into(),
                    size: unnamed,
                    ..whole
                });
            }
        }
    }
    let why_live = WhyLive::find(linked);
    let ends = firsts.values().skip(1).copied().chain([contributions.len()]);
    for ((&id, &first), end) in firsts.iter().zip(ends) {
        for contribution in &mut contributions[first..end] {
            match why_live.0[id] {
                Some(LiveReason::Root(root)) => contribution.root = Some(root),
                Some(LiveReason::Section(keeper)) => contribution.kept_by = firsts.get(&keeper).copied(),
                None => {}
            }
        }
    }
    let mut sections = Vec::from_iter(layout.outputs.iter().map(|output| output.name.to_string()));
    let counted: u64 = contributions.iter().map(|contribution| contribution.size).sum();
    let symbols_size = image.len() as u64 - u64::from(layout.file_size);
    for (name, size) in
        [("(symbol table)", symbols_size), ("(headers and padding)", u64::from(layout.file_size) - counted)]
    {
        contributions.push(Contribution {
            name: name.as_bytes().into(),
            section: sections.len(),
            size,
            ..Contribution::default()
        });
    }
    sections.push("(no section)".into());
    Sizes { sections, sources: sources(linked), contributions }
}
