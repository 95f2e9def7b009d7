//! Gives the names that the linker defines their last values, now that the order of the sections is known.

use super::outputs::OutputSection;
use crate::base::par::Map;
use crate::coff::program::Program;
use crate::coff::program::reserved::Boundary;
use crate::coff::section::output_name;
use crate::coff::symbol::{Definition, Location};

pub fn define(program: &mut Program, outputs: &[OutputSection]) {
    // For each name, where its sections start and end.
    let mut extents = Map::default();
    if !program.boundaries.is_empty() {
        for &id in outputs.iter().flat_map(|output| &output.members) {
            let section = &program.sections[id];
            let start = Location { section: id, offset: 0 };
            extents.entry(output_name(section.name)).or_insert((start, start)).1 = start.plus(section.size);
        }
    }
    for &(id, boundary) in &program.boundaries {
        program.definitions[id] = match (boundary, extents.get(boundary.section_name())) {
            (Boundary::Start(_), Some(&(start, _))) => Definition::Section(start),
            (Boundary::End(_), Some(&(_, end))) => Definition::Section(end),
            // Any one address makes an empty range.
            (_, None) => Definition::ImageBase,
        };
    }
    bind_reserved_names(program);
}

/// An alias follows the name that it stands for, and a name that nothing has set is zero.
fn bind_reserved_names(program: &mut Program) {
    for id in program.definitions.indices() {
        if let Definition::Reserved(name) = program.definitions[id] {
            let definition = program.definitions[name];
            program.definitions[id] =
                if definition == Definition::Reserved(name) { Definition::Absolute(0) } else { definition };
        }
    }
}
