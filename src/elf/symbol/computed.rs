//! Symbols that scripts or the linker define. Layout gives them their values.

use object::elf;

use super::markers::NamedMarker;
use super::policy::SymbolInfo;
use super::{
    ExpressionContext, Marker, Nature, Symbol, SymbolFlags, SymbolId, SymbolInputs, Symbols, markers,
    nature_of,
};
use crate::base::par::{Map, Set};
use crate::elf::section::NO_SECTION;
use crate::script::ast::{Assignment, Binary, Expr, Name, Query};

/// A symbol with any of these flags has no definition in the output.
const NOT_DEFINED: SymbolFlags =
    SymbolFlags::UNDEFINED.union(SymbolFlags::SHARED).union(SymbolFlags::DISCARDED);

pub struct Computed {
    pub symbol: SymbolId,
    /// `None` if a script assigns it.
    pub marker: Option<Marker>,
    pub nature: Nature,
    /// An alias has the type and size of what it names.
    pub kind: u8,
    pub size: u64,
    /// An object's definition, which the script replaces for the whole link.
    pub overridden: Option<Symbol>,
    /// The script computes it from that definition, as in `f = f + 1`, which then holds up to the assignment.
    pub reads_overridden: bool,
}

impl Computed {
    /// What the name means in expressions before its first assignment, if not what it is assigned later.
    pub fn original(&self) -> Option<Symbol> {
        if self.reads_overridden { self.overridden } else { None }
    }
}

pub fn define<'a>(symbols: &mut Symbols<'a>, sources: SymbolInputs<'_, 'a>) {
    let markers = &markers::all(sources);
    let mut definer = Definer { symbols, sources, markers, offered: Set::default(), so_far: Map::default() };
    definer.assign_from_scripts();
    for NamedMarker { name, marker, visibility } in markers {
        definer.mark(name, *marker, *visibility);
    }
}

struct Definer<'b, 'a> {
    symbols: &'b mut Symbols<'a>,
    sources: SymbolInputs<'b, 'a>,
    /// The symbols that scripts `PROVIDE`. A `PROVIDE` is no reference, so it asks for no marker.
    offered: Set<SymbolId>,
    markers: &'b [NamedMarker],
    /// The symbols that the scripts have assigned up to here, with the values that are known.
    so_far: Map<SymbolId, Option<u64>>,
}

