//! Decides which archive members are linked, exactly as lld does.
//!
//! Files are taken in order. A member offers its definitions for the rest of the link, and is
//! extracted, depth first, as soon as a name is both wanted and on offer. That is serial by nature,
//! so it runs on short lists, made in parallel, of the only names that can matter.

use super::names::Mentions;
use super::{Names, split_version};
use crate::base::ids::Column;
use crate::base::par::{KeyId, Map};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileId, FileList, SymbolPlace};

pub struct Loaded {
    /// The linked files, in the order in which they came in. Earlier ones win ties.
    pub order: Vec<FileId>,
    /// Each file's place in `order`, plus one. Zero if it is not linked.
    turns: Column<FileId, u32>,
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

pub fn extract(files: &FileList, names: &Names) -> Loaded {
    let versions = wanted_versions(files, names);
    let offers = files.par_map(|id, file| {
        let mut offers = wanted_definitions(file, &names.by_file[id].key_ids, names);
        if !versions.is_empty() {
            offers.extend(versioned_definitions(file, &names.by_file[id], names, &versions));
        }
        offers
    });
    let loaded = Loaded { order: Vec::new(), turns: Column::zeroed(files.len()), extractions: Vec::new() };
    let mut walk = Walk { names, offers: &offers, states: vec![0; names.id_count()], loaded };
    for (id, file) in files.entries() {
        if file.input.state.lazy { walk.offer(id) } else { walk.load(id) }
    }
    for (member, mentions) in names.by_file.entries() {
        for &symbol in &mentions.demanded {
            let key_id = mentions.key_ids[symbol as usize - files[member].first_global];
            if !walk.loaded.contains(member) && walk.state(key_id) != State::Defined {
                walk.loaded.extractions.push(Extraction { member, by: FileId::INTERNAL, name: key_id });
                walk.load(member);
            }
        }
    }
    walk.loaded
}

fn wanted_definitions(file: &File, key_ids: &[KeyId], names: &Names) -> Vec<KeyId> {
    let is_offer = |&(index, key_id): &(usize, &KeyId)| {
        (names.has_demands || names.wanted.contains(key_id.index()))
            && file.home(index) != SymbolPlace::Undefined
            && (file.library.as_ref()).is_none_or(|library| {
                library.is_default(index) && !names.wanted_locally.contains(key_id.index())
            })
    };
    file.globals().zip(key_ids).filter(is_offer).map(|(_, &key_id)| key_id).collect()
}

/// The slot of each `name@version` that is wanted, by the slot of the bare name and the version.
type WantedVersions<'a> = Map<(KeyId, Bytes<'a>), KeyId>;

fn wanted_versions<'a>(files: &FileList<'a>, names: &Names<'a>) -> WantedVersions<'a> {
    let mut wanted = Map::default();
    for (file, mentions) in files.iter().zip(names.by_file.iter()) {
        for &index in &mentions.versioned {
            let key_id = mentions.key_ids[index as usize - file.first_global];
            if names.wanted.contains(key_id.index())
                && let (name, Some((version, false))) = split_version(file.symbol_name(index as usize))
                && let Some(bare) = names.find(name)
            {
                wanted.insert((bare, version), key_id);
            }
        }
    }
    wanted
}

/// An object's `name@@version` and a library's `name` of that version both define `name@version`.
fn versioned_definitions(
    file: &File,
    mentions: &Mentions,
    names: &Names,
    wanted: &WantedVersions,
) -> Vec<KeyId> {
    let offer = |index: usize, version: Bytes| {
        let key_id = wanted.get(&(mentions.key_ids[index - file.first_global], version))?;
        (file.home(index) != SymbolPlace::Undefined).then_some(*key_id)
    };
    if let Some(library) = &file.library {
        let offers = file.globals().filter_map(|index| offer(index, library.version(index)?));
        return offers.filter(|key_id| !names.wanted_locally.contains(key_id.index())).collect();
    }
    let indices = mentions.versioned.iter().map(|&index| index as usize);
    indices.filter_map(|index| offer(index, split_version(file.symbol_name(index)).1?.0)).collect()
}

struct Walk<'a> {
    names: &'a Names<'a>,
    offers: &'a Column<FileId, Vec<KeyId>>,
    states: Vec<u32>,
    loaded: Loaded,
}

impl Walk<'_> {
    fn state(&self, key_id: KeyId) -> State {
        State::unpack(self.states[key_id.index()])
    }

    fn set(&mut self, key_id: KeyId, state: State) {
        self.states[key_id.index()] = state.pack();
    }

    fn offer(&mut self, member: FileId) {
        for &key_id in &self.offers[member] {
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
        let mut stack = vec![(file, self.names.by_file[file].wants.iter())];
        while let Some((by, wants)) = stack.last_mut() {
            let (by, Some(&key_id)) = (*by, wants.next()) else {
                stack.pop();
                continue;
            };
            match self.state(key_id) {
                State::Unseen => self.set(key_id, State::WantedBy(by)),
                State::OfferedBy(member) => {
                    self.loaded.extractions.push(Extraction { member, by, name: key_id });
                    self.define(member);
                    stack.push((member, self.names.by_file[member].wants.iter()));
                }
                State::Defined | State::WantedBy(_) => {}
            }
        }
    }

    fn define(&mut self, file: FileId) {
        self.loaded.order.push(file);
        self.loaded.turns[file] = self.loaded.order.len() as u32;
        for &key_id in &self.offers[file] {
            self.set(key_id, State::Defined);
        }
    }
}
