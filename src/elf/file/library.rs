//! What a shared library says of itself.

use object::elf;
use object::endian::U16;
use object::read::elf::SectionHeader as _;

use super::File;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::sys::{self, Bytes};
use crate::base::text::ByteSlice;
use crate::elf::model::format::{DynamicEntry, LE, SectionHeader, string_at};
use crate::elf::model::record::SectionRecord;

#[derive(Clone, Default)]
pub struct Library<'a> {
    /// The name by which `DT_NEEDED` is to ask for the library.
    pub name: Bytes<'a>,
    pub needed: Vec<Bytes<'a>>,
    pub auditors: Vec<Bytes<'a>>,
    symbol_versions: &'a [U16<LE>],
    /// By version index, the versions that the library defines and those that it needs.
    version_names: Vec<Bytes<'a>>,
}

impl<'a> Library<'a> {
    pub(super) fn parse(arena: &'a Arena, file: &File<'a>) -> Result<Self> {
        // Linux's loader heeds letter case, also where this host does not.
        let mut input_id = file.input.id;
        if let Some(stored) = sys::spelling_for_linux(input_id.path) {
            input_id.path = arena.text(stored);
        }
        let name = if file.input.was_searched { input_id.file_name() } else { input_id.path };
        let mut library = Self { name: name.as_bytes(), ..Self::default() };
        for header in file.headers {
            match header.kind() {
                elf::SHT_DYNAMIC => library.read_dynamic(arena, file, header)?,
                elf::SHT_GNU_VERSYM => library.symbol_versions = file.array(header)?,
                elf::SHT_GNU_VERDEF => {
                    let names = file.strings(header.linked_index())?;
                    library.read_versions(file, header, names).map_err(|error| file.damaged(error))?;
                }
                elf::SHT_GNU_VERNEED => {
                    let names = file.strings(header.linked_index())?;
                    library.read_needs(file, header, names).map_err(|error| file.damaged(error))?;
                }
                _ => {}
            }
        }
        Ok(library)
    }

    fn read_dynamic(&mut self, arena: &'a Arena, file: &File<'a>, header: &SectionHeader) -> Result<()> {
        let strings = file.strings(header.linked_index())?;
        for entry in file.records::<DynamicEntry>(arena, header)? {
            let string = || string_at(strings, entry.d_val.get(LE) as u32);
            match entry.d_tag.get(LE) {
                elf::DT_NULL => break,
                elf::DT_SONAME if !string().is_empty() => self.name = string(),
                elf::DT_NEEDED => self.needed.push(string()),
                elf::DT_AUDIT => self.auditors.push(string()),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_versions(
        &mut self,
        file: &File<'a>,
        header: &SectionHeader,
        names: Bytes<'a>,
    ) -> object::Result<()> {
        let Some((mut definitions, _)) = header.gnu_verdef(LE, file.input.bytes)? else { return Ok(()) };
        while let Some((definition, mut auxiliaries)) = definitions.next()? {
            if let Some(first) = auxiliaries.next()? {
                self.name_version(definition.vd_ndx.get(LE), string_at(names, first.vda_name.get(LE)));
            }
        }
        Ok(())
    }

    fn read_needs(
        &mut self,
        file: &File<'a>,
        header: &SectionHeader,
        names: Bytes<'a>,
    ) -> object::Result<()> {
        let Some((needs, _)) = header.gnu_verneed(LE, file.input.bytes)? else { return Ok(()) };
        for need in needs {
            let (_, versions) = need?;
            for version in versions {
                let version = version?;
                self.name_version(version.vna_other.get(LE), string_at(names, version.vna_name.get(LE)));
            }
        }
        Ok(())
    }

    fn name_version(&mut self, index: u16, name: Bytes<'a>) {
        let index = usize::from(index & elf::VERSYM_VERSION);
        if self.version_names.len() <= index {
            self.version_names.resize(index + 1, b"");
        }
        self.version_names[index] = name;
    }

    fn raw_version(&self, symbol: usize) -> u16 {
        self.symbol_versions.get(symbol).map_or(elf::VER_NDX_GLOBAL, |version| version.get(LE))
    }

    /// Whether a reference without a version may bind to this definition.
    pub fn is_default(&self, symbol: usize) -> bool {
        let version = self.raw_version(symbol);
        version != elf::VER_NDX_LOCAL && version & elf::VERSYM_HIDDEN == 0
    }

    /// Whether the loader binds a reference to this definition. Without a version, it also takes the oldest.
    pub fn meets(&self, symbol: usize, wanted: Option<Bytes>) -> bool {
        const OLDEST: u16 = 2;
        match wanted {
            Some(_) => self.version(symbol).is_none() || self.version(symbol) == wanted,
            None => self.is_default(symbol) || self.raw_version(symbol) & elf::VERSYM_VERSION == OLDEST,
        }
    }

    /// Whether this reference asks for a version, which only the library's own dependencies have.
    pub fn asks_for_version(&self, symbol: usize) -> bool {
        self.raw_version(symbol) & elf::VERSYM_VERSION > elf::VER_NDX_GLOBAL
    }

    /// The version of a definition, or the one that a reference asks for.
    pub fn version(&self, symbol: usize) -> Option<Bytes<'a>> {
        let index = self.raw_version(symbol) & elf::VERSYM_VERSION;
        if index <= elf::VER_NDX_GLOBAL {
            return None;
        }
        self.version_names.get(usize::from(index)).copied()
    }
}
