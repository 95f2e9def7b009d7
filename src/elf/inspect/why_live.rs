//! Why each section is live. The search is breadth first and on one thread, so every chain is a
//! shortest one, and the same on every run.

use std::collections::VecDeque;
use std::fmt;

use serde::Serialize;

use super::search::Pattern;
use super::symbol_map::{Atlas, Spot};
use crate::base::ids::Column;
use crate::base::par::{self, Map};
use crate::elf::program::Program;
use crate::elf::section::{Class, Flags};
use crate::elf::select::{Notes, mark, roots};
use crate::elf::symbol::{SymbolId, Traits};
use crate::elf::{Linked, internal};
use crate::passes::graph::{Reach, SectionId};

pub struct Keepers {
    pub sections: Column<SectionId, Option<Keeper>>,
    /// For the symbols that are roots, or in no section of the link.
    others: Map<SymbolId, Keeper>,
}

#[derive(Clone, Copy)]
pub enum Keeper {
    /// Why it is a root, and the symbol that makes it one.
    Root(&'static str, Option<SymbolId>),
    /// With the offset and the symbol of the first relocation, if there is one.
    Section(SectionId, Option<(u64, SymbolId)>),
}

/// From a symbol back to a root.
#[derive(Serialize)]
pub struct Chain {
    pub steps: Vec<Step>,
    /// Why the last step, or else the symbol itself, is kept.
    pub root: &'static str,
}

#[derive(Serialize)]
pub struct Step {
    relation: &'static str,
    #[serde(flatten)]
    spot: Spot,
}

impl Keepers {
    pub fn find(Linked { program, selection, .. }: Linked) -> Self {
        let graph = mark::Graph::new(program, &selection.frames);
        let mut keepers = Self { sections: vec![None; graph.section_count()].into(), others: Map::default() };
        let (mut queue, mut notes) = (VecDeque::new(), Notes::default());
        let entry = internal::entry(program.config, &program.scripts).and_then(|name| program.find(name));
        for id in entry.into_iter().chain(roots::symbols(program)) {
            let reason = match () {
                () if Some(id) == entry => "entry point",
                () if program.symbols[id].is(Traits::EXPORTED) => "exported",
                () => "named by a flag or a script, or as the init or fini function",
            };
            let root = Keeper::Root(reason, Some(id));
            graph.keep(&program.symbols[id], 0, true, &mut notes, &mut |kept| {
                keepers.add(kept, root, &mut queue)
            });
            keepers.add_others(&mut notes, root);
            keepers.others.entry(id).or_insert(root);
        }
        for id in roots::sections(program) {
            keepers.add(id, Keeper::Root(why_root(program, id), None), &mut queue);
        }
        while let Some(id) = queue.pop_front() {
            let (keeper, before) = (Keeper::Section(id, None), queue.len() + keepers.others.len());
            graph.visit(id, &mut notes, &mut |kept| keepers.add(kept, keeper, &mut queue));
            keepers.add_others(&mut notes, keeper);
            if queue.len() + keepers.others.len() > before && program.sections[id].is(Flags::ALLOCATED) {
                keepers.note_relocations(program, id);
            }
        }
        keepers
    }

    fn add(&mut self, section: SectionId, keeper: Keeper, queue: &mut VecDeque<SectionId>) {
        if self.sections[section].is_none() {
            self.sections[section] = Some(keeper);
            queue.push_back(section);
        }
    }

    /// A symbol is among the notes once, when something first needs it.
    fn add_others(&mut self, notes: &mut Notes, keeper: Keeper) {
        self.others.extend(std::mem::take(notes).needy.into_iter().map(|symbol| (symbol, keeper)));
    }

    fn note_relocations(&mut self, program: &Program, id: SectionId) {
        let section = &program.sections[id];
        for used in program.uses(section, section.relocations) {
            let symbol = used.symbol.definition;
            let keeper = match used.symbol.section() {
                Some(target) => self.sections[target].as_mut(),
                None => self.others.get_mut(&symbol),
            };
            if let Some(Keeper::Section(from, site @ None)) = keeper
                && *from == id
            {
                *site = Some((used.relocation.offset, symbol));
            }
        }
    }

    /// `None` if nothing keeps the symbol.
    pub fn chain(&self, atlas: &Atlas, id: SymbolId) -> Option<Chain> {
        let program = atlas.program;
        let (mut symbol, mut section, mut steps) = (Some(id), program.symbols[id].section(), Vec::new());
        loop {
            let own = symbol.and_then(|symbol| self.others.get(&symbol).copied());
            let keeper = own.or_else(|| self.sections[section?])?;
            let named = match keeper {
                Keeper::Root(_, named) => named,
                Keeper::Section(_, site) => site.map(|(_, named)| named),
            };
            // A symbol may be live only because it shares its section with another.
            if let Some((section, symbol)) = section.zip(symbol)
                && !named.is_some_and(|named| means(atlas, named, symbol))
            {
                steps.push(Step { relation: "in live section", spot: atlas.spot(section, None) });
            }
            let (from, site) = match keeper {
                Keeper::Root(root, _) => return Some(Chain { steps, root }),
                Keeper::Section(from, site) => (from, site),
            };
            symbol = site.map_or(atlas.only_symbol(from), |(offset, _)| atlas.symbol_at(from, offset));
            let relation = if site.is_some() { "referenced by" } else { relation(program, section, from) };
            steps.push(Step { relation, spot: atlas.spot(from, symbol) });
            section = Some(from);
        }
    }
}

/// Whether a reference to `named` is one to `symbol`, which is in the same section.
fn means(atlas: &Atlas, named: SymbolId, symbol: SymbolId) -> bool {
    let [named, own] = [named, symbol].map(|id| atlas.program.symbols[id]);
    if named.is(Traits::SECTION) { atlas.spans(own.section).len() == 1 } else { named.value == own.value }
}

fn why_root(program: &Program, id: SectionId) -> &'static str {
    let Program { config, sections, placement, .. } = program;
    match () {
        () if !sections[id].is(Flags::ALLOCATED) => "not allocated",
        () if !config.passes.gc => "there is no --gc-sections",
        () if placement.bins[placement.bin_of[id]].keep => "KEEP in a script",
        () => "retained for its name, type or flags",
    }
}

/// How `from` keeps what none of its own relocations names.
fn relation(program: &Program, kept: Option<SectionId>, from: SectionId) -> &'static str {
    let Some(kept) = kept else { return "in the unwind info of" };
    let (section, keeper) = (&program.sections[kept], &program.sections[from]);
    match () {
        () if section.is(Flags::DEPENDENT) => "attached to",
        () if keeper.next_in_group == kept => "in a group with",
        () if section.class == Class::Named => "between bounds used by",
        () => "in the unwind info of",
    }
}

/// `--why-live`, in lld's form.
pub fn why_live(linked: Linked) -> String {
    let (program, keepers, atlas) = (linked.program, Keepers::find(linked), Atlas::new(linked.program));
    let pattern = Pattern::new(&program.config.reports.why_live);
    let describe = |&id: &SymbolId| {
        let spot = Spot { file: atlas.file_name(program.file_of(id)), name: program.spell(id) };
        let chain = keepers.chain(&atlas, id)?;
        let steps: String = chain.steps.iter().map(|step| format!("\n>>> {step}")).collect();
        Some(format!("live symbol: {spot}{steps} ({})\n", chain.root))
    };
    par::map(&pattern.linked_symbols(program), describe).into_iter().flatten().collect()
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.relation, self.spot)
    }
}
