//! Holds an image against lld's. Where the bytes of an input section differ between the two, they must be
//! an address, a distance or an offset that leads to the same thing in both.

use std::collections::{BTreeMap, BTreeSet};

use object::{LittleEndian as LE, pe};

use super::image::{Image, Piece};
use crate::bytes::{u32_at, u64_at};

pub fn check(ours: &Image, theirs: &Image, folds: bool) {
    let [our_facts, their_facts] = [ours, theirs].map(facts);
    for fact in our_facts.symmetric_difference(&their_facts) {
        complain!("only {} has {fact}", if our_facts.contains(fact) { "this image" } else { "lld's" });
    }
    let their_imports = BTreeSet::from_iter(theirs.slots.values());
    for import in ours.slots.values().filter(|import| !their_imports.contains(import)) {
        complain!("lld does not import {import}");
    }
    let [our_pieces, their_pieces] = [ours, theirs].map(by_symbol);
    let comparison = Comparison { ours, theirs, folds };
    let [our_functions, their_functions] = [ours, theirs].map(function_starts);
    for (name, piece) in our_pieces {
        let Some((a, b)) = piece.zip(their_pieces.get(name).copied().flatten()) else { continue };
        // With folding, the two linkers may keep different copies of a table, which hold different addresses.
        if a.size != b.size || a.label.contains(":(.idata") || (folds && a.label.contains(":(.xdata")) {
            continue;
        }
        // It has the sizes of the guard's tables, which each linker may fill generously.
        if !a.symbols.contains(&"_load_config_used") {
            comparison.compare(name, a, b);
        }
        let offsets = |starts: &BTreeSet<u32>, piece: &Piece| {
            BTreeSet::from_iter(
                starts.range(piece.address..piece.address + piece.size).map(|start| start - piece.address),
            )
        };
        // lld loses those of a library whose local symbols were stripped.
        if !offsets(&our_functions, a).is_superset(&offsets(&their_functions, b)) {
            complain!("{name} does not have the runtime functions that it has in lld's image");
        }
    }
}

/// What both linkers must tell the loader.
fn facts(image: &Image) -> BTreeSet<String> {
    let headers = image.file.nt_headers();
    let mut facts = BTreeSet::from([
        format!("characteristics {:#x}", headers.file_header.characteristics.get(LE)),
        format!("DLL characteristics {:#x}", headers.optional_header.dll_characteristics.get(LE)),
        format!("subsystem {}", headers.optional_header.subsystem.get(LE)),
        format!("base {:#x}", image.base),
    ]);
    for index in [
        pe::IMAGE_DIRECTORY_ENTRY_RESOURCE,
        pe::IMAGE_DIRECTORY_ENTRY_TLS,
        pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG,
        pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT,
    ] {
        facts.extend((!image.directory(index).is_empty()).then(|| format!("data directory {index}")));
    }
    let exports =
        image.file.export_table().unwrap().map(|table| table.exports().unwrap()).unwrap_or_default();
    facts.extend(exports.iter().filter_map(|export| {
        Some(format!("export {} @{}", String::from_utf8_lossy(export.name?), export.ordinal))
    }));
    facts
}

/// `None` for a name that several sections have.
fn by_symbol<'i, 'a>(image: &'i Image<'a>) -> BTreeMap<&'a str, Option<&'i Piece<'a>>> {
    let mut pieces = BTreeMap::new();
    for piece in &image.pieces {
        // lld lists some names twice.
        for name in BTreeSet::from_iter(&piece.symbols) {
            pieces.entry(*name).and_modify(|known| *known = None).or_insert(Some(piece));
        }
    }
    pieces
}

fn function_starts(image: &Image) -> BTreeSet<u32> {
    image.directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION).chunks(12).map(|entry| u32_at(entry, 0)).collect()
}

struct Comparison<'i, 'a> {
    ours: &'i Image<'a>,
    theirs: &'i Image<'a>,
    folds: bool,
}

