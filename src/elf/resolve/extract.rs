//! Shows the ELF files to archive extraction.
//!
//! The walk is serial, so it gets short lists, made here in parallel, of the only names that can matter.

use std::borrow::Cow;

use index_vec::IndexVec;
use object::elf;

use super::names::Mentions;
use super::{Names, split_version};
use crate::base::ids::ParMap;
use crate::base::par::{KeyId, Map, Set};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::passes::extract::{Candidate, Extractor, Loaded};
use crate::passes::graph::FileId;

pub fn extract(files: &FileList, names: &Names) -> Loaded {
    let versions = wanted_versions(files, names);
    let mut offers = files.par_map(|id, file| {
        let mut offers = wanted_definitions(file, &names.by_file[id].key_ids, names);
        if !versions.is_empty() {
            offers.extend(versioned_definitions(file, &names.by_file[id], &versions));
        }
        offers
    });
    let local_names = LocalNames::find(files, names, &offers);
    let wants = files.par_map(|id, file| local_names.wants_of(file, &names.by_file[id]));
    local_names.adjust_offers(files, names, &mut offers);
    let mut extractor = Extractor::new(names.id_count() + local_names.list.len());
    for (id, file) in files.iter_enumerated() {
        extractor.add(Candidate { offers: &offers[id], wants: &wants[id] }, file.input.state.lazy);
    }
    for (member, mentions) in names.by_file.iter_enumerated() {
        for &symbol in &mentions.demanded {
            extractor.demand(member, mentions.key_ids[symbol as usize - files[member].first_global]);
        }
    }
    let mut loaded = extractor.finish();
    if files.iter().any(|file| file.input.state.turn.is_some()) {
        loaded.reorder(|id| (id != FileId::INTERNAL, files[id].input.state.turn.unwrap_or(u32::MAX)));
    }
    for extraction in &mut loaded.extractions {
        extraction.name = local_names.plain_id(extraction.name);
    }
    loaded
}

/// A hidden or protected reference needs a definition in the output itself, where any other is content with a
/// library's. So a name that has both such a reference and a library's definition gets a second id. Only objects
/// offer that one, and only those references want it.
struct LocalNames {
    list: Set<KeyId>,
    first_id: usize,
}

impl LocalNames {
    fn find(files: &FileList, names: &Names, offers: &IndexVec<FileId, Vec<KeyId>>) -> Self {
        let mut list = Set::default();
        for (file, offers) in files.iter().zip(offers) {
            if file.is_library() {
                list.extend(offers.iter().filter(|key_id| names.wanted_locally.contains(key_id.index())));
            }
        }
        Self { list, first_id: names.id_count() }
    }

    fn local_id(&self, key_id: KeyId) -> Option<KeyId> {
        Some(KeyId((self.first_id + self.list.get_index_of(&key_id)?) as u32))
    }

    fn plain_id(&self, key_id: KeyId) -> KeyId {
        key_id.index().checked_sub(self.first_id).map_or(key_id, |index| self.list[index])
    }

    fn wants_of<'m>(&self, file: &File, mentions: &'m Mentions) -> Cow<'m, [KeyId]> {
        if self.list.is_empty() {
            return Cow::Borrowed(&mentions.wants);
        }
        let mut local_ids = Map::default();
        for (index, &key_id) in file.globals().zip(&mentions.key_ids) {
            if file.symbols[index].st_visibility() != elf::STV_DEFAULT
                && let Some(local_id) = self.local_id(key_id)
            {
                local_ids.insert(key_id, local_id);
            }
        }
        mentions.wants.iter().map(|key_id| *local_ids.get(key_id).unwrap_or(key_id)).collect()
    }

    fn adjust_offers(&self, files: &FileList, names: &Names, offers: &mut IndexVec<FileId, Vec<KeyId>>) {
        if self.list.is_empty() {
            return;
        }
        // A file that is linked in any case, even with a weak reference, rules out the libraries for all references.
        let mut ruled_out = Set::default();
        for (file, mentions) in files.iter().zip(&names.by_file) {
            if file.input.state.lazy || file.is_library() {
                continue;
            }
            for (index, &key_id) in file.globals().zip(&mentions.key_ids) {
                if file.symbols[index].st_visibility() != elf::STV_DEFAULT && self.list.contains(&key_id) {
                    ruled_out.insert(key_id);
                }
            }
        }
        for (file, offers) in files.iter().zip(offers) {
            if file.is_library() {
                offers.retain(|key_id| !ruled_out.contains(key_id));
            } else {
                let local_ids: Vec<KeyId> =
                    offers.iter().filter_map(|&key_id| self.local_id(key_id)).collect();
                offers.extend(local_ids);
            }
        }
    }
}

fn wanted_definitions(file: &File, key_ids: &[KeyId], names: &Names) -> Vec<KeyId> {
    let is_offer = |&(index, key_id): &(usize, &KeyId)| {
        (names.has_demands || names.wanted.contains(key_id.index()))
            && file.symbol_place(index) != SymbolPlace::Undefined
            && (file.library.as_ref()).is_none_or(|library| library.is_default(index))
    };
    file.globals().zip(key_ids).filter(is_offer).map(|(_, &key_id)| key_id).collect()
}

/// The id of each `name@version` that is wanted, by the id of the bare name and the version.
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
fn versioned_definitions(file: &File, mentions: &Mentions, wanted: &WantedVersions) -> Vec<KeyId> {
    let offer = |index: usize, version: Bytes| {
        let key_id = wanted.get(&(mentions.key_ids[index - file.first_global], version))?;
        (file.symbol_place(index) != SymbolPlace::Undefined).then_some(*key_id)
    };
    if let Some(library) = &file.library {
        return file.globals().filter_map(|index| offer(index, library.version(index)?)).collect();
    }
    let indices = mentions.versioned.iter().map(|&index| index as usize);
    indices.filter_map(|index| offer(index, split_version(file.symbol_name(index)).1?.0)).collect()
}
