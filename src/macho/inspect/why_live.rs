//! Shows a Mach-O program to the search for why each atom is live. A symbol is known by its target.

use index_vec::IndexVec;

use crate::base::par::{self, Map};
use crate::base::text::Text;
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, Spot};
use crate::inspect::why_live::{self, Reasons};
use crate::macho::linked::Linked;
use crate::macho::model::symbol::{Definition, Location, SymbolId, Target};
use crate::macho::program::{AtomFlags, Program};
use crate::macho::select::mark;
use crate::macho::symbol_map::SymbolMap;
use crate::passes::gc::why_live::{LiveReason, Search, Visit};
use crate::passes::graph::SectionId;

type Reason = LiveReason<Target>;

pub struct WhyLive {
    pub atoms: IndexVec<SectionId, Option<Reason>>,
    imports: Map<SymbolId, Reason>,
}

/// People know a name of C without its `_`.
pub fn matches(pattern: &Pattern, name: Text) -> bool {
    pattern.matches(name) || name.strip_prefix(b"_").is_some_and(|name| pattern.matches(name))
}

/// Where an import comes from.
pub fn origin(program: &Program, id: SymbolId) -> String {
    match program.symbols[id].definition {
        Definition::Import(dylib) => program.dylibs[dylib].path.to_string(),
        _ => "any image".into(),
    }
}

impl WhyLive {
    pub fn find(program: &Program) -> Self {
        let graph = mark::Graph::new(program);
        let mut search = Search::new(program.atoms.len());
        let mut imports = Map::default();
        for (id, why) in mark::root_symbols(program) {
            if let Some(location) = program.symbols[id].location() {
                search.keep(location.atom, LiveReason::Root(why, Some(Target::Place(location))));
            } else {
                imports.entry(id).or_insert(LiveReason::Root(why, None));
            }
        }
        // A chain from the entry point says more, so the other roots come last.
        follow_references(program, &graph, &mut search, &mut imports);
        for root in mark::root_atoms(program) {
            let is_retained = program.atoms[root].has(AtomFlags::RETAINED);
            search.keep(
                root,
                LiveReason::Root(
                    if is_retained {
                        "it is an initialiser, or is marked as used"
                    } else {
                        "garbage is not collected"
                    },
                    None,
                ),
            );
            follow_references(program, &graph, &mut search, &mut imports);
        }
        Self { atoms: search.reasons, imports }
    }

    /// `None` if nothing keeps the symbol.
    pub fn chain(&self, symbol_map: &SymbolMap, symbol: Target) -> Option<Chain> {
        let atom = if let Target::Place(location) = symbol { Some(location.atom) } else { None };
        why_live::chain(&NamedReasons { why_live: self, symbol_map }, symbol, atom)
    }
}

fn follow_references(
    program: &Program,
    graph: &mark::Graph,
    search: &mut Search<Target>,
    imports: &mut Map<SymbolId, Reason>,
) {
    while let Some(Visit { section: atom, is_keeper }) = search.visit_next(graph, &mut Default::default()) {
        let relocations = program.relocations(atom).map(|relocation| (relocation.offset, relocation.target));
        let personalities = program
            .functions(atom)
            .iter()
            .filter_map(|function| Some((function.start.offset, function.personality?)));
        for (offset, target) in relocations.chain(personalities) {
            match (program.location(target), target) {
                (Some(location), _) if is_keeper => {
                    if let Some(reason) = &mut search.reasons[location.atom] {
                        reason.note_relocation(atom, offset.into(), Target::Place(location));
                    }
                }
                (None, Target::Name(id)) => {
                    imports.entry(id).or_insert(LiveReason::Section(atom, Some((offset.into(), target))));
                }
                _ => {}
            }
        }
    }
}

struct NamedReasons<'l, 'a> {
    why_live: &'l WhyLive,
    symbol_map: &'l SymbolMap<'l, 'a>,
}

impl Reasons for NamedReasons<'_, '_> {
    type Symbol = Target;

    fn of_section(&self, atom: SectionId) -> Option<Reason> {
        self.why_live.atoms[atom]
    }

    fn of_symbol(&self, symbol: Target) -> Option<Reason> {
        if let Target::Name(id) = symbol { self.why_live.imports.get(&id).copied() } else { None }
    }

    fn means(&self, named: Target, symbol: Target) -> bool {
        named == symbol
            || matches!(symbol, Target::Place(location) if self.only_symbol(location.atom).is_some())
    }

    fn symbol_at(&self, atom: SectionId, offset: u64) -> Option<Target> {
        Some(Target::Place(self.symbol_map.symbol_at(Location { atom, offset: offset as u32 })?.location))
    }

    fn only_symbol(&self, atom: SectionId) -> Option<Target> {
        let symbols = self.symbol_map.in_atom(atom);
        let first = symbols.first()?.location;
        if symbols.last()?.location == first { Some(Target::Place(first)) } else { None }
    }

    fn spot(&self, atom: SectionId, symbol: Option<Target>) -> Spot {
        match symbol {
            Some(Target::Place(location)) => self.symbol_map.spot(location),
            _ => Spot {
                file: self.symbol_map.file_name(atom),
                name: self.symbol_map.program.section_of(atom).name.to_string(),
            },
        }
    }

    fn relation(&self, kept: Option<SectionId>, _: SectionId) -> &'static str {
        let atoms = &self.symbol_map.program.atoms;
        if kept.is_some_and(|kept| atoms[kept].has(AtomFlags::LIVE_SUPPORT)) {
            "in support of"
        } else {
            "in the unwind info of"
        }
    }
}

/// The live symbols that match, each with what keeps it.
pub fn live_symbols(linked: &Linked, symbol_map: &SymbolMap, pattern: &Pattern) -> Vec<(Spot, Chain)> {
    let program = &linked.program;
    let why_live = WhyLive::find(program);
    let defined = par::map(&symbol_map.symbols, |symbol| {
        if !matches(pattern, symbol.name) {
            return None;
        }
        let spot = Spot {
            file: symbol_map.file_name(symbol.location.atom),
            name: program.config.spell(symbol.name),
        };
        Some((spot, why_live.chain(symbol_map, Target::Place(symbol.location))?))
    });
    let imports = linked.slots.imports.iter().filter(|&&id| matches(pattern, program.names.texts[id]));
    let imported = imports.map(|&id| {
        Some((
            Spot { file: origin(program, id), name: program.spell(id) },
            why_live.chain(symbol_map, Target::Name(id))?,
        ))
    });
    defined.into_iter().chain(imported).flatten().collect()
}
