//! The dylibs that the output loads. An import names its dylib by an *ordinal*: its place among these, from 1.

use index_vec::IndexVec;
use object::macho::*;

use crate::macho::model::symbol::{Definition, DylibId, SymbolId};
use crate::macho::options::InputMode;
use crate::macho::program::Program;

/// dyld refuses an image that loads no dylib, so this one stays even if nothing of it is used.
const LIB_SYSTEM: &str = "/usr/lib/libSystem.B.dylib";

pub struct LoadedDylibs {
    /// Each with the kind of its load command.
    pub list: Vec<(DylibId, u32)>,
    ordinals: IndexVec<DylibId, i32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// Only a dylib that had its names on an older system is used.
    Replaced,
    Weak,
    Strong,
}

impl LoadedDylibs {
    pub fn choose(program: &Program, imports: &[SymbolId]) -> Self {
        let mut uses: IndexVec<DylibId, Use> = vec![Use::None; program.dylibs.len()].into();
        for &id in imports {
            let Definition::Import(dylib) = program.symbols[id].definition else { continue };
            uses[dylib] = uses[dylib].max(if program.is_weak_import(id) { Use::Weak } else { Use::Strong });
            if let Some(successor) = program.dylibs[dylib].predecessor_of {
                uses[successor] = uses[successor].max(Use::Replaced);
            }
        }
        let mut loaded = Self {
            list: Vec::new(),
            ordinals: vec![BIND_SPECIAL_DYLIB_MAIN_EXECUTABLE.into(); uses.len()].into(),
        };
        for (id, dylib) in program.dylibs.iter_enumerated() {
            let has = |mode| dylib.mode.contains(mode);
            let is_system = dylib.install_name == LIB_SYSTEM;
            let is_strippable = has(InputMode::AUTOMATIC)
                || dylib.is_dead_strippable
                || program.config.dyld.dead_strip_dylibs;
            let is_loaded = uses[id] >= Use::Weak
                || has(InputMode::NEEDED)
                || has(InputMode::REEXPORT)
                || is_system
                || (uses[id] == Use::None && !is_strippable);
            if !is_loaded || has(InputMode::BUNDLE_LOADER) {
                continue;
            }
            let command = if has(InputMode::REEXPORT) {
                LC_REEXPORT_DYLIB
            } else if dylib.is_weak() || (uses[id] == Use::Weak && !is_system) {
                LC_LOAD_WEAK_DYLIB
            } else if has(InputMode::UPWARD) {
                LC_LOAD_UPWARD_DYLIB
            } else {
                LC_LOAD_DYLIB
            };
            loaded.list.push((id, command));
            loaded.ordinals[id] = loaded.list.len() as i32;
        }
        loaded
    }

    pub fn ordinal_of_dylib(&self, dylib: DylibId) -> i32 {
        self.ordinals[dylib]
    }

    /// Where dyld is to look for a name that it binds.
    pub fn ordinal(&self, program: &Program, id: SymbolId) -> i32 {
        match program.symbols[id].definition {
            Definition::Import(dylib) if !program.config.symbols.is_flat => self.ordinals[dylib],
            _ => BIND_SPECIAL_DYLIB_FLAT_LOOKUP.into(),
        }
    }
}
