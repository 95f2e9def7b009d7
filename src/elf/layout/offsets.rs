//! Gives each output section its offset in the file.
//!
//! The loader maps a segment as a whole, so its sections lie as far apart in the file as in memory, and its offset and
//! its address are congruent modulo the page size.

use index_vec::IndexVec;

use super::loads::Load;
use crate::base::diag::{Error, Result};
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::model::format::{SectionFields, align_up};
use crate::elf::options::Paging;
use crate::elf::placement::{OutputId, Placement};
use crate::elf::program::Program;

const LARGEST_FILE: u64 = 1 << 40;

/// Where a segment starts, in memory and in the file.
#[derive(Clone, Copy)]
struct SegmentStart {
    address: u64,
    offset: u64,
}

impl SegmentStart {
    /// `None` for an address below the segment.
    fn offset_of(self, address: u64) -> Option<u64> {
        let distance = address.checked_sub(self.address)?;
        Some(self.offset.saturating_add(distance))
    }
}

/// Goes through the file, and gives each section the next offset that suits it.
#[derive(Default)]
struct FileCursor {
    /// The end of the bytes that are in the file so far.
    end: u64,
    last_segment: Option<SegmentStart>,
    /// The address up to which the last segment has bytes in the file.
    backed_end: u64,
    /// The address at which the last segment's trailing zeros end, if it has any.
    zeros_end: Option<u64>,
}

impl FileCursor {
    /// The next offset that is congruent to `address`, as a mapping needs.
    fn congruent_offset(&self, address: u64, alignment: u64) -> u64 {
        self.end + (address.wrapping_sub(self.end) & (alignment - 1))
    }

    /// `None` if the section overlaps an earlier one.
    fn offset_in_segment(
        &mut self,
        output: &OutputSection,
        segment: SegmentStart,
        backed_end: u64,
    ) -> Option<u64> {
        self.last_segment = Some(segment);
        self.backed_end = backed_end;
        let is_trailing_zeros = !output.is_in_file() && output.end() > backed_end;
        self.zeros_end = if is_trailing_zeros { Some(output.end()) } else { None };

        let offset = segment.offset_of(output.header.address)?;
        let has_bytes = output.is_in_file() && output.header.size > 0;
        if has_bytes && offset < self.end { None } else { Some(offset) }
    }

    fn offset_outside_segments(&mut self, output: &OutputSection) -> u64 {
        let SectionFields { address, alignment, .. } = output.header;
        let next = align_up(self.end, alignment);
        if !output.is_allocated() {
            return next;
        }
        if output.is_in_file() && self.zeros_end == Some(address) {
            // At `end`, `strip` would take the section to be loaded where the zeros start.
            self.zeros_end = None;
            return align_up(self.end + 1, alignment);
        }
        if output.takes_memory() {
            return next;
        }
        // `strip` lays a segment out again from the offsets of all sections in it.
        if let Some(segment) = self.last_segment
            && let Some(offset) = segment.offset_of(address)
            && (address < self.backed_end || offset <= next)
        {
            return offset;
        }
        self.congruent_offset(address, alignment)
    }
}

fn alignment_of(program: &Program, layout: &Layout, load: &Load) -> u64 {
    let page = if program.config.layout.paging == Paging::Demand { program.max_page_size() } else { 1 };
    // A loader that chooses the address honours only the segment's alignment.
    if program.config.kind.is_position_independent() || page == 1 {
        load.outputs.iter().map(|&id| layout.outputs[id].header.alignment).fold(page, u64::max)
    } else {
        page
    }
}

pub(super) fn assign<'a>(program: &Program<'a>, layout: &mut Layout<'a>, loads: &mut [Load]) -> Result<()> {
    let mut load_of: IndexVec<OutputId, Option<usize>> = vec![None; layout.outputs.len()].into();
    let mut starts = vec![None; loads.len()];
    for (index, load) in loads.iter_mut().enumerate() {
        load.alignment = alignment_of(program, layout, load);
        for &id in &load.outputs {
            load_of[id].get_or_insert(index);
        }
        if load.has_headers {
            starts[index] = layout.header_address.map(|address| SegmentStart { address, offset: 0 });
        }
    }
    let backed_ends: Vec<u64> = loads.iter().map(|load| load.backed_end(layout)).collect();
    let (allocated, others): (Vec<OutputId>, Vec<OutputId>) =
        layout.order.iter().partition(|&&id| layout.outputs[id].is_allocated());

    let mut cursor = FileCursor { end: layout.headers_size(), ..FileCursor::default() };
    for id in allocated.into_iter().chain(others) {
        let output = &mut layout.outputs[id];
        output.header.offset = match load_of[id] {
            Some(load) => {
                let address = output.header.address;
                let offset = cursor.congruent_offset(address, loads[load].alignment);
                let start = *starts[load].get_or_insert(SegmentStart { address, offset });
                let overlap =
                    || unplaceable(&program.placement, id, "overlaps an earlier section of its segment");
                cursor.offset_in_segment(output, start, backed_ends[load]).ok_or_else(overlap)?
            }
            None => cursor.offset_outside_segments(output),
        };
        if output.is_in_file() {
            cursor.end = cursor.end.max(output.header.offset.saturating_add(output.header.size));
        }
        if cursor.end > LARGEST_FILE {
            return Err(unplaceable(&program.placement, id, "takes the output past the limit of 1 TiB"));
        }
    }

    if program.config.output.no_section_table {
        layout.section_table_offset = None;
        layout.file_size = cursor.end;
    } else {
        let offset = align_up(cursor.end, layout.class.word_size());
        let header_count = 1 + layout.order.len() as u64;
        layout.section_table_offset = Some(offset);
        layout.file_size = offset + header_count * layout.class.section_header_size();
    }
    Ok(())
}

/// `--oformat=binary`: only the loaded bytes, from the lowest load address on.
pub(super) fn assign_flat<'a>(placement: &Placement<'a>, layout: &mut Layout<'a>) -> Result<()> {
    let is_loaded = |output: &OutputSection| output.takes_memory() && output.is_in_file();
    let lowest = layout
        .written()
        .filter(|(_, output)| is_loaded(output))
        .map(|(_, output)| output.load_address)
        .min()
        .unwrap_or(0);
    layout.file_size = 0;
    for &id in &layout.order {
        let output = &mut layout.outputs[id];
        if !is_loaded(output) {
            output.runs.clear();
            continue;
        }
        output.header.offset = output.load_address - lowest;
        layout.file_size = layout.file_size.max(output.header.offset.saturating_add(output.header.size));
        if layout.file_size > LARGEST_FILE {
            return Err(unplaceable(placement, id, "takes the output past the limit of 1 TiB"));
        }
    }
    Ok(())
}

pub(super) fn unplaceable(placement: &Placement, output: OutputId, cause: &str) -> Error {
    Error::Unlinkable(format!("section {} {cause}", placement.outputs[output].name.escape_ascii()))
}
