//! What is known of each name so far, and the rules by which one definition wins over another.

use index_vec::IndexVec;
use object::{LittleEndian as LE, pe};

use crate::base::ids::define_id;
use crate::base::text::Text;
use crate::coff::file::{External, ExternalKind};
use crate::coff::section::File;
use crate::coff::symbol::{Definition, Names, SymbolId};
use crate::passes::extract::Demands;
use crate::passes::graph::FileId;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub state: State,
    pub weak_default: Option<WeakDefault>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Undefined,
    InSection {
        file: FileId,
        section: u32,
        offset: u32,
        is_leader: bool,
    },
    Absolute {
        file: FileId,
        value: u32,
    },
    Common {
        file: FileId,
        size: u32,
    },
    /// An import, or a name of the linker's own.
    Known(Definition),
}

define_id! {
    /// An entry in the index of some library. Ids follow the order in which the libraries are loaded.
    OfferId
}

#[derive(Clone, Copy)]
pub struct WeakDefault {
    pub file: FileId,
    pub index: u32,
    pub is_reference: bool,
}

#[derive(Clone, Copy)]
pub struct DueName {
    pub symbol: SymbolId,
    /// The name's member is linked even if a later object defines the name. GNU ld searches an archive as it comes to it,
    /// while link.exe reads all the objects first.
    pub is_settled: bool,
}

/// Two definitions of which neither yields.
pub struct Duplicate {
    pub symbol: SymbolId,
    pub first: State,
    pub second: State,
}

pub struct Table<'a> {
    pub names: Names<'a>,
    pub entries: IndexVec<SymbolId, Entry>,
    pub demands: Demands<OfferId>,
    /// The names that have come to be both wanted and on offer.
    pub due: Vec<DueName>,
    /// The names that had no definition when they came to be wanted.
    pub newly_missing: Vec<SymbolId>,
    pub duplicates: Vec<Duplicate>,
    pub is_mingw: bool,
}

impl Entry {
    /// A weak definition keeps archives from being searched, as in lld.
    pub fn is_missing(&self) -> bool {
        self.state == State::Undefined && self.weak_default.is_none_or(|default| default.is_reference)
    }
}

impl<'a> Table<'a> {
    pub fn new(is_mingw: bool) -> Self {
        let mut table = Self {
            names: Names::default(),
            entries: IndexVec::default(),
            demands: Demands::new(0),
            due: Vec::new(),
            newly_missing: Vec::new(),
            duplicates: Vec::new(),
            is_mingw,
        };
        table.cover_names();
        table
    }

    pub fn intern(&mut self, name: Text<'a>) -> SymbolId {
        let id = self.names.intern(name);
        self.cover_names();
        id
    }

    /// Gives the names that are new their entries.
    pub fn cover_names(&mut self) {
        self.entries.resize(self.names.texts.len(), Entry::default());
        self.demands.grow_to(self.names.texts.len());
    }

    /// The first file with a reference that is not weak.
    pub fn wanted_by(&self, id: SymbolId) -> Option<FileId> {
        self.demands.wanted_by(id.index())
    }

    /// Whether the name is defined, or could be.
    pub fn is_available(&self, id: SymbolId) -> bool {
        !self.entries[id].is_missing() || self.demands.offer_of(id.index()).is_some()
    }

    pub fn has_available(&self, name: &str) -> bool {
        self.names.find(name.as_bytes()).is_some_and(|id| self.is_available(id))
    }

    pub fn want(&mut self, id: SymbolId, by: FileId) {
        if self.demands.want(id.index(), by) && self.entries[id].is_missing() {
            self.newly_missing.push(id);
            self.queue_if_due(id, false);
        }
    }

    pub fn offer(&mut self, id: SymbolId, offer: OfferId) {
        if self.demands.offer(id.index(), offer) {
            self.queue_if_due(id, self.is_mingw);
        }
    }

    fn queue_if_due(&mut self, symbol: SymbolId, is_settled: bool) {
        if self.demands.due(symbol.index()).is_some() && self.entries[symbol].is_missing() {
            self.due.push(DueName { symbol, is_settled });
        }
    }

    /// An import yields to any object's definition, and to an earlier import.
    pub fn define(&mut self, id: SymbolId, definition: Definition) {
        if self.entries[id].state == State::Undefined {
            self.entries[id].state = State::Known(definition);
        }
    }

