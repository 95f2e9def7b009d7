//! Which file has each name, by lld's rules.
//!
//! An object's definition beats all else: a strong one beats a weak one, the first weak one beats the later ones, and
//! both beat a common symbol. Among archives and dylibs the first wins, wherever the reference stands. But a dylib's
//! weak definition gives way to a later archive or to a strong one.

use index_vec::IndexVec;

use crate::base::par::Map;
use crate::base::text::Text;
use crate::macho::file::{Global, GlobalKind, Object};
use crate::macho::model::symbol::{DylibId, SymbolFlags, SymbolId};
use crate::macho::options::{Config, FileType};
use crate::passes::extract::{Demands, Due};
use crate::passes::graph::FileId;
use crate::passes::names::GrowingNames;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Claim {
    #[default]
    None,
    Object,
    Common,
    /// It stands for another name.
    Alias(SymbolId),
    Dylib(DylibId),
    /// It is a name for the output's header.
    Header,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub claim: Claim,
    pub flags: SymbolFlags,
    /// The object that has it, and its index among that file's symbols.
    pub file: FileId,
    pub index: u32,
}

pub struct Table<'a> {
    pub names: GrowingNames<'a, SymbolId>,
    pub entries: IndexVec<SymbolId, Entry>,
    pub demands: Demands<FileId>,
    /// The greatest size and alignment of each common symbol.
    pub commons: Map<SymbolId, (u64, u8)>,
    /// Each strong definition after a name's first.
    pub duplicates: Vec<(SymbolId, FileId)>,
}

/// These belong to one definition. The other flags gather from every mention.
const OF_A_DEFINITION: SymbolFlags = SymbolFlags::WEAK
    .union(SymbolFlags::HIDDEN)
    .union(SymbolFlags::AUTO_HIDDEN)
    .union(SymbolFlags::THREAD_LOCAL);

impl<'a> Table<'a> {
    pub fn new() -> Self {
        let (names, entries, commons, duplicates) = Default::default();
        Self { names, entries, demands: Demands::new(0), commons, duplicates }
    }

    /// Makes room for the names that have been entered.
    pub fn grow(&mut self) {
        self.entries.resize(self.names.texts.len(), Entry::default());
        self.demands.grow_to(self.names.texts.len());
    }

    pub fn intern(&mut self, name: Text<'a>) -> SymbolId {
        let id = self.names.intern(name);
        self.grow();
        id
    }

    pub fn reserve_for_linker(&mut self, config: &Config) {
        let header = match config.file_type {
            FileType::Executable => ("__mh_execute_header", SymbolFlags::REFERENCED_DYNAMICALLY),
            FileType::Dylib => ("__mh_dylib_header", SymbolFlags::HIDDEN),
            FileType::Bundle => ("__mh_bundle_header", SymbolFlags::HIDDEN),
        };
        for (name, flags) in [header, ("___dso_handle", SymbolFlags::HIDDEN)] {
            let id = self.intern(name.into());
            self.entries[id] = Entry { claim: Claim::Header, flags, ..Entry::default() };
        }
    }

    pub fn define_alias(&mut self, alias: Text<'a>, name: Text<'a>) {
        let claim = Claim::Alias(self.intern(name));
        let id = self.intern(alias);
        self.entries[id] = Entry { claim, flags: SymbolFlags::NO_DEAD_STRIP, ..Entry::default() };
    }

