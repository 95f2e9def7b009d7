//! `.reloc`: the places that hold absolute addresses, which the loader adjusts if it moves the image. They come in
//! a block for each 4 KiB page, and each is a type and an offset in the page.

use index_vec::IndexSlice;
use object::{LittleEndian as LE, pe};

use super::outputs::OutputSection;
use crate::base::par;
use crate::coff::arch::RelocationKind;
use crate::coff::program::Program;
use crate::coff::symbol::Definition;
use crate::passes::graph::SectionId;

const PAGE_SIZE: u32 = 4096;

pub fn contents(
    program: &Program,
    outputs: &[OutputSection],
    addresses: &IndexSlice<SectionId, [u32]>,
) -> Vec<u8> {
    let runs = Vec::from_iter(outputs.iter().flat_map(|output| output.members.chunks(1024)));
    let places = par::map(&runs, |members| {
        let mut places = Vec::new();
        for &id in *members {
            let section = &program.sections[id];
            for relocation in section.relocations {
                let kind = match program.kind_of(relocation) {
                    RelocationKind::Address64 => pe::IMAGE_REL_BASED_DIR64,
                    RelocationKind::Address32 => pe::IMAGE_REL_BASED_HIGHLOW,
                    _ => continue,
                };
                if matches!(
                    program.target_of(section, relocation),
                    Definition::Section(_) | Definition::ImageBase | Definition::AutoImport(_)
                ) {
                    places.push((addresses[id].wrapping_add(relocation.virtual_address.get(LE)), kind));
                }
            }
        }
        places.sort_unstable();
        places
    });
    let mut bytes = Vec::new();
    for page in places.concat().chunk_by(|a, b| a.0 / PAGE_SIZE == b.0 / PAGE_SIZE) {
        let size = (8 + 2 * page.len()).next_multiple_of(4);
        let end = bytes.len() + size;
        bytes.extend((page[0].0 / PAGE_SIZE * PAGE_SIZE).to_le_bytes());
        bytes.extend((size as u32).to_le_bytes());
        bytes.extend(
            page.iter()
                .flat_map(|&(address, kind)| (kind << 12 | (address % PAGE_SIZE) as u16).to_le_bytes()),
        );
        bytes.resize(end, 0);
    }
    bytes
}
