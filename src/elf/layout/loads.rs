//! Gathers output sections into loadable segments, and gives them their offsets in the file.

use index_vec::IndexVec;
use object::elf;

use crate::base::diag::{Error, Result};
use crate::elf::linked::{Layout, OutputSection, Segment};
use crate::elf::model::format::align_up;
use crate::elf::options::Paging;
use crate::elf::placement::{OutputId, Placement};
use crate::elf::program::Program;

const LARGEST_FILE: u64 = 1 << 40;

#[derive(Default)]
pub(super) struct Load {
    pub has_headers: bool,
    pub outputs: Vec<OutputId>,
    pub permissions: u32,
    pub alignment: u64,
}

impl Load {
    fn backed_end(&self, layout: &Layout) -> u64 {
        let mut outputs = self.outputs.iter().map(|&id| &layout.outputs[id]);
        outputs.rfind(|output| output.is_in_file()).map_or(0, OutputSection::end)
    }
}

pub(super) fn image_base(program: &Program) -> u64 {
    let default =
        if program.config.kind.is_position_independent() { 0 } else { program.arch.info().image_base };
    program.config.layout.image_base.unwrap_or(align_up(default, program.max_page_size()))
}

/// Where the ELF header is loaded. Under a script it is loaded only if that costs no page, or if
/// `is_wanted`.
pub(super) fn header_address(program: &Program, layout: &Layout, is_wanted: bool) -> Option<u64> {
    let options = &program.config.layout;
    let page = program.max_page_size();
    let lowest = layout
        .written()
        .filter(|(_, output)| output.takes_memory())
        .map(|(_, output)| output.header.address)
        .min();
    if !is_wanted && (options.paging != Paging::Demand || program.is_flat_binary()) {
        return None;
    }
    // The header is at offset 0, so it can be mapped only at the start of a page.
    let mut alignment = page;
    if program.config.kind.is_position_independent() {
        // A loader aligns only the start of the first segment, and all else has to be aligned with that.
        for (_, output) in layout.written().filter(|(_, output)| output.is_allocated()) {
            alignment = alignment.max(output.header.alignment);
        }
    }
    let base = image_base(program) & !(alignment - 1);
    // A static PIE takes the address of its header for the distance by which it has moved.
    let follows_base = options.section_starts.is_empty()
        || options.image_base.is_some()
        || program.config.kind.is_position_independent();
    let has_room = lowest.is_none_or(|lowest| lowest.saturating_sub(base) >= layout.headers_size());
    if !program.scripts.has_layout && follows_base && has_room {
        return Some(base);
    }
    let fits = lowest? % page >= layout.headers_size();
    lowest?
        .checked_sub(layout.headers_size())
        .map(|highest| highest & !(alignment - 1))
        .filter(|_| fits || is_wanted || !program.scripts.has_layout)
}

/// The segments that the addresses call for.
pub(super) fn infer(program: &Program, layout: &Layout) -> Vec<Load> {
    let page = program.max_page_size();
    let mut headers = OutputSection::default();
    headers.header.address = layout.header_address.unwrap_or(0);
    headers.header.size = layout.headers_size();
    let mut loads = Vec::new();
    let mut previous = layout.header_address.map(|_| &headers);
    loads.extend(previous.map(|_| Load {
        has_headers: true,
        permissions: headers.permissions(program.config),
        ..Load::default()
    }));

    for (id, output) in layout.written().filter(|(_, output)| output.takes_memory()) {
        let start = output.header.address;
        let permissions = output.permissions(program.config);
        let displacement = |output: &OutputSection| output.load_address.wrapping_sub(output.header.address);
        let joins = previous.zip(loads.last()).is_some_and(|(previous, load)| {
            // Two mappings of one page cannot differ, so then the sections must share their permissions.
            let shares_page = start / page == previous.end().wrapping_sub(1) / page;
            let is_near = start.wrapping_sub(align_up(previous.end(), output.start_alignment())) < page;
            // As in lld, `.bss` does not continue the padding of RELRO: an empty `.data` may lie between.
            let continues_zeros = !output.is_in_file() && output.is_relro == previous.is_relro;
            let is_alike = permissions == load.permissions && (previous.is_in_file() || continues_zeros);
            let is_displaced_alike = if load.outputs.is_empty() {
                displacement(output) == 0
            } else {
                displacement(output) == displacement(previous)
            };
            // Zeros are loaded from nowhere, so among variables their load address counts only if it is spelled.
            let script = program.placement.outputs[id].script;
            let is_loaded = output.is_in_file()
                || permissions != load.permissions
                || script.is_some_and(|script| script.load_address.is_some());
            start >= previous.end()
                && (is_displaced_alike || !is_loaded)
                && (shares_page || (is_near && is_alike))
        });
        if !joins {
            loads.push(Load::default());
        }
        if let Some(load) = loads.last_mut() {
            load.outputs.push(id);
            load.permissions |= permissions;
        }
        previous = Some(output);
    }
    loads
}