    /// Leaders go first, since the other symbols of a discarded section define nothing.
    pub fn add_object(
        &mut self,
        files: &mut IndexVec<FileId, File>,
        file: FileId,
        externals: &[External],
        ids: &[SymbolId],
    ) {
        let symbols = || externals.iter().copied().zip(ids.iter().copied());
        for (leader, id) in symbols().filter(|(external, _)| external.kind == ExternalKind::Leader) {
            self.add_leader(files, file, leader, id);
        }
        for (External { section, value, kind, .. }, id) in symbols() {
            match kind {
                ExternalKind::Leader => {}
                ExternalKind::Undefined => self.want(id, file),
                // The compiled code may no longer have the reference, and says so itself if it does.
                ExternalKind::Weak { is_reference: true } if files[file].object.is_bitcode => {}
                ExternalKind::Weak { is_reference } => {
                    let default = &mut self.entries[id].weak_default;
                    if default.is_none_or(|known| known.is_reference && !is_reference) {
                        *default = Some(WeakDefault { file, index: value, is_reference });
                    }
                }
                ExternalKind::Common => self.add_common(id, file, value),
                ExternalKind::Absolute => self.add_definition(files, id, State::Absolute { file, value }),
                ExternalKind::Defined if files[file].is_discarded(section) => {}
                ExternalKind::Defined => {
                    self.add_definition(
                        files,
                        id,
                        State::InSection { file, section, offset: value, is_leader: false },
                    );
                }
            }
        }
    }

    fn add_common(&mut self, id: SymbolId, file: FileId, size: u32) {
        let state = &mut self.entries[id].state;
        let wins = match *state {
            State::Undefined => true,
            State::Common { size: known, .. } => size > known,
            _ => false,
        };
        if wins {
            *state = State::Common { file, size };
        }
    }

    fn add_definition(&mut self, files: &IndexVec<FileId, File>, id: SymbolId, second: State) {
        let is_in_comdat = |state| match state {
            State::InSection { file, section, .. } => {
                files[file].comdats[section as usize].allows_duplicates()
            }
            _ => false,
        };
        let first = self.entries[id].state;
        match (first, second) {
            (State::Undefined | State::Common { .. } | State::Known(_), _) => {}
            (State::InSection { file, section, .. }, _) if files[file].is_discarded(section) => {}
            (State::Absolute { value: a, .. }, State::Absolute { value: b, .. }) if a == b => return,
            // Compilers disagree on which of a constructor's two names leads its section.
            _ if is_in_comdat(first) && is_in_comdat(second) => return,
            _ => {
                self.duplicates.push(Duplicate { symbol: id, first, second });
                return;
            }
        }
        self.entries[id].state = second;
    }

    fn add_leader(
        &mut self,
        files: &mut IndexVec<FileId, File>,
        file: FileId,
        leader: External,
        id: SymbolId,
    ) {
        let second =
            State::InSection { file, section: leader.section, offset: leader.value, is_leader: true };
        let first = self.entries[id].state;
        let State::InSection { file: first_file, section: first_section, is_leader: true, .. } = first else {
            self.add_definition(files, id, second);
            return;
        };
        let first_copy = ComdatCopy { file: &files[first_file], number: first_section };
        let second_copy = ComdatCopy { file: &files[file], number: leader.section };
        let choice = choose(first_copy, second_copy, self.is_mingw);
        if choice == Choice::Second {
            files[first_file].comdats[first_section as usize].is_discarded = true;
            self.entries[id].state = second;
            return;
        }
        files[file].comdats[leader.section as usize].is_discarded = true;
        if choice == Choice::Neither {
            self.duplicates.push(Duplicate { symbol: id, first, second });
        }
    }
}

#[derive(PartialEq)]
enum Choice {
    First,
    Second,
    Neither,
}

/// One object's copy of a COMDAT section.
#[derive(Clone, Copy)]
struct ComdatCopy<'f> {
    file: &'f File<'f>,
    number: u32,
}

impl<'f> ComdatCopy<'f> {
    fn selection(self) -> u8 {
        self.file.comdats[self.number as usize].selection
    }

    fn size(self) -> u32 {
        self.file.object.header(self.number).size_of_raw_data.get(LE)
    }

    fn contents(self) -> Option<&'f [u8]> {
        self.file.object.contents(self.number).ok()
    }
}

/// Chooses between two COMDAT sections with one leader, by their selections.
fn choose(first: ComdatCopy, second: ComdatCopy, is_mingw: bool) -> Choice {
    use pe::{
        IMAGE_COMDAT_SELECT_ANY as ANY, IMAGE_COMDAT_SELECT_EXACT_MATCH as EXACT_MATCH,
        IMAGE_COMDAT_SELECT_LARGEST as LARGEST, IMAGE_COMDAT_SELECT_SAME_SIZE as SAME_SIZE,
    };
    match (first.selection(), second.selection()) {
        (ANY, ANY) => Choice::First,
        // Bitcode has no size or bytes to compare.
        _ if first.file.object.is_bitcode || second.file.object.is_bitcode => Choice::First,
        // A vftable is larger with RTTI, and only then asks for the largest.
        (ANY | LARGEST, ANY | LARGEST) if second.size() > first.size() => Choice::Second,
        (ANY | LARGEST, ANY | LARGEST) => Choice::First,
        // GCC and Clang disagree on the selection, and pad their sections differently.
        (ANY | SAME_SIZE, ANY | SAME_SIZE) if is_mingw => Choice::First,
        (SAME_SIZE, SAME_SIZE) if first.size() == second.size() => Choice::First,
        (EXACT_MATCH, EXACT_MATCH) if first.contents() == second.contents() => Choice::First,
        _ => Choice::Neither,
    }
}
