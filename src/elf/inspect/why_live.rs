//! Why each section is live. The search is breadth first and on one thread, so every chain is a
//! shortest one, and the same on every run.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::search;
use super::symbol_map::SymbolMap;
use crate::base::par::{self, Map};
use crate::elf::internal;
use crate::elf::linked::Linked;
use crate::elf::program::Program;
use crate::elf::scan::ScanResults;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::elf::select::{Selection, mark, roots};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, Spot, Step};
use crate::passes::graph::{Reach, SectionId};

pub struct WhyLive {
    pub sections: IndexVec<SectionId, Option<LiveReason>>,
    /// For the symbols that are roots, or in no section of the link.
    others: Map<SymbolId, LiveReason>,
}

#[derive(Clone, Copy)]
pub enum LiveReason {
    /// Why it is a root, and the symbol that makes it one.
    Root(&'static str, Option<SymbolId>),
    /// With the offset and the symbol of the first relocation, if there is one.
    Section(SectionId, Option<(u64, SymbolId)>),
}

impl WhyLive {
    pub fn find(program: &Program, selection: &Selection) -> Self {
        let graph = mark::Graph::new(program, &selection.frames);
        let mut why_live =
            Self { sections: vec![None; graph.section_count()].into(), others: Map::default() };
        let mut queue = VecDeque::new();
        let mut results = ScanResults::default();
        let entry = internal::entry(program.config, &program.scripts).and_then(|name| program.find(name));
        for id in entry.into_iter().chain(roots::symbols(program)) {
            let reason = if Some(id) == entry {
                "entry point"
            } else if program.symbols[id].has_any(SymbolFlags::EXPORTED) {
                "exported"
            } else {
                "named by a flag or a script, or as the init or fini function"
            };
            let root = LiveReason::Root(reason, Some(id));
            graph.scanner.keep(&program.symbols[id], 0, true, &mut results, &mut |kept| {
                why_live.add(kept, root, &mut queue)
            });
            why_live.add_others(&mut results, root);
            why_live.others.entry(id).or_insert(root);
        }
        for id in roots::sections(program) {
            why_live.add(id, LiveReason::Root(why_root(program, id), None), &mut queue);
        }
        while let Some(id) = queue.pop_front() {
            let live_reason = LiveReason::Section(id, None);
            let before = queue.len() + why_live.others.len();
            graph.visit(id, &mut results, &mut |kept| why_live.add(kept, live_reason, &mut queue));
            why_live.add_others(&mut results, live_reason);
            if queue.len() + why_live.others.len() > before
                && program.sections[id].has_all(SectionFlags::ALLOCATED)
            {
                why_live.note_relocations(program, id);
            }
        }
        why_live
    }

    fn add(&mut self, section: SectionId, live_reason: LiveReason, queue: &mut VecDeque<SectionId>) {
        if self.sections[section].is_none() {
            self.sections[section] = Some(live_reason);
            queue.push_back(section);
        }
    }

    /// A symbol is among the notes once, when something first needs it.
    fn add_others(&mut self, results: &mut ScanResults, live_reason: LiveReason) {
        for symbol in std::mem::take(results).needy {
            self.others.entry(symbol).or_insert(live_reason);
        }
    }

    fn note_relocations(&mut self, program: &Program, id: SectionId) {
        let section = &program.sections[id];
        for routed in program.route_all(section, section.relocations) {
            let symbol = routed.symbol.definition;
            let live_reason = match routed.symbol.section() {
                Some(target) => self.sections[target].as_mut(),
                None => self.others.get_mut(&symbol),
            };
            if let Some(LiveReason::Section(from, site @ None)) = live_reason
                && *from == id
            {
                *site = Some((routed.relocation.offset, symbol));
            }
        }
    }

    /// Why the symbol is itself a root.
    pub fn root_reason(&self, id: SymbolId) -> Option<&'static str> {
        if let Some(&LiveReason::Root(reason, _)) = self.others.get(&id) { Some(reason) } else { None }
    }

