//! The edges that garbage collection follows. The same walk notes what each relocation needs, so
//! dead code asks for no slot, no library and no definition.

use object::elf;
use tracing::debug;

use super::needs::{Cause, Import, Need, Needs, Notes, Problem, Rebased};
use super::pieces::PieceMarks;
use super::roots;
use crate::base::par::Map;
use crate::base::sys;
use crate::elf::arch::Shortcut;
use crate::elf::model::format::Rela;
use crate::elf::program::Program;
use crate::elf::route::{Route, SlotKind, Use};
use crate::elf::section::{Class, Flags, Section};
use crate::elf::symbol::{Symbol, SymbolId, Traits};
use crate::elf::unwind::Frames;
use crate::passes::gc;
use crate::passes::graph::{Reach, SectionId, SectionSet};

/// Without `--gc-sections`, every section is a root.
pub fn mark(program: &Program, frames: &Frames) -> (SectionSet, Needs) {
    let graph = Graph::new(program, frames);
    let (mut roots, mut notes) = (roots::sections(program), Notes::default());
    for symbol in roots::symbols(program) {
        graph.keep(&program.symbols[symbol], 0, true, &mut notes, &mut |section| roots.push(section));
    }
    if !program.config.passes.gc {
        for symbol in program.symbols.externals.iter().map(|&id| &program.symbols[id]) {
            graph.keep(symbol, 0, symbol.is(Traits::REQUIRED), &mut notes, &mut drop);
        }
    }
    let (live, mut all_notes) = gc::mark(&graph, roots);
    all_notes.push(notes);
    let mut needs = graph.needs;
    needs.gather(all_notes);
    let dead =
        || program.sections.all.ids().filter(|&id| !live.contains(id) && !program.placement.is_discarded(id));
    debug!(target: "stats", collected = dead().count(), saved_bytes = dead().map(|id| program.sections[id].size).sum::<u64>());
    (live, needs)
}

pub struct Graph<'a> {
    program: &'a Program,
    frames: &'a Frames,
    needs: Needs,
    /// The sections that each `__start_X` and `__stop_X` keeps.
    encapsulated: Map<SymbolId, Vec<SectionId>>,
}

