//! Gives every byte of the image to one input file and one symbol, or else to the linker.

use std::borrow::Cow;

use super::sources::{counted_sections, sources};
use super::symbol_map::SymbolMap;
use super::why_live::WhyLive;
use crate::base::par::Map;
use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::inspect::sizes::{Collected, Contribution, Sizes, note_keepers, unnamed};
use crate::passes::graph::SectionId;

pub fn sizes<'a>(linked: &Linked<'a>, image: &[u8]) -> Sizes<'a> {
    let Linked { program, selection, layout, .. } = linked;
    let symbol_map = SymbolMap::new(linked);
    let placed = place_sections(linked);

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
    note_keepers(&WhyLive::find(linked).sections, &firsts, &mut contributions);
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
    let collected = collected(&symbol_map);
    Sizes { sections, unlisted: Vec::new(), sources: sources(linked), contributions, aliases, collected }
}

/// Gives each live section the index of its output section. A folded one follows its survivor.
fn place_sections(Linked { program, selection, layout, .. }: &Linked) -> Map<SectionId, usize> {
    let mut placed = Map::default();
    for (index, output) in layout.outputs.iter().enumerate() {
        for &id in &output.members {
            placed.insert(id, index);
            for twin in selection.twins_of(id) {
                placed.insert(twin, index);
            }
        }
    }
    for file in program.files.iter().skip(1) {
        for id in counted_sections(program, file) {
            // What only folded code used is in no section of the image.
            if selection.live.contains(id) && !selection.has(id) {
                placed.entry(id).or_insert(layout.outputs.len());
            }
        }
    }
    placed
}

/// What garbage collection has removed.
fn collected<'a>(symbol_map: &SymbolMap<'_, 'a>) -> Vec<Collected<'a>> {
    let Linked { program, selection, .. } = symbol_map.linked;
    let mut collected = Vec::new();
    for (source, file) in program.files.iter().skip(1).enumerate() {
        for id in counted_sections(program, file).filter(|&id| !selection.live.contains(id)) {
            for Part { name, size, .. } in parts(symbol_map, id, program.sections[id].size.into()) {
                if size > 0 {
                    collected.push(Collected { name, source, size });
                }
            }
        }
    }
    collected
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
