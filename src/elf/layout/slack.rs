//! Which sections have slack under `--stable-layout`, and what fills it. `passes/slack` has the idea.

use object::elf;

use crate::base::ids::ParMap;
use crate::base::par;
use crate::elf::linked::{Filler, Layout, Members, OutputSection, Slack};
use crate::elf::placement::DescriptionId;
use crate::elf::program::Program;
use crate::elf::section::SectionFlags;
use crate::passes::slack::{Ruler, power_of_two_below};

/// A description's slack is up to this fraction of its size.
const OWN_FRACTION: u64 = 12;
/// It may have this fraction of all that is loaded too: much refers to small sections, and their slack costs little.
/// Sections start at a multiple of it.
const COMMON_FRACTION: u64 = 1024;
/// A gap between two segments takes no room in the file, so it can be far larger.
const SEGMENT_FRACTION: u64 = 16;

pub(super) fn plan(program: &Program, layout: &mut Layout) {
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
        let Some(filler) = filler(program, id, output, members) else { return };
        let file_of = |position: usize| program.sections[members.list[position].id].file;
        // A profile's functions stay close together.
        let filled = (members.ordered_count.saturating_sub(1)..members.list.len())
            .filter(|&at| members.list[at].size > 0);
        let mut starts = Vec::from_iter(filled.map(|position| (position, file_of(position))));
        starts.dedup_by_key(|&mut (_, file)| file);
        let ruler = Ruler::new(sizes[id] / OWN_FRACTION + common_budget, starts.len());
        let before = |&(members_before, file): &(usize, _)| Slack {
            members_before,
            spacing: ruler.spacing_before(hashes[file]),
            filler,
        };
        members.slack = starts.iter().skip(1).map(before).collect();
        if output.is_allocated() && filler == Filler::Gap && !starts.is_empty() {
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
            // Tools look for these in the first page, and the sections of TLS are one block.
            let stays_close =
                placed.name == b".interp" || output.header.kind == elf::SHT_NOTE || output.has(elf::SHF_TLS);
            if !stays_close && !output.is_empty && placed.name != b".relro_padding" {
                output.spacing = power_of_two_below(common_budget);
            }
        }
    }
}

/// `None` unless gaps are known to be harmless. A section of any other name may be a table that code walks.
fn filler(program: &Program, id: DescriptionId, output: &OutputSection, members: &Members) -> Option<Filler> {
    let description = &program.placement.descriptions[id];
    let name = program.placement.outputs[description.output].name;
    let entry_size = output.header.entry_size;
    if members.any.contains(SectionFlags::LINK_ORDER) || (entry_size > 0 && !entry_size.is_power_of_two()) {
        return None;
    }
    let is_code = !members.lacking.contains(SectionFlags::EXECUTABLE);
    match name {
        b".eh_frame" => Some(Filler::Cie),
        b".debug_line" => Some(Filler::LineTable),
        b".debug_rnglists" | b".debug_loclists" | b".debug_addr" => Some(Filler::AddressTable),
        b".debug_str_offsets" => Some(Filler::OffsetTable),
        b".debug_str" | b".debug_line_str" | b".debug_abbrev" | b".debug_ranges" | b".debug_loc" => {
            Some(Filler::Gap)
        }
        b".text" if description.is_scripted => (is_code && !description.keep).then_some(Filler::Gap),
        _ if description.is_scripted => None,
        b".rodata" | b".gcc_except_table" | b".data.rel.ro" | b".data" | b".bss" => Some(Filler::Gap),
        b".ltext" | b".lrodata" | b".ldata" | b".lbss" => Some(Filler::Gap),
        _ => (is_code && (name == b".text" || name.starts_with(b".text."))).then_some(Filler::Gap),
    }
}
