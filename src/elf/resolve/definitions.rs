//! Finds each name's definition. Every mention is packed into a word so that the best is the
//! greatest, and workers keep the maximum for each name.

use bitflags::bitflags;
use index_vec::IndexVec;
use object::elf;

use super::names::Mentions;
use super::{Names, SectionRoles, Version, split_version};
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{KeyId, Map, SharedWords};
use crate::base::sys;
use crate::elf::file::{File, FileList, MOST_FILES, MOST_SYMBOLS_IN_A_FILE, SymbolPlace};
use crate::elf::model::record::SymbolRecord;
use crate::passes::extract::depth_first::Loaded;
use crate::passes::graph::FileId;

/// The kinds of mention, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// By a flag, a script or a library, which alone puts a name in no table.
    Passing = 1,
    Reference,
    Shared,
    Weak,
    Common,
    Strong,
}

/// A mention's rank is its strength, but for an ordinary strong definition. That outranks the plain `f` which
/// `.symver f, f@V1` leaves behind, so that an `f@@V2` takes the name.
const HIGHEST_RANK: u64 = Strength::Strong as u64 + 1;

bitflags! {
    /// What the mentions of a name say of it, taken together.
    #[derive(Clone, Copy)]
    pub struct MentionFlags: u8 {
        const IN_OBJECT = 1;
        const IN_LIBRARY = 1 << 1;
        /// An object refers to it, and not weakly.
        const REQUIRED = 1 << 2;
        const HIDDEN = 1 << 3;
        const PROTECTED = 1 << 4;
        /// A flag or a script asks for it, as `-u` does. That imports nothing.
        const DEMANDED = 1 << 5;
        const THREAD_LOCAL = 1 << 6;
        const NOT_THREAD_LOCAL = 1 << 7;
    }
}

/// The best mention of a name.
#[derive(Clone, Copy)]
pub struct Winner {
    pub strength: Strength,
    pub file: FileId,
    pub symbol: usize,
    pub mention_flags: MentionFlags,
}

// A mention's word holds, from the top: its rank, its file's turn, its index in that file, and the flags.
// The turn and the index are inverted, so that the earliest of the strongest is the greatest.
const SYMBOL_SHIFT: u32 = MentionFlags::all().bits().ilog2() + 1;
const TURN_SHIFT: u32 = SYMBOL_SHIFT + MOST_SYMBOLS_IN_A_FILE.ilog2();
const STRENGTH_SHIFT: u32 = TURN_SHIFT + MOST_FILES.ilog2();

const _: () = assert!(STRENGTH_SHIFT + HIGHEST_RANK.ilog2() < u64::BITS);

/// The space that a common symbol asks for.
#[derive(Clone, Copy, Default)]
pub struct CommonSpace {
    pub size: u64,
    pub alignment: u64,
}

pub struct Definitions {
    /// For each name, the word of its best mention.
    words: SharedWords,
    /// The linked files, by their turns.
    order: Vec<FileId>,
    /// The largest size and alignment of each name that is common somewhere.
    pub commons: Map<KeyId, CommonSpace>,
}

/// The plain names that an object defines in the same place as a `name@version`, with the index of that symbol.
pub fn old_versions(file: &File, mentions: &Mentions) -> Map<usize, usize> {
    let place = |index: usize| match file.symbol_place(index) {
        SymbolPlace::Section(section) => Some((section, file.symbols[index].value())),
        _ => None,
    };
    let mut by_place = Map::default();
    for index in mentions.versioned.iter().map(|&index| index as usize) {
        if let (name, Some(Version { is_default: false, .. })) = split_version(file.symbol_name(index))
            && let Some(place) = place(index)
        {
            by_place.insert((name, place), index);
        }
    }
    let mut found = Map::default();
    if by_place.is_empty() {
        return found;
    }
    for index in file.globals() {
        if let Some(place) = place(index)
            && let Some(&versioned) = by_place.get(&(file.symbol_name(index), place))
        {
            found.insert(index, versioned);
        }
    }
    found
}

impl Definitions {
    pub fn resolve(
        files: &FileList,
        names: &Names,
        loaded: &Loaded,
        roles_by_file: &IndexVec<FileId, SectionRoles>,
    ) -> Result<Self> {
        let words = SharedWords::new(names.id_count());
        let order = loaded.order.clone();
        let mut definitions = Self { words, order, commons: Map::default() };
        let commons = files.try_par_map(|id, file| match loaded.turn(id) {
            Some(turn) => definitions.rank_file(id, file, turn, &names.by_file[id], &roles_by_file[id]),
            None => Ok(Vec::new()),
        })?;
        for (key_id, space) in commons.into_iter().flatten() {
            let largest = definitions.commons.entry(key_id).or_default();
            largest.size = largest.size.max(space.size);
            largest.alignment = largest.alignment.max(space.alignment);
        }
        if !definitions.commons.is_empty() {
            definitions.grow_commons(files, names);
        }
        Ok(definitions)
    }

