//! `.dynsym` and `.dynstr`: what the output imports, and then what it offers, by hash bucket.

use object::elf;

use super::relocations::Relocations;
use super::slots::Slots;
use super::versions::Versions;
use super::{Table, entry, hash};
use crate::config::HashStyle;
use crate::diag::{Error, Result};
use crate::elf::file::FileId;
use crate::elf::format::{Strings, Sym, SymbolFields, append};
use crate::elf::graph::Selection;
use crate::elf::resolve::split_version;
use crate::elf::symbol::{SymbolId, Traits};
use crate::elf::{Linked, Program};
use crate::graph::Column;
use crate::par::{self, Set};
use crate::sys::Bytes;

#[derive(Clone, Copy)]
pub struct DynamicSymbol {
    pub id: SymbolId,
    pub name: Bytes,
    pub entry: &'static Sym,
    pub hash: u32,
    pub version: u16,
}

#[derive(Default)]
pub struct DynamicSymbols {
    /// Without the null symbol.
    list: Vec<DynamicSymbol>,
    /// How many of them no other module can bind to.
    unhashed: usize,
    index_of: Column<SymbolId, u32>,
    pub versions: Versions,
    /// The start of `.dynstr`. The symbols' names follow.
    pub strings: Strings,
    names_size: u64,
}

impl DynamicSymbols {
    pub fn plan(
        program: &Program,
        selection: &Selection,
        slots: &Slots,
        libraries: &Set<FileId>,
        relocations: &Relocations,
    ) -> Result<Self> {
        if !program.is_dynamic {
            return Ok(Self::default());
        }
        let Program { symbols, files, .. } = program;
        let is_import = |&id: &SymbolId| {
            symbols[id].is(Traits::PREEMPTIBLE)
                && symbols[id].is(Traits::UNDEFINED | Traits::SHARED)
                && slots.copies.of(id).is_none()
        };
        let imports = selection.needs.notes.needy.iter().copied().filter(is_import);
        let (canonical, unhashed): (Vec<_>, Vec<_>) =
            imports.partition(|&id| slots.is_canonical(&symbols[id]));
        let externals = unhashed.iter().copied().chain(canonical).chain(slots.copies.symbols());
        let all: Vec<(SymbolId, u16)> =
            externals.map(|id| (id, elf::VER_NDX_GLOBAL)).chain(symbols.exports.iter().copied()).collect();
        let mut list = par::map(&all, |&(id, version)| {
            let (file, index) = symbols.spans.locate(id);
            let name = split_version(files[file].symbol_name(index)).0;
            DynamicSymbol { id, name, entry: &files[file].symbols[index], hash: elf::gnu_hash(name), version }
        });
        let mut strings = Strings::default();
        let external_count = list.len() - symbols.exports.len();
        let versions = Versions::plan(
            program,
            &mut list[..external_count],
            libraries,
            relocations.has_packed(),
            &mut strings,
        )?;

        let (unhashed, buckets) = (unhashed.len(), hash::bucket_count(list.len() - unhashed.len()));
        par::sort_by_key(&mut list[unhashed..], |symbol| symbol.hash % buckets);
        let mut index_of = Column::zeroed(symbols.all.len());
        (1..).zip(&list).for_each(|(index, symbol)| index_of[symbol.id] = index);
        let names_size = list.iter().map(|symbol| symbol.name.len() as u64 + 1).sum();
        if names_size > i32::MAX as u64 {
            return Err(Error::Unlinkable("the names of the dynamic symbols exceed 2 GiB".into()));
        }
        Ok(Self { list, unhashed, index_of, versions, strings, names_size })
    }

    #[inline]
    pub fn index_of(&self, symbol: SymbolId) -> u32 {
        self.index_of[symbol]
    }

    pub fn size(&self, program: &Program, table: Table) -> u64 {
        let (count, style) = (1 + self.list.len(), program.config.dynamic.hash_style);
        let size = match table {
            _ if !program.is_dynamic => 0,
            Table::DynamicSymbols => count * size_of::<Sym>(),
            Table::DynamicStrings => self.strings.0.len() + self.names_size as usize,
            Table::SymbolVersions if self.versions.defined_count + self.versions.needed_count > 0 => {
                2 * count
            }
            Table::DefinedVersions => self.versions.defined.len(),
            Table::NeededVersions => self.versions.needed.len(),
            Table::GnuHash if style != HashStyle::Sysv => hash::gnu_size(self.list.len() - self.unhashed),
            Table::SysvHash if style != HashStyle::Gnu => hash::sysv_size(self.list.len()),
            _ => 0,
        };
        size as u64
    }

    pub fn write(&self, linked: Linked, table: Table, out: &mut Vec<u8>) {
        match table {
            Table::DynamicSymbols => {
                append(out, Sym::from(SymbolFields::default()));
                let mut name = self.strings.0.len() as u32;
                for symbol in &self.list {
                    let fields =
                        entry::describe_dynamic(linked, &linked.program.symbols[symbol.id], symbol.entry);
                    append(out, Sym::from(SymbolFields { name, ..fields }));
                    name += symbol.name.len() as u32 + 1;
                }
            }
            Table::DynamicStrings => {
                out.extend_from_slice(&self.strings.0);
                for symbol in &self.list {
                    out.extend_from_slice(symbol.name);
                    out.push(0);
                }
            }
            Table::SymbolVersions => {
                let versions = self.list.iter().map(|symbol| symbol.version);
                [elf::VER_NDX_LOCAL]
                    .into_iter()
                    .chain(versions)
                    .for_each(|version| append(out, version.to_le_bytes()));
            }
            Table::DefinedVersions => out.extend_from_slice(&self.versions.defined),
            Table::NeededVersions => out.extend_from_slice(&self.versions.needed),
            Table::GnuHash => hash::write_gnu(&self.list[self.unhashed..], 1 + self.unhashed as u32, out),
            _ => hash::write_sysv(&self.list, out),
        }
    }
}