impl Reach for Graph<'_> {
    type Notes = Notes;

    fn section_count(&self) -> usize {
        self.program.sections.all.len()
    }

    #[inline]
    fn visit(&self, id: SectionId, notes: &mut Notes, sink: &mut impl FnMut(SectionId)) {
        let Program { sections, placement, .. } = self.program;
        let section = &sections[id];
        if section.next_in_group != id || section.is(Flags::HAS_DEPENDENTS) {
            let ring = std::iter::successors(Some(section.next_in_group), |&member| {
                Some(sections[member].next_in_group)
            });
            // A section that is in two groups makes a ring that never comes back.
            let next = ring
                .take(sections.spans.range(section.file).len())
                .find(|&member| !placement.is_discarded(member));
            let dependents =
                section.is(Flags::HAS_DEPENDENTS).then(|| sections.dependents_of(id)).into_iter().flatten();
            next.into_iter()
                .chain(dependents.filter(|&dependent| !placement.is_discarded(dependent)))
                .for_each(&mut *sink);
        }
        if !section.is(Flags::ALLOCATED) || section.class == Class::Frames {
            return;
        }
        self.scan(id, section, section.relocations, notes, sink);
        let own = &self.frames.by_file[section.file];
        if own.has_edges {
            for fde in self.frames.of(section.file, id) {
                let (home, cie) = own.cie_of(fde);
                self.scan(home, &sections[home], cie.relocations(&sections[home]), notes, sink);
                self.scan(home, &sections[home], &fde.record.relocations(&sections[home])[1..], notes, sink);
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
    pub fn new(program: &'a Program, frames: &'a Frames) -> Self {
        let needs = Needs::new(program.symbols.all.len(), PieceMarks::new(program));
        Self { program, frames, needs, encapsulated: roots::encapsulated(program) }
    }

    #[inline]
    fn scan(
        &self,
        id: SectionId,
        section: &Section,
        relocations: &[Rela],
        notes: &mut Notes,
        sink: &mut impl FnMut(SectionId),
    ) {
        let mut rebased = Rebased { section: id, count: 0, aligned: 0 };
        for used in self.program.uses(section, relocations) {
            if used.route == Route::Rebased {
                rebased.count += 1;
                rebased.aligned += u32::from(Rebased::is_aligned(section, used.relocation));
            }
            // Nearly all relocations go by one of these routes to a place in a section.
            let is_plain = !used.symbol.is(Traits::UNUSUAL - Traits::PREEMPTIBLE - Traits::MERGED);
            match used.route {
                Route::Direct | Route::Rebased if is_plain => {}
                Route::Plt if is_plain => _ = self.needs.raise(used.symbol.definition, Need::PLT, notes),
                Route::Slot(SlotKind::Address) if is_plain => {
                    _ = self.needs.raise(used.symbol.definition, Need::GOT, notes)
                }
                _ => {
                    let cause = self.note(id, section, used, notes, sink);
                    notes.problems.extend(cause.map(|cause| Problem {
                        section: id,
                        relocation: used.relocation,
                        cause,
                    }));
                    continue;
                }
            }
            self.needs.pieces.mark(self.program, used.symbol, used.relocation.addend);
            sink(used.symbol.section);
        }
        if rebased.count > 0 {
            notes.rebased.push(rebased);
        }
    }

    /// Gives what is wrong with the relocation, if anything.
    #[inline(never)]
    fn note(
        &self,
        id: SectionId,
        section: &Section,
        used: Use,
        notes: &mut Notes,
        sink: &mut impl FnMut(SectionId),
    ) -> Option<Cause> {
        let Use { symbol, relocation, route, .. } = used;
        let is_strong = symbol.is(Traits::UNDEFINED | Traits::SHARED)
            && self.program.files[section.file].symbols[relocation.symbol as usize].st_bind()
                != elf::STB_WEAK;
        self.keep(symbol, relocation.addend, is_strong, notes, sink);
        let mut need = match route {
            _ if symbol.is(Traits::DISCARDED) => Need::empty(),
            Route::Plt => Need::PLT,
            Route::Adopted => Need::STAND_IN,
            Route::Slot(SlotKind::Address) => Need::GOT,
            Route::Slot(SlotKind::ThreadOffset) | Route::Short(Shortcut::ThreadOffsetSlot) => {
                Need::THREAD_OFFSET
            }
            Route::Slot(SlotKind::Pair) => Need::PAIR,
            Route::Slot(SlotKind::Descriptor) => Need::DESCRIPTOR,
            _ => Need::empty(),
        };
        // The PLT entry of an IFUNC is its one address in all of the program.
        let takes_address = matches!(route, Route::Direct | Route::Rebased | Route::Slot(SlotKind::Address));
        if takes_address && symbol.is(Traits::IFUNC) && !symbol.is(Traits::PREEMPTIBLE) {
            need |= Need::STAND_IN;
        }
        self.needs.raise(symbol.definition, need, notes);
        notes.needs_module_slot |= route == Route::Slot(SlotKind::Module);
        if route == Route::Imported {
            notes.imports.push(Import {
                symbol: symbol.definition,
                section: id,
                offset: relocation.offset,
                addend: relocation.addend,
                kind: relocation.kind,
            });
        }
        match route {
            // An old compiler's exception table may describe functions of many groups.
            _ if symbol.is(Traits::DISCARDED)
                && !matches!(section.class, Class::Frames | Class::Handlers)
                && !self.program.sections.is_sframe(section.file, id) =>
            {
                Some(Cause::Discarded)
            }
            _ if is_strong && symbol.is(Traits::UNDEFINED) && !self.may_stay_undefined(symbol) => {
                Some(Cause::Undefined)
            }
            _ if symbol.is(Traits::UNKNOWN_VERSION) => Some(Cause::Undefined),
            Route::Refused(refusal) => Some(Cause::Refused(refusal)),
            Route::Adopted => self.objection_to_adopting(symbol),
            _ => None,
        }
    }

    /// Keeps what defines `symbol`.
    pub fn keep(
        &self,
        symbol: &Symbol,
        addend: i64,
        is_strong: bool,
        notes: &mut Notes,
        sink: &mut impl FnMut(SectionId),
    ) {
        if let Some(section) = symbol.section() {
            self.needs.pieces.mark(self.program, symbol, addend);
            sink(section);
        } else if symbol.is(Traits::UNDEFINED | Traits::SHARED) {
            self.needs.raise(
                symbol.definition,
                if is_strong { Need::USED | Need::REQUIRED } else { Need::USED },
                notes,
            );
        } else if symbol.is(Traits::COMPUTED)
            && !self.needs.raise(symbol.definition, Need::USED, notes).contains(Need::USED)
        {
            self.encapsulated.get(&{ symbol.definition }).into_iter().flatten().copied().for_each(&mut *sink);
            if let Some(overridden) = &self.program.symbols.computed[symbol.value as usize].overridden {
                self.keep(overridden, 0, is_strong, notes, sink);
            }
        }
    }

    fn may_stay_undefined(&self, symbol: &Symbol) -> bool {
        let config = self.program.config;
        symbol.is(Traits::IN_OBJECT)
            && !symbol.is(Traits::HIDDEN | Traits::PROTECTED)
            && config.symbols.allow_undefined.unwrap_or(config.is_shared())
    }

    fn objection_to_adopting(&self, symbol: &Symbol) -> Option<Cause> {
        let entry = self.program.entry_of(symbol.definition);
        let is_code = matches!(entry.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
        if entry.st_visibility() == elf::STV_PROTECTED {
            return Some(Cause::Protected);
        }
        (!is_code && self.program.config.dynamic.no_copy_relocations).then_some(Cause::CopyForbidden)
    }
}
