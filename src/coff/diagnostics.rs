//! Errors about references, with the places that make them.

use object::LittleEndian as LE;

use super::file::Symbol;
use super::program::Program;
use super::section::Class;
use super::symbol::{Definition, Location, SymbolId};
use crate::base::diag::{Error, Place, Result};
use crate::base::par::{self, Map};
use crate::base::reporter::Reporter;
use crate::base::text::join;
use crate::passes::graph::{FileId, SectionId, SectionSet};

const MOST_REFERENCES: usize = 3;

pub fn report_undefined(program: &Program, live: &SectionSet, reporter: &Reporter) -> Result<()> {
    let wanted_by = Map::from_iter(program.missing.iter().copied());
    let undefined = find_uses(program, live, &wanted_by);
    let mut places = Places::new(program);
    let mut describe = |(symbol, uses): &(SymbolId, Vec<Location>)| {
        let mut references =
            Vec::from_iter(uses.iter().take(MOST_REFERENCES).map(|&location| places.of(location)));
        if references.is_empty() {
            references
                .push(Place { file: name_wanter(program, *symbol, wanted_by[symbol]), ..Place::default() });
        }
        let more = uses.len().saturating_sub(MOST_REFERENCES);
        Error::Undefined {
            symbol: spell_import(program, *symbol),
            references,
            more,
            hint: hint(program, *symbol),
        }
    };
    if !program.config.symbols.allow_undefined {
        return program.config.common.reports.style.fail_on(&undefined, describe);
    }
    for symbol in &undefined {
        reporter.warn(describe(symbol));
    }
    Ok(())
}

/// Lists each symbol that is required or that live code uses, by rising id, with the places that refer to it.
fn find_uses(
    program: &Program,
    live: &SectionSet,
    required: &Map<SymbolId, FileId>,
) -> Vec<(SymbolId, Vec<Location>)> {
    let uses = par::map_runs(program.sections.len(), 1024, |run| {
        let mut uses = Vec::new();
        for id in run.map(SectionId::new) {
            let section = &program.sections[id];
            if section.class == Class::Dwarf {
                continue;
            }
            for relocation in section.relocations {
                if let Definition::Undefined(symbol) = program.target_of(section, relocation)
                    && (live.contains(id) || required.contains_key(&symbol))
                {
                    uses.push((symbol, Location { section: id, offset: relocation.virtual_address.get(LE) }));
                }
            }
        }
        uses
    });
    let mut by_symbol = Map::from_iter(required.keys().map(|&symbol| (symbol, Vec::new())));
    for (symbol, location) in uses.into_iter().flatten() {
        by_symbol.entry(symbol).or_default().push(location);
    }
    by_symbol.sort_keys();
    Vec::from_iter(by_symbol)
}

/// Says what wants a symbol that no relocation refers to.
fn name_wanter(program: &Program, symbol: SymbolId, file: FileId) -> String {
    match file {
        FileId::INTERNAL if Some(symbol) == program.entry => "the entry point".into(),
        FileId::INTERNAL => "a flag, an export or a directive".into(),
        file => program.files[file].object.id.to_string(),
    }
}

fn spell_import(program: &Program, symbol: SymbolId) -> String {
    match program.names.texts[symbol].strip_prefix(b"__imp_") {
        Some(plain) => format!("__declspec(dllimport) {}", program.config.spell(plain)),
        None => program.spell(symbol),
    }
}

fn hint(program: &Program, symbol: SymbolId) -> String {
    let is_imported = program.names.find(&join!("__imp_", program.names.texts[symbol])).is_some();
    if is_imported {
        "a DLL may have it as a variable, which needs __declspec(dllimport)".into()
    } else {
        String::new()
    }
}

/// Names the function or variable that holds a location.
pub struct Places<'p, 'a> {
    program: &'p Program<'a>,
    /// The symbols of each file that has been asked about, by section and offset.
    sorted: Map<FileId, Vec<Symbol<'a>>>,
}

impl<'p, 'a> Places<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, sorted: Map::default() }
    }

    pub fn of(&mut self, location: Location) -> Place {
        let program = self.program;
        let section = &program.sections[location.section];
        let object = &program.files[section.file].object;
        let key = |symbol: &Symbol| (symbol.section as u32, symbol.value);
        let symbols = self.sorted.entry(section.file).or_insert_with(|| {
            let mut symbols = Vec::from_iter(object.symbols().map(|(_, symbol)| symbol));
            symbols.retain(|symbol| symbol.is_external() || symbol.is_function());
            symbols.sort_by_key(key);
            symbols
        });
        let count_before = symbols.partition_point(|symbol| key(symbol) <= (section.number, location.offset));
        let within = match symbols[..count_before].last() {
            Some(&symbol) if key(&symbol).0 == section.number => {
                program.config.spell(object.symbol_name(symbol))
            }
            _ => format!("{}+{:#x}", section.name, location.offset),
        };
        Place { file: object.id.to_string(), within: Some(within), source: None }
    }
}
