//! Finds the output from which Bazel expanded a template.
//!
//! No log tells of an expansion. But it keeps the part in which two builds of its template differ, and is known by that.

use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_128;

use super::inputs::Inputs;
use super::log::{Content, Word};
use super::store::Store;
use crate::analysis::diff;
use crate::base::par::{self, Map};

const LARGEST_TEMPLATE: u64 = 4 << 20;
/// Of outputs that differ in one way, this many are taken as possible templates.
const MOST_TEMPLATES: usize = 8;

/// The hashes of the part that differs, as A has it and as B has it.
pub type Fingerprint = [u128; 2];

pub struct Templates<'a> {
    inputs: &'a Inputs<'a>,
    store: &'a Store<'a>,
    changed_outputs: &'a [Vec<Word>],
    /// This takes reading all those outputs, and is seldom needed.
    by_fingerprint: OnceLock<Map<Fingerprint, Vec<Word>>>,
}

impl<'a> Templates<'a> {
    pub fn new(inputs: &'a Inputs, store: &'a Store, changed_outputs: &'a [Vec<Word>]) -> Self {
        Self { inputs, store, changed_outputs, by_fingerprint: OnceLock::new() }
    }

    /// The outputs that differ just as the logged file at `path` does.
    pub fn of_path(&self, path: Word) -> &[Word] {
        self.fingerprint_of(path).map_or(&[], |fingerprint| self.with(fingerprint))
    }

    pub fn with(&self, fingerprint: Fingerprint) -> &[Word] {
        let by_fingerprint = self.by_fingerprint.get_or_init(|| {
            let paths = self.changed_outputs.concat();
            let mut index = Map::<_, Vec<Word>>::default();
            for (&path, fingerprint) in paths.iter().zip(par::map(&paths, |&path| self.fingerprint_of(path)))
            {
                if let Some(fingerprint) = fingerprint {
                    index.entry(fingerprint).or_default().push(path);
                }
            }
            index
        });
        by_fingerprint.get(&fingerprint).map_or(&[], |paths| &paths[..paths.len().min(MOST_TEMPLATES)])
    }

    fn fingerprint_of(&self, path: Word) -> Option<Fingerprint> {
        let [old, new] = self.inputs.contents(path).map(|content| match content? {
            Content::Digest { size, .. } if size > LARGEST_TEMPLATE => None,
            content => self.store.find(path, content),
        });
        Some(fingerprint(&old?, &new?))
    }
}

/// The part is widened to whole words, since one digit may well differ in the same way by chance.
pub fn fingerprint(a: &[u8], b: &[u8]) -> Fingerprint {
    let (start, end) = diff::shared_ends(a, b);
    let start = start - a[..start].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let end = end - a[a.len() - end..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    [a, b].map(|bytes| xxh3_128(&bytes[start..bytes.len() - end]))
}
