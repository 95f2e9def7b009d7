//! The edges that garbage collection follows. The same walk scans the relocations of each section that it
//! reaches, so dead code asks for no GOT slot, no library and no definition.

use tracing::debug;

use super::roots;
use crate::base::sys;
use crate::elf::program::Program;
use crate::elf::scan::{Needs, ScanResults, Scanner};
use crate::elf::section::{Class, Section, SectionFlags};
use crate::elf::symbol::SymbolFlags;
use crate::elf::unwind::EhFrames;
use crate::passes::gc;
use crate::passes::graph::{Reach, SectionId, SectionSet};

/// Without `--gc-sections`, every section is a root.
pub fn mark(program: &Program, frames: &EhFrames) -> (SectionSet, Needs) {
    let graph = Graph::new(program, frames);
    let mut roots = roots::sections(program);
    let mut results = ScanResults::default();
    let mut add_root = |section| roots.push(section);
    for symbol in roots::symbols(program) {
        let is_strong = true;
        graph.scanner.keep(&program.symbols[symbol], 0, is_strong, &mut results, &mut add_root);
    }
    if !program.config.common.passes.collects_garbage() {
        for &id in &program.symbols.externals {
            let symbol = &program.symbols[id];
            let is_strong = symbol.has_any(SymbolFlags::REQUIRED);
            graph.scanner.keep(symbol, 0, is_strong, &mut results, &mut drop);
        }
    }
    let (live, mut all_results) = gc::mark(&graph, roots);
    all_results.push(results);
    let mut needs = graph.scanner.needs;
    needs.gather(all_results);
    let dead = || {
        program.sections.all.indices().filter(|&id| !live.contains(id) && !program.placement.is_discarded(id))
    };
    debug!(target: "stats", collected = dead().count(), saved_bytes = dead().map(|id| program.sections[id].size).sum::<u64>());
    (live, needs)
}

pub struct Graph<'a> {
    program: &'a Program<'a>,
    frames: &'a EhFrames,
    pub scanner: Scanner<'a>,
}

impl Reach for Graph<'_> {
    type Findings = ScanResults;

    fn section_count(&self) -> usize {
        self.program.sections.all.len()
    }

    #[inline]
    fn visit(&self, id: SectionId, results: &mut ScanResults, sink: &mut impl FnMut(SectionId)) {
        let sections = &self.program.sections;
        let section = &sections[id];
        if section.next_in_group != id || section.has_all(SectionFlags::HAS_DEPENDENTS) {
            self.visit_companions(id, section, sink);
        }
        if !section.has_all(SectionFlags::ALLOCATED) || section.class == Class::EhFrame {
            return;
        }
        self.scanner.scan(id, section, section.relocations, results, sink);
        let file_frames = &self.frames.by_file[section.file];
        if file_frames.has_edges {
            for fde in self.frames.of(section.file, id) {
                let (eh_frame_id, cie) = file_frames.cie_of(fde);
                let eh_frame = &sections[eh_frame_id];
                self.scanner.scan(eh_frame_id, eh_frame, cie.relocations(eh_frame), results, sink);
                // An FDE's first relocation names the function itself.
                let others = &fde.record.relocations(eh_frame)[1..];
                self.scanner.scan(eh_frame_id, eh_frame, others, results, sink);
            }
        }
    }

    #[inline]
    fn prefetch_section(&self, section: SectionId) {
        sys::prefetch(&self.program.sections[section]);
    }

    #[inline]
    fn prefetch_edges(&self, section: SectionId) {
        sys::prefetch_start(self.program.sections[section].relocations, 8);
    }
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program<'a>, frames: &'a EhFrames) -> Self {
        Self { program, frames, scanner: Scanner::new(program, roots::kept_by_start_stop(program)) }
    }

    /// Keeps the next member of the section's group, and the sections that follow it through `SHF_LINK_ORDER`.
    #[inline]
    fn visit_companions(&self, id: SectionId, section: &Section, sink: &mut impl FnMut(SectionId)) {
        let Program { sections, placement, .. } = self.program;
        let mut member = section.next_in_group;
        // A section that is in two groups makes a ring that never comes back, so the walk has a limit.
        for _ in sections.spans.range(section.file) {
            if !placement.is_discarded(member) {
                sink(member);
                break;
            }
            member = sections[member].next_in_group;
        }
        if section.has_all(SectionFlags::HAS_DEPENDENTS) {
            for dependent in sections.dependents_of(id) {
                if !placement.is_discarded(dependent) {
                    sink(dependent);
                }
            }
        }
    }
}
