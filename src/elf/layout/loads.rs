//! Gathers output sections into loadable segments.

use object::elf;

use crate::elf::linked::{Layout, OutputSection, Segment};
use crate::elf::model::format::align_up;
use crate::elf::options::Paging;
use crate::elf::placement::OutputId;
use crate::elf::program::Program;

/// A loadable segment, before it has a place in the file.
#[derive(Default)]
pub(super) struct Load {
    pub has_headers: bool,
    pub outputs: Vec<OutputId>,
    pub permissions: u32,
    pub alignment: u64,
}

impl Load {
    /// The address up to which the segment has bytes in the file.
    pub fn backed_end(&self, layout: &Layout) -> u64 {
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
    let lowest = lowest?;
    let fits_in_first_page = lowest % page >= layout.headers_size();
    if program.scripts.has_layout && !fits_in_first_page && !is_wanted {
        return None;
    }
    let highest = lowest.checked_sub(layout.headers_size())?;
    Some(highest & !(alignment - 1))
}

/// The segments that the addresses call for.
pub(super) fn infer(program: &Program, layout: &Layout) -> Vec<Load> {
    let mut headers = OutputSection::default();
    let mut loads = Vec::new();
    let mut previous = None;
    if let Some(address) = layout.header_address {
        headers.header.address = address;
        headers.header.size = layout.headers_size();
        let permissions = headers.permissions(program.config);
        loads.push(Load { has_headers: true, permissions, ..Load::default() });
        previous = Some(&headers);
    }

    for (id, output) in layout.written().filter(|(_, output)| output.takes_memory()) {
        let permissions = output.permissions(program.config);
        if let Some(previous) = previous
            && let Some(load) = loads.last_mut()
            && can_join(program, load, previous, id, output)
        {
            load.outputs.push(id);
            load.permissions |= permissions;
        } else {
            loads.push(Load { outputs: vec![id], permissions, ..Load::default() });
        }
        previous = Some(output);
    }
    loads
}

/// Whether `output` can go into `load`, which so far ends with `previous`.
fn can_join(
    program: &Program,
    load: &Load,
    previous: &OutputSection,
    id: OutputId,
    output: &OutputSection,
) -> bool {
    let page = program.max_page_size();
    let start = output.header.address;
    let permissions = output.permissions(program.config);
    if start < previous.end() {
        return false;
    }

    // Zeros are loaded from nowhere, so among variables their load address counts only if it is spelled.
    let script = program.placement.outputs[id].script;
    let is_loaded = output.is_in_file()
        || permissions != load.permissions
        || script.is_some_and(|script| script.load_address.is_some());
    let displacement = if load.outputs.is_empty() { 0 } else { previous.displacement() };
    if is_loaded && output.displacement() != displacement {
        return false;
    }

    // Two mappings of one page cannot differ, so then the sections must share their permissions.
    let shares_page = start / page == previous.end().wrapping_sub(1) / page;
    let is_near = start.wrapping_sub(align_up(previous.end(), output.start_alignment())) < page;
    // As in lld, `.bss` does not continue the padding of RELRO: an empty `.data` may lie between.
    let continues_zeros = !output.is_in_file() && output.is_relro == previous.is_relro;
    let is_alike = permissions == load.permissions && (previous.is_in_file() || continues_zeros);
    shares_page || (is_near && is_alike)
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
