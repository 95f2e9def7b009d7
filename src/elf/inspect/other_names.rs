//! The symbols that have no bytes of their own: aliases, labels, repeated constants and imports.

use std::ops::Range;

use super::symbol_map::SymbolMap;
use super::why_live::WhyLive;
use crate::base::par::Map;
use crate::elf::linked::Linked;
use crate::elf::model::record::SymbolRecord;
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::sizes::{Contribution, Sizes, is_assembler_label};
use crate::passes::graph::SectionId;

/// `parts` has the contributions of each live section: one for each of its spans, and then the rest.
pub fn add_other_names<'a>(
    sizes: &mut Sizes<'a>,
    linked: Linked<'a>,
    symbol_map: &SymbolMap,
    why_live: &WhyLive,
    parts: &Map<SectionId, Range<usize>>,
) {
    let Linked { program, selection, .. } = linked;
    let no_section = sizes.sections.len() - 1;
    let without_bytes = |id: SymbolId| Contribution {
        name: program.symbols.full_name(&program.files, id).into(),
        source: program.file_of(id).index().checked_sub(1),
        section: no_section,
        ..Contribution::default()
    };
    for id in program.objects().flat_map(|file| program.symbols.spans.ids(file)) {
        let symbol = &program.symbols[id];
        if id != { symbol.definition } || symbol.has_any(SymbolFlags::SECTION) {
            continue;
        }
        let Some(section) = symbol.section() else { continue };
        let Some(part) = parts.get(&section) else { continue };
        let name = program.symbols.full_name(&program.files, id);
        let is_dead_piece =
            symbol.has_any(SymbolFlags::MERGED) && selection.piece(&program.sections, symbol, 0).is_none();
        if is_assembler_label(name) || is_dead_piece {
            continue;
        }
        let mut holder = part.clone().next_back();
        if let Some(position) = symbol_map.span_at(section, symbol.value) {
            let span = symbol_map.spans(section)[position];
            if span.symbol == id {
                continue;
            }
            let size = program.symbols.entry(&program.files, id).size();
            if span.start == { symbol.value } && span.size() == size {
                sizes.aliases.push((part.start + position, name));
                continue;
            }
            holder = Some(part.start + position);
        }
        let mut label = Contribution { root: why_live.root_reason(id), ..without_bytes(id) };
        let output = program.placement.outputs[program.placement.output_of(section)].name;
        label.section = match holder {
            Some(holder) => sizes.contributions[holder].section,
            None => sizes.sections.iter().position(|name| name.as_bytes() == output).unwrap_or(no_section),
        };
        if label.root.is_none() {
            label.kept_by = holder;
            label.shares_section = holder.is_some();
        }
        sizes.contributions.push(label);
    }

    let mut imports = selection.needs.results.symbols_with_needs.clone();
    imports.retain(|&id| program.symbols[id].has_any(SymbolFlags::SHARED));
    imports.sort();
    imports.dedup();
    for id in imports {
        sizes.contributions.push(Contribution { is_imported: true, ..without_bytes(id) });
    }
}
