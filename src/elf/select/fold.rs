//! What makes two ELF sections equal: their place, their relocations and their unwind records.

use tracing::debug;

use super::foldable::Rules;
use super::{Anchors, lsda, pieces};
use crate::base::diag::Result;
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::cli::value::Icf;
use crate::elf::arch::Relaxation;
use crate::elf::program::Program;
use crate::elf::route::{Route, RoutedRelocation};
use crate::elf::section::{Section, SectionFlags};
use crate::elf::symbol::SymbolFlags;
use crate::elf::unwind::{EhFrames, Fde};
use crate::passes::graph::{Fold, SectionId, SectionSet};
use crate::passes::icf::{self, Folded};
use crate::passes::merge::Merged;

const SECTIONS_IN_A_RUN: usize = 1 << 13;

// The low two bits of a relocation's first word in a shape, which say how the next words name its target.
const TO_SYMBOL: u64 = 0;
const TO_PIECE: u64 = 1;
const TO_SECTION: u64 = 2;

pub struct Folding {
    /// Sorted by survivor.
    pub folded: Vec<Folded>,
    pub survivors: SectionSet,
}

impl Folding {
    /// The sections that were folded into `survivor`.
    pub fn twins_of(&self, survivor: SectionId) -> &[Folded] {
        icf::twins_of(&self.folded, survivor)
    }
}

pub fn fold(
    program: &Program,
    frames: &EhFrames,
    live: &SectionSet,
    anchors: &Anchors,
    merged: &Merged,
    reporter: &Reporter,
) -> Result<Folding> {
    if program.config.common.passes.icf() == Icf::None {
        return Ok(Folding { folded: Vec::new(), survivors: SectionSet::default() });
    }
    let rules = Rules::new(program, frames, live, anchors, reporter)?;
    let is_candidate = |&id: &SectionId| live.contains(id) && rules.obstacle(id).is_none();
    let ids = |run: std::ops::Range<usize>| run.map(|index| SectionId(index as u32));
    let candidates = par::map_runs(program.sections.all.len(), SECTIONS_IN_A_RUN, |run| {
        ids(run).filter(is_candidate).collect::<Vec<_>>()
    });
    let folded = icf::fold(&Graph { program, frames, merged, rules: &rules }, &candidates.concat());
    let mut survivors = SectionSet::new(program.sections.all.len());
    for fold in &folded {
        survivors.insert(fold.survivor);
    }
    let saved = || folded.iter().map(|fold| program.sections[fold.section].size).sum::<u64>();
    debug!(target: "stats", folded = folded.len(), saved_bytes = saved());
    Ok(Folding { folded, survivors })
}

pub struct Graph<'a> {
    pub program: &'a Program<'a>,
    pub frames: &'a EhFrames,
    pub merged: &'a Merged<'a>,
    pub rules: &'a Rules<'a>,
}

/// Collects a section's shape, which twins have byte for byte, and its targets, which need only be twins themselves.
struct Shape<'a> {
    shape: &'a mut Vec<u8>,
    targets: &'a mut Vec<SectionId>,
}

impl Shape<'_> {
    #[inline]
    fn add<const N: usize>(&mut self, words: [u64; N]) {
        self.shape.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }

    /// A record ends in zeros, each of which does nothing, to keep the next one aligned.
    fn add_record(&mut self, bytes: &[u8]) {
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.add([used as u64]);
        self.shape.extend_from_slice(&bytes[..used]);
    }
}

impl Fold for Graph<'_> {
    fn section_count(&self) -> usize {
        self.program.sections.all.len()
    }

    fn key(&self, id: SectionId) -> u64 {
        let section = &self.program.sections[id];
        section.size ^ (section.relocations.len() as u64) << 32
    }

    fn contents(&self, id: SectionId) -> &[u8] {
        self.program.sections[id].data
    }

    fn describe(&self, id: SectionId, shape: &mut Vec<u8>, targets: &mut Vec<SectionId>) -> Option<()> {
        let section = &self.program.sections[id];
        let mut out = Shape { shape, targets };
        if self.rules.obstacle_in_code(id).is_some() {
            return None;
        }
        let flags = section.flags & (SectionFlags::WRITABLE | SectionFlags::EXECUTABLE | SectionFlags::LARGE);
        let place = u64::from(self.program.placement.reorder_scope(id).0) << 16 | u64::from(flags.bits());
        out.add([place, section.relocations.len() as u64]);
        for routed in self.program.route_all(section, section.relocations) {
            self.describe_relocation(routed, 0, &mut out)?;
        }
        for fde in self.frames.of(section.file, id) {
            self.describe_unwinding(section, fde, &mut out)?;
        }
        Some(())
    }
}

impl Graph<'_> {
    /// The relocation's offset counts from `base`.
    #[inline]
    fn describe_relocation(&self, routed: RoutedRelocation, base: u32, out: &mut Shape) -> Option<()> {
        let RoutedRelocation { relocation, symbol, route, .. } = routed;
        // On AArch64, two sections may hold the halves of one access, which must name one slot.
        let has_slot =
            matches!(route, Route::Got(_) | Route::Relaxed(Relaxation::ToInitialExec) | Route::Size);
        let offset = u32::try_from(relocation.offset - u64::from(base)).ok()?;
        let site = u64::from(offset) << 32 | u64::from(relocation.kind) << 2;
        if has_slot || symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS - SymbolFlags::MERGED) {
            out.add([site | TO_SYMBOL, symbol.definition.0.into(), relocation.addend as u64]);
        } else if symbol.has_any(SymbolFlags::MERGED) {
            let (holder, offset) =
                pieces::locate(&self.program.sections, self.merged, symbol, relocation.addend)?;
            out.add([site | TO_PIECE, holder.0.into(), offset]);
        } else {
            out.add([site | TO_SECTION, symbol.value.wrapping_add_signed(relocation.addend)]);
            out.targets.push(symbol.section);
        }
        Some(())
    }

    fn describe_unwinding(&self, function: &Section, fde: &Fde, out: &mut Shape) -> Option<()> {
        let (eh_frame, cie) = self.frames.by_file[function.file].cie_of(fde);
        let eh_frame = &self.program.sections[eh_frame];
        let cie_relocations = cie.relocations(eh_frame);
        let fde_relocations = fde.record.relocations(eh_frame);
        let counts = (cie_relocations.len() as u64) << 32 | fde_relocations.len() as u64;
        out.add([fde.start.into(), counts]);
        // A record starts with its length and the distance to its CIE, which say nothing of the function.
        const HEADER_SIZE: usize = 8;
        out.add_record(cie.bytes(eh_frame).get(HEADER_SIZE..)?);
        out.add_record(fde.record.bytes(eh_frame).get(HEADER_SIZE..)?);
        for personality in self.program.route_all(eh_frame, cie_relocations) {
            self.describe_relocation(personality, cie.offset, out)?;
        }
        for table in self.program.route_all(eh_frame, &fde_relocations[1..]) {
            out.add([table.relocation.offset - u64::from(fde.record.offset)]);
            lsda::read(self.program, table)?.write_canonical(out.shape, |caught, shape| {
                let (symbol, addend) = match caught {
                    Some((symbol, addend)) => (u64::from(symbol.0), *addend),
                    None => (u64::MAX, 0),
                };
                shape.extend([symbol.to_le_bytes(), addend.to_le_bytes()].as_flattened());
            });
        }
        Some(())
    }
}
