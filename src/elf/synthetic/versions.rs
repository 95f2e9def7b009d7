//! The symbol versions that the output defines, and those that it needs of each library.

use object::elf::{self, Verdaux, Verdef, Vernaux, Verneed};
use object::endian::{U16, U32};

use super::entry::DynamicSymbol;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;
use crate::elf::model::format::{LE, Strings, append};
use crate::elf::options::Config;
use crate::elf::program::Program;
use crate::elf::symbol::Symbols;
use crate::passes::graph::FileId;

#[derive(Default)]
pub struct Versions {
    pub defined: Vec<u8>,
    pub defined_count: u32,
    pub needed: Vec<u8>,
    pub needed_count: u32,
}

impl Versions {
    /// Gives each of `externals` the index of its version.
    pub fn plan<'a>(
        program: &Program<'a>,
        externals: &mut [DynamicSymbol<'a>],
        libraries: &Set<FileId>,
        has_packed: bool,
        strings: &mut Strings,
    ) -> Result<Self> {
        let mut versions = Self::default();
        versions.define(program.config, &program.symbols, strings);

        let mut last = versions.defined_count.max(1) as usize;
        let mut needed: Map<FileId, Map<Bytes, usize>> = Map::default();
        let mut index_of = |library, version| {
            *needed.entry(library).or_default().entry(version).or_insert_with(|| {
                last += 1;
                last
            })
        };
        for symbol in externals {
            let (id, index) = program.symbols.spans.locate(symbol.id);
            let Some(library) = &program.files[id].library else { continue };
            if !libraries.contains(&id) {
                continue;
            }
            let Some(version) = library.version(index) else { continue };
            symbol.version = index_of(id, version) as u16;
            // An older glibc, which would ignore the packed relocations, then refuses to run the output.
            if has_packed && library.name.starts_with(b"libc.so.") && version.starts_with(b"GLIBC_2.") {
                index_of(id, b"GLIBC_ABI_DT_RELR");
            }
        }
        if last > elf::VERSYM_VERSION.into() {
            return Err(Error::Unlinkable(format!(
                "the output has more than {} symbol versions",
                elf::VERSYM_VERSION
            )));
        }
        versions.needed_count = needed.len() as u32;
        for (position, (&id, names)) in needed.iter().enumerate() {
            let library = program.files[id].library.as_ref().map_or(&b""[..], |library| library.name);
            let is_last = position + 1 == needed.len();
            versions.need(library, names, is_last, strings);
        }
        Ok(versions)
    }

    fn define(&mut self, config: &Config, symbols: &Symbols, strings: &mut Strings) {
        if symbols.versions.is_empty() {
            return;
        }
        // The first entry names the file. Its path is no input of the link, so cannot serve.
        let base = (config.dynamic.soname.unwrap_or("a.out".into()), Vec::new());
        self.defined_count = 1 + symbols.versions.len() as u32;
        for (index, (name, parents)) in (1..).zip([&base].into_iter().chain(&symbols.versions)) {
            let count = 1 + parents.len();
            let size = size_of::<Verdef<LE>>() + count * size_of::<Verdaux<LE>>();
            let definition = Verdef {
                vd_version: U16::new(LE, elf::VER_DEF_CURRENT),
                vd_flags: U16::new(LE, if index == 1 { elf::VER_FLG_BASE } else { 0 }),
                vd_ndx: U16::new(LE, index),
                vd_cnt: U16::new(LE, count as u16),
                vd_hash: U32::new(LE, elf::hash(name.as_bytes())),
                vd_aux: U32::new(LE, size_of::<Verdef<LE>>() as u32),
                vd_next: distance_to_next(size, u32::from(index) == self.defined_count),
            };
            append(&mut self.defined, definition);
            for (position, name) in [name].into_iter().chain(parents).enumerate() {
                let vda_next = distance_to_next(size_of::<Verdaux<LE>>(), position + 1 == count);
                append(&mut self.defined, Verdaux { vda_name: U32::new(LE, strings.add(name)), vda_next });
            }
        }
    }

    fn need(&mut self, library: Bytes, names: &Map<Bytes, usize>, is_last: bool, strings: &mut Strings) {
        let need = Verneed {
            vn_version: U16::new(LE, elf::VER_NEED_CURRENT),
            vn_cnt: U16::new(LE, names.len() as u16),
            vn_file: U32::new(LE, strings.add(library)),
            vn_aux: U32::new(LE, size_of::<Verneed<LE>>() as u32),
            vn_next: distance_to_next(
                size_of::<Verneed<LE>>() + names.len() * size_of::<Vernaux<LE>>(),
                is_last,
            ),
        };
        append(&mut self.needed, need);
        for (position, (&name, &index)) in names.iter().enumerate() {
            let version = Vernaux {
                vna_hash: U32::new(LE, elf::hash(name)),
                vna_flags: U16::new(LE, 0),
                vna_other: U16::new(LE, index as u16),
                vna_name: U32::new(LE, strings.add(name)),
                vna_next: distance_to_next(size_of::<Vernaux<LE>>(), position + 1 == names.len()),
            };
            append(&mut self.needed, version);
        }
    }
}

/// Each record of a list says how far the next is, and the last says zero.
fn distance_to_next(size: usize, is_last: bool) -> U32<LE> {
    U32::new(LE, if is_last { 0 } else { size as u32 })
}
