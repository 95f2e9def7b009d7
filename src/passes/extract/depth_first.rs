//! Extraction for files whose names are all known beforehand, exactly as lld does it for ELF.
//!
//! Files are taken in order. A member joins as soon as it is due, and what it wants comes before all else.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::{Demands, Due};
use crate::base::par::KeyId;
use crate::passes::graph::FileId;

/// A file, as far as extraction cares.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    /// The names that it defines. Those that no file wants may be left out.
    pub offers: &'a [KeyId],
    /// The names that it refers to, other than weakly.
    pub wants: &'a [KeyId],
}

#[derive(Default)]
pub struct Loaded {
    /// The linked files, in the order in which they came in. Earlier ones win ties.
    pub order: Vec<FileId>,
    /// Each file's place in `order`, plus one. Zero if it is not linked.
    turns: IndexVec<FileId, u32>,
    pub extractions: Vec<Extraction>,
}

#[derive(Clone, Copy)]
pub struct Extraction {
    pub member: FileId,
    /// The file that wanted `name`.
    pub by: FileId,
    pub name: KeyId,
}

impl Loaded {
    #[inline]
    pub fn turn(&self, file: FileId) -> Option<u32> {
        self.turns[file].checked_sub(1)
    }

    pub fn contains(&self, file: FileId) -> bool {
        self.turn(file).is_some()
    }

    /// Files with equal keys keep their order.
    pub fn reorder<Key: Ord>(&mut self, key: impl Fn(FileId) -> Key) {
        self.order.sort_by_key(|&file| key(file));
        for (&file, turn) in self.order.iter().zip(1..) {
            self.turns[file] = turn;
        }
    }
}

pub struct Extractor<'a> {
    files: IndexVec<FileId, Candidate<'a>>,
    demands: Demands<FileId>,
    defined: FixedBitSet,
    loaded: Loaded,
}

impl<'a> Extractor<'a> {
    /// `name_count` is above every [`KeyId`].
    pub fn new(name_count: usize) -> Self {
        Self {
            files: IndexVec::default(),
            demands: Demands::new(name_count),
            defined: FixedBitSet::with_capacity(name_count),
            loaded: Loaded::default(),
        }
    }

    /// Files must come in the order of their ids.
    pub fn add(&mut self, candidate: Candidate<'a>, is_lazy: bool) {
        let file = self.files.push(candidate);
        self.loaded.turns.push(0);
        if is_lazy { self.offer(file) } else { self.load(file) }
    }

    /// Extracts `member` for `name`, unless that is defined already.
    pub fn demand(&mut self, member: FileId, name: KeyId) {
        if !self.loaded.contains(member) && !self.defined.contains(name.index()) {
            self.loaded.extractions.push(Extraction { member, by: FileId::INTERNAL, name });
            self.load(member);
        }
    }

    pub fn finish(self) -> Loaded {
        self.loaded
    }

    fn offer(&mut self, member: FileId) {
        for &name in self.files[member].offers {
            if self.defined.contains(name.index()) {
                continue;
            }
            self.demands.offer(name.index(), member);
            if let Some(member) = self.extract_if_due(name) {
                return self.load(member);
            }
        }
    }

    /// Chains of members can be deeper than the stack, so this keeps its own.
    fn load(&mut self, file: FileId) {
        self.define(file);
        let mut stack = vec![(file, self.files[file].wants.iter())];
        while let Some((by, wants)) = stack.last_mut() {
            let Some(&name) = wants.next() else {
                stack.pop();
                continue;
            };
            if self.defined.contains(name.index()) {
                continue;
            }
            self.demands.want(name.index(), *by);
            if let Some(member) = self.extract_if_due(name) {
                self.define(member);
                stack.push((member, self.files[member].wants.iter()));
            }
        }
    }

    fn extract_if_due(&mut self, name: KeyId) -> Option<FileId> {
        let Due { offer: member, by } = self.demands.due(name.index())?;
        self.loaded.extractions.push(Extraction { member, by, name });
        Some(member)
    }

    fn define(&mut self, file: FileId) {
        self.loaded.order.push(file);
        self.loaded.turns[file] = self.loaded.order.len() as u32;
        for &name in self.files[file].offers {
            self.defined.insert(name.index());
        }
    }
}