impl Comparison<'_, '_> {
    fn compare(&self, name: &str, a: &Piece, b: &Piece) {
        let bytes = |image: &Image, piece: &Piece| {
            Vec::from_iter(
                image
                    .bytes_at(piece.address)
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(0))
                    .take(piece.size as usize + 8),
            )
        };
        let (ours, theirs) = (bytes(self.ours, a), bytes(self.theirs, b));
        let mut offset = 0;
        while offset < a.size {
            let is_relocated = self.ours.relocated.contains(&(a.address + offset));
            if is_relocated != self.theirs.relocated.contains(&(b.address + offset)) {
                return complain!("{name}+{offset:#x} has a base relocation in only one of the images");
            }
            let at = offset as usize;
            let is_address = || {
                self.is_same(
                    (u64_at(&ours, at) - self.ours.base) as u32,
                    (u64_at(&theirs, at) - self.theirs.base) as u32,
                )
            };
            let is_field = |start: &u32| {
                let [x, y] = [&ours, &theirs].map(|bytes| u32_at(bytes, *start as usize));
                let is_distance = |tail: u32| {
                    self.is_same(
                        (a.address + start + tail).wrapping_add(x),
                        (b.address + start + tail).wrapping_add(y),
                    )
                };
                // An image with a fixed base has addresses without base relocations.
                let [low_x, low_y] = [(x, self.ours), (y, self.theirs)]
                    .map(|(low, image)| low.wrapping_sub(image.base as u32));
                self.is_same(x, y) || self.is_same(low_x, low_y) || [4, 5, 6, 8].into_iter().any(is_distance)
            };
            offset = match (offset.saturating_sub(3)..=offset)
                .rfind(|start| !is_relocated && ours[at] != theirs[at] && is_field(start))
            {
                Some(start) => start + 4,
                None if is_relocated && is_address() => offset + 8,
                None if !is_relocated && ours[at] == theirs[at] => offset + 1,
                None => {
                    return complain!(
                        "{name}+{offset:#x} in {} does not lead where it does in lld's image",
                        a.label
                    );
                }
            };
        }
    }

    fn is_same(&self, ours: u32, theirs: u32) -> bool {
        let import = |image: &'_ Image, address: u32| {
            let code = image.bytes_at(address);
            let slot = if code.len() >= 6 && code.starts_with(&[0xff, 0x25]) {
                (address + 6).wrapping_add(u32_at(code, 2))
            } else {
                address
            };
            image.slots.get(&slot).map(|name| (name.clone(), slot == address))
        };
        let imports = (import(self.ours, ours), import(self.theirs, theirs));
        let is_inside = |image: &Image, address| {
            address == 0 || image.file.section_table().section_containing(address).is_some()
        };
        // An address may be that of a section's end, or lie just before an array.
        let in_pieces = |shift: u32| match (
            self.ours.piece_at(ours.wrapping_add(shift)),
            self.theirs.piece_at(theirs.wrapping_add(shift)),
        ) {
            (Some(a), Some(b)) => {
                let are_named_alike = self.folds
                    || a.symbols.is_empty()
                    || b.symbols.is_empty()
                    || a.symbols.iter().any(|name| b.symbols.contains(name));
                a.size == b.size
                    && ours.wrapping_sub(a.address) == theirs.wrapping_sub(b.address)
                    && are_named_alike
            }
            // What a linker has made, and the strings that lld has merged, are in no map.
            (_, None) => shift == 0 && is_inside(self.ours, ours) && is_inside(self.theirs, theirs),
            (None, Some(_)) => false,
        };
        // lld lets the IAT's slot stand for the pointer through which code reaches an automatic import.
        let is_pointer = imports.1.is_some()
            && self.ours.piece_at(ours).is_some_and(|piece| piece.label.contains(".refptr"));
        if imports != (None, None) {
            imports.0 == imports.1 || is_pointer
        } else {
            [0, u32::MAX, 16].into_iter().any(in_pieces)
        }
    }
}
