//! Places what an output section holds, and cuts it into runs for the writer.

use std::ops::Range;

use object::elf;

use super::Flow;
use crate::elf::linked::{Filler, Member, Run, RunContents, Stretch};
use crate::elf::model::format::align_up;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::{DescriptionId, Item, OutputId};
use crate::elf::section::SectionFlags;
use crate::output::CHUNK_SIZE;
use crate::script::ast::{Content, Fill, Location};

const INSTRUCTION_ALIGNMENT: u64 = 4;

impl<'a> Flow<'_, 'a> {
    pub(super) fn place_contents(&mut self, id: OutputId) {
        let program = self.inputs.program;
        let section = &mut self.layout.outputs[id];
        let output = &program.placement.outputs[id];
        let target = program.arch.info();
        section.runs.clear();
        self.fill = if !section.has(elf::SHF_EXECINSTR) {
            &[0]
        } else if matches!(output.name, b".init" | b".fini") {
            // Each of these is one function in pieces, so execution runs through its gaps.
            &target.nop
        } else {
            &target.trap
        };
        let mut subalign = None;
        if let Some(script) = output.script {
            if let Some(fill) = &script.fill {
                self.set_fill(fill, script.at);
            }
            if let Some(expression) = &script.subalign {
                let alignment = self.evaluate(expression, script.at);
                if alignment.is_power_of_two() {
                    subalign = Some(alignment);
                }
            }
        }
        for item in &output.items {
            match *item {
                Item::Description(description) => self.place_description(description, subalign),
                Item::Script(Content::Assign(assignment)) => self.assign(assignment),
                Item::Script(Content::Assert(assertion)) => self.check(assertion),
                Item::Script(Content::Fill(fill, at)) => self.set_fill(fill, *at),
                Item::Script(Content::Data { size, value, at }) => {
                    let value = self.evaluate(value, *at);
                    self.add_run((*size).into(), RunContents::Data(value));
                }
                Item::Script(Content::Inputs(_)) => {}
            }
        }
    }

    fn set_fill(&mut self, fill: &'a Fill<'a>, at: Location<'a>) {
        self.fill = match fill {
            Fill::Pattern(bytes) => bytes,
            Fill::Value(value) => {
                let pattern = (self.evaluate(value, at) as u32).to_be_bytes();
                self.inputs.program.arena.keep(pattern.to_vec())
            }
        };
    }

    /// Adds a run at the location counter, and moves that past it.
    pub(super) fn add_run(&mut self, size: u64, filling: RunContents) {
        let is_hole = matches!(filling, RunContents::Gap) && self.fill.iter().all(|&byte| byte == 0);
        if let Some(output) = self.inside
            && size > 0
            && !is_hole
        {
            self.layout.outputs[output].runs.push(Run { address: self.dot, size, fill: self.fill, filling });
        }
        self.advance(size);
    }

    fn advance(&mut self, size: u64) {
        let (dot, has_wrapped) = self.dot.overflowing_add(size);
        self.dot = dot;
        self.has_wrapped |= has_wrapped;
    }

    fn align(&mut self, alignment: u64) {
        self.add_run(align_up(self.dot, alignment).wrapping_sub(self.dot), RunContents::Gap);
    }

    fn place_description(&mut self, description: DescriptionId, subalign: Option<u64>) {
        let mut next = 0;
        for index in self.layout.thunk_sections.in_description(description) {
            let before = self.layout.thunk_sections.list[index].members_before;
            let size = self.layout.thunk_sections.list[index].size;
            self.place_with_slack(description, next..before, subalign);
            if size > 0 {
                self.align(INSTRUCTION_ALIGNMENT);
            }
            self.layout.thunk_sections.list[index].address = align_up(self.dot, INSTRUCTION_ALIGNMENT);
            self.add_run(size, RunContents::ThunkSection(index));
            next = before;
        }
        self.place_with_slack(description, next..self.layout.members[description].list.len(), subalign);
    }

    fn place_with_slack(&mut self, description: DescriptionId, members: Range<usize>, subalign: Option<u64>) {
        let slack = &self.layout.members[description].slack;
        let up_to = |end: usize| slack.partition_point(|slack| slack.members_before <= end);
        let mut next = members.start;
        for index in up_to(members.start)..up_to(members.end) {
            let slack = self.layout.members[description].slack[index];
            self.place_members(description, next..slack.members_before, subalign);
            next = slack.members_before;
            // A record must reach to the next member, whatever alignment that has.
            let following = self.layout.members[description].list.get(next);
            let alignment = subalign.or(following.map(|member| 1 << member.alignment_log2)).unwrap_or(1);
            let previous = self.layout.members[description].list[next - 1];
            self.add_slack(previous, slack.filler, slack.spacing.max(alignment));
        }
        self.place_members(description, next..members.end, subalign);
    }

    fn add_slack(&mut self, previous: Member, filler: Filler, spacing: u64) {
        let size = align_up(self.dot.wrapping_add(filler.least_size()), spacing).wrapping_sub(self.dot);
        if filler == Filler::Gap {
            return self.add_run(size, RunContents::Gap);
        }
        self.layout.stretched.swap_remove(&previous.id);
        if size == 0 {
            return;
        }
        let Some(bytes) = filler.bytes(size) else { return };
        if filler.is_stretching() {
            self.layout.stretched.insert(previous.id, Stretch::new(filler, previous.size, size));
        }
        self.add_words(&bytes.head);
        let fill = std::mem::replace(&mut self.fill, bytes.pattern);
        self.add_run(size - (bytes.head.len() + bytes.tail.len()) as u64, RunContents::Gap);
        self.fill = fill;
        self.add_words(bytes.tail);
    }

    fn add_words(&mut self, bytes: &[u8]) {
        for &word in bytes.as_chunks().0 {
            self.add_run(8, RunContents::Data(u64::from_le_bytes(word)));
        }
    }

    fn place_members(&mut self, description: DescriptionId, mut rest: Range<usize>, subalign: Option<u64>) {
        while !rest.is_empty() {
            let first = self.layout.members[description].list[rest.start];
            self.align(subalign.unwrap_or(1 << first.alignment_log2));
            self.layout.starts[first.id] = self.dot;
            if let Some(synthetic) = SyntheticSection::of(first.id) {
                if synthetic == SyntheticSection::RelroPadding {
                    let size = align_up(self.dot, self.inputs.program.max_page_size()).wrapping_sub(self.dot);
                    self.layout.synthetic_sizes[synthetic as usize] = size;
                }
                self.add_run(self.layout.synthetic_size(synthetic), RunContents::SyntheticSection(synthetic));
                rest.start += 1;
            } else if first.flags.contains(SectionFlags::NOBITS) && first.size >= CHUNK_SIZE {
                self.advance(first.size);
                rest.start += 1;
            } else {
                let (count, size) = self.fill_run(description, rest.clone(), subalign);
                self.add_run(size, RunContents::Members(description, rest.start..rest.start + count));
                rest.start += count;
            }
        }
    }

    /// Places the first of `members` and as many more as fit in a chunk. Gives their count and size.
    #[inline]
    fn fill_run(
        &mut self,
        description: DescriptionId,
        members: Range<usize>,
        subalign: Option<u64>,
    ) -> (usize, u64) {
        let members = &self.layout.members[description].list[members];
        let mut size = members[0].size;
        for (count, member) in members.iter().enumerate().skip(1) {
            let address =
                align_up(self.dot.wrapping_add(size), subalign.unwrap_or(1 << member.alignment_log2));
            let end = address.wrapping_sub(self.dot).saturating_add(member.size);
            if end > CHUNK_SIZE || member.flags.contains(SectionFlags::SYNTHETIC) {
                return (count, size);
            }
            self.layout.starts[member.id] = address;
            size = end;
        }
        (members.len(), size)
    }
}
