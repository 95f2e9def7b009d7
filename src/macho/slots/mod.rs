//! The GOT, the stubs, and the dylibs to load.
//!
//! A call to another image goes to a *stub*, which jumps through a pointer that dyld sets. With chained fixups that is
//! a slot of the GOT. Before those, binding was *lazy*: the pointer first leads to a *helper*, which has dyld's binder
//! look the name up and set the pointer.

mod dylibs;

use super::model::symbol::{SymbolFlags, SymbolId, Target};
use super::program::Program;
use super::select::{Need, Selection};
use crate::base::par::Set;
pub use dylibs::LoadedDylibs;

const BINDER: &str = "dyld_stub_binder";

pub struct Slots {
    pub is_chained: bool,
    /// A place is given as it is after folding.
    pub got: Set<Target>,
    pub stubs: Set<SymbolId>,
    /// The stubs that have lazy pointers and helpers.
    pub lazy: Set<SymbolId>,
    /// It is `None` if no stub is lazy.
    pub binder: Option<SymbolId>,
    /// The names that the output takes from other images.
    pub imports: Vec<SymbolId>,
    pub dylibs: LoadedDylibs,
}

pub fn assign(program: &Program, selection: &Selection, is_chained: bool) -> Slots {
    let mut binder = program.names.find(BINDER.as_bytes()).filter(|&id| program.symbols[id].is_imported());
    let may_be_lazy = !is_chained && !program.config.dyld.bind_at_load && binder.is_some();
    let (mut got, mut stubs, mut lazy) = (Set::default(), Set::default(), Set::default());
    let mut imports = Vec::new();
    for &(id, need) in &selection.needs.names {
        let symbol = &program.symbols[id];
        if symbol.is_imported() {
            imports.push(id);
        }
        if need.contains(Need::STUB) {
            stubs.insert(id);
        }
        // dyld chooses among weak definitions only when it loads the image.
        if need.contains(Need::STUB) && may_be_lazy && !symbol.has(SymbolFlags::WEAK) {
            lazy.insert(id);
        } else if need.contains(Need::STUB) {
            got.insert(Target::Name(id));
        }
        if need.contains(Need::SLOT) {
            got.insert(Target::Name(id));
        }
    }
    got.extend(selection.needs.slots.iter().map(|&target| selection.after_folding(target)));
    if lazy.is_empty() {
        binder = None;
    }
    if let Some(id) = binder {
        got.insert(Target::Name(id));
        if !imports.contains(&id) {
            imports.push(id);
        }
    }
    let dylibs = LoadedDylibs::choose(program, &imports);
    Slots { is_chained, got, stubs, lazy, binder, imports, dylibs }
}
