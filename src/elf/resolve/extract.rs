//! Shows the ELF files to archive extraction.
//!
//! The walk is serial, so it gets short lists, made here in parallel, of the only names that can matter.

use super::names::Mentions;
use super::{Names, split_version};
use crate::base::ids::ParMap;
use crate::base::par::{KeyId, Map};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::passes::extract::{Candidate, Extractor, Loaded};
use crate::passes::graph::FileId;

pub fn extract(files: &FileList, names: &Names) -> Loaded {
    let versions = wanted_versions(files, names);
    let offers = files.par_map(|id, file| {
        let mut offers = wanted_definitions(file, &names.by_file[id].key_ids, names);
        if !versions.is_empty() {
            offers.extend(versioned_definitions(file, &names.by_file[id], names, &versions));
        }
        offers
    });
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
    let mut loaded = extractor.finish();
    if files.iter().any(|file| file.input.state.turn.is_some()) {
        loaded.reorder(|id| (id != FileId::INTERNAL, files[id].input.state.turn.unwrap_or(u32::MAX)));
    }
    loaded
}

fn wanted_definitions(file: &File, key_ids: &[KeyId], names: &Names) -> Vec<KeyId> {
    let is_offer = |&(index, key_id): &(usize, &KeyId)| {
        (names.has_demands || names.wanted.contains(key_id.index()))
            && file.symbol_place(index) != SymbolPlace::Undefined
            && (file.library.as_ref()).is_none_or(|library| {
                library.is_default(index) && !names.wanted_locally.contains(key_id.index())
            })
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
fn versioned_definitions(
    file: &File,
    mentions: &Mentions,
    names: &Names,
    wanted: &WantedVersions,
) -> Vec<KeyId> {
    let offer = |index: usize, version: Bytes| {
        let key_id = wanted.get(&(mentions.key_ids[index - file.first_global], version))?;
        (file.symbol_place(index) != SymbolPlace::Undefined).then_some(*key_id)
    };
    if let Some(library) = &file.library {
        let offers = file.globals().filter_map(|index| offer(index, library.version(index)?));
        return offers.filter(|key_id| !names.wanted_locally.contains(key_id.index())).collect();
    }
    let indices = mentions.versioned.iter().map(|&index| index as usize);
    indices.filter_map(|index| offer(index, split_version(file.symbol_name(index)).1?.0)).collect()
}
