//! What "PE Format" asks of any image, and Wine's loader may let pass.

use object::{LittleEndian as LE, pe};

use super::image::Image;
use crate::bytes::u32_at;

pub fn check(image: &Image) {
    let header = &image.file.nt_headers().optional_header;
    let alignment = header.section_alignment.get(LE);
    let mut next = header.size_of_headers.get(LE).next_multiple_of(alignment);
    for section in image.file.section_table().iter() {
        let is_aligned = [section.pointer_to_raw_data, section.size_of_raw_data]
            .iter()
            .all(|field| field.get(LE) % header.file_alignment.get(LE) == 0);
        if section.virtual_address.get(LE) != next || section.virtual_size.get(LE) == 0 || !is_aligned {
            complain!(
                "the section at {:#x} is empty, misaligned or does not follow the one before",
                section.virtual_address.get(LE)
            );
        }
        next += section.virtual_size.get(LE).next_multiple_of(alignment);
    }
    if next != header.size_of_image.get(LE) {
        complain!("the sections end at {next:#x}, which is not the image's size");
    }

    let is_code = |address| image.allows(address, pe::IMAGE_SCN_MEM_EXECUTE);
    let mut last_end = 0;
    for entry in image.directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION).chunks(12) {
        let [start, end, unwind_info] = [0, 4, 8].map(|at| u32_at(entry, at));
        let version = image.bytes_at(unwind_info).first().map(|byte| byte & 7);
        if start < last_end || !is_code(start) || !matches!(version, Some(1 | 2)) || unwind_info % 4 != 0 {
            complain!("the runtime function at {start:#x} is out of order, is no code or has no unwind info");
        }
        last_end = end;
    }

    if let Some(table) = image.file.export_table().unwrap() {
        let names =
            table.name_pointers().iter().map(|pointer| table.name_from_pointer(pointer.get(LE)).unwrap());
        if !names.is_sorted() {
            complain!("the exports' names are not sorted");
        }
    }
}
