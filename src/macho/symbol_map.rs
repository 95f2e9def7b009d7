//! Names for the places in atoms. Mach-O gives a symbol no size, so each reaches to the next, or to its atom's end.

use object::macho;

use super::file::is_external;
use super::model::symbol::{Location, SymbolFlags, Target};
use super::program::{AtomFlags, File, Program};
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::text::Text;
use crate::inspect::story::Spot;
use crate::passes::graph::{FileId, SectionId};

#[derive(Clone, Copy)]
pub struct NamedSymbol<'a> {
    pub name: Text<'a>,
    pub location: Location,
    pub is_external: bool,
    pub is_exported: bool,
}

pub struct SymbolMap<'p, 'a> {
    pub program: &'p Program<'a>,
    /// Sorted by their locations, whether or not those are live.
    pub symbols: Vec<NamedSymbol<'a>>,
}

/// The local symbols of a file that people may know by name, but for those that name a definition which has lost.
pub fn locals<'a>(program: &Program, id: FileId, file: &File<'a>) -> impl Iterator<Item = NamedSymbol<'a>> {
    file.object.symbols.iter().zip(&file.targets).filter_map(move |(symbol, &target)| {
        let Target::Place(location) = target else { return None };
        let is_named = !is_external(symbol)
            && symbol.n_type & macho::N_STAB == 0
            && !file.object.is_private_label(symbol);
        if !is_named || program.atoms[location.atom].file != id {
            return None;
        }
        Some(NamedSymbol {
            name: file.object.symbol_name(symbol),
            location,
            is_external: false,
            is_exported: false,
        })
    })
}

/// The external symbols of a file that have won their names.
pub fn externals<'a>(
    program: &Program<'a>,
    id: FileId,
    file: &File,
) -> impl Iterator<Item = NamedSymbol<'a>> {
    file.globals.iter().filter_map(move |global| {
        let symbol = &program.symbols[global.id];
        if (symbol.file, symbol.index) != (id, global.index) {
            return None;
        }
        let is_exported = symbol.has(SymbolFlags::EXPORTED);
        Some(NamedSymbol {
            name: program.names.texts[global.id],
            location: symbol.location()?,
            is_external: true,
            is_exported,
        })
    })
}

impl<'p, 'a> SymbolMap<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let of_file =
            |id, file| Vec::from_iter(externals(program, id, file).chain(locals(program, id, file)));
        let mut symbols = program.files.par_map(of_file).raw.concat();
        for (symbol, &name) in program.symbols.iter().zip(&program.names.texts) {
            if symbol.file == FileId::INTERNAL
                && let Some(location) = symbol.location()
            {
                symbols.push(NamedSymbol {
                    name,
                    location,
                    is_external: true,
                    is_exported: symbol.has(SymbolFlags::EXPORTED),
                });
            }
        }
        par::sort_by_key(&mut symbols, |symbol| (symbol.location, !symbol.is_external));
        Self { program, symbols }
    }

    pub fn in_atom(&self, atom: SectionId) -> &[NamedSymbol<'a>] {
        let rest = &self.symbols[self.symbols.partition_point(|symbol| symbol.location.atom < atom)..];
        &rest[..rest.partition_point(|symbol| symbol.location.atom == atom)]
    }

    /// The symbol that covers `location`. Of several names for one place, it is the first.
    pub fn symbol_at(&self, location: Location) -> Option<&NamedSymbol<'a>> {
        let symbols = self.in_atom(location.atom);
        let last = symbols[..symbols.partition_point(|symbol| symbol.location <= location)].last()?;
        symbols.get(symbols.partition_point(|symbol| symbol.location < last.location))
    }

    pub fn size_from(&self, location: Location) -> u32 {
        let symbols = self.in_atom(location.atom);
        let size = self.program.atoms[location.atom].size;
        let next = symbols.get(symbols.partition_point(|symbol| symbol.location <= location));
        next.map_or(size, |next| next.location.offset.min(size)).saturating_sub(location.offset)
    }

    pub fn file_name(&self, atom: SectionId) -> String {
        self.program.files[self.program.atoms[atom].file].object.id.to_string()
    }

    /// Where no symbol covers it, this names its section and the offset there.
    pub fn spot(&self, location: Location) -> Spot {
        let program = self.program;
        let name = match self.symbol_at(location) {
            Some(symbol) => program.config.spell(symbol.name),
            None => {
                let offset = u64::from(program.atoms[location.atom].start) + u64::from(location.offset);
                format!("{}+{offset:#x}", program.section_of(location.atom).name)
            }
        };
        Spot { file: self.file_name(location.atom), name }
    }

    pub fn whole(&self, atom: SectionId) -> Spot {
        self.spot(Location::start_of(atom))
    }

    /// Whether an atom's bytes count as saved if they are not in the output.
    pub fn is_counted(program: &Program, atom: SectionId) -> bool {
        !program.atoms[atom].has(AtomFlags::ON_DEMAND) && program.atoms[atom].file != FileId::INTERNAL
    }
}
