//! The order of output sections: a script's, with the others fitted in, or else by rank.

use std::cmp::Reverse;

use object::elf;

use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::elf::script::ast::Insert;

/// Sections with the same permissions lie together, zeros last, and large ones out of the others' way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Group {
    ReadOnly,
    Code,
    Tdata,
    Tbss,
    Relro,
    Data,
    Bss,
    LargeBss,
    Large,
    Unallocated,
}

fn group_of(output: &OutputSection) -> Group {
    match (output.has(elf::SHF_WRITE), output.has(elf::SHF_EXECINSTR), output.is_in_file()) {
        _ if !output.is_allocated() => Group::Unallocated,
        (.., true) if output.has(elf::SHF_TLS) => Group::Tdata,
        _ if output.has(elf::SHF_TLS) => Group::Tbss,
        // Even large code has to be within 2 GiB of `.eh_frame_hdr`.
        (_, true, _) => Group::Code,
        (.., true) if output.has(SHF_X86_64_LARGE as u32) => Group::Large,
        _ if output.has(SHF_X86_64_LARGE as u32) => Group::LargeBss,
        (false, ..) => Group::ReadOnly,
        _ if output.is_relro => Group::Relro,
        (.., true) => Group::Data,
        _ => Group::Bss,
    }
}

fn rank(program: &Program, id: OutputId, output: &OutputSection) -> impl Ord + use<> {
    let start = start_by_flag(program.config, &program.placement, id)
        .filter(|_| !program.scripts.has_layout && output.is_allocated());
    let synthetic = output.first.and_then(SyntheticSection::of);
    // A core dump keeps only a file's first page, so the notes go there.
    let is_note = output.header.kind == elf::SHT_NOTE && output.is_allocated();
    let leads = (
        synthetic != Some(SyntheticSection::Interpreter),
        Reverse(is_note.then_some(output.header.alignment)),
    );
    let is_large = output.has(SHF_X86_64_LARGE as u32);
    let trails = (!output.is_in_file(), is_large, synthetic.is_some_and(SyntheticSection::is_beyond_scripts));
    (
        start.is_none(),
        start,
        group_of(output),
        output.permissions(program.config),
        trails,
        leads,
        output.first,
        id,
    )
}

/// The address that `--section-start` or `-Ttext` gives.
pub(super) fn start_by_flag(config: &Config, placement: &Placement, output: OutputId) -> Option<u64> {
    let mut starts = config.layout.section_starts.iter();
    starts.rfind(|(name, _)| name.as_bytes() == placement.outputs[output].name).map(|&(_, address)| address)
}

pub(super) fn steps<'a>(program: &Program<'a>, layout: &Layout<'a>) -> Result<Vec<Step<'a>>> {
    let placement = &program.placement;
    let is_orphan = |&id: &OutputId| layout.outputs[id].has_members && placement.outputs[id].script.is_none();
    let mut orphans: Vec<OutputId> = layout.outputs.indices().filter(is_orphan).collect();
    orphans.sort_by_cached_key(|&id| rank(program, id, &layout.outputs[id]));
    let mut steps = if program.scripts.has_layout {
        adopt(layout, &placement.steps, orphans)
    } else {
        orphans.into_iter().map(Step::Output).chain(placement.steps.iter().copied()).collect()
    };
    for (insert, at, inserted) in &placement.inserts {
        let (Insert::After(name) | Insert::Before(name)) = *insert;
        let is_it =
            |step: &Step| matches!(*step, Step::Output(id) if placement.outputs[id].name == name.as_bytes());
        let missing = || at.error(format_args!("there is no output section {name} to INSERT beside"));
        let place = steps.iter().position(is_it).ok_or_else(missing)?
            + usize::from(matches!(insert, Insert::After(_)));
        steps.splice(place..place, inserted.iter().copied());
    }
    Ok(steps)
}

/// Puts each orphan after the script's last section that is most like it. None goes before the
/// first, which may have to be at the start of the image.
fn adopt<'a>(layout: &Layout<'a>, script: &[Step<'a>], orphans: Vec<OutputId>) -> Vec<Step<'a>> {
    let mut last_of: Map<Group, usize> = Map::default();
    for (index, step) in script.iter().enumerate() {
        if let Step::Output(id) = *step
            && layout.outputs[id].has_members
            && layout.outputs[id].is_allocated()
        {
            last_of.insert(group_of(&layout.outputs[id]), index);
        }
    }
    // The assignments that follow a section usually mark its end.
    let marks_end = |step: &&Step| matches!(step, Step::Assign(assignment) if assignment.symbol != ".");
    let after = |index: usize| index + 1 + script[index + 1..].iter().take_while(marks_end).count();
    let place_of = |group: Group| {
        let likeness =
            |&(&other, _): &(&Group, _)| (other <= group, Reverse((other as u8).abs_diff(group as u8)));
        match last_of.iter().max_by_key(likeness) {
            _ if group == Group::Tdata
                && !last_of.contains_key(&group)
                && last_of.contains_key(&Group::Tbss) =>
            {
                last_of[&Group::Tbss]
            }
            Some((_, &index)) if group != Group::Unallocated => after(index),
            _ => script.len(),
        }
    };
    let orphans = orphans.into_iter().map(|id| (place_of(group_of(&layout.outputs[id])), Step::Output(id)));
    let mut steps: Vec<(usize, Step)> = orphans.chain(script.iter().copied().enumerate()).collect();
    steps.sort_by_key(|&(place, _)| place);
    steps.into_iter().map(|(_, step)| step).collect()
}
