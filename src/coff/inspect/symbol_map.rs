//! Names for places in the input sections. COFF gives a symbol no size, so each reaches to the next.

use std::collections::BTreeSet;

use crate::base::par;
use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::coff::symbol::Location;
use crate::inspect::pattern::Pattern;
use crate::inspect::story::Spot;
use crate::passes::graph::SectionId;

pub struct SymbolMap<'l, 'a> {
    pub linked: &'l Linked<'a>,
    /// Sorted by their locations.
    pub symbols: Vec<NamedSymbol<'a>>,
}

impl<'l, 'a> SymbolMap<'l, 'a> {
    pub fn new(linked: &'l Linked<'a>) -> Self {
        Self { linked, symbols: linked.symbols() }
    }

    /// The symbols that match, and then the names that match and stand for a symbol: alternate names, and
    /// variables that are imported automatically, which stand for their slots.
    pub fn matching(&self, pattern: &Pattern) -> Vec<NamedSymbol<'a>> {
        let program = &self.linked.program;
        let matches = par::map(&self.symbols, |symbol| pattern.matches(symbol.name));
        let mut found = Vec::new();
        let mut listed = BTreeSet::new();
        for (&symbol, is_match) in self.symbols.iter().zip(matches) {
            if is_match {
                found.push(symbol);
                listed.insert((symbol.location, symbol.name));
            }
        }
        for (id, &definition) in program.definitions.iter_enumerated() {
            let name = program.names.texts[id];
            if let Some(location) = program.slot_or_itself(definition).location()
                && let Some(&symbol) = self.symbol_at(location)
                && symbol.location == location
                && symbol.name != name
                && !name.is_empty()
                && !listed.contains(&(location, name))
                && pattern.matches(name)
            {
                found.push(NamedSymbol { name, ..symbol });
            }
        }
        // Code that knows a symbol to be imported names only its slot.
        let mut names = BTreeSet::from_iter(found.iter().map(|symbol| symbol.name));
        for import in &program.imports {
            if pattern.matches(import.symbol)
                && let Some(location) = program.location_of([&b"__imp_"[..], import.symbol].concat())
                && names.insert(import.symbol)
            {
                found.push(NamedSymbol {
                    name: import.symbol,
                    location,
                    is_external: true,
                    is_function: false,
                });
            }
        }
        found
    }

    /// The symbol that covers `location`. Of several names for one place, it is the first.
    pub fn symbol_at(&self, location: Location) -> Option<&NamedSymbol<'a>> {
        let symbols = in_section(&self.symbols, location.section);
        let last = symbols[..symbols.partition_point(|symbol| symbol.location <= location)].last()?;
        symbols.get(symbols.partition_point(|symbol| symbol.location < last.location))
    }

    pub fn size_from(&self, location: Location) -> u32 {
        let symbols = in_section(&self.symbols, location.section);
        let next = symbols.get(symbols.partition_point(|symbol| symbol.location <= location));
        let section_size = self.linked.program.sections[location.section].size;
        let end = match next {
            Some(next) => next.location.offset.min(section_size),
            None => section_size,
        };
        end.saturating_sub(location.offset)
    }

    pub fn file_name(&self, section: SectionId) -> String {
        let program = &self.linked.program;
        program.files[program.sections[section].file].object.id.to_string()
    }

    pub fn spot(&self, location: Location) -> Spot {
        let Some(symbol) = self.symbol_at(location) else { return self.section_spot(location.section) };
        Spot { file: self.file_name(location.section), name: self.linked.program.config.spell(symbol.name) }
    }

    pub fn section_spot(&self, section: SectionId) -> Spot {
        Spot { file: self.file_name(section), name: self.linked.program.sections[section].name.to_string() }
    }

    /// Names a section by its first symbol, if it has one.
    pub fn whole(&self, section: SectionId) -> Spot {
        match in_section(&self.symbols, section).first() {
            Some(first) => self.spot(first.location),
            None => self.section_spot(section),
        }
    }
}