impl<'a> Definer<'_, 'a> {
    fn find(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.symbols.find(self.sources.resolution, name.as_ref())
    }

    /// The symbol of that name, if something mentions it and no object defines it.
    fn find_open(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.find(name).filter(|&id| self.symbols[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED))
    }

    fn assign_from_scripts(&mut self) {
        let mut assignments: Vec<_> =
            self.sources.scripts.assignments().filter(|assignment| assignment.symbol != ".").collect();
        self.choose_provided(&assignments);
        assignments.retain(|line| !line.provide || self.symbols.provided.contains(line.symbol));
        self.convert_assigned(&assignments);
        self.find_self_references(&assignments);
        // The second round sees the symbols that are assigned after they are read.
        for _ in 0..2 {
            self.so_far.clear();
            for assignment in &assignments {
                self.take_nature(assignment);
            }
        }
    }

    /// A `PROVIDE` takes effect if no object defines its name, and a file or another such `PROVIDE` mentions it.
    fn choose_provided(&mut self, all: &[&Assignment<'a>]) {
        let mut offers: Map<Name, &Assignment> = Map::default();
        for assignment in all.iter().filter(|assignment| assignment.provide) {
            offers.entry(assignment.symbol).or_insert(assignment);
        }
        for plain in all.iter().filter(|assignment| !assignment.provide) {
            offers.swap_remove(plain.symbol);
        }

        self.offered = offers.keys().filter_map(|name| self.find(name)).collect();
        let is_mentioned = |id: SymbolId| {
            let symbol = &self.symbols[id];
            let file = &self.sources.files[self.symbols.spans.locate(id).0];
            let may_be_dropped = symbol.has_any(SymbolFlags::SHARED) && file.input.state.as_needed;
            symbol.has_any(SymbolFlags::IN_OBJECT | SymbolFlags::DEMANDED)
                || (symbol.has_any(SymbolFlags::IN_LIBRARY) && !may_be_dropped)
        };
        let mut wanted: Vec<Name> =
            offers.keys().copied().filter(|name| self.find(name).is_some_and(is_mentioned)).collect();
        while let Some(name) = wanted.pop() {
            if let Some(offer) = offers.get(name)
                && self.find_open(name).is_some()
                && self.symbols.provided.insert(name)
            {
                offer.value.each_symbol(&mut |name| wanted.push(name));
            }
        }
    }

    /// Makes a computed symbol of each name that is assigned.
    fn convert_assigned(&mut self, assignments: &[&Assignment<'a>]) {
        let hidden: Set<Name> =
            assignments.iter().filter(|line| line.hidden).map(|line| line.symbol).collect();
        for assignment in assignments {
            let name = assignment.symbol;
            let Some(id) = self.find(name) else { continue };
            if self.symbols.assigned.contains_key(name) {
                continue;
            }
            self.symbols.assigned.insert(name, self.symbols.computed.len());
            let visibility = if hidden.contains(name) { elf::STV_HIDDEN } else { elf::STV_DEFAULT };
            self.convert(id, None, visibility);
        }
    }

    /// Finds the overridden symbols whose new values depend on their old ones, directly or through other names.
    fn find_self_references(&mut self, assignments: &[&Assignment<'a>]) {
        let mut reads: Map<Name, Vec<Name>> = Map::default();
        for assignment in assignments {
            let list = reads.entry(assignment.symbol).or_default();
            assignment.value.each_symbol(&mut |name| list.push(name));
        }
        for (&name, &index) in &self.symbols.assigned {
            let computed = &mut self.symbols.computed[index];
            if computed.overridden.is_none() {
                continue;
            }
            let mut reached: Set<Name> = reads[name].iter().copied().collect();
            let mut next = 0;
            while let Some(&other) = reached.get_index(next) {
                next += 1;
                reached.extend(reads.get(other).into_iter().flatten());
            }
            computed.reads_overridden = reached.contains(name);
        }
    }

    /// Gives the assigned symbol the nature of its expression, and an alias the type and size of its target.
    fn take_nature(&mut self, assignment: &Assignment<'a>) {
        let index = self.symbols.assigned[assignment.symbol];
        let id = self.symbols.computed[index].symbol;
        let nature = nature_of(&assignment.value, self);
        let value = self.value_of(&assignment.value);
        let mut flags = self.symbols[id].flags;
        flags.set(SymbolFlags::ABSOLUTE, nature == Nature::Number);
        if let Some(original) = self.alias_target(&assignment.value) {
            let symbol = self.record_so_far(original);
            flags |= symbol.flags & (SymbolFlags::THREAD_LOCAL | SymbolFlags::IFUNC);
            let (kind, size) = if symbol.has_any(SymbolFlags::COMPUTED) {
                let computed = &self.symbols.computed[symbol.computed_index()];
                (computed.kind, computed.size)
            } else {
                let entry = self.symbols.entry(self.sources.files, original);
                (entry.st_type(), entry.st_size.get(object::LittleEndian))
            };
            self.symbols.computed[index].kind = kind;
            self.symbols.computed[index].size = size;
        }
        self.symbols.computed[index].nature = nature;
        self.symbols.all[id].flags = flags;
        self.so_far.insert(id, value);
    }

    /// The symbol for which an expression is only another name.
    fn alias_target(&self, expression: &Expr) -> Option<SymbolId> {
        match expression {
            Expr::Symbol(name) => self.find(name),
            Expr::Conditional(test, yes, no) => {
                self.alias_target(if self.value_of(test)? != 0 { yes } else { no })
            }
            _ => None,
        }
    }

    fn record_so_far(&self, id: SymbolId) -> Symbol {
        let symbol = self.symbols[id];
        if symbol.has_any(SymbolFlags::COMPUTED) && !self.so_far.contains_key(&id) {
            return self.symbols.computed[symbol.computed_index()].original().unwrap_or(symbol);
        }
        symbol
    }

    /// `None` for a name that the linker may yet define.
    fn is_defined_so_far(&self, name: Name) -> Option<bool> {
        let Some(id) = self.find(name) else { return Some(false) };
        let symbol = self.record_so_far(id);
        if symbol.has_any(SymbolFlags::COMPUTED) {
            let is_in_object = self.symbols.computed[symbol.computed_index()].overridden.is_some();
            return Some(is_in_object || self.so_far.contains_key(&id));
        }
        let is_defined = !symbol.has_any(NOT_DEFINED);
        if !is_defined && self.markers.iter().any(|marker| marker.name == name) {
            return None;
        }
        Some(is_defined)
    }
}

impl ExpressionContext for Definer<'_, '_> {
    fn nature_of_symbol(&self, name: Name) -> Nature {
        let Some(symbol) = self.find(name).map(|id| self.record_so_far(id)) else { return Nature::Number };
        if symbol.has_any(SymbolFlags::COMPUTED) {
            self.symbols.computed[symbol.computed_index()].nature
        } else if symbol.has_any(SymbolFlags::ABSOLUTE) {
            Nature::Number
        } else {
            Nature::Address
        }
    }

    /// Knows a value only if layout has no bearing on it.
    fn value_of(&self, expression: &Expr) -> Option<u64> {
        match expression {
            Expr::Number(number) => Some(*number),
            Expr::Query(Query::Defined, name) => self.is_defined_so_far(name).map(u64::from),
            Expr::Symbol(name) => {
                let id = self.find(name)?;
                let symbol = self.record_so_far(id);
                if symbol.has_any(SymbolFlags::COMPUTED) {
                    return *self.so_far.get(&id)?;
                }
                if symbol.has_any(SymbolFlags::ABSOLUTE) { Some(symbol.value) } else { None }
            }
            Expr::Unary(operator, operand) => Some(operator.apply(self.value_of(operand)?)),
            Expr::Binary(operator, left, right) => match (operator, self.value_of(left)?) {
                (Binary::And, 0) => Some(0),
                (Binary::Or, 1..) => Some(1),
                (_, left) => operator.apply(left, self.value_of(right)?),
            },
            Expr::Conditional(test, yes, no) => {
                self.value_of(if self.value_of(test)? != 0 { yes } else { no })
            }
            _ => None,
        }
    }
}

impl Definer<'_, '_> {
    /// Defines a marker's name, if something wants it and nothing else defines it.
    fn mark(&mut self, name: impl AsRef<[u8]>, marker: Marker, visibility: u8) {
        let Some(id) = self.find_open(name) else { return };
        let symbol = &self.symbols[id];
        // A library that looks for `_end`, or for a section's bounds, must find the program's before its own.
        let is_wanted = visibility != elf::STV_HIDDEN
            || !symbol.has_any(SymbolFlags::SHARED)
            || symbol.has_any(SymbolFlags::IN_OBJECT | SymbolFlags::DEMANDED);
        if is_wanted && !self.offered.contains(&id) {
            self.convert(id, Some(marker), visibility);
        }
    }

    /// Replaces a symbol's record with that of a new computed symbol.
    fn convert(&mut self, id: SymbolId, marker: Option<Marker>, visibility: u8) {
        let old = self.symbols[id];
        let known =
            SymbolFlags::IN_LIBRARY | SymbolFlags::REQUIRED | SymbolFlags::HIDDEN | SymbolFlags::PROTECTED;
        let mut flags = (old.flags & known) | SymbolFlags::COMPUTED | SymbolFlags::IN_OBJECT;
        if visibility == elf::STV_HIDDEN {
            flags |= SymbolFlags::HIDDEN;
        }
        if visibility == elf::STV_PROTECTED {
            flags |= SymbolFlags::PROTECTED;
        }
        flags.set(SymbolFlags::THREAD_LOCAL, marker == Some(Marker::TlsModuleBase));
        let name = || self.symbols.name(self.sources.files, id);
        let (more, version) = self.sources.policy.for_definition(flags, SymbolInfo::COMPUTED, name);
        if more.contains(SymbolFlags::EXPORTED) && !old.has_any(SymbolFlags::EXPORTED) {
            self.symbols.exports.push((id, version));
        }
        let value = self.symbols.computed.len() as u64;
        self.symbols.all[id] = Symbol { definition: id, flags: flags | more, section: NO_SECTION, value };
        let overridden = if old.has_any(NOT_DEFINED) { None } else { Some(old) };
        let kind = if marker == Some(Marker::TlsModuleBase) { elf::STT_TLS } else { elf::STT_NOTYPE };
        self.symbols.computed.push(Computed {
            symbol: id,
            marker,
            nature: Nature::Address,
            kind,
            size: 0,
            reads_overridden: false,
            overridden,
        });
    }
}