    pub fn define(&mut self, file: FileId, object: &Object<'a>, global: Global) {
        let claim = match global.kind {
            GlobalKind::Undefined => return,
            GlobalKind::Defined => Claim::Object,
            GlobalKind::Common => Claim::Common,
            GlobalKind::Indirect => {
                let name =
                    object.string(object.symbols[global.index as usize].n_value.get(object::LittleEndian));
                Claim::Alias(self.intern(name))
            }
        };
        let entry = &mut self.entries[global.id];
        entry.flags |= global.flags - OF_A_DEFINITION;
        let is_defined = matches!(entry.claim, Claim::Object | Claim::Alias(_));
        let was_weak = entry.flags.contains(SymbolFlags::WEAK);
        if claim == Claim::Common {
            let (size, alignment) = object.common_symbol(global.index);
            let greatest = self.commons.entry(global.id).or_default();
            let is_largest = size >= greatest.0;
            *greatest = (greatest.0.max(size), greatest.1.max(alignment));
            if is_defined || !is_largest {
                return;
            }
        } else if is_defined && global.flags.contains(SymbolFlags::WEAK) {
            // The copies are one thing, which is as visible as the most visible of them.
            if was_weak {
                entry.flags = most_visible(entry.flags, global.flags);
            }
            return;
        } else if is_defined && !was_weak {
            self.duplicates.push((global.id, file));
            return;
        }
        *entry =
            Entry { claim, flags: (entry.flags - OF_A_DEFINITION) | global.flags, file, index: global.index };
    }

    /// Gives the member that is now due, if one is.
    #[inline]
    pub fn want(&mut self, id: SymbolId, file: FileId, flags: SymbolFlags) -> Option<Due<FileId>> {
        self.entries[id].flags |= flags;
        self.demands.want(id.index(), file);
        self.due(id)
    }

    pub fn want_for_linker(&mut self, name: Text<'a>) -> (SymbolId, Option<Due<FileId>>) {
        let id = self.intern(name);
        (id, self.want(id, FileId::INTERNAL, SymbolFlags::STRONGLY_WANTED))
    }

    /// Gives the member that is now due, if one is.
    #[inline]
    pub fn offer(&mut self, id: SymbolId, member: FileId) -> Option<Due<FileId>> {
        let entry = &mut self.entries[id];
        if matches!(entry.claim, Claim::Dylib(_)) && entry.flags.contains(SymbolFlags::WEAK) {
            entry.claim = Claim::None;
            entry.flags -= OF_A_DEFINITION;
        }
        if entry.claim != Claim::None {
            return None;
        }
        self.demands.offer(id.index(), member);
        self.due(id)
    }

    #[inline]
    fn due(&self, id: SymbolId) -> Option<Due<FileId>> {
        if self.entries[id].claim == Claim::None { self.demands.due(id.index()) } else { None }
    }

    pub fn import(&mut self, id: SymbolId, dylib: DylibId, flags: SymbolFlags) {
        let entry = &mut self.entries[id];
        let is_weak = flags.contains(SymbolFlags::WEAK);
        entry.flags |= SymbolFlags::IN_A_DYLIB | (flags & SymbolFlags::LOOKED_UP);
        if is_weak {
            entry.flags |= SymbolFlags::WEAK_IN_A_DYLIB;
        }
        let wins = match entry.claim {
            Claim::None => self.demands.offer_of(id.index()).is_none(),
            Claim::Dylib(_) => entry.flags.contains(SymbolFlags::WEAK) && !is_weak,
            _ => false,
        };
        if wins {
            entry.claim = Claim::Dylib(dylib);
            entry.flags = (entry.flags - OF_A_DEFINITION) | flags;
        }
    }

    /// The names that are wanted, and that nothing has.
    pub fn missing(&self) -> impl Iterator<Item = SymbolId> {
        self.entries.indices().filter(|&id| {
            self.entries[id].claim == Claim::None && self.demands.wanted_by(id.index()).is_some()
        })
    }

    /// Gives the files their final ids. A name that no object has gets the first file that wants it.
    pub fn renumber(&mut self, new_ids: &IndexVec<FileId, FileId>) {
        for (id, entry) in self.entries.iter_mut_enumerated() {
            if matches!(entry.claim, Claim::None | Claim::Dylib(_)) {
                entry.file = self.demands.wanted_by(id.index()).unwrap_or_default();
            }
            entry.file = new_ids[entry.file];
        }
        for (_, file) in &mut self.duplicates {
            *file = new_ids[*file];
        }
    }
}

fn most_visible(flags: SymbolFlags, other: SymbolFlags) -> SymbolFlags {
    let visibility = SymbolFlags::HIDDEN | SymbolFlags::AUTO_HIDDEN;
    if !(flags & other).contains(SymbolFlags::HIDDEN) {
        flags - visibility
    } else {
        flags | (other & visibility)
    }
}
