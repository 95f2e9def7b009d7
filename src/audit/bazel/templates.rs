//! Finds the output from which Bazel expanded a template.
//!
//! No log tells of an expansion. But it keeps the part in which two builds of its template differ, and most of the words around that part.

use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::inputs::Inputs;
use super::log::{Content, Word};
use super::store::Store;
use crate::analysis::diff;
use crate::base::par::{self, Map};

const LARGEST_TEMPLATE: u64 = 4 << 20;
/// Of outputs that differ in one way, this many are taken as possible templates.
const MOST_TEMPLATES: usize = 8;

/// Two short numbers may well differ in the same way by chance.
const SHORTEST_PART: usize = 4;
const MOST_WORDS: usize = 64;

pub struct Fingerprint {
    /// The hashes of the part that differs, as A has it and as B has it.
    part: [u128; 2],
    /// The hashes of the words nearest to it.
    words: Vec<u64>,
}

struct Candidate {
    path: Word,
    words: Vec<u64>,
}

pub struct Templates<'a> {
    inputs: &'a Inputs<'a>,
    store: &'a Store<'a>,
    changed_outputs: &'a [Vec<Word>],
    /// This takes reading all those outputs, and is seldom needed.
    by_part: OnceLock<Map<[u128; 2], Vec<Candidate>>>,
}

impl<'a> Templates<'a> {
    pub fn new(inputs: &'a Inputs, store: &'a Store, changed_outputs: &'a [Vec<Word>]) -> Self {
        Self { inputs, store, changed_outputs, by_part: OnceLock::new() }
    }

    /// The outputs that differ just as the logged file at `path` does.
    pub fn of_path(&self, path: Word) -> Vec<Word> {
        self.fingerprint_of(path).map(|fingerprint| self.with(&fingerprint)).unwrap_or_default()
    }

    pub fn with(&self, expansion: &Fingerprint) -> Vec<Word> {
        let by_part = self.by_part.get_or_init(|| {
            let paths = self.changed_outputs.concat();
            let mut index = Map::<_, Vec<Candidate>>::default();
            for (&path, fingerprint) in paths.iter().zip(par::map(&paths, |&path| self.fingerprint_of(path)))
            {
                if let Some(Fingerprint { part, words }) = fingerprint {
                    index.entry(part).or_default().push(Candidate { path, words });
                }
            }
            index
        });
        let has_its_words = |candidate: &&Candidate| {
            let kept = candidate.words.iter().filter(|word| expansion.words.contains(word)).count();
            kept > 0 && 2 * kept >= candidate.words.len()
        };
        let candidates = by_part.get(&expansion.part).into_iter().flatten().take(MOST_TEMPLATES);
        candidates.filter(has_its_words).map(|candidate| candidate.path).collect()
    }

    fn fingerprint_of(&self, path: Word) -> Option<Fingerprint> {
        let [old, new] = self.inputs.contents(path).map(|content| match content? {
            Content::Digest { size, .. } if size > LARGEST_TEMPLATE => None,
            content => self.store.find(path, content),
        });
        fingerprint(&old?, &new?)
    }
}

/// The part is widened to whole words, since one digit may well differ in the same way by chance.
pub fn fingerprint(a: &[u8], b: &[u8]) -> Option<Fingerprint> {
    let (start, end) = diff::shared_ends(a, b);
    let start = start - a[..start].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let end = end - a[a.len() - end..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let parts = [a, b].map(|bytes| &bytes[start..bytes.len() - end]);
    if parts.iter().all(|part| part.len() < SHORTEST_PART) {
        return None;
    }
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric();
    let before = a[..start].rsplit(is_gap).filter(|word| !word.is_empty()).take(MOST_WORDS / 2);
    let after = a[a.len() - end..].split(is_gap).filter(|word| !word.is_empty()).take(MOST_WORDS / 2);
    Some(Fingerprint { part: parts.map(xxh3_128), words: before.chain(after).map(xxh3_64).collect() })
}
