//! Shows the ELF files to archive extraction.
//!
//! The walk is serial, so it gets short lists, made here in parallel, of the only names that can matter.

use index_vec::IndexVec;
use object::elf;

use super::names::Mentions;
use super::{Names, split_version};
use crate::base::ids::ParMap;
use crate::base::par::{KeyId, Map, Set};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::passes::extract::depth_first::{Candidate, Extractor, Loaded};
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
    // A hidden or protected mention needs a definition in the output itself, so libraries cannot offer that name.
    // It counts only if its file is linked, which shows only afterwards. Nearly every link has no such name.
    let mut contested = Set::default();
    for (file, offers) in files.iter().zip(&offers) {
        if file.is_library() {
            contested.extend(offers.iter().filter(|key_id| names.wanted_locally.contains(key_id.index())));
        }
    }
    let mut round = 0;
    let mut loaded = loop {
        let loaded = walk(files, names, &offers);
        let mut ruled_out = mentioned_as_local(files, names, &loaded, &contested);
        if ruled_out.is_empty() {
            break loaded;
        }
        round += 1;
        if round == MOST_ROUNDS {
            ruled_out.clone_from(&contested);
        }
        contested.retain(|key_id| !ruled_out.contains(key_id));
        for (file, offers) in files.iter().zip(&mut offers) {
            if file.is_library() {
                offers.retain(|key_id| !ruled_out.contains(key_id));
            }
        }
    };
    if files.iter().any(|file| file.input.state.turn.is_some()) {
        loaded.reorder(|id| (id != FileId::INTERNAL, files[id].input.state.turn.unwrap_or(u32::MAX)));
    }
    loaded
}

/// Each round can extract a member that rules out a further name. After these, all that remain are ruled out at once.
const MOST_ROUNDS: usize = 16;

fn walk(files: &FileList, names: &Names, offers: &IndexVec<FileId, Vec<KeyId>>) -> Loaded {
    let mut extractor = Extractor::new(names.id_count());
    for (id, file) in files.iter_enumerated() {
        extractor
            .add(Candidate { offers: &offers[id], wants: &names.by_file[id].wants }, file.input.state.lazy);
    }
    for (member, mentions) in names.by_file.iter_enumerated() {
        for &symbol in &mentions.demanded {
            extractor.demand(member, mentions.key_ids[symbol as usize - files[member].first_global]);
        }
    }
    extractor.finish()
}

/// Those of `candidates` that a linked object refers to as hidden or protected.
fn mentioned_as_local(
    files: &FileList,
    names: &Names,
    loaded: &Loaded,
    candidates: &Set<KeyId>,
) -> Set<KeyId> {
    let mut found = Set::default();
    if candidates.is_empty() {
        return found;
    }
    for &id in loaded.order.iter().filter(|&&id| !files[id].is_library()) {
        for (index, key_id) in files[id].globals().zip(&names.by_file[id].key_ids) {
            if files[id].symbols[index].st_visibility() != elf::STV_DEFAULT
                && files[id].symbol_place(index) == SymbolPlace::Undefined
                && candidates.contains(key_id)
            {
                found.insert(*key_id);
            }
        }
    }
    found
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
