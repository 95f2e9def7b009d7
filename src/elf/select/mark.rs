//! The edges that garbage collection follows. The same walk notes what each relocation needs, so
//! dead code asks for no slot, no library and no definition.

use object::elf;
use tracing::debug;

use super::needs::{BadRelocation, Cause, Need, Needs, RelativeRelocations, ScanResults, SymbolicRelocation};
use super::pieces::PieceMarks;
use super::roots;
use crate::base::par::Map;
use crate::base::sys;
use crate::elf::arch::Relaxation;
use crate::elf::model::format::Rela;
use crate::elf::program::Program;
use crate::elf::route::{GotEntry, Route, RoutedRelocation};
use crate::elf::section::{Class, Section, SectionFlags};
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId};
use crate::elf::unwind::EhFrames;
use crate::passes::gc;
use crate::passes::graph::{Reach, SectionId, SectionSet};

/// Without `--gc-sections`, every section is a root.
pub fn mark(program: &Program, frames: &EhFrames) -> (SectionSet, Needs) {
    let graph = Graph::new(program, frames);
    let (mut roots, mut results) = (roots::sections(program), ScanResults::default());
    for symbol in roots::symbols(program) {
        graph.keep(&program.symbols[symbol], 0, true, &mut results, &mut |section| roots.push(section));
    }
    if !program.config.passes.gc {
        for symbol in program.symbols.externals.iter().map(|&id| &program.symbols[id]) {
            graph.keep(symbol, 0, symbol.has_any(SymbolFlags::REQUIRED), &mut results, &mut drop);
        }
    }
    let (live, mut all_results) = gc::mark(&graph, roots);
    all_results.push(results);
    let mut needs = graph.needs;
    needs.gather(all_results);
    let dead =
        || program.sections.all.ids().filter(|&id| !live.contains(id) && !program.placement.is_discarded(id));
    debug!(target: "stats", collected = dead().count(), saved_bytes = dead().map(|id| program.sections[id].size).sum::<u64>());
    (live, needs)
}

pub struct Graph<'a> {
    program: &'a Program<'a>,
    frames: &'a EhFrames,
    needs: Needs,
    /// The sections that each `__start_X` and `__stop_X` keeps.
    encapsulated: Map<SymbolId, Vec<SectionId>>,
}

