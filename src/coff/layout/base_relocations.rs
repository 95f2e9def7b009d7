//! `.reloc`: the *base relocations*, which let the loader put an image at any address.
//!
//! An image is linked for one base address, and its pointers are right for that. If the loader puts it elsewhere, as
//! it nearly always does, it adds the difference to every field that this table lists. The table has a block for each
//! 4 KiB page, and an entry is 4 bits of type and 12 bits of offset in the page.

use bytes::BufMut;
use index_vec::IndexSlice;
use object::{LittleEndian as LE, pe};

use super::outputs::OutputSection;
use crate::base::par;
use crate::coff::arch::RelocationKind;
use crate::coff::program::Program;
use crate::coff::symbol::Definition;
use crate::passes::graph::SectionId;

const PAGE_SIZE: u32 = 4096;
const BLOCK_HEADER_SIZE: usize = size_of::<pe::ImageBaseRelocation>();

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
                let target = program.target_of(section, relocation);
                if matches!(
                    target,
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
        let size = (BLOCK_HEADER_SIZE + 2 * page.len()).next_multiple_of(4);
        let end = bytes.len() + size;
        let (first_address, _) = page[0];
        bytes.put_u32_le(first_address / PAGE_SIZE * PAGE_SIZE);
        bytes.put_u32_le(size as u32);
        for &(address, kind) in page {
            bytes.put_u16_le(kind << 12 | (address % PAGE_SIZE) as u16);
        }
        bytes.resize(end, 0);
    }
    bytes
}
