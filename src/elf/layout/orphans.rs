//! Fits in the *orphans*: the output sections that a script does not name.
//!
//! Each goes after the last section that is most like it, its *anchor*, and so into that one's region and segment.
//! None goes before the script's first section, which may have to be at the start of the image.

use object::elf;

use super::group::{Group, group_of};
use crate::elf::linked::{Layout, OutputSection};
use crate::elf::options::Paging;
use crate::elf::placement::{OutputId, Step};
use crate::elf::program::Program;
use crate::script::ast::{Assignment, Binary, Expr};

/// Each group, with the groups that it would rather follow than the last section of any kind. An orphan that has
/// its place is an anchor for later ones, so the order counts.
const ANCHORS: [(Group, &[Group]); 9] = {
    use Group::*;
    [
        (Code, &[Code, ReadOnly]),
        (ReadOnly, &[ReadOnly, Code]),
        (Tdata, &[Tdata, Relro, Data]),
        (Tbss, &[Tbss, Tdata, Relro, Data]),
        (Relro, &[Relro, Tbss, Tdata, Data]),
        (Data, &[Data, Relro, Tbss, Tdata]),
        (Bss, &[Bss]),
        (LargeBss, &[LargeBss, Bss]),
        (Large, &[Large]),
    ]
};

/// A script says nothing of an orphan's address. In an ordinary program it can have pages of its own, and so keep
/// code from being writable, and RELRO whole. Firmware gets the addresses that other linkers give it.
pub(super) fn get_own_pages(program: &Program) -> bool {
    let Program { config, scripts, files, .. } = program;
    scripts.has_layout
        && scripts.regions.is_empty()
        && scripts.program_headers.is_none()
        && config.layout.paging == Paging::Demand
        && !program.is_flat_binary()
        && (files.iter().any(|file| file.is_library()) || program.reads_own_header())
}

/// Whether held fills up the last page of RELRO, and so protects it too. A script may see to that itself.
pub(super) fn pads_relro(program: &Program) -> bool {
    let ends_relro =
        |assignment: &Assignment| matches!(assignment.value, Expr::Binary(Binary::DataSegmentRelroEnd, ..));
    !program.scripts.has_layout || (get_own_pages(program) && !program.scripts.assignments().any(ends_relro))
}

struct Adopter<'b, 'a> {
    program: &'b Program<'a>,
    layout: &'b Layout<'a>,
    steps: Vec<Step<'a>>,
}

/// `orphans` are in the order that they would have without a script.
pub(super) fn adopt<'a>(program: &Program<'a>, layout: &Layout<'a>, orphans: &[OutputId]) -> Vec<Step<'a>> {
    let mut adopter = Adopter { program, layout, steps: program.placement.steps.clone() };
    let of_group =
        |group: Group| orphans.iter().copied().filter(move |&id| group_of(&layout.outputs[id]) == group);
    for (group, anchors) in ANCHORS {
        // Constants go with constants, and not with the linker's tables, wherever the script has put those.
        let (constants, others): (Vec<_>, Vec<_>) =
            of_group(group).partition(|&id| is_constants(&layout.outputs[id]));
        for like in [constants, others] {
            if let Some(&first) = like.first() {
                let place = adopter.place_for(&layout.outputs[first], anchors);
                adopter.steps.splice(place..place, like.into_iter().map(Step::Output));
            }
        }
    }
    adopter.steps.extend(of_group(Group::Unallocated).map(Step::Output));
    adopter.steps
}

/// What a script writes into a section of zeros does not make that a place for variables.
fn group_as_anchor(output: &OutputSection) -> Group {
    match group_of(output) {
        Group::Data if output.has_only_zeros => Group::Bss,
        group => group,
    }
}

fn is_constants(output: &OutputSection) -> bool {
    group_of(output) == Group::ReadOnly && output.header.kind == elf::SHT_PROGBITS
}

