//! How a relocation reaches its symbol. Scanning and writing both ask here, so they cannot disagree.

use super::arch::{Arch, Origin, Reference, Rule, Rules, Shortcut};
use super::model::format::{Rela, Relocation};
use super::options::Config;
use super::section::{Class, Flags, Section, Sections};
use super::symbol::{Symbol, SymbolId, Symbols, Traits};
use crate::base::ids::Id;
use crate::base::par::SharedBits;
use crate::base::sys;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The link knows the address.
    Direct,
    /// The loader adds the base address.
    Rebased,
    /// The loader looks the symbol up.
    Imported,
    Plt,
    /// A library's symbol gets an address in the executable: a copy of data, or a PLT entry for code.
    Adopted,
    Slot(SlotKind),
    GotBase,
    Size,
    ThreadOffset,
    ModuleOffset,
    Short(Shortcut),
    /// An undefined weak symbol stands for the place that refers to it.
    Place,
    Nothing,
    Refused(Refusal),
}

/// What a symbol can have in the GOT.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SlotKind {
    Address,
    ThreadOffset,
    /// A module and an offset in it.
    Pair,
    Descriptor,
    /// The output's own module, which all symbols share.
    Module,
}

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
pub struct Use<'a> {
    pub relocation: Relocation,
    pub rule: &'a Rule,
    /// The definition.
    pub symbol: &'a Symbol,
    pub route: Route,
}

pub struct Router {
    pub rules: Rules,
    arch: &'static dyn Arch,
    is_shared: bool,
    is_position_independent: bool,
    may_write_text: bool,
    may_bypass_got: bool,
    adds_to_got_slot: bool,
    /// The symbols that every use must load from the GOT, because one use must.
    stays_in_got: SharedBits,
}

impl Router {
    pub fn new(config: &Config, arch: &'static dyn Arch, sections: &Sections, symbols: &Symbols) -> Self {
        let size = sections.by_file.iter().fold(0, |total, own| own.allocated_size.saturating_add(total));
        // A static PIE calls through the GOT before it has relocated itself.
        let must_bypass_got = config.output.pie && config.dynamic.no_interpreter;
        Self {
            rules: Rules::new(arch.rules()),
            arch,
            stays_in_got: SharedBits::new(symbols.all.len()),
            adds_to_got_slot: arch.facts().adds_to_got_slot,
            // What -r makes may end up in a library, so it keeps all that one needs.
            is_shared: config.is_shared() || config.output.relocatable,
            is_position_independent: config.is_position_independent(),
            may_write_text: config.dynamic.allow_text_relocations,
            // In a larger program, a direct address might be out of reach where its slot is not.
            may_bypass_got: must_bypass_got || (!config.passes.no_relax && size < 15 << 27),
        }
    }

    /// Gives whether that is news.
    pub fn keep_in_got(&self, symbol: SymbolId) -> bool {
        self.stays_in_got.insert(symbol.index())
    }

