//! The names that stand for other names, or for places that the linker knows.

use index_vec::IndexVec;

use super::roots::Roots;
use super::table::Entry;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::coff::program::Program;
use crate::coff::program::reserved::Boundary;
use crate::coff::section::{Retention, output_name};
use crate::coff::symbol::{Definition, SymbolId};

/// A weak external or an alternate name stands for another symbol, which may be an alias in its turn.
pub fn follow(program: &mut Program, entries: &IndexVec<SymbolId, Entry>, roots: &Roots, open: &[SymbolId]) {
    let mut targets: Map<SymbolId, Definition> = Map::default();
    for &id in open {
        let weak = entries[id].weak_default.map(|default| program.target(default.file, default.index));
        let alternate = roots.alternates.get(&id).map(|&to| program.definitions[to]);
        targets.extend(
            alternate.or(weak).filter(|&target| target != Definition::Discarded).map(|target| (id, target)),
        );
    }
    let mut chain = Vec::new();
    for &start in open {
        let mut definition = program.definitions[start];
        // Each alias is followed once, which also ends a circle.
        while let Definition::Undefined(id) = definition {
            let Some(target) = targets.swap_remove(&id) else {
                definition = program.definitions[id];
                break;
            };
            chain.push(id);
            definition = target;
        }
        for id in chain.drain(..) {
            program.definitions[id] = definition;
        }
    }
}

/// Gives the names of `--defsym` their values, in place of any other definition.
pub fn assign(program: &mut Program) -> Result<()> {
    let mut waiting = program.config.symbols.assignments.clone();
    let mut chain = Vec::new();
    for &start in program.config.symbols.assignments.keys() {
        let mut next = Some(start);
        while let Some((name, value)) = next.and_then(|name| waiting.swap_remove_entry(name)) {
            chain.push((name, value));
            next = value.base;
        }
        while let Some((name, value)) = chain.pop() {
            let find = |name| program.names.find(name).expect("it was entered before any input");
            let id = find(name);
            let refuse = |cause| Err(Error::Usage(format!("--defsym={name}: {cause}")));
            program.definitions[id] = match value.base.map(|base| program.definitions[find(base)]) {
                None => Definition::Absolute(value.addend),
                Some(Definition::Section(location)) => Definition::Section(location.plus(value.addend)),
                Some(Definition::Absolute(number)) => Definition::Absolute(number.wrapping_add(value.addend)),
                Some(Definition::Undefined(base)) => {
                    return refuse(format!("undefined symbol: {}", program.spell(base)));
                }
                Some(other) if value.addend == 0 => other,
                Some(_) => {
                    return refuse("nothing can be added to an import, or to a name of the linker's".into());
                }
            };
        }
    }
    Ok(())
}

/// Finds which of the `open` names stand for the start or the end of a section. They get their values in the layout.
pub fn find_boundaries(program: &mut Program, open: &[SymbolId]) {
    let mut custom = Vec::new();
    for &id in open {
        let name = program.names.texts[id];
        if let Some(boundary) = Boundary::of_standard_name(name) {
            program.boundaries.push((id, boundary));
        } else if let Some(boundary) = Boundary::of_custom_name(name) {
            custom.push((id, boundary));
        }
    }
    if !custom.is_empty() {
        let wanted = Set::from_iter(custom.iter().map(|(_, boundary)| boundary.section_name()));
        let mut found = Set::default();
        for section in &mut program.sections {
            let name = output_name(section.name);
            if wanted.contains(name) {
                // The program walks from one end to the other, so no relocation shows what it uses.
                if section.retention != Retention::WithParent {
                    section.retention = Retention::Always;
                }
                found.insert(name);
            }
        }
        custom.retain(|(_, boundary)| found.contains(boundary.section_name()));
        program.boundaries.extend(custom);
    }
    for &(id, _) in &program.boundaries {
        program.definitions[id] = Definition::Reserved(id);
    }
}
