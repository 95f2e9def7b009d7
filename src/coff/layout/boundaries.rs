//! Gives the names that the linker defines their last values, now that the order of the sections is known.

use super::outputs::OutputSection;
use crate::base::par::Map;
use crate::coff::program::reserved::Boundary;
use crate::coff::program::{Additions, Program};
use crate::coff::section::output_name;
use crate::coff::symbol::{Definition, Location, SymbolId};

pub fn define(program: &Program, outputs: &[OutputSection], additions: &mut Additions) {
    let mut settled = boundaries(program, outputs);
    // An alias follows the name that it stands for, and a name that nothing has set is zero.
    for (id, &definition) in program.definitions.iter_enumerated() {
        if let Definition::Reserved(name) = definition
            && !settled.contains_key(&id)
        {
            let value = *settled.get(&name).unwrap_or(&program.definitions[name]);
            let is_unset = value == Definition::Reserved(name);
            settled.insert(id, if is_unset { Definition::Absolute(0) } else { value });
        }
    }
    for (id, definition) in settled {
        additions.define(id, definition);
    }
}

/// The values of the names that stand for the start or the end of a section.
fn boundaries(program: &Program, outputs: &[OutputSection]) -> Map<SymbolId, Definition> {
    let mut values = Map::default();
    if program.boundaries.is_empty() {
        return values;
    }
    let mut extents = Map::default();
    for &id in outputs.iter().flat_map(|output| &output.members) {
        let section = &program.sections[id];
        let start = Location::start_of(id);
        let extent = extents.entry(output_name(section.name)).or_insert(start..start);
        extent.end = start.plus(section.size);
    }
    for &(id, boundary) in &program.boundaries {
        let value = match (boundary, extents.get(boundary.section_name())) {
            (Boundary::Start(_), Some(extent)) => Definition::Section(extent.start),
            (Boundary::End(_), Some(extent)) => Definition::Section(extent.end),
            // Any one address makes an empty range.
            (_, None) => Definition::ImageBase,
        };
        values.insert(id, value);
    }
    values
}
