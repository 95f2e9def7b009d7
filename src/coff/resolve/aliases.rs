//! The names that stand for other names, or for places that the linker knows.

use index_vec::IndexVec;

use super::bindings::Bindings;
use super::roots::Roots;
use super::table::Entry;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::coff::program::reserved::Boundary;
use crate::coff::section::{Retention, output_name};
use crate::coff::symbol::{Definition, SymbolId};

/// A weak external or an alternate name stands for another symbol, which may be an alias in its turn.
pub fn follow(
    bindings: &mut Bindings,
    entries: &IndexVec<SymbolId, Entry>,
    roots: &Roots,
    open: &[SymbolId],
) {
    let mut targets: Map<SymbolId, Definition> = Map::default();
    for &id in open {
        let target = match (roots.alternates.get(&id), entries[id].weak_default) {
            (Some(&alternate), _) => bindings.definitions[alternate],
            (None, Some(default)) => bindings.lookup().target(default.file, default.index),
            (None, None) => continue,
        };
        if target != Definition::Discarded {
            targets.insert(id, target);
        }
    }
    let mut chain = Vec::new();
    for &start in open {
        let mut definition = bindings.definitions[start];
        // Each alias is followed once, which also ends a circle.
        while let Definition::Undefined(id) = definition {
            let Some(target) = targets.swap_remove(&id) else {
                definition = bindings.definitions[id];
                break;
            };
            chain.push(id);
            definition = target;
        }
        for id in chain.drain(..) {
            bindings.definitions[id] = definition;
        }
    }
}

/// Gives the names of `--defsym` their values, in place of any other definition.
pub fn assign(bindings: &mut Bindings) -> Result<()> {
    let mut waiting = bindings.config.symbols.assignments.clone();
    let mut chain = Vec::new();
    for &start in bindings.config.symbols.assignments.keys() {
        // A name's base must get its value first, so the chain of bases is worked off from its far end.
        let mut next = start;
        while let Some((name, value)) = waiting.swap_remove_entry(next) {
            chain.push((name, value));
            let Some(base) = value.base else { break };
            next = base;
        }
        while let Some((name, value)) = chain.pop() {
            let find = |name| bindings.names.find(name).expect("it was entered before any input");
            let id = find(name);
            let refuse = |cause| Err(Error::Usage(format!("--defsym={name}: {cause}")));
            bindings.definitions[id] = match value.base.map(|base| bindings.definitions[find(base)]) {
                None => Definition::Absolute(value.addend),
                Some(Definition::Section(location)) => Definition::Section(location.plus(value.addend)),
                Some(Definition::Absolute(number)) => Definition::Absolute(number.wrapping_add(value.addend)),
                Some(Definition::Undefined(base)) => {
                    return refuse(format!("undefined symbol: {}", bindings.lookup().spell(base)));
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
pub fn find_boundaries(bindings: &mut Bindings, open: &[SymbolId]) {
    let mut custom = Vec::new();
    for &id in open {
        let name = bindings.names.texts[id];
        if let Some(boundary) = Boundary::of_standard_name(name) {
            bindings.boundaries.push((id, boundary));
        } else if let Some(boundary) = Boundary::of_custom_name(name) {
            custom.push((id, boundary));
        }
    }
    if !custom.is_empty() {
        let wanted = Set::from_iter(custom.iter().map(|(_, boundary)| boundary.section_name()));
        let mut found = Set::default();
        for section in &mut bindings.sections {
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
        bindings.boundaries.extend(custom);
    }
    for &(id, _) in &bindings.boundaries {
        bindings.definitions[id] = Definition::Reserved(id);
    }
}
