//! A function's landing pads, and what each does with an exception.

use std::ops::Range;

use super::symbol_map::SymbolMap;
use crate::base::par::Map;
use crate::elf::select::lsda::{self, Caught};
use crate::elf::symbol::SymbolFlags;
use crate::elf::unwind::EhFrames;
use crate::inspect::story::{Handler, Pad};
use crate::passes::graph::SectionId;
use crate::passes::handlers::Action;

/// The pads of the functions that start in `range` of the section. `None` if a table cannot be read.
pub fn pads(
    symbol_map: &SymbolMap,
    frames: &EhFrames,
    section: SectionId,
    range: Range<u64>,
) -> Option<Vec<Pad>> {
    let program = symbol_map.program;
    let file = symbol_map.program.sections[section].file;
    let mut pads = Map::<_, Vec<_>>::default();
    for fde in frames.of(file, section).filter(|fde| range.contains(&fde.start.into())) {
        let eh_frame = &program.sections[frames.by_file[file].cie_of(fde).0];
        let from_start = |offset: u64| offset.saturating_add(u64::from(fde.start) - range.start);
        for table in program.route_all(eh_frame, &fde.record.relocations(eh_frame)[1..]) {
            for (site, pad, actions) in lsda::read(program, table)?.landings() {
                let handlers: Vec<_> =
                    actions.into_iter().map(|action| handler(symbol_map, action)).collect();
                let call_site = from_start(site.start)..from_start(site.end);
                pads.entry((from_start(pad), handlers)).or_default().push(call_site);
            }
        }
    }
    let pads = pads.into_iter().map(|((offset, handlers), call_sites)| Pad { offset, call_sites, handlers });
    Some(pads.collect())
}

fn handler(symbol_map: &SymbolMap, action: Action<&Caught>) -> Handler {
    let name = |caught: &Caught| {
        let Some((mut id, addend)) = *caught else { return "...".into() };
        // A type that is private to its file is named through its section.
        let symbol = &symbol_map.program.symbols[id];
        if symbol.has_any(SymbolFlags::SECTION)
            && let Some(section) = symbol.section()
            && let Some(named) = symbol_map.symbol_at(section, addend as u64)
        {
            id = named;
        }
        let name = symbol_map.program.spell(id);
        name.strip_prefix("typeinfo for ").unwrap_or(&name).to_owned()
    };
    Handler::new(action, name)
}
