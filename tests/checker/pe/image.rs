//! An image, with what its map says of each input section.

use std::collections::{BTreeMap, BTreeSet};

use object::LittleEndian as LE;
use object::read::pe::{Import, PeFile64};

pub struct Image<'a> {
    pub file: PeFile64<'a>,
    pub base: u64,
    /// By address.
    pub pieces: Vec<Piece<'a>>,
    /// The DLL and the name or ordinal that each slot of the IAT gets.
    pub slots: BTreeMap<u32, String>,
    /// The places that have base relocations.
    pub relocated: BTreeSet<u32>,
}

/// An input section.
pub struct Piece<'a> {
    pub address: u32,
    pub size: u32,
    pub label: &'a str,
    pub symbols: Vec<&'a str>,
}

impl<'a> Image<'a> {
    pub fn read(bytes: &'a [u8], map: &'a str) -> Self {
        let file = PeFile64::parse(bytes).expect("not a PE image");
        let mut pieces: Vec<Piece> = Vec::new();
        for row in map.lines().skip(1) {
            let [address, size] = [0, 9].map(|at| u32::from_str_radix(&row[at..at + 8], 16).unwrap());
            let text = row[24..].trim_start();
            match row.len() - text.len() {
                32 => pieces.push(Piece { address, size, label: text, symbols: Vec::new() }),
                40 if !text.starts_with(['.', '$']) => pieces.last_mut().unwrap().symbols.push(text),
                _ => {}
            }
        }
        pieces.retain(|piece| piece.size > 0 && !piece.label.starts_with("<internal>"));
        let blocks = file.data_directories().relocation_blocks(bytes, &file.section_table()).unwrap();
        let relocated = blocks
            .into_iter()
            .flatten()
            .flat_map(Result::unwrap)
            .map(|place| place.virtual_address)
            .collect();
        Self {
            base: file.nt_headers().optional_header.image_base.get(LE),
            slots: slots(&file),
            file,
            pieces,
            relocated,
        }
    }

    /// To the end of the section's bytes in the file.
    pub fn bytes_at(&self, address: u32) -> &'a [u8] {
        self.file.section_table().pe_data_at(self.file.data(), address).unwrap_or_default()
    }

    pub fn directory(&self, index: usize) -> &'a [u8] {
        let data = |directory: &object::pe::ImageDataDirectory| {
            directory.data(self.file.data(), &self.file.section_table())
        };
        self.file
            .data_directory(index)
            .map_or(&[], |directory| data(directory).expect("a data directory lies outside the image"))
    }

    pub fn piece_at(&self, address: u32) -> Option<&Piece<'a>> {
        let piece = self.pieces[..self.pieces.partition_point(|piece| piece.address <= address)].last()?;
        (address - piece.address < piece.size).then_some(piece)
    }
}

fn slots(file: &PeFile64) -> BTreeMap<u32, String> {
    let mut slots = BTreeMap::new();
    let Some(table) = file.import_table().unwrap() else { return slots };
    for descriptor in table.descriptors().unwrap().map(Result::unwrap) {
        let dll = String::from_utf8_lossy(table.name(descriptor.name.get(LE)).unwrap()).to_lowercase();
        let mut lookups = table.thunks(descriptor.original_first_thunk.get(LE)).unwrap();
        for slot in (descriptor.first_thunk.get(LE)..).step_by(8) {
            let Some(lookup) = lookups.next::<object::pe::ImageNtHeaders64>().unwrap() else { break };
            slots.insert(
                slot,
                match table.import::<object::pe::ImageNtHeaders64>(lookup).unwrap() {
                    Import::Ordinal(ordinal) => format!("{dll} #{ordinal}"),
                    Import::Name(_, name) => format!("{dll} {}", String::from_utf8_lossy(name)),
                },
            );
        }
    }
    slots
}
