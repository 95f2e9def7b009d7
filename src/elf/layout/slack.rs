//! Which sections have slack under `--stable-layout`, and what fills it. `passes/slack` has the idea.

use object::elf;

use crate::base::ids::ParMap;
use crate::base::par;
use crate::elf::arch::Arch;
use crate::elf::linked::{Filler, Layout, Members, OutputSection, Slack};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::{DescriptionId, Output, Placement};
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::elf::select::Selection;
use crate::isa::Ending;
use crate::passes::graph::FileId;
use crate::passes::slack::{Ruler, power_of_two_below};

/// A description's slack is up to this fraction of its size.
const OWN_FRACTION: u64 = 12;
/// A description may also have this fraction of all that is loaded: much refers to small sections, and their slack
/// costs little. Output sections start at a multiple of this amount.
const COMMON_FRACTION: u64 = 1024;
/// A gap between two segments takes no room in the file, so it can be far larger.
const SEGMENT_FRACTION: u64 = 16;

pub(super) fn plan(program: &Program, selection: &Selection, layout: &mut Layout) {
    let hashes = program.files.par_map(|_, file| file.name_hash());
    let sizes = layout
        .members
        .par_map(|_, members| members.list.iter().fold(0, |size, member| member.size.saturating_add(size)));
    let output_of = |id: DescriptionId| &layout.outputs[program.placement.descriptions[id].output];
    let is_loaded = |id: DescriptionId| output_of(id).is_allocated() && output_of(id).is_in_file();
    let loaded_size =
        sizes.indices().filter(|&id| is_loaded(id)).fold(0, |size, id| sizes[id].saturating_add(size));
    let common_budget = loaded_size / COMMON_FRACTION;

    par::map_mut(&mut layout.members.raw, |index, members| {
        let id = DescriptionId::new(index);
        let description = &program.placement.descriptions[id];
        let output = &layout.outputs[description.output];
        let Some(filler) = filler(&program.placement, id, output, members) else { return };
        let is_free = |position: usize| {
            if output.is_allocated() && filler == Filler::Gap {
                return may_part(&program.sections, program.arch, selection, members, position);
            }
            members.list[..position].last().is_some_and(|previous| {
                let section = &program.sections[previous.id];
                filler.can_follow(section.data, section.relocations)
            })
        };
        let starts = share_starts(&program.sections, members, is_free);
        let is_end_free = is_free(members.list.len());
        let ruler = Ruler::new(sizes[id] / OWN_FRACTION + common_budget, starts.len());
        let before = |&(members_before, file): &(usize, _)| Slack {
            members_before,
            spacing: ruler.spacing_before(hashes[file]),
            filler,
        };
        members.slack = starts.iter().skip(1).map(before).collect();
        if output.is_allocated() && filler == Filler::Gap && !starts.is_empty() && is_end_free {
            let spacing = power_of_two_below(common_budget);
            members.slack.push(Slack { members_before: members.list.len(), spacing, filler });
        }
    });

    // A script has said where its sections start.
    if !program.scripts.has_layout {
        if !program.is_flat_binary() {
            layout.segment_spacing = power_of_two_below(loaded_size / SEGMENT_FRACTION);
        }
        for (output, placed) in layout.outputs.iter_mut().zip(&program.placement.outputs) {
            if may_stand_apart(program.class, placed, output) {
                output.spacing = power_of_two_below(common_budget);
            }
        }
    }
}

/// Whether an output section may start after a gap. Sections that a programmer has named may form one table together.
fn may_stand_apart(class: ElfClass, placed: &Output, output: &OutputSection) -> bool {
    // Tools look for these in the first page, and the sections of TLS are one block.
    let stays_close = matches!(placed.name, b".interp" | b".relro_padding")
        || output.header.kind == elf::SHT_NOTE
        || output.has(elf::SHF_TLS);
    let is_called = |name: &str| placed.name == name.as_bytes();
    let is_known = !output.is_allocated()
        || Class::PREFIXES.iter().any(|(_, prefix)| is_called(prefix))
        || SyntheticSection::ALL.iter().any(|synthetic| is_called(synthetic.name(class)))
        || [".init", ".fini"].into_iter().any(is_called);
    is_known && !stays_close && !output.is_empty && placed.script.is_none()
}

/// Where each object's share of the members starts, with the object. A share starts only at a position that `is_free`
/// for slack.
fn share_starts(
    sections: &Sections,
    members: &Members,
    is_free: impl Fn(usize) -> bool,
) -> Vec<(usize, FileId)> {
    let mut starts: Vec<(usize, FileId)> = Vec::new();
    // A profile's functions stay close together.
    for position in members.ordered_count.saturating_sub(1)..members.list.len() {
        let member = &members.list[position];
        let file = sections[member.id].file;
        let is_new = starts.last().is_none_or(|&(_, last)| last != file);
        if member.size > 0 && is_new && (starts.is_empty() || is_free(position)) {
            starts.push((position, file));
        }
    }
    starts
}

/// Whether nothing can rely on the member at `position` to follow those before it directly.
fn may_part(
    sections: &Sections,
    arch: &dyn Arch,
    selection: &Selection,
    members: &Members,
    position: usize,
) -> bool {
    let Selection { anchors, frames, .. } = selection;
    let (before, after) = members.list.split_at(position);
    if after.first().is_some_and(|next| anchors.contains(next.id)) {
        return false;
    }
    for previous in before.iter().rev() {
        if anchors.contains(previous.id)
            || anchors.ending(sections, arch, frames, previous.id) != Ending::Stops
        {
            return false;
        }
        if previous.size > 0 {
            break;
        }
    }
    true
}

/// `None` unless gaps are known to be harmless. A section of any other name may be a table that code walks.
fn filler(
    placement: &Placement,
    id: DescriptionId,
    output: &OutputSection,
    members: &Members,
) -> Option<Filler> {
    let description = &placement.descriptions[id];
    let name = placement.outputs[description.output].name;
    let entry_size = output.header.entry_size;
    if members.any.contains(SectionFlags::LINK_ORDER) || (entry_size > 0 && !entry_size.is_power_of_two()) {
        return None;
    }
    let is_code = !members.lacking.contains(SectionFlags::EXECUTABLE);
    match name {
        b".eh_frame" => Some(Filler::Cie),
        b".debug_line" => Some(Filler::LineTable),
        // Location lists are not here, since readers warn of any byte in them that no variable uses.
        b".debug_rnglists" => Some(Filler::RangeListTable),
        b".debug_addr" | b".debug_str_offsets" => Some(Filler::TableEntries),
        b".debug_ranges" => Some(Filler::RangeEntries),
        b".debug_str" | b".debug_line_str" | b".debug_abbrev" => Some(Filler::Gap),
        b".text" if description.is_scripted && is_code && description.is_catch_all => Some(Filler::Gap),
        _ if description.is_scripted => None,
        b".rodata" | b".gcc_except_table" | b".data.rel.ro" | b".data" | b".bss" => Some(Filler::Gap),
        b".ltext" | b".lrodata" | b".ldata" | b".lbss" => Some(Filler::Gap),
        _ if is_code && (name == b".text" || name.starts_with(b".text.")) => Some(Filler::Gap),
        _ => None,
    }
}
