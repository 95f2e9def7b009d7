//! The order of output sections: a script's, with the others fitted in, or else by rank.

use std::cmp::Reverse;

use object::elf;

use super::group::{Group, group_of};
use super::{inserts, orphans};
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::passes::graph::SectionId;

/// Output sections sort by these fields, in this order, and `false` comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    lacks_start: bool,
    /// The address that a flag gives.
    start: Option<u64>,
    group: Group,
    permissions: u32,
    is_zeros: bool,
    is_large: bool,
    is_beyond_scripts: bool,
    is_not_interpreter: bool,
    /// A core dump keeps only a file's first page, so the notes go there, the most aligned first.
    note_alignment: Reverse<Option<u64>>,
    first_member: Option<SectionId>,
    id: OutputId,
}

fn rank(program: &Program, id: OutputId, output: &OutputSection) -> Rank {
    let mut start = None;
    if !program.scripts.has_layout && output.is_allocated() {
        start = start_by_flag(program.config, &program.placement, id);
    }
    let synthetic = output.first.and_then(SyntheticSection::of);
    let is_note = output.header.kind == elf::SHT_NOTE && output.is_allocated();
    Rank {
        lacks_start: start.is_none(),
        start,
        group: group_of(output),
        permissions: output.permissions(program.config),
        is_zeros: !output.is_in_file(),
        is_large: output.has(SHF_X86_64_LARGE as u32),
        is_beyond_scripts: synthetic.is_some_and(SyntheticSection::is_beyond_scripts),
        is_not_interpreter: synthetic != Some(SyntheticSection::Interpreter),
        note_alignment: Reverse(if is_note { Some(output.header.alignment) } else { None }),
        first_member: output.first,
        id,
    }
}

/// The address that `--section-start` or `-Ttext` gives.
pub(super) fn start_by_flag(config: &Config, placement: &Placement, output: OutputId) -> Option<u64> {
    let mut starts = config.layout.section_starts.iter();
    starts.rfind(|(name, _)| name.as_bytes() == placement.outputs[output].name).map(|&(_, address)| address)
}

pub(super) fn steps<'a>(program: &Program<'a>, layout: &mut Layout<'a>) -> Result<Vec<Step<'a>>> {
    let placement = &program.placement;
    let is_orphan = |&id: &OutputId| layout.outputs[id].has_members && placement.outputs[id].script.is_none();
    let mut orphans: Vec<OutputId> = layout.outputs.indices().filter(is_orphan).collect();
    orphans.sort_by_cached_key(|&id| rank(program, id, &layout.outputs[id]));
    let mut steps = if program.scripts.has_layout {
        orphans::adopt(program, layout, &orphans)
    } else {
        orphans.into_iter().map(Step::Output).chain(placement.steps.iter().copied()).collect()
    };
    for (insert, at, inserted) in &placement.inserts {
        inserts::splice(program, layout, &mut steps, *insert, *at, inserted)?;
    }
    Ok(steps)
}
