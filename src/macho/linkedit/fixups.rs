//! The pointers that dyld has to set. It *rebases* one that leads into the image, by as much as it has moved that. It
//! *binds* one that leads to a name.

use crate::base::par;
use crate::macho::layout::{OutputBody, Placed};
use crate::macho::model::relocation::{Form, Relocation};
use crate::macho::model::symbol::{SymbolId, Target};
use crate::macho::program::{Content, Program};
use crate::passes::graph::SectionId;

#[derive(Clone, Copy)]
pub struct Fixup {
    pub address: u64,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub enum Value {
    /// The address that it holds if the image is not moved.
    Rebase(u64),
    /// With an addend.
    Bind(SymbolId, i64),
    Lazy(SymbolId),
}

/// Whether a relocation of `atom` is the last word of a thread-local variable's descriptor. That is no pointer, but
/// the offset of the initial value among the thread-local data.
#[inline]
pub fn is_thread_offset(program: &Program, atom: SectionId, relocation: &Relocation) -> bool {
    program.section_of(atom).content == Content::ThreadVariables
        && program
            .location(relocation.target)
            .is_some_and(|value| program.section_of(value.atom).content == Content::ThreadData)
}

/// Gives `None` if the pointer is right as the linker writes it.
#[inline]
pub fn value_of(placed: &Placed, target: Target, addend: i64) -> Option<Value> {
    match target {
        Target::Place(location) if placed.program.config.is_position_independent() => {
            Some(Value::Rebase(placed.layout.address(location).wrapping_add_signed(addend)))
        }
        Target::Name(id) => Some(Value::Bind(id, addend)),
        _ => None,
    }
}

/// Gives them by rising address.
pub fn gather(placed: &Placed) -> Vec<Fixup> {
    let Placed { program, slots, layout, .. } = placed;
    let mut fixups = Vec::new();
    for section in layout.sections.iter().filter(|section| section.is_writable) {
        let addresses = (section.address..).step_by(8);
        match &section.body {
            OutputBody::Got => {
                let fixup = |(&target, address)| Some(Fixup { address, value: value_of(placed, target, 0)? });
                fixups.extend(slots.got.iter().zip(addresses).filter_map(fixup));
            }
            OutputBody::LazyPointers => {
                fixups.extend(
                    slots
                        .lazy
                        .iter()
                        .zip(addresses)
                        .map(|(&id, address)| Fixup { address, value: Value::Lazy(id) }),
                );
            }
            _ => {}
        }
        let members = section.members();
        let found = par::map_runs(members.len(), 512, |run| {
            let mut found = Vec::new();
            for &id in &members[run] {
                for pointer in program.relocations(id).filter(|relocation| relocation.form == Form::Pointer) {
                    if !is_thread_offset(program, id, &pointer)
                        && let Some(value) = value_of(placed, pointer.target, pointer.addend)
                    {
                        found
                            .push(Fixup { address: layout.addresses[id] + u64::from(pointer.offset), value });
                    }
                }
            }
            found.sort_by_key(|fixup| fixup.address);
            found
        });
        fixups.extend(found.into_iter().flatten());
    }
    fixups
}
