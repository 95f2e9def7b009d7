//! Shows an ELF program to the search for why each section is live.

use index_vec::IndexVec;

use super::search;
use super::symbol_map::SymbolMap;
use crate::base::par::{self, Map};
use crate::elf::internal;
use crate::elf::program::Program;
use crate::elf::scan::ScanResults;
use crate::elf::section::{Class, SectionFlags};
use crate::elf::select::{Selection, mark, roots};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, Spot};
use crate::inspect::why_live::{self, Reasons};
use crate::passes::gc::why_live::{LiveReason, Search, Visit};
use crate::passes::graph::{Reach, SectionId};

type Reason = LiveReason<SymbolId>;

pub struct WhyLive {
    pub sections: IndexVec<SectionId, Option<Reason>>,
    /// The reasons of the symbols that are roots, or that lie in no section of the link.
    symbols: Map<SymbolId, Reason>,
}

impl WhyLive {
    pub fn find(program: &Program, selection: &Selection) -> Self {
        let graph = mark::Graph::new(program, &selection.frames);
        let mut search = Search::new(graph.section_count());
        let mut symbols = Map::default();
        let mut results = ScanResults::default();
        let entry = internal::entry(program.config, &program.scripts).and_then(|name| program.find(name));
        for id in entry.into_iter().chain(roots::symbols(program)) {
            let why = if Some(id) == entry {
                "entry point"
            } else if program.symbols[id].has_any(SymbolFlags::EXPORTED) {
                "exported"
            } else {
                "named by a flag or a script, or as the init or fini function"
            };
            let root = LiveReason::Root(why, Some(id));
            let mut keep = |kept| search.keep(kept, root);
            graph.scanner.keep(&program.symbols[id], 0, true, &mut results, &mut keep);
            keep_symbols(&mut symbols, &mut results, root);
            symbols.entry(id).or_insert(root);
        }
        for id in roots::sections(program) {
            search.keep(id, LiveReason::Root(why_root(program, id), None));
        }
        while let Some(Visit { section: id, is_keeper }) = search.visit_next(&graph, &mut results) {
            let known_symbols = symbols.len();
            keep_symbols(&mut symbols, &mut results, LiveReason::Section(id, None));
            let section = &program.sections[id];
            let keeps_anything = is_keeper || symbols.len() > known_symbols;
            if !keeps_anything || !section.has_all(SectionFlags::ALLOCATED) {
                continue;
            }
            for routed in program.route_all(section, section.relocations) {
                let symbol = routed.symbol.definition;
                let reason = match routed.symbol.section() {
                    Some(target) => search.reasons[target].as_mut(),
                    None => symbols.get_mut(&symbol),
                };
                if let Some(reason) = reason {
                    reason.note_relocation(id, routed.relocation.offset, symbol);
                }
            }
        }
        Self { sections: search.reasons, symbols }
    }

    /// Why the symbol is itself a root.
    pub fn root_reason(&self, id: SymbolId) -> Option<&'static str> {
        if let Some(&LiveReason::Root(reason, _)) = self.symbols.get(&id) { Some(reason) } else { None }
    }

    /// `None` if nothing keeps the symbol.
    pub fn chain(&self, symbol_map: &SymbolMap, id: SymbolId) -> Option<Chain> {
        let section = symbol_map.program.symbols[id].section();
        why_live::chain(&NamedReasons { why_live: self, symbol_map }, id, section)
    }
}

/// Scanning lists a symbol once, when something first needs a slot or a library for it.
fn keep_symbols(symbols: &mut Map<SymbolId, Reason>, results: &mut ScanResults, reason: Reason) {
    for symbol in std::mem::take(results).symbols_with_needs {
        symbols.entry(symbol).or_insert(reason);
    }
}

fn why_root(program: &Program, id: SectionId) -> &'static str {
    let Program { config, sections, placement, .. } = program;
    if !sections[id].has_all(SectionFlags::ALLOCATED) {
        "not allocated"
    } else if !config.common.passes.collects_garbage() {
        "there is no --gc-sections"
    } else if placement.descriptions[placement.description_of[id]].keep {
        "KEEP in a script"
    } else {
        "retained for its name, type or flags"
    }
}

struct NamedReasons<'a> {
    why_live: &'a WhyLive,
    symbol_map: &'a SymbolMap<'a>,
}

impl Reasons for NamedReasons<'_> {
    type Symbol = SymbolId;

    fn of_section(&self, section: SectionId) -> Option<Reason> {
        self.why_live.sections[section]
    }

    fn of_symbol(&self, symbol: SymbolId) -> Option<Reason> {
        self.why_live.symbols.get(&symbol).copied()
    }

    fn means(&self, named: SymbolId, symbol: SymbolId) -> bool {
        let named = self.symbol_map.program.symbols[named];
        let symbol = self.symbol_map.program.symbols[symbol];
        if named.has_any(SymbolFlags::SECTION) {
            self.symbol_map.spans(symbol.section).len() == 1
        } else {
            named.value == symbol.value
        }
    }

    fn symbol_at(&self, section: SectionId, offset: u64) -> Option<SymbolId> {
        self.symbol_map.symbol_at(section, offset)
    }

    fn only_symbol(&self, section: SectionId) -> Option<SymbolId> {
        self.symbol_map.only_symbol(section)
    }

    fn spot(&self, section: SectionId, symbol: Option<SymbolId>) -> Spot {
        self.symbol_map.spot(section, symbol)
    }

    fn relation(&self, kept: Option<SectionId>, keeper: SectionId) -> &'static str {
        let sections = &self.symbol_map.program.sections;
        let Some(kept) = kept else { return "in the unwind info of" };
        if sections[kept].has_all(SectionFlags::LINK_ORDER) {
            "attached to"
        } else if sections[keeper].next_in_group == kept {
            "in a group with"
        } else if sections[kept].class == Class::Named {
            "between bounds used by"
        } else {
            "in the unwind info of"
        }
    }
}

/// The live symbols that match, each with what keeps it.
pub fn live_symbols(program: &Program, selection: &Selection, pattern: &Pattern) -> Vec<(Spot, Chain)> {
    let why_live = WhyLive::find(program, selection);
    let symbol_map = SymbolMap::new(program);
    let describe = |&id: &SymbolId| {
        let spot = Spot { file: symbol_map.file_name(program.file_of(id)), name: program.spell(id) };
        Some((spot, why_live.chain(&symbol_map, id)?))
    };
    let found = search::linked_symbols(pattern, &program.files, &program.resolution, &program.symbols);
    par::map(&found, describe).into_iter().flatten().collect()
}
