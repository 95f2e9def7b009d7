//! The few symbols whose names spell a version, as `.symver` makes them.

use object::elf;

use super::build::shared_traits;
use super::{Sources, Symbol, SymbolId, Symbols, Traits};
use crate::elf::file::Home;
use crate::elf::resolve::split_version;
use crate::elf::section::NO_SECTION;
use crate::par::{Map, Slot};
use crate::sys::Bytes;

/// A mention of `name@version` or `name@@version` in an object.
struct Mention {
    id: SymbolId,
    /// The slot of the bare name.
    slot: Slot,
    name: Bytes,
    version: Bytes,
    is_default: bool,
    is_definition: bool,
}

pub fn bind(symbols: &mut Symbols, sources: Sources) {
    let mentions = mentions(symbols, sources);
    if !mentions.is_empty() {
        settle_definitions(symbols, sources, &mentions);
        bind_references(symbols, sources, &mentions);
    }
}

fn mentions(symbols: &Symbols, Sources { files, resolution, .. }: Sources) -> Vec<Mention> {
    let objects = resolution.loaded.order.iter().filter(|&&file| !files[file].is_library());
    let indices = objects.flat_map(|&file| {
        resolution.names.by_file[file].versioned.iter().map(move |&index| (file, index as usize))
    });
    let mention = |(file, index)| {
        let (name, version) = split_version(files[file].symbol_name(index));
        let ((version, is_default), slot) = (version?, resolution.names.find(name)?);
        let is_definition = files[file].home(index) != Home::Undefined;
        Some(Mention { id: symbols.spans.id(file, index), slot, name, version, is_default, is_definition })
    };
    indices.filter_map(mention).collect()
}

/// `.symver f, f@V` leaves a plain `f` at the same place, which is not meant as a second export.
fn settle_definitions(symbols: &mut Symbols, sources: Sources, mentions: &[Mention]) {
    let mut exports: Map<SymbolId, u16> = symbols.exports.iter().copied().collect();
    for mention in mentions.iter().filter(|mention| mention.is_definition) {
        let Some(plain) = symbols.find(sources.resolution, mention.name).filter(|&plain| plain != mention.id)
        else {
            continue;
        };
        let Some(index) = sources.policy.version_index(mention.version) else { continue };
        let ((file, nth), (own_file, own_nth)) =
            (symbols.spans.locate(plain), symbols.spans.locate(mention.id));
        let place = |nth: usize| (sources.files[file].home(nth), sources.files[file].symbols[nth].st_value);
        let is_same_place = file == own_file && place(nth) == place(own_nth);
        if mention.is_default && is_same_place {
            symbols.all[plain].traits -= Traits::LOCALIZED;
            let (traits, _) = (sources.policy)
                .for_definition(
                    symbols[plain].traits,
                    sources.files[file].symbols[nth].st_info,
                    || sources.files[file].symbol_name(own_nth),
                    true,
                )
                .unwrap_or_default();
            symbols.all[plain].traits |= traits;
            exports.insert(plain, index);
        } else if !mention.is_default
            && let Some(&version) = exports.get(&plain)
            && (version == index || (is_same_place && version == elf::VER_NDX_GLOBAL))
            && symbols.full_name(sources.files, plain) == mention.name
        {
            symbols.all[plain].traits -= Traits::EXPORTED | Traits::PREEMPTIBLE;
        }
    }
    symbols.exports = exports.into_iter().collect();
}

fn bind_references(symbols: &mut Symbols, sources: Sources, mentions: &[Mention]) {
    let unbound = || mentions.iter().filter(|mention| !mention.is_default && !mention.is_definition);
    let mut targets: Map<(Slot, Bytes), Option<SymbolId>> =
        unbound().map(|mention| ((mention.slot, mention.version), None)).collect();
    for mention in mentions.iter().filter(|mention| mention.is_definition && mention.is_default) {
        let definition = symbols[mention.id].definition;
        targets.entry((mention.slot, mention.version)).and_modify(|target| *target = Some(definition));
    }
    for (id, file) in sources.files.entries() {
        let Some(library) = &file.library else { continue };
        for (index, &slot) in file.globals().zip(&sources.resolution.names.by_file[id].slots) {
            if let Some(version) = library.version(index).filter(|_| file.home(index) != Home::Undefined)
                && let Some(target @ None) = targets.get_mut(&(slot, version))
            {
                let definition = symbols.spans.id(id, index);
                *target = Some(definition);
                if symbols[definition].definition != definition || !symbols[definition].is(Traits::SHARED) {
                    let traits = shared_traits(file.symbols[index].st_type());
                    symbols.all[definition] = Symbol { definition, traits, section: NO_SECTION, value: 0 };
                }
            }
        }
    }
    let is_open = |mention: &&Mention| symbols[symbols[mention.id].definition].is(Traits::UNDEFINED);
    for mention in unbound().filter(is_open).collect::<Vec<_>>() {
        let Some(target) = targets[&(mention.slot, mention.version)] else { continue };
        if !symbols[target].is(Traits::IN_OBJECT) {
            symbols.externals.push(target);
        }
        let asked = symbols[mention.id].traits & Traits::REQUIRED;
        symbols.all[target].traits |= Traits::IN_OBJECT | asked;
        symbols.all[mention.id].definition = target;
    }
}
