//! Shows the ELF files to archive extraction.
//!
//! The walk is serial, so it gets short lists, made here in parallel, of the only names that can matter.

use index_vec::IndexVec;
use object::elf;

use super::names::Mentions;
use super::{Names, Version, split_version};
use crate::base::ids::ParMap;
use crate::base::par::{KeyId, Map, Set};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::passes::extract::depth_first::{Candidate, Extractor, Loaded};
use crate::passes::graph::FileId;

/// Each round can extract a member that rules out a further name. After these, all that remain are ruled out at once.
const MOST_ROUNDS: usize = 16;

pub fn extract(files: &FileList, names: &Names) -> Loaded {
    let versions = wanted_versions(files, names);
    let mut offers = files.par_map(|id, file| {
        let mut offers = wanted_definitions(file, &names.by_file[id].key_ids, names);
        if !versions.is_empty() {
            offers.extend(versioned_definitions(file, &names.by_file[id], &versions));
        }
        offers
    });
    let mut loaded = walk_until_settled(files, names, &mut offers);
    // After LTO, each file takes the turn that it had before.
    if files.iter().any(|file| file.input.state.turn.is_some()) {
        loaded.reorder(|id| (id != FileId::INTERNAL, files[id].input.state.turn.unwrap_or(u32::MAX)));
    }
    loaded
}

/// A hidden or protected mention needs a definition in the output itself, so libraries cannot offer that name. The
/// mention counts only if its file is linked, which shows only after a walk. Nearly every link has no such name.
fn walk_until_settled(files: &FileList, names: &Names, offers: &mut IndexVec<FileId, Vec<KeyId>>) -> Loaded {
    let mut contested = Set::default();
    for (file, offers) in files.iter().zip(offers.iter()) {
        if file.is_library() {
            contested.extend(offers.iter().filter(|key_id| names.wanted_locally.contains(key_id.index())));
        }
    }
    let mut round = 0;
    loop {
        let loaded = walk(files, names, offers);
        let mut ruled_out = mentioned_as_local(files, names, &loaded, &contested);
        if ruled_out.is_empty() {
            return loaded;
        }
        round += 1;
        if round == MOST_ROUNDS {
            ruled_out.clone_from(&contested);
        }
        contested.retain(|key_id| !ruled_out.contains(key_id));
        for (file, offers) in files.iter().zip(offers.iter_mut()) {
            if file.is_library() {
                offers.retain(|key_id| !ruled_out.contains(key_id));
            }
        }
    }
}

fn walk(files: &FileList, names: &Names, offers: &IndexVec<FileId, Vec<KeyId>>) -> Loaded {
    let mut extractor = Extractor::new(names.id_count());
    for (id, file) in files.iter_enumerated() {
        let candidate = Candidate { offers: &offers[id], wants: &names.by_file[id].wants };
        extractor.add(candidate, file.input.state.lazy);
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
    let mut offers = Vec::new();
    for (index, &key_id) in file.globals().zip(key_ids) {
        if (names.has_demands || names.wanted.contains(key_id.index()))
            && file.symbol_place(index) != SymbolPlace::Undefined
            && file.library.as_ref().is_none_or(|library| library.is_default(index))
        {
            offers.push(key_id);
        }
    }
    offers
}

/// The id of each `name@version` that is wanted, by the id of the bare name and the version.
type WantedVersions<'a> = Map<(KeyId, Bytes<'a>), KeyId>;

fn wanted_versions<'a>(files: &FileList<'a>, names: &Names<'a>) -> WantedVersions<'a> {
    let mut wanted = Map::default();
    for (file, mentions) in files.iter().zip(names.by_file.iter()) {
        for &index in &mentions.versioned {
            let key_id = mentions.key_ids[index as usize - file.first_global];
            if names.wanted.contains(key_id.index())
                && let (name, Some(Version { name: version, is_default: false })) =
                    split_version(file.symbol_name(index as usize))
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
    let mut offers = Vec::new();
    let mut offer = |index: usize, version: Bytes| {
        let bare = mentions.key_ids[index - file.first_global];
        if let Some(&key_id) = wanted.get(&(bare, version))
            && file.symbol_place(index) != SymbolPlace::Undefined
        {
            offers.push(key_id);
        }
    };
    if let Some(library) = &file.library {
        for index in file.globals() {
            if let Some(version) = library.version(index) {
                offer(index, version);
            }
        }
    } else {
        for &index in &mentions.versioned {
            if let (_, Some(version)) = split_version(file.symbol_name(index as usize)) {
                offer(index as usize, version.name);
            }
        }
    }
    offers
}
