//! Names that arrive in batches of files. Each gets a dense id, in the order of the first mentions.

use index_vec::{Idx, IndexVec};

use super::{Mention, Spellings, enter};
use crate::base::par::{self, Interner, KeyId, Location};
use crate::base::sys;
use crate::base::text::Text;

/// A name that has its id lies at the location `(NUMBERED, id)`. The inputs of a batch's files are higher, so that
/// no new mention can displace it.
const NUMBERED: u32 = 0;
/// Names in one job, when the table grows.
const RUN: usize = 1 << 13;

pub struct GrowingNames<'a, Id: Idx> {
    pub texts: IndexVec<Id, Text<'a>>,
    /// The names that are in `table`, with their hashes, so that it can grow without reading them again.
    hashed: Vec<(u64, Id)>,
    table: Interner,
    capacity: usize,
}

/// One file's names, as far as the table knew them.
pub struct Lookups<'a, Id> {
    /// The ids of the new names are still zero.
    ids: Vec<Id>,
    /// The offset of each mention is its index in this list.
    new: Vec<Mention<'a>>,
    /// For each of `new`, its index in `ids`.
    places: Vec<u32>,
}

impl<Id: Idx> Default for GrowingNames<'_, Id> {
    /// No name has the id zero.
    fn default() -> Self {
        Self {
            texts: vec![Text::default()].into(),
            hashed: Vec::new(),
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
        let id = self.texts.push(name);
        self.hashed.push((mention.hash, id));
        self.table.intern(mention.hash, (NUMBERED, id.index() as u32), |_| false);
        id
    }

    /// An id that no name leads to.
    pub fn add_nameless(&mut self) -> Id {
        self.texts.push(Text::default())
    }

    /// For the worker that has just parsed a file. Most names are known from earlier batches, and it finds those
    /// while their bytes are still in its cache.
    pub fn look_up(&self, names: &[Text<'a>]) -> Lookups<'a, Id> {
        let mentions = Vec::from_iter(names.iter().map(|&name| Mention::new(name, 0)));
        let mut lookups =
            Lookups { ids: Vec::with_capacity(names.len()), new: Vec::new(), places: Vec::new() };
        for mention in sys::prefetching(&mentions, |coming| self.table.prefetch(coming.hash)) {
            let id = self.find_mention(mention);
            if id.is_none() {
                lookups.new.push(Mention { offset: lookups.new.len() as u32, ..*mention });
                lookups.places.push(lookups.ids.len() as u32);
            }
            lookups.ids.push(id.unwrap_or(Id::from_usize(0)));
        }
        lookups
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
                for (&place, &key) in file.places.iter().zip(&keys[index]) {
                    file.ids[place as usize] = self.id_of(key);
                }
            });
        }
        files.into_iter().map(|file| file.ids).collect()
    }

    fn number_first_mentions(&mut self, files: &[Lookups<'a, Id>], keys: &[Vec<KeyId>]) {
        let first_mentions = par::map_range(0..files.len(), |file| {
            let mut firsts = Vec::new();
            for (&mention, &key) in files[file].new.iter().zip(&keys[file]) {
                if self.table.is_first(key, (input_of(file), mention.offset)) {
                    firsts.push((mention, key));
                }
            }
            firsts
        });
        let mut first_ids = Vec::new();
        for firsts in &first_mentions {
            first_ids.push(self.texts.len() as u32);
            for (mention, _) in firsts {
                self.hashed.push((mention.hash, self.texts.push(mention.name.into())));
            }
        }
        par::map_range(0..files.len(), |file| {
            for (&(mention, key), id) in first_mentions[file].iter().zip(first_ids[file]..) {
                self.table.move_key(key, mention.hash, (NUMBERED, id));
            }
        });
    }

    fn reserve(&mut self, further_names: usize) {
        let needed = self.hashed.len() + further_names;
        if needed <= self.capacity {
            return;
        }
        // A table that is half empty is quick to say that a name is new.
        self.capacity = 2 * needed;
        self.table = Self::new_table(self.capacity);
        par::map_runs(self.hashed.len(), RUN, |run| {
            for &(hash, id) in &self.hashed[run] {
                self.table.intern(hash, (NUMBERED, id.index() as u32), |_| false);
            }
        });
    }
}

impl<Id: Idx> GrowingNames<'_, Id> {
    /// The fewer bits a location takes, the more of its hash a bucket has room for.
    pub const LARGEST_BATCH: usize = (1 << 12) - 1;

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