impl Reach for Graph<'_> {
    type Findings = ScanResults;

    fn section_count(&self) -> usize {
        self.program.sections.all.len()
    }

    #[inline]
    fn visit(&self, id: SectionId, results: &mut ScanResults, sink: &mut impl FnMut(SectionId)) {
        let Program { sections, placement, .. } = self.program;
        let section = &sections[id];
        if section.next_in_group != id || section.has_all(SectionFlags::HAS_DEPENDENTS) {
            let ring = std::iter::successors(Some(section.next_in_group), |&member| {
                Some(sections[member].next_in_group)
            });
            // A section that is in two groups makes a ring that never comes back.
            let next = ring
                .take(sections.spans.range(section.file).len())
                .find(|&member| !placement.is_discarded(member));
            let dependents = section
                .has_all(SectionFlags::HAS_DEPENDENTS)
                .then(|| sections.dependents_of(id))
                .into_iter()
                .flatten();
            next.into_iter()
                .chain(dependents.filter(|&dependent| !placement.is_discarded(dependent)))
                .for_each(&mut *sink);
        }
        if !section.has_all(SectionFlags::ALLOCATED) || section.class == Class::EhFrame {
            return;
        }
        self.scan(id, section, section.relocations, results, sink);
        let own = &self.frames.by_file[section.file];
        if own.has_edges {
            for fde in self.frames.of(section.file, id) {
                let (home, cie) = own.cie_of(fde);
                self.scan(home, &sections[home], cie.relocations(&sections[home]), results, sink);
                self.scan(
                    home,
                    &sections[home],
                    &fde.record.relocations(&sections[home])[1..],
                    results,
                    sink,
                );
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
        let needs = Needs::new(program.symbols.all.len(), PieceMarks::new(program));
        Self { program, frames, needs, encapsulated: roots::encapsulated(program) }
    }

    #[inline]
    fn scan(
        &self,
        id: SectionId,
        section: &Section,
        relocations: &[Rela],
        results: &mut ScanResults,
        sink: &mut impl FnMut(SectionId),
    ) {
        let mut relative_relocations = RelativeRelocations { section: id, count: 0, aligned: 0 };
        for routed in self.program.route_all(section, relocations) {
            if routed.route == Route::DynamicRelative {
                relative_relocations.count += 1;
                relative_relocations.aligned +=
                    u32::from(RelativeRelocations::is_aligned(section, routed.relocation));
            }
            // Nearly all relocations go by one of these routes to a place in a section.
            let is_plain =
                !routed.symbol.has_any(SymbolFlags::UNUSUAL - SymbolFlags::PREEMPTIBLE - SymbolFlags::MERGED);
            match routed.route {
                Route::Direct | Route::DynamicRelative if is_plain => {}
                Route::Plt if is_plain => _ = self.needs.raise(routed.symbol.definition, Need::PLT, results),
                Route::Got(GotEntry::Address) if is_plain => {
                    _ = self.needs.raise(routed.symbol.definition, Need::GOT, results)
                }
                _ => {
                    let cause = self.note(id, section, routed, results, sink);
                    results.bad_relocations.extend(cause.map(|cause| BadRelocation {
                        section: id,
                        relocation: routed.relocation,
                        cause,
                    }));
                    continue;
                }
            }
            self.needs.pieces.mark(self.program, routed.symbol, routed.relocation.addend);
            sink(routed.symbol.section);
        }
        if relative_relocations.count > 0 {
            results.relative_relocations.push(relative_relocations);
        }
    }

    /// Gives what is wrong with the relocation, if anything.
    #[inline(never)]
    fn note(
        &self,
        id: SectionId,
        section: &Section,
        routed: RoutedRelocation,
        results: &mut ScanResults,
        sink: &mut impl FnMut(SectionId),
    ) -> Option<Cause> {
        let RoutedRelocation { symbol, relocation, route, .. } = routed;
        let is_strong = symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED)
            && self.program.files[section.file].symbols[relocation.symbol as usize].st_bind()
                != elf::STB_WEAK;
        self.keep(symbol, relocation.addend, is_strong, results, sink);
        let mut need = match route {
            _ if symbol.has_any(SymbolFlags::DISCARDED) => Need::empty(),
            Route::Plt => Need::PLT,
            Route::CopyOrCanonicalPlt => Need::COPY_OR_CANONICAL_PLT,
            Route::Got(GotEntry::Address) => Need::GOT,
            Route::Got(GotEntry::GotTpOff) | Route::Relaxed(Relaxation::ToInitialExec) => Need::GOTTPOFF,
            Route::Got(GotEntry::TlsGd) => Need::TLSGD,
            Route::Got(GotEntry::TlsDesc) => Need::TLSDESC,
            _ => Need::empty(),
        };
        // The PLT entry of an IFUNC is its one address in all of the program.
        let takes_address =
            matches!(route, Route::Direct | Route::DynamicRelative | Route::Got(GotEntry::Address));
        if takes_address && symbol.has_any(SymbolFlags::IFUNC) && !symbol.has_any(SymbolFlags::PREEMPTIBLE) {
            need |= Need::COPY_OR_CANONICAL_PLT;
        }
        self.needs.raise(symbol.definition, need, results);
        results.needs_tlsld |= route == Route::Got(GotEntry::TlsLd);
        if route == Route::DynamicSymbolic {
            results.imports.push(SymbolicRelocation {
                symbol: symbol.definition,
                section: id,
                offset: relocation.offset,
                addend: relocation.addend,
                kind: relocation.kind,
            });
        }
        match route {
            // An old compiler's exception table may describe functions of many groups.
            _ if symbol.has_any(SymbolFlags::DISCARDED)
                && !matches!(section.class, Class::EhFrame | Class::Lsda)
                && !self.program.sections.is_sframe(section.file, id) =>
            {
                Some(Cause::Discarded)
            }
            _ if is_strong && symbol.has_any(SymbolFlags::UNDEFINED) && !self.may_stay_undefined(symbol) => {
                Some(Cause::Undefined)
            }
            _ if symbol.has_any(SymbolFlags::UNKNOWN_VERSION) => Some(Cause::Undefined),
            Route::Refused(refusal) => Some(Cause::Refused(refusal)),
            Route::CopyOrCanonicalPlt => self.objection_to_copy(symbol),
            _ => None,
        }
    }

    /// Keeps what defines `symbol`.
    pub fn keep(
        &self,
        symbol: &Symbol,
        addend: i64,
        is_strong: bool,
        results: &mut ScanResults,
        sink: &mut impl FnMut(SectionId),
    ) {
        if let Some(section) = symbol.section() {
            self.needs.pieces.mark(self.program, symbol, addend);
            sink(section);
        } else if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) {
            self.needs.raise(
                symbol.definition,
                if is_strong { Need::USED | Need::REQUIRED } else { Need::USED },
                results,
            );
        } else if symbol.has_any(SymbolFlags::COMPUTED)
            && !self.needs.raise(symbol.definition, Need::USED, results).contains(Need::USED)
        {
            self.encapsulated.get(&{ symbol.definition }).into_iter().flatten().copied().for_each(&mut *sink);
            if let Some(overridden) = &self.program.symbols.computed[symbol.value as usize].overridden {
                self.keep(overridden, 0, is_strong, results, sink);
            }
        }
    }

    fn may_stay_undefined(&self, symbol: &Symbol) -> bool {
        let config = self.program.config;
        symbol.has_any(SymbolFlags::IN_OBJECT)
            && !symbol.has_any(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED)
            && config.symbols.allow_undefined.unwrap_or(config.kind.is_shared())
    }

    fn objection_to_copy(&self, symbol: &Symbol) -> Option<Cause> {
        let entry = self.program.entry_of(symbol.definition);
        let is_code = matches!(entry.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
        if entry.st_visibility() == elf::STV_PROTECTED {
            return Some(Cause::Protected);
        }
        (!is_code && self.program.config.dynamic.no_copy_relocations).then_some(Cause::CopyForbidden)
    }
}