    /// Routes `relocations`, which are among those of the allocated `section`.
    #[inline(always)]
    pub fn uses<'a>(
        &'a self,
        symbols: &'a Symbols,
        section: &'a Section,
        relocations: &'a [Rela],
    ) -> impl Iterator<Item = Use<'a>> {
        let (own, mut rest) = (symbols.of(section.file), relocations.iter());
        // In a loop with no branch to mispredict, the cache misses overlap.
        for relocation in relocations.iter().take(256).map(Relocation::from) {
            own.get(relocation.symbol as usize).into_iter().for_each(sys::prefetch);
        }
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let relocation = Relocation::from(rest.next()?);
                let rule = self.rules.get(relocation.kind);
                let Some(symbol) = own.get(relocation.symbol as usize) else {
                    return Some(Use {
                        relocation,
                        rule,
                        symbol: &Symbol::NONE,
                        route: Route::Refused(Refusal::UnknownSymbol),
                    });
                };
                let route = self.route(rule, symbol, section, relocation);
                if route.swallows_next(rule) {
                    rest.next();
                }
                Some(Use { relocation, rule, symbol, route })
            },
        )
    }

    #[inline(always)]
    fn route(&self, rule: &Rule, symbol: &Symbol, section: &Section, relocation: Relocation) -> Route {
        if !symbol.is(Traits::UNUSUAL - Traits::MERGED) {
            match rule.reference {
                Reference::Relative | Reference::Call => return Route::Direct,
                Reference::Word if !self.is_position_independent => return Route::Direct,
                Reference::Word if section.is(Flags::WRITABLE) => return Route::Rebased,
                Reference::GotSlot if !rule.shortens && self.adds_to_got_slot => {
                    return Route::Slot(SlotKind::Address);
                }
                _ => {}
            }
        } else if rule.reference == Reference::Call && symbol.is(Traits::PREEMPTIBLE | Traits::IFUNC) {
            return Route::Plt;
        }
        self.route_slowly(rule, symbol, section, relocation)
    }

    fn route_slowly(&self, rule: &Rule, symbol: &Symbol, section: &Section, relocation: Relocation) -> Route {
        let is_bypassed = || {
            rule.shortens
                && !self.stays_in_got.contains(symbol.definition.index())
                && self.arch.can_bypass_got(section.data, relocation)
        };
        let (is_open, in_program) = (symbol.is(Traits::PREEMPTIBLE), !self.is_shared);
        let route = match rule.reference {
            Reference::Unknown => Route::Refused(Refusal::UnknownKind),
            Reference::Nothing => Route::Nothing,
            Reference::Size if is_open && self.may_write(section) => Route::Imported,
            Reference::Size if self.is_shared && is_open && symbol.is(Traits::UNDEFINED) => {
                Route::Refused(Refusal::ReadOnly)
            }
            Reference::Size => Route::Size,
            Reference::GotBase => Route::GotBase,
            Reference::Call if symbol.is(Traits::UNDEFINED) => Route::Short(Shortcut::Absent),
            Reference::Call | Reference::Relative | Reference::Word | Reference::Narrow => {
                match self.route_address(rule, symbol, section) {
                    Route::Direct if self.stands_for_place(rule, symbol) => Route::Place,
                    route => route,
                }
            }
            Reference::GotSlot if self.may_hold_address(symbol) && is_bypassed() => {
                Route::Short(Shortcut::Address)
            }
            Reference::GotSlot => Route::Slot(SlotKind::Address),
            Reference::LocalDynamic if in_program && rule.shortens => Route::Short(Shortcut::ThreadPointer),
            Reference::LocalDynamic => Route::Slot(SlotKind::Module),
            _ if !symbol.is(Traits::THREAD_LOCAL | Traits::UNDEFINED | Traits::DISCARDED) => {
                Route::Refused(Refusal::NotThreadLocal)
            }
            Reference::GeneralDynamic if !self.arch.can_bypass_got(section.data, relocation) => {
                Route::Slot(SlotKind::Pair)
            }
            Reference::GeneralDynamic | Reference::Descriptor if in_program && rule.shortens => {
                Route::Short(if is_open { Shortcut::ThreadOffsetSlot } else { Shortcut::ThreadOffset })
            }
            Reference::GeneralDynamic => Route::Slot(SlotKind::Pair),
            Reference::Descriptor => Route::Slot(SlotKind::Descriptor),
            Reference::InitialExec if in_program && !is_open && is_bypassed() => {
                Route::Short(Shortcut::ThreadOffset)
            }
            Reference::InitialExec => Route::Slot(SlotKind::ThreadOffset),
            Reference::LocalExec if self.is_shared || symbol.is(Traits::SHARED) => {
                Route::Refused(Refusal::LocalExecOutside)
            }
            Reference::LocalExec => Route::ThreadOffset,
            Reference::ModuleOffset if in_program && self.arch.facts().shortens_local_dynamic => {
                Route::ThreadOffset
            }
            Reference::ModuleOffset => Route::ModuleOffset,
        };
        let is_slot = matches!(route, Route::Slot(_) | Route::Short(Shortcut::ThreadOffsetSlot));
        if is_slot && relocation.addend != 0 && !self.adds_to_got_slot && section.is(Flags::EXECUTABLE) {
            return Route::Refused(Refusal::GotAddend);
        }
        route
    }

    /// Whether code may compute the symbol's address from its own, instead of loading it from the GOT.
    pub fn may_hold_address(&self, symbol: &Symbol) -> bool {
        self.may_bypass_got
            && !symbol.is(Traits::PREEMPTIBLE | Traits::IFUNC | Traits::ABSOLUTE | Traits::UNDEFINED)
            && !self.stays_in_got.contains(symbol.definition.index())
    }

    fn stands_for_place(&self, rule: &Rule, symbol: &Symbol) -> bool {
        symbol.is(Traits::UNDEFINED)
            && matches!(rule.origin, Origin::Place | Origin::Page)
            && self.arch.facts().undefined_weak_is_place
    }

    /// Whether the loader may write to the section. The records of `.eh_frame` move, so it has no relocations.
    fn may_write(&self, section: &Section) -> bool {
        section.is(Flags::WRITABLE) || (self.may_write_text && section.class != Class::Frames)
    }

    fn route_address(&self, rule: &Rule, symbol: &Symbol, section: &Section) -> Route {
        let is_whole = matches!(rule.reference, Reference::Word | Reference::Narrow);
        let may_write = self.may_write(section);
        if symbol.is(Traits::PREEMPTIBLE) {
            let may_adopt = !(self.is_shared || (is_whole && self.is_position_independent));
            return match rule.reference {
                _ if symbol.is(Traits::THREAD_LOCAL) => Route::Refused(Refusal::ThreadLocal),
                Reference::Word if section.is(Flags::WRITABLE) => Route::Imported,
                _ if may_adopt && symbol.is(Traits::SHARED) => Route::Adopted,
                _ if !self.is_shared && symbol.is(Traits::UNDEFINED) => Route::Direct,
                Reference::Word if may_write => Route::Imported,
                Reference::Word => Route::Refused(Refusal::ReadOnly),
                _ => Route::Refused(Refusal::NotPositionIndependent),
            };
        }
        if !self.is_position_independent || symbol.is(Traits::UNDEFINED) {
            return Route::Direct;
        }
        match rule.reference {
            _ if symbol.is(Traits::ABSOLUTE) => match rule.origin {
                Origin::Zero => Route::Direct,
                // A kernel's script takes such distances on purpose.
                _ if symbol.is(Traits::COMPUTED) => Route::Direct,
                _ => Route::Refused(Refusal::AbsoluteSymbol),
            },
            Reference::Word if may_write => Route::Rebased,
            Reference::Word => Route::Refused(Refusal::ReadOnly),
            Reference::Narrow => Route::Refused(Refusal::NotPositionIndependent),
            _ => Route::Direct,
        }
    }
}

impl Route {
    /// A shortened dynamic TLS access no longer has the call that the next relocation is for.
    #[inline(always)]
    fn swallows_next(self, rule: &Rule) -> bool {
        matches!(self, Self::Short(_))
            && matches!(rule.reference, Reference::GeneralDynamic | Reference::LocalDynamic)
    }
}
