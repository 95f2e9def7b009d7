//! Names, and what each stands for.

use hashbrown::HashTable;
use index_vec::IndexVec;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::ids::define_id;
use crate::base::text::Text;
use crate::passes::graph::SectionId;

define_id! {
    /// An external name, or a place that the linker's own sections refer to. Ids follow the first mention.
    SymbolId
}

define_id! {
    /// An import from a DLL, in the order of loading.
    ImportId
}

impl SymbolId {
    /// In a file's table, it marks the symbols that are not external.
    pub const LOCAL: Self = Self(0);
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Location {
    pub section: SectionId,
    pub offset: u32,
}

impl Location {
    pub fn plus(self, distance: u32) -> Self {
        Self { offset: self.offset.wrapping_add(distance), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    Section(Location),
    /// An address that does not move with the image.
    Absolute(u32),
    ImageBase,
    /// A slot of the IAT. This and the next two become locations once the synthetic sections exist.
    ImportAddress(ImportId),
    ImportThunk(ImportId),
    /// A name that the linker defines.
    Reserved(SymbolId),
    /// A DLL's variable that is used as if it were the image's own. The id is that of its slot in the IAT.
    AutoImport(SymbolId),
    Undefined(SymbolId),
    /// It is in a section that is not linked, or its object is damaged.
    Discarded,
}

impl Definition {
    #[inline]
    pub fn location(self) -> Option<Location> {
        if let Self::Section(location) = self { Some(location) } else { None }
    }
}

pub struct Names<'a> {
    pub texts: IndexVec<SymbolId, Text<'a>>,
    table: HashTable<(Text<'a>, u32, SymbolId)>,
}

/// The answer to a lookup, which spares a later insertion the hashing.
#[derive(Clone, Copy)]
pub enum Lookup {
    Known(SymbolId),
    New { hash: u32 },
}

/// The table wants good bits at both ends of a word.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Default for Names<'_> {
    fn default() -> Self {
        Self { texts: vec![Text::default()].into(), table: HashTable::new() }
    }
}

impl<'a> Names<'a> {
    pub fn look_up(&self, text: &[u8]) -> Lookup {
        let hash = xxh3_64(text) as u32;
        let found =
            self.table.find(spread(hash), |&(known, known_hash, _)| known_hash == hash && known == text);
        found.map_or(Lookup::New { hash }, |&(_, _, id)| Lookup::Known(id))
    }

    pub fn find(&self, text: &[u8]) -> Option<SymbolId> {
        if let Lookup::Known(id) = self.look_up(text) { Some(id) } else { None }
    }

    pub fn intern(&mut self, text: Text<'a>) -> SymbolId {
        self.insert(text, self.look_up(text))
    }

    /// Other names may have been inserted since `lookup`.
    #[inline]
    pub fn insert(&mut self, text: Text<'a>, lookup: Lookup) -> SymbolId {
        let hash = match lookup {
            Lookup::Known(id) => return id,
            Lookup::New { hash } => hash,
        };
        let is_it = |&(known, known_hash, _): &_| known_hash == hash && known == text;
        let entry = self.table.entry(spread(hash), is_it, |&(_, hash, _)| spread(hash));
        entry.or_insert_with(|| (text, hash, self.texts.push(text))).get().2
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::par::Set;

    #[test]
    fn ids_follow_the_first_mention_however_stale_the_lookups_are() {
        let mut random = fastrand::Rng::with_seed(1);
        let words = Vec::from_iter((0..3000).map(|_| random.usize(..1000).to_string()));
        let firsts = Set::<&String>::from_iter(&words);
        let mut names = Names::default();
        for batch in words.chunks(70) {
            let lookups = Vec::from_iter(batch.iter().map(|word| names.look_up(word.as_bytes())));
            for (word, lookup) in batch.iter().zip(lookups) {
                assert_eq!(
                    firsts.get_index_of(word),
                    Some(names.insert(word.as_str().into(), lookup).index() - 1)
                );
            }
        }
    }
}