impl Adopter<'_, '_> {
    /// The sections that can be anchors, with their places among the steps.
    fn anchors(&self) -> impl DoubleEndedIterator<Item = (usize, &OutputSection<'_>)> {
        let is_in_overlay =
            |id: OutputId| self.program.placement.outputs[id].script.is_some_and(|script| script.in_overlay);
        let outputs = self.steps.iter().enumerate().filter_map(move |(index, step)| match *step {
            Step::Output(id) if !is_in_overlay(id) => Some((index, &self.layout.outputs[id])),
            _ => None,
        });
        outputs.filter(|(_, output)| output.has_members && output.is_allocated())
    }

    fn last(&self, is_wanted: impl Fn(&OutputSection) -> bool) -> Option<usize> {
        self.anchors().rfind(|(_, output)| is_wanted(output)).map(|(index, _)| index)
    }

    /// The place among the steps for `orphan`, which would rather follow `groups`, in that order.
    fn place_for(&self, orphan: &OutputSection, groups: &[Group]) -> usize {
        let group = group_of(orphan);
        if group == Group::Tdata
            && self.last(|other| group_of(other) == Group::Tdata).is_none()
            && let Some((tbss, _)) = self.anchors().find(|(_, other)| other.is_tbss())
        {
            return tbss;
        }
        let is_like = |other: &OutputSection| {
            group_as_anchor(other) == group && is_constants(other) == is_constants(orphan)
        };
        let mut anchor = self.last(is_like);
        if is_constants(orphan) {
            anchor =
                anchor.or(self.last(|other| group_of(other) == Group::Code && !other.has(elf::SHF_WRITE)));
        }
        if group == Group::Data
            && !self.is_tied()
            && self.last(|other| group_as_anchor(other) == Group::Bss).is_some()
        {
            anchor = anchor.or(self.last_resort(orphan));
        }
        for &wanted in groups {
            anchor = anchor.or(self.last(|other| group_as_anchor(other) == wanted));
        }
        match anchor.or(self.last_resort(orphan)) {
            Some(anchor) => self.after(anchor),
            None => self.steps.len(),
        }
    }

    /// Whether the script has regions or segments, so that an orphan takes on those of its anchor.
    fn is_tied(&self) -> bool {
        !self.program.scripts.regions.is_empty() || self.program.scripts.program_headers.is_some()
    }

    fn last_resort(&self, orphan: &OutputSection) -> Option<usize> {
        // Bytes go before zeros, unless that would take variables into the region or the segment of code.
        let precedes_zeros = (orphan.is_in_file() || orphan.is_tbss()) && group_of(orphan) != Group::Large;
        let mut anchor = None;
        if precedes_zeros && !self.is_tied() {
            // The zeros of the thread-locals and of RELRO must stay with the bytes before them.
            anchor = self.last(|other| {
                (other.is_in_file() && !other.has_only_zeros) || other.is_tbss() || other.is_relro
            });
        } else if orphan.has(elf::SHF_WRITE) {
            anchor = self.last(|other| other.has(elf::SHF_WRITE));
        }
        anchor.or(self.last(|_| true))
    }

    fn is_orphan(&self, step: &Step) -> bool {
        matches!(*step, Step::Output(id) if self.program.placement.outputs[id].script.is_none())
    }

    fn after(&self, anchor: usize) -> usize {
        let rest = &self.steps[anchor + 1..];
        let is_script_over =
            !rest.iter().any(|step| matches!(step, Step::Output(_)) && !self.is_orphan(step));
        // The assignments that follow a section usually mark its end. One that moves the counter is for the next.
        let belongs_to_anchor = |step: &&Step| match step {
            Step::Assign(assignment) => is_script_over || assignment.symbol != ".",
            Step::Assert(_) => is_script_over,
            Step::Output(_) => false,
        };
        anchor + 1 + rest.iter().take_while(belongs_to_anchor).count()
    }
}
