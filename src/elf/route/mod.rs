//! How a relocation reaches its symbol. Scanning and writing both ask here, so they cannot disagree.

mod split_loads;
mod tls;

use super::arch::{Arch, Base, Expression, Relaxation, RelocationType, RelocationTypes, Tls};
use super::file::FileList;
use super::model::format::{Rela, Relocation};
use super::options::Config;
use super::section::{Class, Section, SectionFlags, Sections};
use super::symbol::{Symbol, SymbolFlags, SymbolId, Symbols};
use crate::base::par::SharedBits;
use crate::base::sys;
use crate::cli::OutputKind;

/// A relaxed instruction reaches 2 GiB. This leaves 128 MiB of that for padding and synthetic sections.
const LARGEST_RELAXED_PROGRAM: u64 = (2 << 30) - (128 << 20);

/// How many of a section's relocations have their symbols prefetched.
const PREFETCHED_RELOCATIONS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The link knows the address.
    Direct,
    /// The loader adds the base address.
    DynamicRelative,
    /// The loader looks the symbol up.
    DynamicSymbolic,
    Plt,
    /// A library's symbol gets an address in the executable: a copy of data, or a PLT entry for code.
    CopyOrCanonicalPlt,
    Got(GotEntry),
    GotBase,
    Size,
    TpOffset,
    DtpOffset,
    Relaxed(Relaxation),
    /// An undefined weak symbol stands for the place that refers to it.
    Place,
    Nothing,
    Refused(Refusal),
}

/// What a symbol can have in the GOT.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum GotEntry {
    Address,
    GotTpOff,
    /// A module and an offset in it.
    TlsGd,
    TlsDesc,
    /// The output's own module, which all symbols share.
    TlsLd,
}

/// Why a relocation has no route. `diagnostics/references.rs` words each of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    UnknownKind,
    UnknownSymbol,
    NotPositionIndependent,
    ReadOnly,
    AbsoluteSymbol,
    LocalExecOutside,
    NotThreadLocal,
    ThreadLocal,
    GotAddend,
}

/// A relocation, with all that it means.
#[derive(Clone, Copy)]
pub struct RoutedRelocation<'a> {
    pub relocation: Relocation,
    pub relocation_type: &'a RelocationType,
    /// The definition.
    pub symbol: &'a Symbol,
    pub route: Route,
}

pub struct Router {
    pub types: RelocationTypes,
    arch: &'static dyn Arch,
    is_shared: bool,
    is_position_independent: bool,
    may_write_text: bool,
    may_relax_got: bool,
    /// Loads from the GOT are relaxed even if their relocations do not say that they may be.
    relaxes_unmarked: bool,
    /// On this machine, an addend counts from the GOT slot, and not from the symbol.
    adds_to_got_slot: bool,
    /// The symbols that every use must load from the GOT, because one use must.
    stays_in_got: SharedBits,
}

impl Router {
    pub fn new(
        config: &Config,
        arch: &'static dyn Arch,
        files: &FileList,
        sections: &Sections,
        symbols: &Symbols,
    ) -> Self {
        let sizes = sections.by_file.iter().map(|file_sections| file_sections.allocated_size);
        let size = sizes.fold(0, u64::saturating_add);
        // A static PIE calls through the GOT before it has relocated itself.
        let must_relax_got = config.kind == OutputKind::StaticPie;
        Self {
            types: RelocationTypes::new(arch.relocation_types(), arch.info().class),
            arch,
            stays_in_got: split_loads::find(arch, files, sections, symbols),
            relaxes_unmarked: config.passes.is_for_size,
            adds_to_got_slot: arch.info().adds_to_got_slot,
            // What -r makes may end up in a library, so it keeps all that one needs.
            is_shared: config.kind.is_shared() || !config.duties().settles_symbols,
            is_position_independent: config.kind.is_position_independent(),
            may_write_text: config.dynamic.allow_text_relocations,
            // In a larger program, a direct address might be out of reach where its slot is not.
            may_relax_got: must_relax_got || (!config.passes.no_relax && size < LARGEST_RELAXED_PROGRAM),
        }
    }

    /// Whether every use of the symbol loads it from the GOT.
    pub fn stays_in_got(&self, symbol: SymbolId) -> bool {
        self.stays_in_got.contains(symbol.index())
    }

    /// For symbols that turn out to be too far away for a relaxed instruction.
    pub fn keep_in_got(&mut self, symbols: &[SymbolId]) {
        for symbol in symbols {
            self.stays_in_got.insert(symbol.index());
        }
    }

