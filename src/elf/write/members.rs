//! Copies input sections, and has them relocated.

use std::ops::Range;

use super::{fill, frames, relocate, thunks, unallocated};
use crate::base::sys::{self, Mappings, Trail};
use crate::elf::diagnostics::WriteError;
use crate::elf::linked::{Linked, Member, Run};
use crate::elf::model::format::Rela;
use crate::elf::model::record::RelocationRecord;
use crate::elf::options::Config;
use crate::elf::section::{Class, Section, SectionFlags, Sections};
use crate::passes::graph::SectionId;

/// No relocation changes more bytes than this in a section that is not allocated.
const WIDEST_FIELD: u64 = 8;

pub fn write(
    linked: Linked,
    mappings: &Mappings,
    run: &Run,
    members: &[Member],
    out: &mut Vec<u8>,
    errors: &mut Vec<WriteError>,
) {
    let start = out.len();
    let mut contents = Trail::new(mappings);
    let mut relocations = Trail::new(mappings);
    for (position, &Member { id, size, .. }) in members.iter().enumerate() {
        prefetch(&linked.program.sections, &members[position..]);
        let section = &linked.program.sections[id];
        let offset = start + (linked.address(id).start() - run.address) as usize;
        fill(out, offset - out.len(), run.fill);
        write_one(linked, id, section, out, errors);
        out.resize(offset + size as usize, 0);
        // Loaded data lies scattered among sections that are still to be written, so it is passed on its own.
        if section.has_all(SectionFlags::EXECUTABLE) || !section.has_all(SectionFlags::ALLOCATED) {
            contents.pass(section.data);
            relocations.pass(section.relocations);
        } else {
            Trail::new(mappings).pass(section.data);
        }
    }
}

/// Fetches a section's record far ahead, and its bytes a little ahead, by when the record has arrived.
#[inline]
fn prefetch(sections: &Sections, coming: &[Member]) {
    let section = |ahead: usize| Some(&sections[coming.get(ahead)?.id]);
    if let Some(section) = section(8) {
        sys::prefetch(section);
    }
    if let Some(section) = section(3) {
        sys::prefetch_start(section.data, 8);
        sys::prefetch_start(section.relocations, 8);
    }
}

#[inline]
fn write_one(
    linked: Linked,
    id: SectionId,
    section: &Section,
    out: &mut Vec<u8>,
    errors: &mut Vec<WriteError>,
) {
    let merged = &linked.selection.merged;
    let start = out.len();
    if section.has_all(SectionFlags::MERGED) {
        merged.write(section.merge_index, 0..merged.size(section.merge_index), out);
        return;
    }
    if section.class == Class::EhFrame {
        return frames::write(linked, id, out, errors);
    }
    out.extend_from_slice(section.data);
    if !linked.program.config.duties().applies_relocations {
        return;
    }
    if section.has_all(SectionFlags::ALLOCATED) {
        relocate::section(linked, id, &mut out[start..], errors);
        thunks::branch_to_patches(linked, id, &mut out[start..]);
        // Relocations have the input's offsets, so bytes are deleted last.
        if let Some(map) = linked.address(id).offset_map() {
            map.delete_from(out, start);
        }
    } else {
        unallocated::relocate(linked, id, section.relocations, 0, &mut out[start..], errors);
    }
}

/// Whether any range of the section can be written without the rest, if its relocations are sorted.
pub fn can_slice(config: &Config, section: &Section) -> bool {
    let is_plain = section.relocations.is_empty()
        && !section.flags.intersects(SectionFlags::EXECUTABLE | SectionFlags::NOBITS);
    let is_debug_info = !section.flags.intersects(SectionFlags::ALLOCATED | SectionFlags::NOBITS)
        && config.duties().applies_relocations;
    section.class != Class::EhFrame && (is_plain || is_debug_info)
}

pub fn write_slice(
    linked: Linked,
    mappings: &Mappings,
    id: SectionId,
    range: Range<u64>,
    out: &mut Vec<u8>,
    errors: &mut Vec<WriteError>,
) {
    let section = &linked.program.sections[id];
    if section.has_all(SectionFlags::MERGED) {
        let source = linked.selection.merged.write(section.merge_index, range, out);
        return Trail::new(mappings).pass(source);
    }
    // A field may lie across either end, so a margin is relocated too.
    let wide = range.start.saturating_sub(WIDEST_FIELD)..section.size.min(range.end + WIDEST_FIELD);
    let offset = |rela: &Rela| rela.offset();
    let index_at = |at: u64| section.relocations.partition_point(|rela| offset(rela) < at);
    let first = index_at(wide.start);
    let end = if range.end == section.size { section.relocations.len() } else { index_at(range.end) };
    // Each slice checks its own and one more, so together they check all.
    if !section.relocations[first.saturating_sub(1)..end].is_sorted_by_key(offset) {
        return errors.push(WriteError::Unsorted);
    }
    let start = out.len();
    let margin = (range.start - wide.start) as usize;
    let contents = &section.data[wide.start as usize..wide.end as usize];
    out.extend_from_slice(contents);
    let relocations = &section.relocations[first..end];
    unallocated::relocate(linked, id, relocations, wide.start, &mut out[start..], errors);
    out.drain(start..start + margin);
    out.truncate(start + (range.end - range.start) as usize);
    Trail::new(mappings).pass(contents);
    Trail::new(mappings).pass(relocations);
}
