//! Names for places in the input sections. COFF gives a symbol no size, so each reaches to the next.

use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::coff::symbol::Location;
use crate::inspect::story::Spot;
use crate::passes::graph::SectionId;

pub struct SymbolMap<'l, 'a> {
    pub linked: &'l Linked<'a>,
    /// By their locations.
    pub symbols: Vec<NamedSymbol<'a>>,
}

impl<'l, 'a> SymbolMap<'l, 'a> {
    pub fn new(linked: &'l Linked<'a>) -> Self {
        Self { linked, symbols: linked.symbols() }
    }

    pub fn symbol_at(&self, location: Location) -> Option<&NamedSymbol<'a>> {
        let symbols = in_section(&self.symbols, location.section);
        let last = symbols[..symbols.partition_point(|symbol| symbol.location <= location)].last()?;
        symbols.get(symbols.partition_point(|symbol| symbol.location < last.location))
    }

    pub fn size_from(&self, location: Location) -> u32 {
        let symbols = in_section(&self.symbols, location.section);
        let next = symbols.get(symbols.partition_point(|symbol| symbol.location <= location));
        let section_size = self.linked.program.sections[location.section].size;
        next.map_or(section_size, |next| next.location.offset.min(section_size))
            .saturating_sub(location.offset)
    }

    pub fn file_name(&self, section: SectionId) -> String {
        let program = &self.linked.program;
        program.files[program.sections[section].file].object.id.to_string()
    }

    pub fn spot(&self, location: Location) -> Spot {
        let program = &self.linked.program;
        let name = self.symbol_at(location).map(|symbol| program.config.spell(symbol.name));
        Spot {
            file: self.file_name(location.section),
            name: name.unwrap_or_else(|| program.sections[location.section].name.to_string()),
        }
    }

    pub fn whole(&self, section: SectionId) -> Spot {
        self.spot(
            in_section(&self.symbols, section)
                .first()
                .map_or(Location { section, offset: 0 }, |symbol| symbol.location),
        )
    }
}
