//! What a section was folded with, or what kept it apart from the one most like it.

use super::landing_pads::pads;
use super::symbol_map::SymbolMap;
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::cli::value::Icf;
use crate::elf::linked::Linked;
use crate::elf::route::RoutedRelocation;
use crate::elf::section::{Class, SectionFlags};
use crate::elf::select::fold;
use crate::elf::select::foldable::{Obstacle, Rules};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::story::FoldOutcome;
use crate::passes::graph::{Fold, SectionId};
use crate::passes::icf::Survivors;
use crate::passes::icf::safety::Objection;

/// Sections in which more than one byte in this many differs are no twins.
const LIKENESS: usize = 8;

/// What a relocation refers to, in terms that are equal for twins.
#[derive(PartialEq)]
enum Target {
    /// An offset in the relocation's own section.
    Itself(u64),
    Address(Option<u64>),
    /// A symbol that the loader binds, or one in no section, with the addend.
    Symbol(SymbolId, i64),
}

pub struct Twins<'a> {
    linked: Linked<'a>,
    symbol_map: &'a SymbolMap<'a>,
    rules: Rules<'a>,
    survivors: Survivors,
    /// The sections in the output that have bytes of their own, by size and by whether they are code.
    by_size: Map<(usize, bool), Vec<SectionId>>,
}

impl<'a> Twins<'a> {
    pub fn new(linked: Linked<'a>, symbol_map: &'a SymbolMap) -> Result<Self> {
        let Linked { program, selection, .. } = linked;
        let reporter = Reporter::new(program.config.common.reports.style);
        let rules = Rules::new(program, &selection.frames, &selection.live, &selection.anchors, &reporter)?;
        let mut by_size = Map::<_, Vec<_>>::default();
        for id in selection.present.iter() {
            let section = &program.sections[id];
            let is_plain = !section.has_all(SectionFlags::MERGED) && section.class != Class::EhFrame;
            if section.has_all(SectionFlags::ALLOCATED) && is_plain && !section.data.is_empty() {
                let key = (section.data.len(), section.has_all(SectionFlags::EXECUTABLE));
                by_size.entry(key).or_default().push(id);
            }
        }
        let survivors = Survivors::new(program.sections.all.len(), &selection.folding.folded);
        Ok(Self { linked, symbol_map, rules, survivors, by_size })
    }

    /// The section that holds the bytes of `id`.
    pub fn survivor(&self, id: SectionId) -> SectionId {
        self.survivors.of(id)
    }

    pub fn folding(&self, id: SectionId) -> FoldOutcome {
        let twins = self.linked.selection.folding.twins_of(id);
        if self.survivor(id) != id {
            FoldOutcome::Folded { into: self.symbol_map.whole(self.survivor(id)) }
        } else if !twins.is_empty() {
            FoldOutcome::Survivor {
                twins: twins.iter().map(|fold| self.symbol_map.whole(fold.section)).collect(),
            }
        } else if let Some(twin) = self.nearest(id) {
            FoldOutcome::Apart { nearest: self.symbol_map.whole(twin), reasons: self.reasons(id, twin) }
        } else {
            FoldOutcome::Unique
        }
    }

    /// The section of the same size that differs least: in its bytes, and then in its relocations.
    fn nearest(&self, id: SectionId) -> Option<SectionId> {
        let sections = &self.linked.program.sections;
        let this = &sections[id];
        let peers = self.by_size.get(&(this.data.len(), this.has_all(SectionFlags::EXECUTABLE)))?;
        if peers.binary_search(&id).is_err() {
            return None;
        }
        let distance = |&peer: &SectionId| {
            let bytes = self.unlike_bytes(id, peer).count();
            let is_near = peer != id
                && bytes <= this.data.len().div_ceil(LIKENESS)
                && sections[peer].relocations.len() == this.relocations.len();
            if !is_near {
                return None;
            }
            Some((bytes, self.unlike_uses(id, peer).count(), peer))
        };
        peers.iter().filter_map(distance).min().map(|(.., peer)| peer)
    }

    fn unlike_bytes(&self, a: SectionId, b: SectionId) -> impl Iterator<Item = usize> {
        let a = self.linked.program.sections[a].data;
        let b = self.linked.program.sections[b].data;
        (0..a.len()).filter(move |&at| a[at] != b[at])
    }