    /// A library's code uses the common symbol that preempts its variable, at the size that it knows.
    fn grow_commons(&mut self, files: &FileList, names: &Names) {
        for (id, file) in files.iter_enumerated() {
            let Some(library) = &file.library else { continue };
            for (index, key_id) in file.globals().zip(&names.by_file[id].key_ids) {
                let symbol = &file.symbols[index];
                if !file.is_code(index)
                    && file.symbol_place(index) != SymbolPlace::Undefined
                    && library.is_default(index)
                    && let Some(space) = self.commons.get_mut(key_id)
                {
                    space.size = space.size.max(symbol.size());
                }
            }
        }
    }

    /// Enters each of the file's mentions in the contest for its name, and returns the file's common symbols.
    fn rank_file(
        &self,
        id: FileId,
        file: &File,
        turn: u32,
        mentions: &Mentions,
        section_roles: &SectionRoles,
    ) -> Result<Vec<(KeyId, CommonSpace)>> {
        let _span = tracing::trace_span!("definitions").entered();
        let mut commons = Vec::new();
        let old_versions = old_versions(file, mentions);
        for (index, key_id) in file.globals().zip(self.prefetching(&mentions.key_ids)) {
            let Some((strength, mut mention_flags)) = weigh(id, file, index, section_roles) else { continue };
            if file.symbols[index].st_type() == elf::STT_TLS {
                mention_flags |= MentionFlags::THREAD_LOCAL;
            } else if id != FileId::INTERNAL {
                mention_flags |= MentionFlags::NOT_THREAD_LOCAL;
            }
            let mut rank = strength as u64;
            if strength == Strength::Strong && !old_versions.contains_key(&index) {
                rank = HIGHEST_RANK;
            }
            if strength == Strength::Common {
                let symbol = &file.symbols[index];
                commons.push((key_id, CommonSpace { size: symbol.size(), alignment: symbol.value() }));
            }
            let earliness = !(u64::from(turn) << TURN_SHIFT | (index as u64) << SYMBOL_SHIFT);
            let fields = earliness & ((1 << STRENGTH_SHIFT) - (1 << SYMBOL_SHIFT));
            let word = rank << STRENGTH_SHIFT | fields | u64::from(mention_flags.bits());
            self.words.raise_and_flag(key_id.index(), word, MentionFlags::all().bits().into());
        }
        Ok(commons)
    }

    /// Iterates over `key_ids`, and prefetches each one's word ahead of its turn.
    #[inline]
    pub fn prefetching(&self, key_ids: &[KeyId]) -> impl Iterator<Item = KeyId> {
        sys::prefetching(key_ids, |key_id| self.words.prefetch(key_id.index())).copied()
    }

    /// `None` if no linked file mentions the name.
    #[inline]
    pub fn best(&self, key_id: KeyId) -> Option<Winner> {
        use Strength::*;
        let word = self.words.get(key_id.index());
        let rank = ((word >> STRENGTH_SHIFT) as usize).checked_sub(1)?;
        Some(Winner {
            strength: [Passing, Reference, Shared, Weak, Common, Strong, Strong][rank],
            file: self.order[(!word >> TURN_SHIFT) as usize % MOST_FILES],
            symbol: (!word >> SYMBOL_SHIFT) as usize % MOST_SYMBOLS_IN_A_FILE,
            mention_flags: MentionFlags::from_bits_truncate(word as u8),
        })
    }
}

/// What one entry of a symbol table says of its name. `None` for a library's hidden version, which says nothing.
#[inline]
fn weigh(
    id: FileId,
    file: &File,
    index: usize,
    section_roles: &SectionRoles,
) -> Option<(Strength, MentionFlags)> {
    let symbol = &file.symbols[index];
    let place = file.symbol_place(index);
    if let Some(library) = &file.library {
        if place == SymbolPlace::Undefined {
            return Some((Strength::Passing, MentionFlags::IN_LIBRARY));
        }
        if library.is_default(index) {
            return Some((Strength::Shared, MentionFlags::IN_LIBRARY));
        }
        return None;
    }
    let is_weak = symbol.st_bind() == elf::STB_WEAK;
    let mention_flags = match symbol.st_visibility() {
        elf::STV_DEFAULT => MentionFlags::IN_OBJECT,
        elf::STV_PROTECTED => MentionFlags::IN_OBJECT | MentionFlags::PROTECTED,
        _ => MentionFlags::IN_OBJECT | MentionFlags::HIDDEN,
    };
    let is_discarded =
        |section: usize| section_roles.roles.get(section).is_some_and(|role| role.is_discarded());
    Some(match place {
        SymbolPlace::Undefined if is_weak && id == FileId::INTERNAL => {
            (Strength::Passing, mention_flags - MentionFlags::IN_OBJECT)
        }
        SymbolPlace::Undefined if id == FileId::INTERNAL => (Strength::Passing, MentionFlags::DEMANDED),
        SymbolPlace::Undefined if is_weak => (Strength::Reference, mention_flags),
        SymbolPlace::Undefined => (Strength::Reference, mention_flags | MentionFlags::REQUIRED),
        SymbolPlace::Section(section) if is_discarded(section) => (Strength::Reference, mention_flags),
        SymbolPlace::Common => (Strength::Common, mention_flags),
        _ if is_weak => (Strength::Weak, mention_flags),
        _ => (Strength::Strong, mention_flags),
    })
}
