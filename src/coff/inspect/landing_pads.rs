//! A function's handlers, and the code that each covers.

use super::symbol_map::SymbolMap;
use crate::base::par::Map;
use crate::coff::symbol::Location;
use crate::coff::unwind::{Reference, UnwindInfo};
use crate::inspect::story::{Handler, Pad};

/// `None` if the function's table cannot be read.
pub fn pads(symbol_map: &SymbolMap, start: Location) -> Option<Vec<Pad>> {
    let linked = symbol_map.linked;
    let Some(function) =
        linked.selection.functions.of(start.section).iter().find(|function| function.start == start)
    else {
        return Some(Vec::new());
    };
    let mut pads = Map::<_, Vec<_>>::default();
    for (site, pad, actions) in UnwindInfo::read(&linked.program, function)?
        .handlers
        .iter()
        .flat_map(|handlers| handlers.map.landings())
    {
        let handlers = Vec::from_iter(
            actions.into_iter().map(|action| Handler::new(action, |&reference| name(symbol_map, reference))),
        );
        pads.entry((pad, handlers)).or_default().push(site);
    }
    Some(
        pads.into_iter()
            .map(|((offset, handlers), call_sites)| Pad { offset, call_sites, handlers })
            .collect(),
    )
}

fn name(symbol_map: &SymbolMap, reference: Reference) -> String {
    let program = &symbol_map.linked.program;
    let name = match reference {
        Reference::Number(0) => "...".into(),
        Reference::Number(number) => number.to_string(),
        Reference::To(definition, _) => match definition.location() {
            Some(location) => symbol_map.spot(location).name,
            None => program
                .definitions
                .position(|&other| other == definition)
                .map(|id| program.spell(id))
                .unwrap_or_default(),
        },
    };
    name.trim_start_matches("typeinfo for ")
        .trim_end_matches("`RTTI Type Descriptor'")
        .trim_end_matches([' ', ':'])
        .into()
}
