//! The order of output sections: a script's, with the others fitted in, or else by rank.

use std::cmp::Reverse;

use object::elf;

use super::group::group_of;
use super::orphans;
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::elf::script::ast::Insert;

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
        orphans::adopt(program, layout, &orphans)
    } else {
        orphans.into_iter().map(Step::Output).chain(placement.steps.iter().copied()).collect()
    };
    for (insert, at, inserted) in &placement.inserts {
        let (Insert::After(name) | Insert::Before(name)) = *insert;
        let is_it =
            |step: &Step| matches!(*step, Step::Output(id) if placement.outputs[id].name == name.as_bytes());
        let missing = || at.error(format_args!("there is no output section {name} to INSERT beside"));
        let mut place = steps.iter().position(is_it).ok_or_else(missing)?;
        if matches!(insert, Insert::After(_)) {
            place += 1;
        }
        place = past_relro(layout, &steps, place, inserted, *insert);
        steps.splice(place..place, inserted.iter().copied());
    }
    Ok(steps)
}

/// RELRO is one range. So what would split it goes to its end, or to its start if it must come before a section.
fn past_relro(layout: &Layout, steps: &[Step], place: usize, inserted: &[Step], insert: Insert) -> usize {
    let is_relro = |step: &Step| match *step {
        Step::Output(id) if layout.outputs[id].is_allocated() && !layout.outputs[id].is_empty => {
            Some(layout.outputs[id].is_relro)
        }
        _ => None,
    };
    let (before, after) = steps.split_at(place);
    let is_inside =
        before.iter().rev().find_map(is_relro) == Some(true) && after.iter().find_map(is_relro) == Some(true);
    if !is_inside || !inserted.iter().any(|step| is_relro(step) == Some(false)) {
        return place;
    }
    let is_in_run = |step: &&Step| is_relro(step) != Some(false);
    match insert {
        Insert::After(_) => {
            let run = &after[..after.iter().take_while(is_in_run).count()];
            place + run.iter().rposition(|step| is_relro(step).is_some()).map_or(0, |last| last + 1)
        }
        Insert::Before(_) => {
            let start = place - before.iter().rev().take_while(is_in_run).count();
            start + before[start..].iter().position(|step| is_relro(step).is_some()).unwrap_or(0)
        }
    }
}
