//! The strings of a log. Each is stored once, and is known by its number.
//!
//! A large log has millions, so they lie end to end in one text, and the table that finds them has eight bytes for each.

use std::ops::Index;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::par;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(pub u32);

#[derive(Default)]
pub struct Words {
    text: String,
    /// Where each word ends in `text`.
    ends: Vec<usize>,
    /// With its hash beside each word, the table can grow without reading the text.
    table: HashTable<(Hash, Word)>,
}

#[derive(Clone, Copy, PartialEq)]
struct Hash(u32);

impl Hash {
    fn of(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()) as u32)
    }

    /// The table uses both the lowest and the highest bits.
    fn widened(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

impl Words {
    pub fn add(&mut self, text: &str) -> Word {
        if !text.is_ascii()
            && let Some(mended) = from_latin1(text)
        {
            return self.add_as_it_is(&mended);
        }
        self.add_as_it_is(text)
    }

    fn add_as_it_is(&mut self, text: &str) -> Word {
        let hash = Hash::of(text);
        if let Some(word) = self.find_by(hash, text) {
            return word;
        }
        let word = Word(self.ends.len() as u32);
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.table.insert_unique(hash.widened(), (hash, word), |(hash, _)| hash.widened());
        word
    }

    pub fn find(&self, text: &str) -> Option<Word> {
        self.find_by(Hash::of(text), text)
    }

    fn find_by(&self, hash: Hash, text: &str) -> Option<Word> {
        let (_, word) =
            self.table.find(hash.widened(), |&(other, word)| other == hash && self[word] == *text)?;
        Some(*word)
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Takes in all of `other`, and gives the new number of each of its words.
    pub fn absorb(&mut self, other: Words) -> Vec<Word> {
        let known = par::map_range(0..other.count(), |index| self.find(&other[Word(index as u32)]));
        let numbered = (0..).zip(known);
        numbered.map(|(index, word)| word.unwrap_or_else(|| self.add_as_it_is(&other[Word(index)]))).collect()
    }
}

impl Index<Word> for Words {
    type Output = str;

    fn index(&self, Word(index): Word) -> &str {
        let index = index as usize;
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }
}

/// Bazel 7 logs each byte of a UTF-8 name as if it were a letter of Latin-1.
fn from_latin1(text: &str) -> Option<String> {
    let bytes: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
    String::from_utf8(bytes.ok()?).ok()
}