pub(super) fn assign_offsets<'a>(
    program: &Program<'a>,
    layout: &mut Layout<'a>,
    loads: &mut [Load],
) -> Result<()> {
    let page = if program.config.layout.paging == Paging::Demand { program.max_page_size() } else { 1 };
    let mut load_of: IndexVec<OutputId, Option<usize>> = vec![None; layout.outputs.len()].into();
    for (index, load) in loads.iter_mut().enumerate() {
        // A loader that chooses the address honours only the segment's alignment.
        let alignments = load.outputs.iter().map(|&id| layout.outputs[id].header.alignment);
        load.alignment = if program.config.kind.is_position_independent() || page == 1 {
            alignments.fold(page, u64::max)
        } else {
            page
        };
        for &id in &load.outputs {
            load_of[id].get_or_insert(index);
        }
    }
    // The address and the offset at which each segment starts.
    let mut anchors: Vec<Option<(u64, u64)>> =
        loads.iter().map(|load| layout.header_address.filter(|_| load.has_headers).zip(Some(0))).collect();
    let mut end = layout.headers_size();
    let mut last_anchor = None;
    // The address up to which the last segment has bytes in the file.
    let mut backed_end = 0;
    let mut zeros_end = None;
    let backed_ends: Vec<u64> = loads.iter().map(|load| load.backed_end(layout)).collect();
    let (allocated, others): (Vec<OutputId>, Vec<OutputId>) =
        layout.order.iter().partition(|&&id| layout.outputs[id].is_allocated());
    for id in allocated.into_iter().chain(others) {
        let output = &mut layout.outputs[id];
        let congruent = |alignment: u64| end + (output.header.address.wrapping_sub(end) & (alignment - 1));
        let from = |(address, offset): (u64, u64)| {
            output.header.address.checked_sub(address).map(|distance| offset.saturating_add(distance))
        };
        output.header.offset = match load_of[id] {
            Some(load) => {
                backed_end = backed_ends[load];
                zeros_end = (!output.is_in_file() && output.end() > backed_end).then_some(output.end());
                last_anchor = Some(
                    *anchors[load].get_or_insert((output.header.address, congruent(loads[load].alignment))),
                );
                let offset = last_anchor
                    .and_then(from)
                    .filter(|&offset| offset >= end || !output.is_in_file() || output.header.size == 0);
                offset.ok_or_else(|| {
                    unplaceable(&program.placement, id, "overlaps an earlier section of its segment")
                })?
            }
            // At `end`, `strip` would take it to be loaded where the zeros start.
            None if output.is_allocated()
                && output.is_in_file()
                && zeros_end == Some(output.header.address) =>
            {
                zeros_end = None;
                align_up(end + 1, output.header.alignment)
            }
            None if output.is_allocated() && !output.takes_memory() => {
                // `strip` lays a segment out again from the offsets of all sections in it.
                let is_inside = output.header.address < backed_end;
                let in_last_load = last_anchor
                    .and_then(from)
                    .filter(|&offset| is_inside || offset <= align_up(end, output.header.alignment));
                in_last_load.unwrap_or(congruent(output.header.alignment))
            }
            None => align_up(end, output.header.alignment),
        };
        if output.is_in_file() {
            end = end.max(output.header.offset.saturating_add(output.header.size));
        }
        if end > LARGEST_FILE {
            return Err(unplaceable(&program.placement, id, "takes the output past the limit of 1 TiB"));
        }
    }
    layout.section_table_offset =
        (!program.config.output.no_section_table).then_some(align_up(end, layout.class.word_size()));
    let headers_size = (1 + layout.order.len() as u64) * layout.class.section_header_size();
    layout.file_size = layout.section_table_offset.map_or(end, |offset| offset + headers_size);
    Ok(())
}

/// `strip` breaks a segment in which `SHT_NOBITS` comes between the headers and other bytes. Such zeros
/// are in the file anyway, so their type can say so.
pub(super) fn spell_out_leading_zeros(layout: &mut Layout) {
    let is_first = |segment: &&Segment| segment.kind == elf::PT_LOAD && segment.offset == 0;
    let Some(segment) = layout.segments.iter().find(is_first) else { return };
    let in_file = segment.address..segment.address.wrapping_add(segment.file_size);
    let Some((id, _)) = layout.written().find(|(_, output)| output.takes_memory()) else { return };
    let output = &mut layout.outputs[id];
    if !output.is_in_file() && in_file.contains(&output.header.address) {
        output.header.kind = elf::SHT_PROGBITS;
        output.runs.clear();
    }
}

/// `--oformat=binary`: only the loaded bytes, from the lowest load address on.
pub(super) fn assign_flat_offsets<'a>(placement: &Placement<'a>, layout: &mut Layout<'a>) -> Result<()> {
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
