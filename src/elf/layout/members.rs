//! The list of input sections in each description, in their final order.

use std::cmp::{Ordering, Reverse};

use index_vec::IndexVec;
use object::elf;

use super::LayoutInputs;
use crate::base::ids::ParMap;
use crate::base::par::{self, Map};
use crate::cli::value::Icf;
use crate::elf::file::FileList;
use crate::elf::linked::{Layout, Member, Members};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Paging;
use crate::elf::placement::{Description, DescriptionId, Placement};
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections, init_priority};
use crate::passes::graph::{SectionId, SectionSet};
use crate::script::ast::Sort;

pub(super) fn gather(inputs: LayoutInputs, synthetic_sizes: &[u64]) -> IndexVec<DescriptionId, Members> {
    let LayoutInputs { program, selection, .. } = inputs;
    let Program { sections, placement, .. } = program;
    let mut is_ordered = SectionSet::new(sections.all.len());
    for &id in &selection.order {
        is_ordered.insert(id);
    }
    let member = |id: SectionId| measure(inputs, synthetic_sizes, id);

    let runs = par::map_runs(sections.all.len(), 1 << 13, |run| {
        let mut by_description: Map<DescriptionId, Members> = Map::default();
        let ids = run.map(SectionId::new).filter(|&id| selection.is_present(id) && !is_ordered.contains(id));
        for member in ids.filter_map(member) {
            by_description.entry(placement.description_of[member.id]).or_default().push(member);
        }
        by_description
    });
    let mut parts: IndexVec<DescriptionId, Vec<&Members>> =
        vec![Vec::new(); placement.descriptions.len()].into();
    for (&description, members) in runs.iter().flatten() {
        parts[description].push(members);
    }
    let mut ordered: Map<DescriptionId, Members> = Map::default();
    for member in selection.order.iter().copied().filter_map(member) {
        ordered.entry(placement.reorder_scope(member.id)).or_default().push(member);
    }
    parts.par_map(|id, parts| {
        let mut members = ordered.get(&id).cloned().unwrap_or_default();
        members.ordered_count = members.list.len();
        members.list.reserve_exact(parts.iter().map(|part| part.list.len()).sum());
        for part in parts.iter() {
            members.append(part);
        }
        if members.any.contains(SectionFlags::MERGED | SectionFlags::ALLOCATED)
            && !placement.descriptions[id].is_scripted
        {
            pack_pieces(&mut members.list);
        }
        // Whoever folds wants the smallest output. Anchored sections come first, and stay in their order.
        if id == DescriptionId::of(Class::ReadOnly) && program.config.common.passes.icf() != Icf::None {
            members.list[members.ordered_count..].sort_by_key(|member| {
                Reverse(if selection.anchors.contains(member.id) { u8::MAX } else { member.alignment_log2 })
            });
        }
        sort(program, &placement.descriptions[id], &mut members.list);
        align_frames(program.class, &program.sections, &mut members);
        members
    })
}

/// `None` for a synthetic section that is left out.
#[inline]
fn measure(inputs: LayoutInputs, synthetic_sizes: &[u64], id: SectionId) -> Option<Member> {
    let LayoutInputs { program, selection, synthetic_sections } = inputs;
    let section = &program.sections[id];
    let mut member =
        Member { id, flags: section.flags, alignment_log2: section.alignment_log2, size: section.size };
    if let Some(synthetic) = SyntheticSection::of(id) {
        let layout = &program.config.layout;
        member.size = synthetic_sizes[id.index()];
        let is_there = match synthetic {
            SyntheticSection::PackedRelocations => synthetic_sections.relocations.has_packed(),
            SyntheticSection::RelroPadding => {
                !layout.no_relro && layout.paging == Paging::Demand && super::orphans::pads_relro(program)
            }
            SyntheticSection::SectionNames => !program.config.output.no_section_table,
            _ => member.size > 0,
        };
        if let SyntheticSection::Copies | SyntheticSection::ReadOnlyCopies = synthetic {
            member.alignment_log2 = synthetic_sections.slots.copies.space(synthetic).alignment_log2;
        }
        if !is_there {
            return None;
        }
        // Layout sizes some of these, and they must not count as empty until then.
        member.size = member.size.max(1);
    } else if section.has_all(SectionFlags::MERGED) {
        member.size = selection.merged.size(section.merge_index);
        if member.size == 0 {
            member.alignment_log2 = 0;
        }
    } else if section.class == Class::EhFrame {
        member.size = selection.kept_frames.size(id);
    } else if selection.folding.survivors.contains(id) {
        let twins =
            selection.folding.twins_of(id).iter().map(|fold| program.sections[fold.section].alignment_log2);
        member.alignment_log2 = twins.fold(member.alignment_log2, u8::max);
    }
    Some(member)
}

