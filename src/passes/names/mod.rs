//! The table of names, which all threads fill at once. Each mention of a name is hashed once, and after that
//! no phase compares names.
//!
//! The table holds no text, only where each name was first mentioned. A format that has read all its files sizes an
//! [`Interner`] once, and calls [`enter`] for each file. One whose files name further files uses [`GrowingNames`].

mod growing;

use xxhash_rust::xxh3::xxh3_64;

pub use growing::GrowingNames;

use crate::base::par::{Interner, KeyId, Location};
use crate::base::sys::{self, Bytes};

/// Far enough ahead to hide a cache miss.
const LOOKAHEAD: usize = 8;

/// Where a format keeps the text of its names.
pub trait Spellings {
    /// Bytes that start with the name at `location`.
    fn text_at(&self, location: Location) -> &[u8];

    /// Whether `name` is the one at `location`.
    fn holds(&self, location: Location, name: &[u8]) -> bool;
}

#[derive(Clone, Copy)]
pub struct Mention<'a> {
    name: Bytes<'a>,
    hash: u64,
    /// With the number of its input, this makes its [`Location`].
    offset: u32,
}

impl<'a> Mention<'a> {
    #[inline]
    pub fn new(name: Bytes<'a>, offset: u32) -> Self {
        Self { name, hash: hash_of(name), offset }
    }

    pub fn name(&self) -> Bytes<'a> {
        self.name
    }
}

/// Gives the id of each of one input's mentions.
pub fn enter(table: &Interner, spellings: &impl Spellings, input: u32, mentions: &[Mention]) -> Vec<KeyId> {
    for mention in mentions.iter().take(2 * LOOKAHEAD) {
        table.prefetch(mention.hash);
    }
    let mut ids = Vec::with_capacity(mentions.len());
    for (index, mention) in mentions.iter().enumerate() {
        // The bucket is fetched first, and then the text that it points to.
        if let Some(coming) = mentions.get(index + 2 * LOOKAHEAD) {
            table.prefetch(coming.hash);
        }
        if let Some(coming) = mentions.get(index + LOOKAHEAD)
            && let Some(location) = table.guess(coming.hash)
        {
            sys::prefetch_start(spellings.text_at(location), 2);
        }
        ids.push(
            table.intern(mention.hash, (input, mention.offset), |other| spellings.holds(other, mention.name)),
        );
    }
    ids
}

pub fn find(table: &Interner, spellings: &impl Spellings, name: &[u8]) -> Option<KeyId> {
    table.find(hash_of(name), |other| spellings.holds(other, name))
}

/// It is never zero, which [`GrowingNames`] keeps for an id that has no name.
#[inline]
fn hash_of(name: &[u8]) -> u64 {
    xxh3_64(name) | 1
}
