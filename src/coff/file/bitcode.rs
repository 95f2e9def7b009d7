//! LLVM's bitcode, outlined as an object is, so that it takes part in resolution before it is compiled.

use object::pe;

use super::object::Object;
use super::outline::{Comdat, External, ExternalKind, Outline};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::text::ByteSlice;
use crate::cli::windows_words;
use crate::coff::arch::Machine;
use crate::lto::{SymbolKind, bitcode};

/// This section's number stands for all that is in no COMDAT. Each COMDAT gets a number after it.
const ORDINARY_SECTION: u32 = 1;

pub fn outline<'a>(object: &Object<'a>) -> Result<Outline<'a>> {
    let damaged = || Error::bad_file(object.id, "damaged: its bitcode has no table of symbols");
    let triple = bitcode::triple(object.bytes).ok_or_else(damaged)?;
    if Machine::of_triple(triple).is_none() || !triple.contains_str("-windows") {
        let cause = format!("it is bitcode for {}, not for Windows on x86-64", triple.as_bstr());
        return Err(Error::bad_file(object.id, cause));
    }
    let entries = bitcode::entries(object.bytes).ok_or_else(damaged)?;
    let directives = windows_words::split(bitcode::directives(object.bytes).ok_or_else(damaged)?)
        .map_err(|_| object.damaged("a quote in its directives is left open"))?;
    let mut outline = Outline {
        externals: Vec::new(),
        names: Vec::new(),
        comdats: vec![Comdat::ordinary(0), Comdat::ordinary(ORDINARY_SECTION)],
        directives,
        has_guard_tables: false,
    };
    let mut sections = Map::default();
    for (entry, index) in entries.iter().zip(0..) {
        let mut section = ORDINARY_SECTION;
        if let Some(comdat) = entry.comdat {
            section = *sections.entry(comdat).or_insert_with(|| {
                let root = outline.comdats.len() as u32;
                outline.comdats.push(Comdat {
                    root,
                    selection: pe::IMAGE_COMDAT_SELECT_ANY,
                    ..Comdat::default()
                });
                root
            });
        }
        let kind = match entry.symbol.kind {
            SymbolKind::Undefined => ExternalKind::Undefined,
            SymbolKind::WeakUndefined => ExternalKind::Weak { is_reference: true },
            SymbolKind::Common => ExternalKind::Common,
            SymbolKind::Defined | SymbolKind::WeakDefined if entry.comdat == Some(entry.name) => {
                ExternalKind::Leader
            }
            SymbolKind::WeakDefined if entry.comdat.is_none() => ExternalKind::Weak { is_reference: false },
            SymbolKind::Defined | SymbolKind::WeakDefined => ExternalKind::Defined,
        };
        // Apart from a common symbol's size, the value tells which entry has won.
        let value = if kind == ExternalKind::Common { entry.symbol.size as u32 } else { index };
        outline.externals.push(External { index, section, value, kind });
        outline.names.push(entry.name.into());
    }
    Ok(outline)
}
