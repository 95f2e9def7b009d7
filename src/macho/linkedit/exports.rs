//! The names that the output offers to other images.

use object::macho::*;

use crate::base::par;
use crate::macho::layout::Placed;
use crate::macho::model::leb::push_unsigned;
use crate::macho::model::symbol::{Definition, SymbolFlags, SymbolId};
use crate::macho::model::trie;
use crate::macho::program::Content;

/// By name.
pub fn sorted(placed: &Placed) -> Vec<SymbolId> {
    let Placed { program, selection, .. } = placed;
    let mut exports = Vec::new();
    for (id, symbol) in program.symbols.iter_enumerated() {
        if symbol.has(SymbolFlags::EXPORTED)
            && symbol.location().is_none_or(|location| selection.live.contains(location.atom))
        {
            exports.push((program.names.texts[id], id));
        }
    }
    par::sort(&mut exports);
    exports.into_iter().map(|(_, id)| id).collect()
}

pub fn trie(placed: &Placed, exported: &[SymbolId]) -> Vec<u8> {
    let Placed { program, layout, slots, .. } = placed;
    let names = Vec::from_iter(exported.iter().map(|&id| &**program.names.texts[id]));
    trie::write(&names, |index, out| {
        let symbol = &program.symbols[exported[index]];
        let weakness = if symbol.has(SymbolFlags::WEAK) { EXPORT_SYMBOL_FLAGS_WEAK_DEFINITION } else { 0 };
        match symbol.definition {
            Definition::Place(location) => {
                let is_thread_local = program.section_of(location.atom).content == Content::ThreadVariables;
                out.push(
                    weakness
                        | if is_thread_local {
                            EXPORT_SYMBOL_FLAGS_KIND_THREAD_LOCAL
                        } else {
                            EXPORT_SYMBOL_FLAGS_KIND_REGULAR
                        },
                );
                push_unsigned(out, layout.address(location) - layout.starts.image);
            }
            Definition::Absolute(value) => {
                out.push(EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE);
                push_unsigned(out, u64::from_le_bytes(value));
            }
            Definition::Import(dylib) => {
                let kind = if symbol.has(SymbolFlags::THREAD_LOCAL) {
                    EXPORT_SYMBOL_FLAGS_KIND_THREAD_LOCAL
                } else {
                    0
                };
                out.push(EXPORT_SYMBOL_FLAGS_REEXPORT | weakness | kind);
                push_unsigned(out, slots.dylibs.ordinal_of_dylib(dylib) as u64);
                // An empty name says that the dylib knows it by the same.
                out.push(0);
            }
            Definition::Undefined | Definition::Lookup => unreachable!("neither is exported"),
        }
    })
}
