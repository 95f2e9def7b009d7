//! The range of memory and of the file that a segment covers.

use object::elf::*;

use super::loads::Load;
use crate::elf::linked::{Layout, OutputSection, Segment};

/// The segment from the first of `outputs` to the end of the last.
pub(super) fn spanning<'a>(
    kind: u32,
    outputs: impl Iterator<Item = &'a OutputSection<'a>>,
) -> Option<Segment> {
    let mut outputs = outputs.peekable();
    let first = outputs.peek()?;
    let start = Segment {
        kind,
        flags: PF_R,
        offset: first.header.offset,
        address: first.header.address,
        load_address: first.load_address,
        ..Segment::default()
    };
    Some(outputs.fold(start, extend))
}

fn extend(mut segment: Segment, output: &OutputSection) -> Segment {
    if segment.kind == PT_TLS || !output.is_tbss() {
        segment.memory_size = output.end().wrapping_sub(segment.address);
    }
    if output.is_in_file() {
        segment.file_size = output.end().wrapping_sub(segment.address);
    }
    if output.has(SHF_WRITE) {
        segment.flags |= PF_W;
    }
    if output.has(SHF_EXECINSTR) {
        segment.flags |= PF_X;
    }
    segment.alignment = segment.alignment.max(output.header.alignment);
    segment
}

/// The `PT_LOAD` segment of `load`.
pub(super) fn loaded(layout: &Layout, load: &Load) -> Segment {
    let outputs = || load.outputs.iter().map(|&id| &layout.outputs[id]);
    let segment = match layout.header_address {
        Some(address) if load.has_headers => {
            let displacement = outputs().next().map_or(0, OutputSection::displacement);
            let headers = Segment {
                address,
                load_address: address.wrapping_add(displacement),
                file_size: layout.headers_size(),
                memory_size: layout.headers_size(),
                ..Segment::default()
            };
            outputs().fold(headers, extend)
        }
        _ => spanning(PT_LOAD, outputs()).unwrap_or_default(),
    };
    Segment { kind: PT_LOAD, flags: load.permissions, alignment: load.alignment, ..segment }
}

/// The `PT_PHDR` segment, which covers the program headers.
pub(super) fn of_headers(layout: &Layout) -> Segment {
    let offset = layout.class.file_header_size();
    let address = layout.header_address.unwrap_or(0).wrapping_add(offset);
    let size = layout.headers_size() - offset;
    Segment {
        kind: PT_PHDR,
        flags: PF_R,
        offset,
        address,
        load_address: address,
        file_size: size,
        memory_size: size,
        alignment: layout.class.word_size(),
    }
}
