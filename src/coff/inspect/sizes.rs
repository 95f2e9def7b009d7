//! Gives every byte of the image to one input file and one symbol, or else to the linker.

use std::borrow::Cow;

use super::sources::{counted_sections, sources};
use super::symbol_map::SymbolMap;
use super::why_live::WhyLive;
use crate::base::par::Map;
use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::inspect::sizes::{Collected, Contribution, Sizes, unnamed};
use crate::passes::gc::why_live::LiveReason;
use crate::passes::graph::SectionId;

pub fn sizes<'a>(linked: &Linked<'a>, image: &[u8]) -> Sizes<'a> {
    let Linked { program, selection, layout, .. } = linked;
    let symbol_map = SymbolMap::new(linked);
    let mut placed = Map::<SectionId, usize>::default();
    for (index, output) in layout.outputs.iter().enumerate() {
        for id in output.members.iter().flat_map(|&id| [id].into_iter().chain(selection.twins_of(id))) {
            placed.insert(id, index);
        }
    }
    let mut collected = Vec::new();
    for (source, file) in program.files.iter().skip(1).enumerate() {
        for id in counted_sections(program, file) {
            if !selection.live.contains(id) {
                let parts = parts(&symbol_map, id, program.sections[id].size.into());
                collected.extend(parts.into_iter().map(|Part { name, size, .. }| Collected {
                    name,
                    source,
                    size,
                }));
            } else if !selection.has(id) {
                // What only folded code used is in no section of the image.
                placed.entry(id).or_insert(layout.outputs.len());
            }
        }
    }
    collected.retain(|part| part.size > 0);

    let mut contributions = Vec::new();
    let mut aliases = Vec::new();
    // The first contribution of each section.
    let mut firsts = Map::<SectionId, usize>::default();
    for (&id, &index) in &placed {
        firsts.insert(id, contributions.len());
        let survivor = selection.survivors.of(id);
        let section = &program.sections[id];
        let whole = Contribution {
            source: section.file.index().checked_sub(1),
            section: index,
            folded_into: if survivor == id { None } else { firsts.get(&survivor).copied() },
            ..Contribution::default()
        };
        let is_folded = selection.live.contains(id) && !selection.has(id);
        let bytes = if is_folded { section.size.into() } else { section.data.len() as u64 };
        for part in parts(&symbol_map, id, bytes) {
            aliases.extend(part.aliases.iter().map(|alias| (contributions.len(), &**alias.name)));
            let (size, folded) = if is_folded { (0, part.size) } else { (part.size, 0) };
            contributions.push(Contribution { name: part.name, size, folded, ..whole });
        }
    }
    let why_live = WhyLive::find(linked);
    let ends = firsts.values().skip(1).copied().chain([contributions.len()]);
    for ((&id, &first), end) in firsts.iter().zip(ends) {
        for contribution in &mut contributions[first..end] {
            match why_live.sections[id] {
                Some(LiveReason::Root(root, _)) => contribution.root = Some(root),
                Some(LiveReason::Section(keeper, _)) => contribution.kept_by = firsts.get(&keeper).copied(),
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
    Sizes { sections, unlisted: Vec::new(), sources: sources(linked), contributions, aliases, collected }
}

struct Part<'s, 'a> {
    name: Cow<'a, [u8]>,
    aliases: &'s [NamedSymbol<'a>],
    size: u64,
}

/// Splits `bytes` of a section among its symbols. There is at least one part.
fn parts<'s, 'a>(symbol_map: &'s SymbolMap<'_, 'a>, id: SectionId, bytes: u64) -> Vec<Part<'s, 'a>> {
    let mut parts = Vec::new();
    let mut left = bytes;
    for names in in_section(&symbol_map.symbols, id).chunk_by(|a, b| a.location == b.location) {
        let size = u64::from(symbol_map.size_from(names[0].location)).min(left);
        left -= size;
        parts.push(Part { name: (&**names[0].name).into(), aliases: &names[1..], size });
    }
    if left > 0 || parts.is_empty() {
        let name = unnamed(symbol_map.linked.program.sections[id].name);
        parts.push(Part { name, aliases: &[], size: left });
    }
    parts
}
