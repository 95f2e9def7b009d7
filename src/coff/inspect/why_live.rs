//! Shows a COFF program to the search for why each section is live. A symbol is known by its location.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::symbol_map::SymbolMap;
use crate::base::par;
use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::coff::program::Program;
use crate::coff::section::{Class, Retention};
use crate::coff::select::mark;
use crate::coff::symbol::{Definition, ImportId, Location};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, Spot};
use crate::inspect::why_live::{self, Reasons};
use crate::passes::gc::why_live::{LiveReason, Search, Visit};
use crate::passes::graph::SectionId;
use crate::passes::icf::Survivors;

type Reason = LiveReason<Location>;

pub struct WhyLive {
    pub sections: IndexVec<SectionId, Option<Reason>>,
    imports: Imports,
}

/// All imports share a few sections, so what keeps one of those says nothing about an import.
struct Imports {
    /// By the locations of their slots and thunks.
    ids: BTreeMap<Location, ImportId>,
    reasons: IndexVec<ImportId, Option<Reason>>,
    /// The linker's tables start here. They refer to every import, and keep none.
    first_table: SectionId,
}

impl Imports {
    fn new(Linked { program, selection, .. }: &Linked) -> Self {
        let mut ids = BTreeMap::new();
        for (id, import) in program.imports.iter_enumerated() {
            for prefix in [&b"__imp_"[..], b""] {
                if let Some(location) = program.location_of([prefix, import.symbol].concat())
                    && location.section >= selection.first_table
                {
                    ids.insert(location, id);
                }
            }
        }
        Self { ids, reasons: vec![None; program.imports.len()].into(), first_table: selection.first_table }
    }

    /// Only an import's first reason counts.
    fn keep(&mut self, program: &Program, definition: Definition, reason: impl FnOnce(Location) -> Reason) {
        if let Some(location) = program.slot_or_itself(definition).location()
            && location.section >= self.first_table
            && let Some(&id) = self.ids.get(&location)
            && self.reasons[id].is_none()
        {
            self.reasons[id] = Some(reason(location));
        }
    }

    fn reason(&self, location: Location) -> Option<Reason> {
        self.reasons[*self.ids.get(&location)?]
    }
}

impl WhyLive {
    pub fn find(linked: &Linked) -> Self {
        let Linked { program, selection, .. } = linked;
        let mut imports = Imports::new(linked);
        let unfolded = Survivors::default();
        let graph = mark::Graph::new(program, &selection.functions, &unfolded);
        let mut search = Search::new(program.sections.len());
        for (id, why) in mark::root_symbols(program) {
            let definition = program.definitions[id];
            imports.keep(program, definition, |location| LiveReason::Root(why, Some(location)));
            graph.keep(definition, &mut |kept| {
                search.keep(kept, LiveReason::Root(why, definition.location()))
            });
        }
        // Most sections without a COMDAT are roots. A chain from the entry point says more, so those come last.
        follow_references(program, &graph, &mut search, &mut imports);
        for root in mark::root_sections(program) {
            let is_collectable = program.sections[root].retention == Retention::Collectable;
            let why = if is_collectable { "garbage is not collected" } else { "it is no COMDAT" };
            search.keep(root, LiveReason::Root(why, None));
            follow_references(program, &graph, &mut search, &mut imports);
        }
        for (id, import) in program.imports.iter_enumerated() {
            if import.is_root && imports.reasons[id].is_none() {
                imports.reasons[id] = Some(LiveReason::Root("the import is not collected", None));
            }
        }
        Self { sections: search.reasons, imports }
    }

    /// `None` if nothing keeps the symbol.
    pub fn chain(&self, symbol_map: &SymbolMap, symbol: Location) -> Option<Chain> {
        let section = if self.imports.ids.contains_key(&symbol) { None } else { Some(symbol.section) };
        why_live::chain(&NamedReasons { why_live: self, symbol_map }, symbol, section)
    }
}

fn follow_references(
    program: &Program,
    graph: &mark::Graph,
    search: &mut Search<Location>,
    imports: &mut Imports,
) {
    while let Some(Visit { section: id, is_keeper }) = search.visit_next(graph, &mut Default::default()) {
        let section = &program.sections[id];
        for relocation in section.relocations {
            let offset = relocation.virtual_address.get(LE).into();
            let definition = program.target_of(section, relocation);
            if id < imports.first_table && section.class != Class::Dwarf {
                imports
                    .keep(program, definition, |location| LiveReason::Section(id, Some((offset, location))));
            }
            let target = match definition {
                Definition::AutoImport(slot) => program.definitions[slot].location(),
                _ => program.destination(section, relocation),
            };
            if is_keeper
                && let Some(target) = target
                && let Some(reason) = &mut search.reasons[target.section]
            {
                reason.note_relocation(id, offset, target);
            }
        }
    }
}

struct NamedReasons<'l, 'a> {
    why_live: &'l WhyLive,
    symbol_map: &'l SymbolMap<'l, 'a>,
}

impl Reasons for NamedReasons<'_, '_> {
    type Symbol = Location;

    fn of_section(&self, section: SectionId) -> Option<Reason> {
        self.why_live.sections[section]
    }

    fn of_symbol(&self, symbol: Location) -> Option<Reason> {
        self.why_live.imports.reason(symbol)
    }

    fn means(&self, named: Location, symbol: Location) -> bool {
        self.only_symbol(symbol.section).is_some()
            || self.symbol_at(named.section, named.offset.into()) == Some(symbol)
    }

    fn symbol_at(&self, section: SectionId, offset: u64) -> Option<Location> {
        Some(self.symbol_map.symbol_at(Location { section, offset: offset as u32 })?.location)
    }

    fn only_symbol(&self, section: SectionId) -> Option<Location> {
        let symbols = in_section(&self.symbol_map.symbols, section);
        let first = symbols.first()?.location;
        if symbols.last()?.location == first { Some(first) } else { None }
    }

    fn spot(&self, section: SectionId, symbol: Option<Location>) -> Spot {
        match symbol {
            Some(location) => self.symbol_map.spot(location),
            None => self.symbol_map.section_spot(section),
        }
    }

    fn relation(&self, kept: Option<SectionId>, _: SectionId) -> &'static str {
        let sections = &self.symbol_map.linked.program.sections;
        if kept.is_some_and(|kept| sections[kept].class == Class::UnwindInfo) {
            "in the unwind info of"
        } else {
            "associated with"
        }
    }
}

/// The live symbols that match, each with what keeps it.
pub fn live_symbols(linked: &Linked, pattern: &Pattern) -> Vec<(Spot, Chain)> {
    let why_live = WhyLive::find(linked);
    let symbol_map = SymbolMap::new(linked);
    let describe = |symbol: &NamedSymbol| {
        let file = match why_live.imports.ids.get(&symbol.location) {
            Some(&import) => linked.program.imports[import].dll.to_string(),
            None => symbol_map.file_name(symbol.location.section),
        };
        let spot = Spot { file, name: linked.program.config.spell(symbol.name) };
        Some((spot, why_live.chain(&symbol_map, symbol.location)?))
    };
    par::map(&symbol_map.matching(pattern), describe).into_iter().flatten().collect()
}
