//! `--wrap`: references to `NAME` go to `__wrap_NAME`, and those to `__real_NAME` to `NAME`.

use object::LittleEndian as LE;

use super::table::Table;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par::{Map, Set};
use crate::base::text::{Text, join};
use crate::coff::file::External;
use crate::coff::section::{File, output_name};
use crate::coff::symbol::SymbolId;

#[derive(Default)]
pub struct Wraps {
    /// What a reference turns into.
    renamed: Map<SymbolId, SymbolId>,
    /// The wrapped names themselves. As in lld, their own objects' references turn too.
    wrapped: Set<SymbolId>,
}

impl Wraps {
    pub fn new<'a>(arena: &'a Arena, names: &[Text], table: &mut Table<'a>) -> Self {
        let mut wraps = Self::default();
        for name in names {
            // Code that was told of an import calls it through its slot.
            for slot in ["", "__imp_"] {
                let mut intern = |prefix: &str| table.intern(arena.text(join!(slot, prefix, name)));
                let plain = intern("");
                let wrapper = intern("__wrap_");
                let real = intern("__real_");
                wraps.renamed.extend([(plain, wrapper), (real, plain)]);
                wraps.wrapped.insert(plain);
            }
        }
        wraps
    }

    pub fn is_empty(&self) -> bool {
        self.renamed.is_empty()
    }

    /// Every name that `--wrap` involves.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.renamed.iter().flat_map(|(&from, &to)| [from, to])
    }

    pub fn rename_references(&self, externals: &[External], ids: &mut [SymbolId]) {
        for (external, id) in externals.iter().zip(ids) {
            if external.kind.is_reference() {
                *id = *self.renamed.get(id).unwrap_or(id);
            }
        }
    }

    /// Adds a symbol to the file for each wrapped name that it both defines and uses. Returns the wrappers that those name.
    pub fn redirect_definitions(&self, file: &mut File, externals: &[External]) -> Result<Vec<SymbolId>> {
        let mut defined = Set::default();
        for external in externals.iter().filter(|external| !external.kind.is_reference()) {
            if self.wrapped.contains(&file.symbol_ids[external.index as usize]) {
                defined.insert(external.index);
            }
        }
        let mut wrappers = Vec::new();
        for number in file.object.section_numbers() {
            if defined.is_empty() {
                break;
            }
            let name = output_name(file.object.section_name(number));
            if name == ".pdata" || name == ".xdata" || name.starts_with(b".debug") {
                continue;
            }
            for relocation in file.object.relocations(number)? {
                let index = relocation.symbol_table_index.get(LE);
                if defined.swap_remove(&index) {
                    let wrapper = self.renamed[&file.symbol_ids[index as usize]];
                    file.redirects.push((index, file.symbol_ids.len() as u32));
                    file.symbol_ids.push(wrapper);
                    wrappers.push(wrapper);
                }
            }
        }
        file.redirects.sort_unstable();
        Ok(wrappers)
    }
}
