//! The order of output sections: a script's, with the others fitted in, or else by rank.

use std::cmp::Reverse;

use object::elf;

use super::group::group_of;
use super::{inserts, orphans};
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::elf::scripts::Scripts;

fn rank(
    config: &Config,
    placement: &Placement,
    scripts: &Scripts,
    id: OutputId,
    output: &OutputSection,
) -> impl Ord + use<> {
    let start = start_by_flag(config, placement, id).filter(|_| !scripts.has_layout && output.is_allocated());
    let synthetic = output.first.and_then(SyntheticSection::of);
    // A core dump keeps only a file's first page, so the notes go there.
    let is_note = output.header.kind == elf::SHT_NOTE && output.is_allocated();
    let leads = (
        synthetic != Some(SyntheticSection::Interpreter),
        Reverse(is_note.then_some(output.header.alignment)),
    );
    let is_large = output.has(SHF_X86_64_LARGE as u32);
    let trails = (!output.is_in_file(), is_large, synthetic.is_some_and(SyntheticSection::is_beyond_scripts));
    (start.is_none(), start, group_of(output), output.permissions(config), trails, leads, output.first, id)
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
    orphans.sort_by_cached_key(|&id| {
        rank(program.config, &program.placement, &program.scripts, id, &layout.outputs[id])
    });
    let mut steps = if program.scripts.has_layout {
        orphans::adopt(program, layout, &orphans)
    } else {
        orphans.into_iter().map(Step::Output).chain(placement.steps.iter().copied()).collect()
    };
    for (insert, at, inserted) in &placement.inserts {
        inserts::splice(program, layout, &mut steps, (*insert, *at), inserted)?;
    }
    Ok(steps)
}
