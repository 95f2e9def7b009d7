//! Finds why each section is live. The search is breadth first and on one thread, so every chain is a
//! shortest one, and the same on every run.

use std::collections::VecDeque;

use index_vec::IndexVec;

use crate::passes::graph::{Reach, SectionId};

/// `Symbol` is however a format knows a symbol.
#[derive(Clone, Copy)]
pub enum LiveReason<Symbol> {
    /// Why it is a root, and the symbol that makes it one.
    Root(&'static str, Option<Symbol>),
    /// Another section keeps it. If a relocation does so, the offset and the symbol of the first follow.
    Section(SectionId, Option<(u64, Symbol)>),
}

impl<Symbol> LiveReason<Symbol> {
    /// Takes note of a relocation of `section`, if that is the keeper and no earlier relocation is known.
    pub fn note_relocation(&mut self, section: SectionId, offset: u64, symbol: Symbol) {
        if let Self::Section(keeper, relocation @ None) = self
            && *keeper == section
        {
            *relocation = Some((offset, symbol));
        }
    }
}

pub struct Search<Symbol> {
    /// `None` for a section that nothing keeps.
    pub reasons: IndexVec<SectionId, Option<LiveReason<Symbol>>>,
    queue: VecDeque<SectionId>,
}

pub struct Visit {
    pub section: SectionId,
    /// It is the first to keep some other section.
    pub is_keeper: bool,
}

impl<Symbol: Copy> Search<Symbol> {
    pub fn new(section_count: usize) -> Self {
        Self { reasons: vec![None; section_count].into(), queue: VecDeque::new() }
    }

    /// Only a section's first reason counts.
    pub fn keep(&mut self, section: SectionId, reason: LiveReason<Symbol>) {
        if self.reasons[section].is_none() {
            self.reasons[section] = Some(reason);
            self.queue.push_back(section);
        }
    }

    /// Keeps all that the next section keeps. Gives `None` once every kept section has had its visit.
    pub fn visit_next<G: Reach>(&mut self, graph: &G, findings: &mut G::Findings) -> Option<Visit> {
        let section = self.queue.pop_front()?;
        let waiting = self.queue.len();
        graph.visit(section, findings, &mut |kept| self.keep(kept, LiveReason::Section(section, None)));
        Some(Visit { section, is_keeper: self.queue.len() > waiting })
    }
}
