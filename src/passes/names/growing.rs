//! Names that arrive in batches of files. Each gets a dense id, in the order of the first mentions.

use index_vec::{Idx, IndexVec};

use super::{Mention, Spellings, enter};
use crate::base::par::{self, Interner, KeyId, Location};
use crate::base::sys;
use crate::base::text::Text;

/// A name that has its id lies at the location `(NUMBERED, id)`. The inputs of a batch's files are higher, so that
/// no new mention can displace it.
const NUMBERED: u32 = 0;
/// In place of a hash, for an id that is not in the table.
const NAMELESS: u64 = 0;
/// Names in one job, when the table grows.
const RUN: usize = 1 << 13;

pub struct GrowingNames<'a, Id: Idx> {
    pub texts: IndexVec<Id, Text<'a>>,
    /// By id, so that the table can grow without reading the names again.
    hashes: Vec<u64>,
    table: Interner,
    capacity: usize,
}

/// One file's names, as far as the table knew them.
pub struct Lookups<'a, Id> {
    /// The ids of the new names are still zero.
    ids: Vec<Id>,
    /// The mentions of those names, in order. The offset of each is its index in this list.
    new: Vec<Mention<'a>>,
}

impl<Id: Idx> Default for GrowingNames<'_, Id> {
    /// No name has the id zero.
    fn default() -> Self {
        Self {
            texts: vec![Text::default()].into(),
            hashes: vec![NAMELESS],
            table: Self::new_table(0),
            capacity: 0,
        }
    }
}