/// Only the first `.eh_frame` of a description is aligned, since a gap among the records would read as their end.
fn align_frames(class: ElfClass, sections: &Sections, members: &mut Members) {
    if let Some(first) = members.list.first_mut()
        && sections[first.id].class == Class::EhFrame
    {
        first.alignment_log2 = first.alignment_log2.max(2);
        members.alignment_log2 = members.alignment_log2.max(class.word_size().ilog2() as u8);
    }
}

/// Moves mergeable sections to the end. Pieces have no order to keep, and sorted by alignment they need no padding.
fn pack_pieces(members: &mut Vec<Member>) {
    let mut merged: Vec<Member> =
        members.extract_if(.., |member| member.flags.contains(SectionFlags::MERGED)).collect();
    merged.sort_by_key(|member| Reverse(member.alignment_log2));
    members.extend(merged);
}

fn sort(program: &Program, description: &Description, members: &mut [Member]) {
    if !description.sort.is_empty() || description.by_file_name {
        sort_by_keys(program, description, members);
    }
    if description.reverse {
        members.reverse();
    }
}

fn sort_by_keys(program: &Program, description: &Description, members: &mut [Member]) {
    struct Keyed<'a, File> {
        /// `None` unless the description sorts by file.
        file: Option<File>,
        name: &'a [u8],
        member: Member,
    }

    let mut keyed = Vec::with_capacity(members.len());
    for &member in members.iter() {
        let input_id = program.files[program.sections[member.id].file].input.id;
        let file = if description.by_file_name { Some((input_id.path, input_id.member)) } else { None };
        keyed.push(Keyed { file, name: program.section_name(member.id), member });
    }
    keyed.sort_by(|a, b| {
        let by_key = |key: &Sort| match key {
            Sort::Name => a.name.cmp(b.name),
            Sort::Alignment => b.member.alignment_log2.cmp(&a.member.alignment_log2),
            Sort::InitPriority => init_priority(a.name).cmp(&init_priority(b.name)),
            Sort::Never => Ordering::Equal,
        };
        description.sort.iter().map(by_key).fold(a.file.cmp(&b.file), Ordering::then)
    });
    for (place, sorted) in members.iter_mut().zip(keyed) {
        *place = sorted.member;
    }
}

/// Puts link-order sections in the order of their parents' addresses. Gives whether any moved.
pub(super) fn follow_parents<'a>(
    files: &FileList<'a>,
    sections: &Sections<'a>,
    placement: &Placement<'a>,
    layout: &mut Layout<'a>,
) -> bool {
    let mut has_moved = false;
    for (description, members) in placement.descriptions.iter().zip(layout.members.iter_mut()) {
        let is_array = matches!(
            layout.outputs[description.output].header.kind,
            elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY
        );
        if is_array || !members.any.contains(SectionFlags::LINK_ORDER) {
            continue;
        }
        let parent_address = |member: &Member| {
            if member.flags.contains(SectionFlags::LINK_ORDER) {
                Some(layout.starts[sections.parent(files, member.id)])
            } else {
                None
            }
        };
        if !members.list.is_sorted_by_key(parent_address) {
            members.list.sort_by_cached_key(parent_address);
            has_moved = true;
        }
    }
    has_moved
}