    /// `None` if nothing keeps the symbol.
    pub fn chain(&self, symbol_map: &SymbolMap, id: SymbolId) -> Option<Chain> {
        let program = symbol_map.program;
        let mut symbol = Some(id);
        let mut section = program.symbols[id].section();
        let mut steps = Vec::new();
        loop {
            let of_symbol = symbol.and_then(|symbol| self.others.get(&symbol).copied());
            let of_section = section.and_then(|section| self.sections[section]);
            // What first needs a slot for a symbol is not always what first reaches its section.
            let live_reason = match of_symbol {
                Some(root @ LiveReason::Root(..)) => root,
                _ => of_section.or(of_symbol)?,
            };
            let named = match live_reason {
                LiveReason::Root(_, named) => named,
                LiveReason::Section(_, site) => site.map(|(_, named)| named),
            };
            // A symbol may be live only because it shares its section with another.
            if let Some((section, symbol)) = section.zip(symbol)
                && !named.is_some_and(|named| means(symbol_map, named, symbol))
            {
                steps.push(Step { relation: "in live section", spot: symbol_map.spot(section, None) });
                if let LiveReason::Root(_, Some(root_symbol)) = live_reason {
                    steps.push(Step {
                        relation: "which also holds",
                        spot: symbol_map.spot(section, Some(root_symbol)),
                    });
                }
            }
            if let (LiveReason::Root(_, Some(root_symbol)), Some(section), None) =
                (live_reason, section, symbol)
            {
                steps.push(Step {
                    relation: "which also holds",
                    spot: symbol_map.spot(section, Some(root_symbol)),
                });
            }
            let (from, site) = match live_reason {
                LiveReason::Root(root, _) => return Some(Chain { steps, root }),
                LiveReason::Section(from, site) => (from, site),
            };
            symbol =
                site.map_or(symbol_map.only_symbol(from), |(offset, _)| symbol_map.symbol_at(from, offset));
            let relation =
                if site.is_some() { "referenced by" } else { relation(&program.sections, section, from) };
            steps.push(Step { relation, spot: symbol_map.spot(from, symbol) });
            section = Some(from);
        }
    }
}

/// Whether a reference to `named` is one to `symbol`, which is in the same section.
fn means(symbol_map: &SymbolMap, named: SymbolId, symbol: SymbolId) -> bool {
    let [named, symbol] = [named, symbol].map(|id| symbol_map.program.symbols[id]);
    if named.has_any(SymbolFlags::SECTION) {
        symbol_map.spans(symbol.section).len() == 1
    } else {
        named.value == symbol.value
    }
}

fn why_root(program: &Program, id: SectionId) -> &'static str {
    let Program { config, sections, placement, .. } = program;
    if !sections[id].has_all(SectionFlags::ALLOCATED) {
        "not allocated"
    } else if !config.passes.gc {
        "there is no --gc-sections"
    } else if placement.descriptions[placement.description_of[id]].keep {
        "KEEP in a script"
    } else {
        "retained for its name, type or flags"
    }
}

/// How `from` keeps what none of its own relocations names.
fn relation(sections: &Sections, kept: Option<SectionId>, from: SectionId) -> &'static str {
    let Some(kept) = kept else { return "in the unwind info of" };
    let section = &sections[kept];
    let live_reason = &sections[from];
    if section.has_all(SectionFlags::LINK_ORDER) {
        "attached to"
    } else if live_reason.next_in_group == kept {
        "in a group with"
    } else if section.class == Class::Named {
        "between bounds used by"
    } else {
        "in the unwind info of"
    }
}

/// `--why-live`, in lld's form.
pub fn why_live(linked: Linked) -> String {
    let program = linked.program;
    let why_live = WhyLive::find(linked.program, linked.selection);
    let symbol_map = SymbolMap::new(linked.program);
    let pattern = Pattern::new(&program.config.reports.why_live);
    let describe = |&id: &SymbolId| {
        let spot = Spot { file: symbol_map.file_name(program.file_of(id)), name: program.spell(id) };
        let chain = why_live.chain(&symbol_map, id)?;
        let steps: String = chain.steps.iter().map(|step| format!("\n>>> {step}")).collect();
        Some(format!("live symbol: {spot}{steps} ({})\n", chain.root))
    };
    par::map(&search::linked_symbols(&pattern, program), describe).into_iter().flatten().collect()
}
