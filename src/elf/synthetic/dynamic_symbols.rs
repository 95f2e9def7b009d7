//! `.dynsym` and `.dynstr`: what the output imports, and then what it offers, by hash bucket.

use std::ops::Range;

use index_vec::IndexVec;
use object::elf;

use super::entry::{self, DynamicSymbol};
use super::versions::Versions;
use super::{SHARD_SIZE, Shard, hash};
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Bytes};
use crate::base::{ids, par};
use crate::elf::linked::Linked;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{Strings, SymbolFields, append};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::HashStyle;
use crate::elf::program::Program;
use crate::elf::resolve::split_version;
use crate::elf::select::Selection;
use crate::elf::slots::Slots;
use crate::elf::symbol::{SymbolFlags, SymbolId};

#[derive(Default)]
pub struct DynamicSymbols<'a> {
    class: ElfClass,
    /// The null symbol is not listed.
    list: Vec<DynamicSymbol<'a>>,
    /// The list starts with this many symbols that no other module can bind to, which `.gnu.hash` leaves out.
    unhashed: usize,
    index_of: IndexVec<SymbolId, u32>,
    pub versions: Versions,
    /// The start of `.dynstr`.
    pub strings: Strings,
    /// The rest of `.dynstr`. It has the order of the inputs, where the names lie close together.
    names: Vec<Bytes<'a>>,
    names_size: u64,
}

impl<'a> DynamicSymbols<'a> {
    pub fn plan(
        program: &Program<'a>,
        selection: &Selection<'a>,
        slots: &Slots,
        has_packed_relocations: bool,
    ) -> Result<Self> {
        if !program.is_dynamic {
            return Ok(Self::default());
        }
        let Program { symbols, files, .. } = program;
        let is_import = |&id: &SymbolId| {
            symbols[id].has_any(SymbolFlags::PREEMPTIBLE)
                && symbols[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED)
                && slots.copies.of(id).is_none()
        };
        let imports = selection.needs.results.symbols_with_needs.iter().copied().filter(is_import);
        let (canonical, unhashed): (Vec<_>, Vec<_>) =
            imports.partition(|&id| slots.is_canonical(&symbols[id]));
        let externals = unhashed.iter().copied().chain(canonical).chain(slots.copies.symbols());
        let all: Vec<(SymbolId, u16)> =
            externals.map(|id| (id, elf::VER_NDX_GLOBAL)).chain(symbols.exports.iter().copied()).collect();
        let mut list = par::map(&all, |&(id, version)| {
            let (file, index) = symbols.spans.locate(id);
            let name = split_version(files[file].symbol_name(index)).0;
            DynamicSymbol {
                id,
                name,
                name_offset: 0,
                entry: &files[file].symbols[index],
                hash: elf::gnu_hash(name),
                version,
            }
        });
        let mut strings = Strings::default();
        let external_count = list.len() - symbols.exports.len();
        let versions = Versions::plan(
            program,
            &mut list[..external_count],
            &selection.libraries,
            has_packed_relocations,
            &mut strings,
        )?;

        let names = list.iter().map(|symbol| symbol.name).collect();
        let mut names_size = 0;
        for symbol in &mut list {
            symbol.name_offset = names_size as u32;
            names_size += symbol.name.len() as u64 + 1;
        }
        if names_size > i32::MAX as u64 {
            return Err(Error::Unlinkable("the names of the dynamic symbols exceed 2 GiB".into()));
        }
        let buckets = hash::bucket_count(list.len() - unhashed.len());
        let unhashed = unhashed.len();
        par::sort_by_key(&mut list[unhashed..], |symbol| symbol.hash % buckets);
        let mut index_of = ids::zeroed(symbols.all.len());
        for (index, symbol) in (1..).zip(&list) {
            index_of[symbol.id] = index;
        }
        Ok(Self { class: program.class, list, unhashed, index_of, versions, strings, names, names_size })
    }

    #[inline]
    pub fn index_of(&self, symbol: SymbolId) -> u32 {
        self.index_of[symbol]
    }

    pub fn size(&self, program: &Program, synthetic: SyntheticSection) -> u64 {
        let count = 1 + self.list.len();
        let style = program.config.dynamic.hash_style;
        if !program.is_dynamic {
            return 0;
        }
        let has_versions = self.versions.defined_count + self.versions.needed_count > 0;
        let size = match synthetic {
            SyntheticSection::DynamicSymbols => count * self.class.symbol_size() as usize,
            SyntheticSection::DynamicStrings => self.strings.0.len() + self.names_size as usize,
            SyntheticSection::SymbolVersions if has_versions => count * size_of::<u16>(),
            SyntheticSection::DefinedVersions => self.versions.defined.len(),
            SyntheticSection::NeededVersions => self.versions.needed.len(),
            SyntheticSection::GnuHash if style != HashStyle::Sysv => {
                hash::gnu_size(self.class, self.list.len() - self.unhashed)
            }
            SyntheticSection::SysvHash if style != HashStyle::Gnu => hash::sysv_size(self.list.len()),
            _ => 0,
        };
        size as u64
    }

    /// For `.dynsym` or `.dynstr`. Entry zero is what comes before the first symbol's bytes.
    pub fn shards(&self, synthetic: SyntheticSection) -> Vec<Shard> {
        let size = |entry: usize| {
            if synthetic == SyntheticSection::DynamicSymbols {
                self.class.symbol_size() as usize
            } else if entry == 0 {
                self.strings.0.len()
            } else {
                self.names[entry - 1].len() + 1
            }
        };
        Shard::cut((0..=self.list.len()).map(|entry| size(entry) as u64), SHARD_SIZE)
    }

    pub fn write(
        &self,
        linked: Linked,
        synthetic: SyntheticSection,
        entries: Range<usize>,
        out: &mut Vec<u8>,
    ) {
        let is_first = entries.start == 0;
        let listed = entries.start.saturating_sub(1)..entries.end.saturating_sub(1);
        match synthetic {
            SyntheticSection::DynamicSymbols => {
                if is_first {
                    self.class.put_symbol(out, SymbolFields::default());
                }
                let records = &linked.program.symbols;
                let prefetch = |symbol: &DynamicSymbol| {
                    sys::prefetch(symbol.entry);
                    sys::prefetch(&records[symbol.id]);
                };
                for symbol in sys::prefetching(&self.list[listed], prefetch) {
                    let fields = entry::describe_dynamic(linked, &records[symbol.id], symbol.entry);
                    let name = self.strings.0.len() as u32 + symbol.name_offset;
                    self.class.put_symbol(out, SymbolFields { name, ..fields });
                }
            }
            SyntheticSection::DynamicStrings => {
                if is_first {
                    out.extend_from_slice(&self.strings.0);
                }
                for name in sys::prefetching(&self.names[listed], |name| sys::prefetch_start(name, 2)) {
                    out.extend_from_slice(name);
                    out.push(0);
                }
            }
            SyntheticSection::SymbolVersions => {
                append(out, elf::VER_NDX_LOCAL.to_le_bytes());
                for symbol in &self.list {
                    append(out, symbol.version.to_le_bytes());
                }
            }
            SyntheticSection::DefinedVersions => out.extend_from_slice(&self.versions.defined),
            SyntheticSection::NeededVersions => out.extend_from_slice(&self.versions.needed),
            SyntheticSection::GnuHash => {
                hash::write_gnu(self.class, &self.list[self.unhashed..], 1 + self.unhashed as u32, out)
            }
            _ => hash::write_sysv(&self.list, out),
        }
    }
}