impl<'a, Id: Idx + Send + Sync> GrowingNames<'a, Id> {
    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.find_mention(&Mention::new(name, 0))
    }

    #[inline]
    fn find_mention(&self, mention: &Mention) -> Option<Id> {
        let key = self.table.find(mention.hash, |(_, id)| self.texts.raw[id as usize] == mention.name)?;
        Some(self.id_of(key))
    }

    #[inline]
    fn id_of(&self, key: KeyId) -> Id {
        let (_, id) = self.table.first(key);
        Id::from_usize(id as usize)
    }

    /// For a single name, such as one that a flag gives.
    pub fn intern(&mut self, name: Text<'a>) -> Id {
        let mention = Mention::new(name, 0);
        if let Some(id) = self.find_mention(&mention) {
            return id;
        }
        self.reserve(1);
        let id = self.push(&mention);
        self.table.intern(mention.hash, (NUMBERED, id.index() as u32), |_| false);
        id
    }

    /// An id that no name leads to.
    pub fn add_nameless(&mut self) -> Id {
        self.hashes.push(NAMELESS);
        self.texts.push(Text::default())
    }

    /// For the worker that has just parsed a file. Most names are known from earlier batches, and it finds those
    /// while their bytes are still in its cache.
    pub fn look_up(&self, names: &[Text<'a>]) -> Lookups<'a, Id> {
        let mut mentions = Vec::from_iter(names.iter().map(|&name| Mention::new(name, 0)));
        let mut ids = Vec::with_capacity(names.len());
        for mention in sys::prefetching(&mentions, |coming| self.table.prefetch(coming.hash)) {
            ids.push(self.find_mention(mention).unwrap_or(Id::from_usize(0)));
        }
        // A library has a great many names, all of them new, so the list is thinned where it is.
        let mut new_count = 0;
        for (index, id) in ids.iter().enumerate() {
            if id.index() == 0 {
                mentions[new_count] = Mention { offset: new_count as u32, ..mentions[index] };
                new_count += 1;
            }
        }
        mentions.truncate(new_count);
        mentions.shrink_to_fit();
        Lookups { ids, new: mentions }
    }

    /// Enters the new names of a batch of at most [`Self::LARGEST_BATCH`] files, and gives the ids of all their names.
    /// No name may have been added since the lookups.
    pub fn enter_batch(&mut self, mut files: Vec<Lookups<'a, Id>>) -> Vec<Vec<Id>> {
        assert!(files.len() <= Self::LARGEST_BATCH);
        let new_mentions = files.iter().map(|file| file.new.len()).sum();
        if new_mentions > 0 {
            self.reserve(new_mentions);
            let batch = Batch { texts: &self.texts.raw, files: &files };
            let table = &self.table;
            let keys =
                par::map_range(0..files.len(), |file| enter(table, &batch, input_of(file), &files[file].new));
            self.number_first_mentions(&files, &keys);
            par::map_mut(&mut files, |index, file| {
                let new_ids = file.ids.iter_mut().filter(|id| id.index() == 0);
                for (id, &key) in new_ids.zip(&keys[index]) {
                    *id = self.id_of(key);
                }
            });
        }
        files.into_iter().map(|file| file.ids).collect()
    }

    fn number_first_mentions(&mut self, files: &[Lookups<'a, Id>], keys: &[Vec<KeyId>]) {
        let first_mentions = par::map_range(0..files.len(), |file| {
            let mut offsets = Vec::new();
            for (&key, offset) in keys[file].iter().zip(0..) {
                if self.table.is_first(key, (input_of(file), offset)) {
                    offsets.push(offset);
                }
            }
            offsets
        });
        let name_count = first_mentions.iter().map(Vec::len).sum();
        self.texts.reserve(name_count);
        self.hashes.reserve(name_count);
        let mut first_ids = Vec::new();
        for (file, offsets) in files.iter().zip(&first_mentions) {
            first_ids.push(self.texts.len() as u32);
            for &offset in offsets {
                self.push(&file.new[offset as usize]);
            }
        }
        par::map_range(0..files.len(), |file| {
            for (&offset, id) in first_mentions[file].iter().zip(first_ids[file]..) {
                self.table.move_key(keys[file][offset as usize], self.hashes[id as usize], (NUMBERED, id));
            }
        });
    }

    fn push(&mut self, mention: &Mention<'a>) -> Id {
        self.hashes.push(mention.hash);
        self.texts.push(mention.name.into())
    }

    fn reserve(&mut self, further_names: usize) {
        let needed = self.hashes.len() + further_names;
        if needed <= self.capacity {
            return;
        }
        self.capacity = needed.max(2 * self.capacity);
        self.table = Self::new_table(self.capacity);
        par::map_runs(self.hashes.len(), RUN, |run| {
            for id in run.filter(|&id| self.hashes[id] != NAMELESS) {
                self.table.intern(self.hashes[id], (NUMBERED, id as u32), |_| false);
            }
        });
    }
}

impl<Id: Idx> GrowingNames<'_, Id> {
    /// The fewer bits a location takes, the more of its hash a bucket has room for.
    pub const LARGEST_BATCH: usize = (1 << 12) - 1;

    /// A table that is half empty is quick to say that a name is new.
    fn new_table(capacity: usize) -> Interner {
        Interner::new(capacity + capacity / 2, Self::LARGEST_BATCH, u32::MAX as usize)
    }
}

fn input_of(file: usize) -> u32 {
    NUMBERED + 1 + file as u32
}

struct Batch<'b, 'a, Id> {
    texts: &'b [Text<'a>],
    files: &'b [Lookups<'a, Id>],
}

impl<Id> Spellings for Batch<'_, '_, Id> {
    #[inline]
    fn text_at(&self, (input, offset): Location) -> &[u8] {
        if input == NUMBERED {
            self.texts[offset as usize]
        } else {
            self.files[(input - input_of(0)) as usize].new[offset as usize].name
        }
    }

    #[inline]
    fn holds(&self, location: Location, name: &[u8]) -> bool {
        self.text_at(location) == name
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::par::Set;
    use crate::passes::graph::FileId;

    #[test]
    fn ids_follow_the_first_mentions_however_the_names_arrive() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let words = Vec::from_iter((0..3000).map(|_| random.usize(..1000).to_string()));
            let words = Vec::from_iter(words.iter().map(|word| Text::from(word.as_str())));
            let mut names = GrowingNames::<FileId>::default();
            let mut ids = Vec::new();
            for batch in words.chunks(random.usize(1..400)) {
                ids.push(names.intern(batch[0]));
                let files = batch[1..].chunks(random.usize(1..30)).map(|file| names.look_up(file)).collect();
                ids.extend(names.enter_batch(files).concat());
            }
            let firsts = Set::from_iter(&words);
            for (word, id) in words.iter().zip(ids) {
                assert_eq!(firsts.get_index_of(word), Some(id.index() - 1));
                assert_eq!(names.find(word), Some(id));
            }
            assert_eq!(names.find(b"absent"), None);
        }
    }
}