    /// Routes `relocations`, which are among those of the allocated `section`.
    #[inline(always)]
    pub fn route_all<'a>(
        &'a self,
        symbols: &'a Symbols,
        section: &'a Section,
        relocations: &'a [Rela],
    ) -> impl Iterator<Item = RoutedRelocation<'a>> {
        let file_symbols = symbols.of(section.file);
        let mut rest = relocations.iter();
        // In a loop with no branch to mispredict, the cache misses overlap.
        for relocation in relocations.iter().take(PREFETCHED_RELOCATIONS).map(Relocation::from) {
            if let Some(symbol) = file_symbols.get(relocation.symbol as usize) {
                sys::prefetch(symbol);
            }
        }
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let relocation = Relocation::from(rest.next()?);
                let relocation_type = self.types.get(relocation.kind);
                let Some(symbol) = file_symbols.get(relocation.symbol as usize) else {
                    return Some(RoutedRelocation {
                        relocation,
                        relocation_type,
                        symbol: &Symbol::NONE,
                        route: Route::Refused(Refusal::UnknownSymbol),
                    });
                };
                let route = self.route(relocation_type, symbol, section, relocation);
                if route.swallows_next(relocation_type) {
                    rest.next();
                }
                Some(RoutedRelocation { relocation, relocation_type, symbol, route })
            },
        )
    }

    /// Decides the commonest cases inline, and leaves the others to [`Self::route_slowly`].
    #[inline(always)]
    fn route(
        &self,
        relocation_type: &RelocationType,
        symbol: &Symbol,
        section: &Section,
        relocation: Relocation,
    ) -> Route {
        if !symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS - SymbolFlags::MERGED) {
            match relocation_type.expression {
                Expression::Relative | Expression::Call => return Route::Direct,
                Expression::Word if !self.is_position_independent => return Route::Direct,
                Expression::Word if section.has_all(SectionFlags::WRITABLE) => return Route::DynamicRelative,
                Expression::GotSlot
                    if !relocation_type.relaxable && !self.relaxes_unmarked && self.adds_to_got_slot =>
                {
                    return Route::Got(GotEntry::Address);
                }
                _ => {}
            }
        } else if relocation_type.expression == Expression::Call
            && symbol.has_any(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC)
        {
            return Route::Plt;
        }
        self.route_slowly(relocation_type, symbol, section, relocation)
    }

    fn route_slowly(
        &self,
        relocation_type: &RelocationType,
        symbol: &Symbol,
        section: &Section,
        relocation: Relocation,
    ) -> Route {
        let is_preemptible = symbol.has_any(SymbolFlags::PREEMPTIBLE);
        let route = match relocation_type.expression {
            Expression::Unknown => Route::Refused(Refusal::UnknownKind),
            Expression::Nothing => Route::Nothing,
            Expression::Size if is_preemptible && self.may_write(section) => Route::DynamicSymbolic,
            Expression::Size
                if self.is_shared && is_preemptible && symbol.has_any(SymbolFlags::UNDEFINED) =>
            {
                Route::Refused(Refusal::ReadOnly)
            }
            Expression::Size => Route::Size,
            Expression::GotBase => Route::GotBase,
            Expression::Call if symbol.has_any(SymbolFlags::UNDEFINED) => {
                Route::Relaxed(Relaxation::UndefinedWeakCall)
            }
            Expression::Call | Expression::Relative | Expression::Word | Expression::Narrow => {
                match self.route_address(relocation_type, symbol, section) {
                    Route::Direct if self.stands_for_place(relocation_type, symbol) => Route::Place,
                    route => route,
                }
            }
            Expression::GotSlot
                if self.may_hold_address(symbol)
                    && self.can_relax(relocation_type, symbol, section, relocation) =>
            {
                Route::Relaxed(Relaxation::GotToDirect)
            }
            Expression::GotSlot => Route::Got(GotEntry::Address),
            Expression::Tls(model) => self.route_tls(model, relocation_type, symbol, section, relocation),
        };
        let is_slot = matches!(route, Route::Got(_) | Route::Relaxed(Relaxation::ToInitialExec));
        if is_slot
            && relocation.addend != 0
            && !self.adds_to_got_slot
            && section.has_all(SectionFlags::EXECUTABLE)
        {
            return Route::Refused(Refusal::GotAddend);
        }
        route
    }

    /// Whether this load from the GOT can be rewritten, as far as its instructions go.
    fn can_relax(
        &self,
        relocation_type: &RelocationType,
        symbol: &Symbol,
        section: &Section,
        relocation: Relocation,
    ) -> bool {
        let is_known = if relocation_type.relaxable {
            self.arch.can_relax(section.data, relocation)
        } else {
            self.relaxes_unmarked
                && section.has_all(SectionFlags::EXECUTABLE)
                && self.arch.can_relax_unmarked(section.data, relocation)
        };
        is_known && !self.stays_in_got(symbol.definition)
    }

    /// Whether code may compute the symbol's address from its own, instead of loading it from the GOT.
    pub fn may_hold_address(&self, symbol: &Symbol) -> bool {
        let needs_slot =
            SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC | SymbolFlags::ABSOLUTE | SymbolFlags::UNDEFINED;
        self.may_relax_got && !symbol.has_any(needs_slot) && !self.stays_in_got(symbol.definition)
    }

    fn stands_for_place(&self, relocation_type: &RelocationType, symbol: &Symbol) -> bool {
        symbol.has_any(SymbolFlags::UNDEFINED)
            && matches!(relocation_type.base, Base::Place | Base::Page)
            && self.arch.info().undefined_weak_is_place
    }

    /// Whether the loader may write to the section. The records of `.eh_frame` move, so it has no relocations.
    fn may_write(&self, section: &Section) -> bool {
        section.has_all(SectionFlags::WRITABLE) || (self.may_write_text && section.class != Class::EhFrame)
    }

    fn route_address(&self, relocation_type: &RelocationType, symbol: &Symbol, section: &Section) -> Route {
        if symbol.has_any(SymbolFlags::PREEMPTIBLE) {
            return self.route_preemptible_address(relocation_type.expression, symbol, section);
        }
        if !self.is_position_independent || symbol.has_any(SymbolFlags::UNDEFINED) {
            return Route::Direct;
        }
        if symbol.has_any(SymbolFlags::ABSOLUTE) {
            let is_distance = !matches!(relocation_type.base, Base::Zero);
            // A kernel's script takes distances to its own absolute symbols on purpose.
            if is_distance && !symbol.has_any(SymbolFlags::COMPUTED) {
                return Route::Refused(Refusal::AbsoluteSymbol);
            }
            return Route::Direct;
        }
        match relocation_type.expression {
            Expression::Word if self.may_write(section) => Route::DynamicRelative,
            Expression::Word => Route::Refused(Refusal::ReadOnly),
            Expression::Narrow => Route::Refused(Refusal::NotPositionIndependent),
            _ => Route::Direct,
        }
    }

    fn route_preemptible_address(&self, expression: Expression, symbol: &Symbol, section: &Section) -> Route {
        if symbol.has_any(SymbolFlags::THREAD_LOCAL) {
            return Route::Refused(Refusal::ThreadLocal);
        }
        let is_undefined = symbol.has_any(SymbolFlags::UNDEFINED);
        // In a program at a fixed address, code has an undefined weak symbol as zero, and data must agree.
        if !self.is_position_independent && is_undefined && !symbol.has_any(SymbolFlags::REQUIRED) {
            return Route::Direct;
        }
        if expression == Expression::Word && section.has_all(SectionFlags::WRITABLE) {
            return Route::DynamicSymbolic;
        }
        let is_absolute = matches!(expression, Expression::Word | Expression::Narrow);
        let moves_with_output = is_absolute && self.is_position_independent;
        if !self.is_shared && !moves_with_output && symbol.has_any(SymbolFlags::SHARED) {
            return Route::CopyOrCanonicalPlt;
        }
        if !self.is_shared && is_undefined {
            return Route::Direct;
        }
        match expression {
            Expression::Word if self.may_write(section) => Route::DynamicSymbolic,
            Expression::Word => Route::Refused(Refusal::ReadOnly),
            _ => Route::Refused(Refusal::NotPositionIndependent),
        }
    }
}

impl Route {
    /// A relaxed dynamic TLS access no longer has the call that the next relocation is for.
    #[inline(always)]
    fn swallows_next(self, relocation_type: &RelocationType) -> bool {
        matches!(self, Self::Relaxed(_))
            && matches!(relocation_type.expression, Expression::Tls(Tls::GeneralDynamic | Tls::LocalDynamic))
    }
}
