//! Why each section is live. The search is breadth first and on one thread, so every chain is a shortest one.

use std::collections::VecDeque;

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::symbol_map::SymbolMap;
use crate::coff::linked::Linked;
use crate::coff::section::{Class, Retention};
use crate::coff::select::{Survivors, mark};
use crate::coff::symbol::Location;
use crate::inspect::story::{Chain, Step};
use crate::passes::graph::{Reach, SectionId};

#[derive(Clone, Copy)]
pub enum LiveReason {
    Root(&'static str),
    Section(SectionId),
}

pub struct WhyLive(pub IndexVec<SectionId, Option<LiveReason>>);

impl WhyLive {
    pub fn find(Linked { program, selection, .. }: &Linked) -> Self {
        let unfolded = Survivors::default();
        let graph = mark::Graph::new(program, &selection.functions, &unfolded);
        let mut reasons: IndexVec<SectionId, Option<LiveReason>> = vec![None; program.sections.len()].into();
        let mut queue = VecDeque::new();
        let mut add = |section: SectionId, reason, queue: &mut VecDeque<_>| {
            if reasons[section].is_none() {
                reasons[section] = Some(reason);
                queue.push_back(section);
            }
        };
        for (id, why) in mark::root_symbols(program) {
            graph.keep(program.definitions[id], &mut |section| {
                add(section, LiveReason::Root(why), &mut queue)
            });
        }
        let mut other_roots = mark::root_sections(program);
        loop {
            // A chain from the entry point says more than one from a section that is merely kept.
            while let Some(from) = queue.pop_front() {
                graph.visit(from, &mut Default::default(), &mut |section| {
                    add(section, LiveReason::Section(from), &mut queue)
                });
            }
            let Some(root) = other_roots.next() else { return Self(reasons) };
            let is_collectable = program.sections[root].retention == Retention::Collectable;
            add(
                root,
                LiveReason::Root(if is_collectable { "garbage is not collected" } else { "it is no COMDAT" }),
                &mut queue,
            );
        }
    }

    /// `None` if nothing keeps the section.
    pub fn chain(&self, symbol_map: &SymbolMap, mut section: SectionId) -> Option<Chain> {
        let program = &symbol_map.linked.program;
        let mut steps = Vec::new();
        loop {
            let from = match self.0[section]? {
                LiveReason::Root(root) => return Some(Chain { steps, root }),
                LiveReason::Section(from) => from,
            };
            let keeper = &program.sections[from];
            let is_to_it = |relocation: &&_| {
                program.target_of(keeper, relocation).location().is_some_and(|at| at.section == section)
            };
            steps.push(match keeper.relocations.iter().find(is_to_it) {
                Some(site) => Step {
                    relation: "referenced by",
                    spot: symbol_map.spot(Location { section: from, offset: site.virtual_address.get(LE) }),
                },
                None if program.sections[section].class == Class::UnwindInfo => {
                    Step { relation: "in the unwind info of", spot: symbol_map.whole(from) }
                }
                None => Step { relation: "associated with", spot: symbol_map.whole(from) },
            });
            section = from;
        }
    }
}
