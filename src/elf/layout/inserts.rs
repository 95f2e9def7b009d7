//! `INSERT`: a script that adds its sections to a layout, beside a section that it names.

use super::group::{Group, group_of};
use super::relro::may_be_relro;
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::Layout;
use crate::elf::placement::{OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::script::ast::{Insert, Location};

pub(super) fn splice<'a>(
    program: &Program<'a>,
    layout: &mut Layout<'a>,
    steps: &mut Vec<Step<'a>>,
    insert: Insert<'a>,
    at: Location<'a>,
    inserted: &[Step<'a>],
) -> Result<()> {
    let (Insert::After(name) | Insert::Before(name)) = insert;
    let is_named = |id: OutputId| program.placement.outputs[id].name == name.as_bytes();
    let named = steps.iter().position(|step| output_of(step).is_some_and(is_named));
    let place = match (named, usual_group(name)) {
        (Some(index), _) if matches!(insert, Insert::After(_)) => index + 1,
        (Some(index), _) => index,
        // A script cannot know whether a usual section has any members, so it may name one that is not there.
        (None, Some(group)) if !program.scripts.has_layout => end_of_group(layout, steps, group),
        (None, _) => return Err(at.error(format_args!("there is no output section {name} to INSERT beside"))),
    };
    if is_inside_relro(layout, steps, place) || usual_group(name) == Some(Group::Relro) {
        let Program { config, sections, placement, .. } = program;
        for id in inserted.iter().filter_map(output_of) {
            if holds_relocated_constants(sections, placement, layout, id) {
                layout.outputs[id].is_relro =
                    may_be_relro(config, placement, &placement.outputs[id], &layout.outputs[id]);
            }
        }
    }
    let place = past_relro(layout, steps, place, inserted, insert);
    steps.splice(place..place, inserted.iter().copied());
    Ok(())
}

fn output_of(step: &Step) -> Option<OutputId> {
    match *step {
        Step::Output(id) => Some(id),
        _ => None,
    }
}

/// The place after the last section of `group`, or of an earlier one. The zeros that pad RELRO stay after it.
fn end_of_group(layout: &Layout, steps: &[Step], group: Group) -> usize {
    let section = |step: &Step| output_of(step).map(|id| &layout.outputs[id]);
    let last = steps.iter().rposition(|step| section(step).is_some_and(|output| group_of(output) <= group));
    let mut end = last.map_or(0, |last| last + 1);
    if group == Group::Relro {
        while end > 0 && section(&steps[end - 1]).is_some_and(|output| !output.is_in_file()) {
            end -= 1;
        }
    }
    end
}

/// Where the default layout has a section of this name, if it has one.
fn usual_group(name: &[u8]) -> Option<Group> {
    Some(match name {
        b".interp" | b".rodata" | b".eh_frame" | b".eh_frame_hdr" | b".gcc_except_table" | b".rela.dyn"
        | b".rela.plt" => Group::ReadOnly,
        b".init" | b".plt" | b".text" | b".fini" => Group::Code,
        b".tdata" => Group::Tdata,
        b".tbss" => Group::Tbss,
        b".preinit_array" | b".init_array" | b".fini_array" | b".data.rel.ro" | b".dynamic" | b".got" => {
            Group::Relro
        }
        b".got.plt" | b".data" => Group::Data,
        b".bss" => Group::Bss,
        _ => return None,
    })
}

fn holds_relocated_constants(
    sections: &Sections,
    placement: &Placement,
    layout: &Layout,
    id: OutputId,
) -> bool {
    let descriptions = placement.outputs[id].descriptions();
    let mut members = descriptions.flat_map(|description| &layout.members[description].list);
    layout.outputs[id].has_members
        && members.all(|member| {
            !member.flags.contains(SectionFlags::WRITABLE)
                || matches!(sections[member.id].class, Class::DataRelRo | Class::BssRelRo)
        })
}

/// `None` for a step that takes no memory.
fn is_relro(layout: &Layout, step: &Step) -> Option<bool> {
    match *step {
        Step::Output(id) if layout.outputs[id].is_allocated() && !layout.outputs[id].is_empty => {
            Some(layout.outputs[id].is_relro)
        }
        _ => None,
    }
}

fn is_inside_relro(layout: &Layout, steps: &[Step], place: usize) -> bool {
    let (before, after) = steps.split_at(place);
    before.iter().rev().find_map(|step| is_relro(layout, step)) == Some(true)
        && after.iter().find_map(|step| is_relro(layout, step)) == Some(true)
}

/// RELRO is one range. So what would split it goes to its end, or to its start if it must come before a section.
fn past_relro(layout: &Layout, steps: &[Step], place: usize, inserted: &[Step], insert: Insert) -> usize {
    let is_relro = |step: &Step| is_relro(layout, step);
    let (before, after) = steps.split_at(place);
    if !is_inside_relro(layout, steps, place) || !inserted.iter().any(|step| is_relro(step) == Some(false)) {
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
