//! Gives every byte of the output to one input file and one symbol, or else to the linker.

use std::borrow::Cow;

use super::sources::sources;
use super::why_live::WhyLive;
use crate::base::par::Map;
use crate::inspect::sizes::{Collected, Contribution, Sizes, note_keepers, unnamed};
use crate::macho::linked::Linked;
use crate::macho::linkedit::Table;
use crate::macho::model::names::for_demangler;
use crate::macho::program::AtomFlags;
use crate::macho::symbol_map::{NamedSymbol, SymbolMap};
use crate::passes::graph::SectionId;

pub fn sizes<'a>(linked: &Linked<'a>, output: &[u8]) -> Sizes<'a> {
    let Linked { program, selection, layout, link_edit, .. } = linked;
    let symbol_map = SymbolMap::new(program);
    let mut sizes =
        Sizes { sources: sources(linked), collected: collected(linked, &symbol_map), ..Sizes::default() };
    // The first contribution of each atom.
    let mut firsts = Map::<SectionId, usize>::default();
    for (index, section) in layout.sections.iter().enumerate() {
        for &survivor in section.members() {
            let twins =
                selection.twins_of(survivor).filter(|&twin| !program.atoms[twin].has(AtomFlags::LITERAL));
            for id in std::iter::once(survivor).chain(twins) {
                firsts.insert(id, sizes.contributions.len());
                for Part { name, aliases, size } in parts(&symbol_map, id) {
                    let contribution = sizes.contributions.len();
                    sizes
                        .aliases
                        .extend(aliases.iter().map(|alias| (contribution, &**for_demangler(alias.name))));
                    let mut part = Contribution {
                        name,
                        source: program.atoms[id].file.index().checked_sub(1),
                        section: index,
                        ..Contribution::default()
                    };
                    if id != survivor {
                        part.folded = size;
                        part.folded_into = Some(firsts[&survivor]);
                    } else if !section.is_zeros() {
                        part.size = size;
                    }
                    sizes.contributions.push(part);
                }
            }
        }
    }
    note_keepers(&WhyLive::find(program).atoms, &firsts, &mut sizes.contributions);
    sizes.sections = layout.sections.iter().map(|section| section.name.to_string()).collect();
    let mut add = |name: Cow<'a, [u8]>, section, size| {
        sizes.contributions.push(Contribution { name, section, size, ..Contribution::default() })
    };
    for (index, section) in layout
        .sections
        .iter()
        .enumerate()
        .filter(|(_, section)| section.members().is_empty() && !section.is_zeros())
    {
        add(unnamed(section.name.section), index, section.size);
    }
    let elsewhere = layout.sections.len();
    for (table, place) in &link_edit.places {
        add(table_name(*table).as_bytes().into(), elsewhere, place.end - place.start);
    }
    let counted: u64 = sizes.contributions.iter().map(|contribution| contribution.size).sum();
    let name = b"(headers and padding)".into();
    sizes.contributions.push(Contribution {
        name,
        section: elsewhere,
        size: output.len() as u64 - counted,
        ..Contribution::default()
    });
    sizes.sections.push("(no section)".into());
    sizes
}

fn table_name(table: Table) -> &'static str {
    match table {
        Table::ChainedFixups | Table::Rebases | Table::Binds | Table::WeakBinds | Table::LazyBinds => {
            "(fixups)"
        }
        Table::Exports => "(export trie)",
        Table::FunctionStarts | Table::DataInCode => "(function starts)",
        Table::Symbols | Table::IndirectSymbols | Table::Strings => "(symbol table)",
        Table::Signature => "(code signature)",
    }
}

/// What garbage collection has removed.
fn collected<'a>(
    Linked { program, selection, .. }: &Linked,
    symbol_map: &SymbolMap<'_, 'a>,
) -> Vec<Collected<'a>> {
    let mut collected = Vec::new();
    for id in program
        .atoms
        .indices()
        .filter(|&id| !selection.live.contains(id) && SymbolMap::is_counted(program, id))
    {
        for Part { name, size, .. } in parts(symbol_map, id).into_iter().filter(|part| part.size > 0) {
            collected.push(Collected { name, source: program.atoms[id].file.index() - 1, size });
        }
    }
    collected
}

struct Part<'s, 'a> {
    name: Cow<'a, [u8]>,
    aliases: &'s [NamedSymbol<'a>],
    size: u64,
}

/// Splits an atom among its symbols. There is at least one part.
fn parts<'s, 'a>(symbol_map: &'s SymbolMap<'_, 'a>, id: SectionId) -> Vec<Part<'s, 'a>> {
    let mut parts = Vec::new();
    let mut left = u64::from(symbol_map.program.atoms[id].size);
    for names in symbol_map.in_atom(id).chunk_by(|a, b| a.location == b.location) {
        let size = u64::from(symbol_map.size_from(names[0].location));
        left -= size;
        parts.push(Part { name: (&**for_demangler(names[0].name)).into(), aliases: &names[1..], size });
    }
    if left > 0 || parts.is_empty() {
        parts.push(Part {
            name: unnamed(symbol_map.program.section_of(id).name.section),
            aliases: &[],
            size: left,
        });
    }
    parts
}
