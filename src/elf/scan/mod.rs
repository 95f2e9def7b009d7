//! Relocation scanning: finds what each relocation needs of the link, such as a GOT slot or a definition.
//!
//! It runs within garbage collection, on each section as that is found to be live. So relocations are read
//! once for both jobs, and dead code asks for no slot, no library and no definition.

mod needs;
mod piece_marks;

use object::elf;

use super::arch::Relaxation;
use super::model::format::Rela;
use super::program::Program;
use super::route::{GotEntry, Refusal, Route, RoutedRelocation};
use super::section::{Class, Section};
use super::symbol::{Symbol, SymbolFlags, SymbolId};
use crate::base::par::Map;
use crate::passes::graph::SectionId;

pub use needs::{BadRelocation, Cause, Need, Needs, RelativeRelocations, ScanResults, SymbolicRelocation};
pub use piece_marks::PieceMarks;

pub struct Scanner<'a> {
    program: &'a Program<'a>,
    pub needs: Needs,
    /// The sections that each `__start_X` and `__stop_X` keeps.
    kept_by_start_stop: Map<SymbolId, Vec<SectionId>>,
}

impl<'a> Scanner<'a> {
    pub fn new(program: &'a Program<'a>, kept_by_start_stop: Map<SymbolId, Vec<SectionId>>) -> Self {
        let pieces = PieceMarks::new(program.config, &program.sections, &program.placement);
        Self { program, needs: Needs::new(program.symbols.all.len(), pieces), kept_by_start_stop }
    }

    /// `relocations` are among those of `section`. `sink` gets each section that they keep alive.
    #[inline]
    pub fn scan(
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
                let is_aligned =
                    RelativeRelocations::is_aligned(self.program.class, section, routed.relocation);
                relative_relocations.aligned += u32::from(is_aligned);
            }
            // Nearly all relocations go by one of these routes to a place in a section.
            let is_plain = !routed
                .symbol
                .has_any(SymbolFlags::NOT_PLAIN_ADDRESS - SymbolFlags::PREEMPTIBLE - SymbolFlags::MERGED);
            match routed.route {
                Route::Direct | Route::DynamicRelative if is_plain => {}
                Route::Plt if is_plain => {
                    self.needs.raise(routed.symbol.definition, Need::PLT, results);
                }
                Route::Got(GotEntry::Address) if is_plain => {
                    self.needs.raise(routed.symbol.definition, Need::GOT, results);
                }
                _ => {
                    if let Some(cause) = self.scan_slowly(id, section, routed, results, sink)
                        && self.is_error(cause)
                    {
                        results.bad_relocations.push(BadRelocation {
                            section: id,
                            relocation: routed.relocation,
                            cause,
                        });
                    }
                    continue;
                }
            }
            self.needs.pieces.mark(&self.program.sections, routed.symbol, routed.relocation.addend);
            sink(routed.symbol.section);
        }
        if relative_relocations.count > 0 {
            results.relative_relocations.push(relative_relocations);
        }
    }

    /// Notes what any relocation needs, and returns what is wrong with it, if anything.
    #[inline(never)]
    fn scan_slowly(
        &self,
        id: SectionId,
        section: &Section,
        routed: RoutedRelocation,
        results: &mut ScanResults,
        sink: &mut impl FnMut(SectionId),
    ) -> Option<Cause> {
        let RoutedRelocation { symbol, relocation, route, .. } = routed;
        // An undefined name is weak only if all references are. A library is needed only for a live one that is not.
        let is_required = symbol.has_any(SymbolFlags::REQUIRED)
            && symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::DEMANDED);
        let mention = || &self.program.files[section.file].symbols[relocation.symbol as usize];
        let is_strong = symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED)
            && (is_required || mention().st_bind() != elf::STB_WEAK);
        self.keep(symbol, relocation.addend, is_strong, results, sink);
        self.needs.raise(symbol.definition, need_of(symbol, route), results);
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
        // An old compiler's exception table may describe functions of many groups.
        if symbol.has_any(SymbolFlags::DISCARDED) && !matches!(section.class, Class::EhFrame | Class::Lsda) {
            return Some(Cause::Discarded);
        }
        let is_missing =
            is_strong && symbol.has_any(SymbolFlags::UNDEFINED) && !self.may_stay_undefined(symbol);
        if is_missing || symbol.has_any(SymbolFlags::UNKNOWN_VERSION) {
            return Some(Cause::Undefined);
        }
        match route {
            Route::Refused(refusal) => Some(Cause::Refused(refusal)),
            Route::CopyOrCanonicalPlt => self.objection_to_copy(symbol),
            _ => None,
        }
    }

    /// Keeps what defines `symbol`. `is_strong` says that the reference to it is not weak.
    pub fn keep(
        &self,
        symbol: &Symbol,
        addend: i64,
        is_strong: bool,
        results: &mut ScanResults,
        sink: &mut impl FnMut(SectionId),
    ) {
        if let Some(section) = symbol.section() {
            self.needs.pieces.mark(&self.program.sections, symbol, addend);
            sink(section);
        } else if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) {
            let need = if is_strong { Need::USED | Need::REQUIRED } else { Need::USED };
            self.needs.raise(symbol.definition, need, results);
        } else if symbol.has_any(SymbolFlags::COMPUTED) {
            let definition = symbol.definition;
            let was_used = self.needs.raise(definition, Need::USED, results).contains(Need::USED);
            if was_used {
                return;
            }
            for &section in self.kept_by_start_stop.get(&definition).into_iter().flatten() {
                sink(section);
            }
            if let Some(overridden) = &self.program.symbols.computed[symbol.computed_index()].overridden {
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
        if entry.st_visibility() == elf::STV_PROTECTED {
            return Some(Cause::Protected);
        }
        if self.program.config.dynamic.no_copy_relocations && !self.program.is_code(symbol.definition) {
            return Some(Cause::CopyForbidden);
        }
        None
    }

    /// An object that `-r` makes may have any fault that a later link can mend.
    fn is_error(&self, cause: Cause) -> bool {
        self.program.config.duties().applies_relocations
            || matches!(cause, Cause::Discarded | Cause::Refused(Refusal::UnknownSymbol))
    }
}

/// The slots and entries that a symbol must have for a relocation to reach it by `route`.
#[inline]
fn need_of(symbol: &Symbol, route: Route) -> Need {
    let mut need = match route {
        Route::Plt => Need::PLT,
        Route::CopyOrCanonicalPlt => Need::COPY_OR_CANONICAL_PLT,
        Route::Got(GotEntry::Address) => Need::GOT,
        Route::Got(GotEntry::GotTpOff) | Route::Relaxed(Relaxation::ToInitialExec) => Need::GOTTPOFF,
        Route::Got(GotEntry::TlsGd) => Need::TLSGD,
        Route::Got(GotEntry::TlsDesc) => Need::TLSDESC,
        _ => Need::empty(),
    };
    if symbol.has_any(SymbolFlags::DISCARDED) {
        need = Need::empty();
    }
    // The PLT entry of an IFUNC is its one address in all of the program.
    let takes_address =
        matches!(route, Route::Direct | Route::DynamicRelative | Route::Got(GotEntry::Address));
    if takes_address && symbol.has_any(SymbolFlags::IFUNC) && !symbol.has_any(SymbolFlags::PREEMPTIBLE) {
        need |= Need::COPY_OR_CANONICAL_PLT;
    }
    need
}