    /// Targets that were folded, or merged, have one address by now.
    fn unlike_uses(
        &self,
        a: SectionId,
        b: SectionId,
    ) -> impl Iterator<Item = (RoutedRelocation<'a>, RoutedRelocation<'a>)> {
        let linked = self.linked;
        let program = self.linked.program;
        let meaning =
            move |this: SectionId, RoutedRelocation { relocation, symbol, .. }: RoutedRelocation| {
                let target = match symbol.section() {
                    Some(section) if section == this => {
                        Target::Itself(symbol.value.wrapping_add_signed(relocation.addend))
                    }
                    Some(_) if !symbol.has_any(SymbolFlags::PREEMPTIBLE) => {
                        Target::Address(linked.location(symbol, relocation.addend))
                    }
                    _ => Target::Symbol(symbol.definition, relocation.addend),
                };
                (relocation.offset, relocation.kind, target)
            };
        let uses = |id| program.route_all(&program.sections[id], program.sections[id].relocations);
        uses(a).zip(uses(b)).filter(move |&(this, other)| meaning(a, this) != meaning(b, other))
    }

    fn reasons(&self, id: SectionId, twin: SectionId) -> Vec<String> {
        let program = self.linked.program;
        let mut reasons = Vec::new();
        if program.config.common.passes.icf() == Icf::None {
            reasons.push("there is no --icf".into());
        }
        if let Some(difference) = self.difference(id, twin) {
            reasons.push(difference);
        }
        for (id, whose) in [(id, "its"), (twin, "the twin's")] {
            if let Some(obstacle) = self.rules.obstacle(id).or_else(|| self.rules.obstacle_in_code(id)) {
                reasons.push(format!("{whose} {}", self.explain(id, obstacle)));
            }
        }
        reasons
    }

    fn explain(&self, id: SectionId, obstacle: Obstacle) -> &'static str {
        let program = self.linked.program;
        let mut unique = program.config.passes.keep_unique.iter().filter_map(|name| program.find(name));
        if unique.any(|symbol| program.symbols[symbol].section() == Some(id)) {
            return "section is named by --keep-unique";
        }
        match obstacle {
            Obstacle::Writable => "section is writable",
            Obstacle::Anchored => "section is found by its name or place",
            Obstacle::RunsOn => "code may run on into the next section, or be entered from the one before",
            Obstacle::Referenced(Objection::Identified) => "section is named by a note or a table",
            Obstacle::Referenced(Objection::AddressTaken) => {
                "address is taken or exported, and so may be compared"
            }
            Obstacle::Referenced(Objection::NotVouchedFor) => {
                "section holds data, and no .llvm_addrsig says that its address is never compared"
            }
        }
    }

    fn difference(&self, id: SectionId, twin: SectionId) -> Option<String> {
        let Linked { program, selection, .. } = self.linked;
        if let Some(at) = self.unlike_bytes(id, twin).next() {
            return Some(format!("their bytes differ, first at +{at:#x}"));
        }
        if let Some((this, other)) = self.unlike_uses(id, twin).next() {
            let own_target = self.target(this);
            let other_target = self.target(other);
            let at = this.relocation.offset;
            return Some(format!("at +{at:#x} it refers to {own_target}, and the twin to {other_target}"));
        }
        if program.placement.reorder_scope(id) != program.placement.reorder_scope(twin) {
            return Some("they go to different parts of the output".into());
        }
        let this = pads(self.symbol_map, &selection.frames, id, 0..u64::MAX);
        let other = pads(self.symbol_map, &selection.frames, twin, 0..u64::MAX);
        if this.is_none() || other.is_none() {
            return Some("an exception table cannot be read".into());
        }
        if this != other {
            return Some("their landing pads differ".into());
        }
        let graph =
            fold::Graph { program, frames: &selection.frames, merged: &selection.merged, rules: &self.rules };
        let shape = |id| {
            let mut shape = Vec::new();
            graph.describe(id, &mut shape, &mut Vec::new())?;
            Some(shape)
        };
        if shape(id)? == shape(twin)? {
            return None;
        }
        Some("their unwind info, or the GOT slots that they use, differ".into())
    }

    fn target(&self, RoutedRelocation { symbol, .. }: RoutedRelocation) -> String {
        match symbol.section() {
            Some(section) if symbol.has_any(SymbolFlags::MERGED) => {
                format!("a constant in {}", self.symbol_map.whole(section))
            }
            Some(section) if symbol.has_any(SymbolFlags::SECTION) => {
                self.symbol_map.whole(section).to_string()
            }
            _ => self.linked.program.spell(symbol.definition),
        }
    }
}
