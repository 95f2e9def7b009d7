//! Finds each name's definition. Every mention is packed into a word so that the best is the
//! greatest, and workers keep the maximum for each name.

use bitflags::bitflags;
use object::elf;

use super::{Loaded, Names, Survey};
use crate::base::diag::Result;
use crate::base::ids::Column;
use crate::base::par::{Map, SharedWords, Slot};
use crate::base::sys;
use crate::elf::file::{File, FileId, FileList, Home, MOST_FILES, MOST_SYMBOLS_IN_A_FILE};
use crate::elf::model::format::LE;

/// The kinds of mention, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// By a script or a library, which alone puts a name in no table.
    Passing = 1,
    Reference,
    Shared,
    Weak,
    Common,
    Strong,
}

bitflags! {
    /// What any of a name's mentions says of it.
    #[derive(Clone, Copy)]
    pub struct Facts: u8 {
        const IN_OBJECT = 1;
        const IN_LIBRARY = 1 << 1;
        /// An object refers to it, and not weakly.
        const REQUIRED = 1 << 2;
        const HIDDEN = 1 << 3;
        const PROTECTED = 1 << 4;
    }
}

/// The best mention of a name.
#[derive(Clone, Copy)]
pub struct Claim {
    pub strength: Strength,
    pub file: FileId,
    pub symbol: usize,
    pub facts: Facts,
}

const SYMBOL_SHIFT: u32 = Facts::all().bits().ilog2() + 1;
const TURN_SHIFT: u32 = SYMBOL_SHIFT + MOST_SYMBOLS_IN_A_FILE.ilog2();
const STRENGTH_SHIFT: u32 = TURN_SHIFT + MOST_FILES.ilog2();

pub struct Claims {
    words: SharedWords,
    order: Vec<FileId>,
    /// The largest size and alignment of each name that is common somewhere.
    pub commons: Map<Slot, (u64, u64)>,
}

impl Claims {
    pub fn stake(
        files: &FileList,
        names: &Names,
        loaded: &Loaded,
        surveys: &Column<FileId, Survey>,
    ) -> Result<Self> {
        let (words, order) = (SharedWords::new(names.slot_count()), loaded.order.clone());
        let mut claims = Self { words, order, commons: Map::default() };
        let commons = files.try_par_map(|id, file| match loaded.turn(id) {
            Some(turn) => claims.stake_file(id, file, turn, &names.by_file[id].slots, &surveys[id]),
            None => Ok(Vec::new()),
        })?;
        for (slot, size, alignment) in commons.into_iter().flatten() {
            let largest = claims.commons.entry(slot).or_default();
            *largest = (largest.0.max(size), largest.1.max(alignment));
        }
        if !claims.commons.is_empty() {
            claims.grow_commons(files, names);
        }
        Ok(claims)
    }

    /// A library's code uses the common symbol that preempts its variable, at the size that it knows.
    fn grow_commons(&mut self, files: &FileList, names: &Names) {
        for (id, file) in files.entries() {
            let Some(library) = &file.library else { continue };
            for (index, slot) in file.globals().zip(&names.by_file[id].slots) {
                let symbol = &file.symbols[index];
                let is_code = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
                if !is_code
                    && file.home(index) != Home::Undefined
                    && library.is_default(index)
                    && let Some((size, _)) = self.commons.get_mut(slot)
                {
                    *size = symbol.st_size.get(LE).max(*size);
                }
            }
        }
    }

    /// Gives the file's common symbols.
    fn stake_file(
        &self,
        id: FileId,
        file: &File,
        turn: u32,
        slots: &[Slot],
        survey: &Survey,
    ) -> Result<Vec<(Slot, u64, u64)>> {
        let _span = tracing::trace_span!("claim").entered();
        let mut commons = Vec::new();
        for (index, slot) in file.globals().zip(self.prefetching(slots)) {
            let Some((strength, facts)) = weigh(id, file, index, survey) else { continue };
            if strength == Strength::Common {
                let symbol = &file.symbols[index];
                commons.push((slot, symbol.st_size.get(LE), symbol.st_value.get(LE)));
            }
            let earliness = !(u64::from(turn) << TURN_SHIFT | (index as u64) << SYMBOL_SHIFT);
            let fields = earliness & ((1 << STRENGTH_SHIFT) - (1 << SYMBOL_SHIFT));
            let word = (strength as u64) << STRENGTH_SHIFT | fields | u64::from(facts.bits());
            self.words.raise_and_flag(slot.index(), word, Facts::all().bits().into());
        }
        Ok(commons)
    }

    /// Gives `slots`, and has each one's word in the cache by then.
    #[inline]
    pub fn prefetching(&self, slots: &[Slot]) -> impl Iterator<Item = Slot> {
        sys::prefetching(slots, |slot| self.words.prefetch(slot.index())).copied()
    }

    /// `None` if no linked file mentions the name.
    #[inline]
    pub fn best(&self, slot: Slot) -> Option<Claim> {
        use Strength::*;
        let word = self.words.get(slot.index());
        let rank = ((word >> STRENGTH_SHIFT) as usize).checked_sub(1)?;
        Some(Claim {
            strength: [Passing, Reference, Shared, Weak, Common, Strong][rank],
            file: self.order[(!word >> TURN_SHIFT) as usize % MOST_FILES],
            symbol: (!word >> SYMBOL_SHIFT) as usize % MOST_SYMBOLS_IN_A_FILE,
            facts: Facts::from_bits_truncate(word as u8),
        })
    }
}

#[inline]
fn weigh(id: FileId, file: &File, index: usize, survey: &Survey) -> Option<(Strength, Facts)> {
    let (symbol, home) = (&file.symbols[index], file.home(index));
    if let Some(library) = &file.library {
        return match home {
            Home::Undefined => Some((Strength::Passing, Facts::IN_LIBRARY)),
            _ => library.is_default(index).then_some((Strength::Shared, Facts::IN_LIBRARY)),
        };
    }
    let is_weak = symbol.st_bind() == elf::STB_WEAK;
    let facts = match symbol.st_visibility() {
        elf::STV_DEFAULT => Facts::IN_OBJECT,
        elf::STV_PROTECTED => Facts::IN_OBJECT | Facts::PROTECTED,
        _ => Facts::IN_OBJECT | Facts::HIDDEN,
    };
    let is_discarded = |section: usize| survey.roles.get(section).is_some_and(|role| role.is_discarded());
    Some(match home {
        Home::Undefined if is_weak && id == FileId::INTERNAL => (Strength::Passing, Facts::empty()),
        Home::Undefined if is_weak => (Strength::Reference, facts),
        Home::Undefined => (Strength::Reference, facts | Facts::REQUIRED),
        Home::Section(section) if is_discarded(section) => (Strength::Reference, facts),
        Home::Common => (Strength::Common, facts),
        _ if symbol.st_bind() == elf::STB_GLOBAL => (Strength::Strong, facts),
        _ => (Strength::Weak, facts),
    })
}
