//! The three tables of symbol versions.

use object::elf::*;

use crate::bytes::{Bytes, Name, c_string, text, u16_at, u32_at};
use crate::elf::Section;

#[derive(Default)]
pub struct Versions {
    /// `.gnu.version`: an index for each dynamic symbol.
    pub indices: Vec<u16>,
    pub list: Vec<Version>,
}

pub struct Version {
    pub index: u16,
    pub name: Name,
    pub raw_name: Bytes,
    pub hash: u32,
    pub flags: u16,
    /// The library that a needed version comes from.
    pub file: Option<Name>,
    pub parents: Vec<Name>,
}

impl Versions {
    pub fn parse(sections: &[Section]) -> Self {
        let mut versions = Self::default();
        for section in sections {
            match section.kind {
                SHT_GNU_VERSYM => {
                    versions.indices = section.data.chunks_exact(2).map(|entry| u16_at(entry, 0)).collect()
                }
                SHT_GNU_VERDEF => versions.read_definitions(section, sections[section.link].data),
                SHT_GNU_VERNEED => versions.read_needs(section, sections[section.link].data),
                _ => {}
            }
        }
        versions
    }

    fn read_definitions(&mut self, section: &Section, names: Bytes) {
        for entry in chain(section.data, 16, section.info) {
            let auxiliary = chain(&entry[u32_at(entry, 12) as usize..], 4, u16_at(entry, 6).into());
            let name = |entry: &Bytes| c_string(names, u32_at(entry, 0) as usize);
            self.list.push(Version {
                index: u16_at(entry, 4),
                name: text(name(&auxiliary[0])),
                raw_name: name(&auxiliary[0]),
                hash: u32_at(entry, 8),
                flags: u16_at(entry, 2),
                file: None,
                parents: auxiliary[1..].iter().map(name).map(text).collect(),
            });
        }
    }

    fn read_needs(&mut self, section: &Section, names: Bytes) {
        for entry in chain(section.data, 12, section.info) {
            let file = text(c_string(names, u32_at(entry, 4) as usize));
            for auxiliary in chain(&entry[u32_at(entry, 8) as usize..], 12, u16_at(entry, 2).into()) {
                let raw_name = c_string(names, u32_at(auxiliary, 8) as usize);
                self.list.push(Version {
                    index: u16_at(auxiliary, 6),
                    name: text(raw_name),
                    raw_name,
                    hash: u32_at(auxiliary, 0),
                    flags: u16_at(auxiliary, 4),
                    file: Some(file),
                    parents: Vec::new(),
                });
            }
        }
    }

    pub fn of(&self, symbol: usize) -> Option<&Version> {
        let index = self.indices.get(symbol)? & VERSYM_VERSION;
        self.list.iter().find(|version| version.index == index && index > VER_NDX_GLOBAL)
    }

    pub fn name_of(&self, symbol: usize) -> Option<Name> {
        self.of(symbol).map(|version| version.name)
    }

    pub fn is_hidden(&self, symbol: usize) -> bool {
        self.indices.get(symbol).is_some_and(|index| index & VERSYM_HIDDEN != 0)
    }
}

/// The records of a list in which each has the distance to the next at `next`. Loaders follow the
/// distances and tools the count, so the two have to agree.
fn chain(mut record: Bytes, next: usize, count: usize) -> Vec<Bytes> {
    let mut records = vec![record];
    while u32_at(record, next) != 0 {
        record = &record[u32_at(record, next) as usize..];
        records.push(record);
    }
    assert!(records.len() == count, "a version list has {} entries, but says {count}", records.len());
    records
}

/// Takes `name@VERSION` or `name@@VERSION` apart.
pub fn split(name: Name) -> (Name, Option<Name>) {
    match name.split_once('@') {
        Some((base, version)) => {
            (base, Some(version.trim_start_matches('@')).filter(|rest| !rest.is_empty()))
        }
        None => (name, None),
    }
}
