//! A function's handlers, and the code that each covers.

use super::symbol_map::SymbolMap;
use crate::coff::symbol::Definition;
use crate::coff::symbol::Location;
use crate::coff::unwind::{Reference, UnwindInfo};
use crate::inspect::story::Pad;

/// `None` if the function's table cannot be read.
pub fn pads(symbol_map: &SymbolMap, start: Location) -> Option<Vec<Pad>> {
    let linked = symbol_map.linked;
    let functions = linked.selection.functions.of(start.section);
    let Some(function) = functions.iter().find(|function| function.start == start) else {
        return Some(Vec::new());
    };
    let Some(tables) = UnwindInfo::read(&linked.program, function)?.handlers else { return Some(Vec::new()) };
    Some(Pad::all(&tables.map, |&reference| name(symbol_map, reference)))
}

fn name(symbol_map: &SymbolMap, reference: Reference) -> String {
    let program = &symbol_map.linked.program;
    let name = match reference {
        Reference::Number(0) => "...".into(),
        Reference::Number(number) => number.to_string(),
        Reference::To(Definition::Section(location), _) => symbol_map.spot(location).name,
        Reference::To(definition, _) => match program.definitions.position(|&other| other == definition) {
            Some(id) => program.spell(id),
            None => String::new(),
        },
    };
    name.trim_start_matches("typeinfo for ")
        .trim_end_matches("`RTTI Type Descriptor'")
        .trim_end_matches([' ', ':'])
        .into()
}
