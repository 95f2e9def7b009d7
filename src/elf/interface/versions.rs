//! The versions that a library defines and needs, which its stub repeats under the same indices.

use object::read::Result;
use object::write::elf::{Verdef, Vernaux, Verneed, Writer};
use object::{LittleEndian as LE, elf};

use super::Sections;

pub struct Versions<'a> {
    pub defined: Vec<Version<'a>>,
    /// The needed versions, by the library that defines them.
    pub needed: Vec<(&'a [u8], Vec<Version<'a>>)>,
}

pub struct Version<'a> {
    index: u16,
    flags: u16,
    name: &'a [u8],
}

impl<'a> Versions<'a> {
    pub fn read(sections: &Sections<'a>, bytes: &'a [u8]) -> Result<Self> {
        let mut defined = Vec::new();
        if let Some((mut definitions, strings)) = sections.gnu_verdef(LE, bytes)? {
            let strings = sections.strings(LE, bytes, strings)?;
            while let Some((definition, mut names)) = definitions.next()? {
                // The other names are those of its parents, which no link looks at.
                let Some(first) = names.next()? else { continue };
                let name = first.name(LE, strings)?;
                defined.push(Version {
                    index: definition.vd_ndx.get(LE),
                    flags: definition.vd_flags.get(LE),
                    name,
                });
            }
        }
        let mut needed = Vec::new();
        if let Some((mut needs, strings)) = sections.gnu_verneed(LE, bytes)? {
            let strings = sections.strings(LE, bytes, strings)?;
            while let Some((need, mut entries)) = needs.next()? {
                let mut versions = Vec::new();
                while let Some(entry) = entries.next()? {
                    let name = entry.name(LE, strings)?;
                    versions.push(Version {
                        index: entry.vna_other.get(LE),
                        flags: entry.vna_flags.get(LE),
                        name,
                    });
                }
                needed.push((need.file(LE, strings)?, versions));
            }
        }
        Ok(Self { defined, needed })
    }

    pub fn is_empty(&self) -> bool {
        self.defined.is_empty() && self.needed.is_empty()
    }

    pub fn reserve_sections(&self, out: &mut Writer<'a>) {
        if !self.is_empty() {
            out.reserve_gnu_versym_section_index();
        }
        if !self.defined.is_empty() {
            out.reserve_gnu_verdef_section_index();
        }
        if !self.needed.is_empty() {
            out.reserve_gnu_verneed_section_index();
        }
        for version in &self.defined {
            out.add_dynamic_string(version.name);
        }
        for (file, versions) in &self.needed {
            out.add_dynamic_string(file);
            for version in versions {
                out.add_dynamic_string(version.name);
            }
        }
    }

    /// Reserves room for the tables, and gives the entries of `.dynamic` that describe them.
    pub fn reserve(&self, out: &mut Writer) -> Vec<(i64, u64)> {
        let mut entries = Vec::new();
        if !self.is_empty() {
            entries.push((elf::DT_VERSYM, out.reserve_gnu_versym() as u64));
        }
        if !self.defined.is_empty() {
            let count = self.defined.len();
            entries.push((elf::DT_VERDEF, out.reserve_gnu_verdef(count, count) as u64));
            entries.push((elf::DT_VERDEFNUM, count as u64));
        }
        if !self.needed.is_empty() {
            let count = self.needed.iter().map(|(_, versions)| versions.len()).sum();
            entries.push((elf::DT_VERNEED, out.reserve_gnu_verneed(self.needed.len(), count) as u64));
            entries.push((elf::DT_VERNEEDNUM, self.needed.len() as u64));
        }
        entries
    }

    /// `indices` has the version of each symbol.
    pub fn write(&self, out: &mut Writer<'a>, indices: impl Iterator<Item = u16>) {
        if self.is_empty() {
            return;
        }
        out.write_null_gnu_versym();
        for index in indices {
            out.write_gnu_versym(index);
        }
        out.write_align_gnu_verdef();
        for &Version { index, flags, name } in &self.defined {
            let name = out.get_dynamic_string(name);
            out.write_gnu_verdef(&Verdef { version: elf::VER_DEF_CURRENT, flags, index, aux_count: 1, name });
        }
        out.write_align_gnu_verneed();
        for (file, versions) in &self.needed {
            let file = out.get_dynamic_string(file);
            out.write_gnu_verneed(&Verneed {
                version: elf::VER_NEED_CURRENT,
                aux_count: versions.len() as u16,
                file,
            });
            for &Version { index, flags, name } in versions {
                out.write_gnu_vernaux(&Vernaux { flags, index, name: out.get_dynamic_string(name) });
            }
        }
    }
}
