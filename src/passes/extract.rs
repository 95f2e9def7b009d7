//! Archive extraction: decides which members are linked, exactly as lld does.
//!
//! Files are taken in order. A member offers its definitions for the rest of the link, and is extracted,
//! depth first, as soon as a name is both wanted and on offer. That is serial by nature.

use index_vec::IndexVec;

use super::graph::FileId;
use crate::base::par::KeyId;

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    Defined,
    WantedBy(FileId),
    OfferedBy(FileId),
}

/// A [`State`] in one word, of which zero is `Unseen`.
impl State {
    fn pack(self) -> u32 {
        match self {
            Self::Unseen => 0,
            Self::Defined => 1,
            Self::WantedBy(file) => file.0 << 2 | 2,
            Self::OfferedBy(file) => file.0 << 2 | 3,
        }
    }

    fn unpack(word: u32) -> Self {
        match word & 3 {
            0 => Self::Unseen,
            1 => Self::Defined,
            2 => Self::WantedBy(FileId(word >> 2)),
            _ => Self::OfferedBy(FileId(word >> 2)),
        }
    }
}

pub struct Extractor<'a> {
    files: IndexVec<FileId, Candidate<'a>>,
    /// A packed [`State`] for each name.
    states: Vec<u32>,
    loaded: Loaded,
}

impl<'a> Extractor<'a> {
    /// `name_count` is above every [`KeyId`].
    pub fn new(name_count: usize) -> Self {
        Self { files: IndexVec::default(), states: vec![0; name_count], loaded: Loaded::default() }
    }

    /// Files must come in the order of their ids. A format whose objects name further libraries can go on
    /// adding them for as long as it finds new ones.
    pub fn add(&mut self, candidate: Candidate<'a>, is_lazy: bool) {
        let file = self.files.push(candidate);
        self.loaded.turns.push(0);
        if is_lazy { self.offer(file) } else { self.load(file) }
    }

    /// Extracts `member` for `name`, unless that is defined already.
    pub fn demand(&mut self, member: FileId, name: KeyId) {
        if !self.loaded.contains(member) && self.state(name) != State::Defined {
            self.loaded.extractions.push(Extraction { member, by: FileId::INTERNAL, name });
            self.load(member);
        }
    }

    pub fn finish(self) -> Loaded {
        self.loaded
    }

    fn state(&self, key_id: KeyId) -> State {
        State::unpack(self.states[key_id.index()])
    }

    fn set(&mut self, key_id: KeyId, state: State) {
        self.states[key_id.index()] = state.pack();
    }

    fn offer(&mut self, member: FileId) {
        for &key_id in self.files[member].offers {
            match self.state(key_id) {
                State::Unseen => self.set(key_id, State::OfferedBy(member)),
                State::WantedBy(by) => {
                    self.loaded.extractions.push(Extraction { member, by, name: key_id });
                    return self.load(member);
                }
                State::Defined | State::OfferedBy(_) => {}
            }
        }
    }

    /// Chains of members can be deeper than the stack, so this keeps its own.
    fn load(&mut self, file: FileId) {
        self.define(file);
        let mut stack = vec![(file, self.files[file].wants.iter())];
        while let Some((by, wants)) = stack.last_mut() {
            let by = *by;
            let Some(&key_id) = wants.next() else {
                stack.pop();
                continue;
            };
            match self.state(key_id) {
                State::Unseen => self.set(key_id, State::WantedBy(by)),
                State::OfferedBy(member) => {
                    self.loaded.extractions.push(Extraction { member, by, name: key_id });
                    self.define(member);
                    stack.push((member, self.files[member].wants.iter()));
                }
                State::Defined | State::WantedBy(_) => {}
            }
        }
    }

    fn define(&mut self, file: FileId) {
        self.loaded.order.push(file);
        self.loaded.turns[file] = self.loaded.order.len() as u32;
        for &key_id in self.files[file].offers {
            self.set(key_id, State::Defined);
        }
    }
}
