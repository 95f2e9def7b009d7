//! Where an output section starts in memory.

use object::elf;

use super::Flow;
use crate::elf::layout::evaluate::Evaluator;
use crate::elf::layout::{outputs, regions, sequence};
use crate::elf::linked::{OutputSection, RegionUse};
use crate::elf::model::format::align_up;
use crate::elf::options::{Config, Paging, Separation};
use crate::elf::placement::{OutputId, Step};
use crate::script::ast::{self, Location, Name, SectionKind};

/// What a section inherits from the allocated one before it.
#[derive(Clone, Copy)]
pub(super) struct Previous {
    permissions: u32,
    is_relro: bool,
    is_in_file: bool,
    /// The address after the last byte that is in the file.
    file_end: Option<u64>,
    /// Where the section ends, if it is `.tbss`.
    tbss_end: Option<u64>,
    pub address: u64,
    pub start: Start,
}

/// What was decided as an output section was given its address.
#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    /// Where the location counter stood.
    dot: u64,
    pub region: Option<usize>,
    /// The script names the region, for this section or for the one that an orphan follows.
    pub is_region_named: bool,
    /// A script or a flag gives the address.
    pub has_address: bool,
    /// How far alignment has moved the address.
    pub padding: u64,
    pub load_region: Option<usize>,
    /// The load address less the address.
    pub displacement: u64,
}

impl Previous {
    /// The headers come first.
    pub fn at_start(config: &Config) -> Self {
        let permissions = OutputSection::default().permissions(config);
        Self {
            permissions,
            is_relro: false,
            is_in_file: true,
            file_end: None,
            tbss_end: None,
            address: 0,
            start: Start::default(),
        }
    }
}

impl<'a> Flow<'_, 'a> {
    pub(super) fn start_output(&mut self, id: OutputId) -> Start {
        let program = self.inputs.program;
        let script = program.placement.outputs[id].script;
        let by_flag = sequence::start_by_flag(program.config, &program.placement, id);
        if let Some(script) = script {
            self.apply_attributes(id, script);
        }

        let has_address = by_flag.is_some() || script.is_some_and(|script| script.address.is_some());
        let mut start = Start { dot: self.dot, has_address, ..Start::default() };
        if self.layout.outputs[id].is_allocated() && program.config.duties().makes_image {
            self.choose_region(id, script, &mut start);
            if let Some(address) = by_flag.or_else(|| self.address_by_script(script?, start.region)) {
                self.dot = address;
            } else {
                let next = self.next_free_address(id, start.region);
                self.dot = align_up(next, self.layout.outputs[id].start_alignment());
                start.padding = self.dot.wrapping_sub(next);
            }
            if let Some(alignment) = self.alignment_by_script(script) {
                self.dot = align_up(self.dot, alignment);
            }
            self.choose_load_address(id, script, &mut start);
        } else if let Some(script) = script
            && script.kind == Some(SectionKind::NotAllocated)
            && program.config.duties().makes_image
        {
            self.dot = self.unallocated_address(id, script);
        } else {
            self.dot = 0;
        }
        let output = &mut self.layout.outputs[id];
        output.header.address = self.dot;
        output.load_address = self.dot.wrapping_add(start.displacement);
        start
    }

    /// The section is not loaded, but a program may use its addresses: for a heap, or to stand for strings.
    fn unallocated_address(&mut self, id: OutputId, script: &ast::OutputSection<'a>) -> u64 {
        let region = script.region.and_then(|name| self.region_named(name, script.at));
        if let Some(address) = self.address_by_script(script, region) {
            return address;
        }
        match region {
            Some(region) => {
                align_up(self.layout.regions[region].next, self.layout.outputs[id].header.alignment)
            }
            None => 0,
        }
    }

    /// The value of the section's `ALIGN`, if it has one.
    pub(super) fn alignment_by_script(&mut self, script: Option<&ast::OutputSection<'a>>) -> Option<u64> {
        let script = script?;
        let expression = script.align.as_ref()?;
        Some(self.evaluate(expression, script.at).max(1))
    }

    fn apply_attributes(&mut self, id: OutputId, script: &ast::OutputSection<'a>) {
        // `SUBALIGN` replaces the alignment of the members, and so that of the whole.
        if script.subalign.is_some() && !self.layout.outputs[id].has(elf::SHF_TLS) {
            self.layout.outputs[id].header.alignment = 1;
        }
        for expression in [&script.align, &script.subalign].into_iter().flatten() {
            let alignment = self.evaluate(expression, script.at).max(1);
            let header = &mut self.layout.outputs[id].header;
            if alignment.is_power_of_two() {
                header.alignment = header.alignment.max(alignment);
            } else {
                let error = script.at.error(format_args!("the alignment {alignment} is not a power of two"));
                self.errors.push(error);
            }
        }
        if matches!(script.kind, Some(SectionKind::Type(kind)) if outputs::section_kind(kind).is_none()) {
            self.errors.push(script.at.error("unknown section TYPE"));
        }
    }

    pub(super) fn region_named(&mut self, name: Name<'a>, at: Location<'a>) -> Option<usize> {
        let found = regions::find(&self.inputs.program.scripts, &self.layout.regions, name);
        if found.is_none() {
            self.errors.push(at.error(format_args!("there is no memory region {name}")));
        }
        found
    }

    fn choose_region(&mut self, id: OutputId, script: Option<&ast::OutputSection<'a>>, start: &mut Start) {
        let previous = self.previous.start;
        let output = &self.layout.outputs[id];
        if let Some(&ast::OutputSection { region: Some(name), at, .. }) = script {
            start.region = self.region_named(name, at);
            start.is_region_named = true;
        } else if start.has_address || self.layout.regions.is_empty() {
            start.region = script.and_then(|script| self.region_around(id, script));
        } else if previous.is_region_named && (script.is_none() || !output.has_members) {
            start.region = previous.region;
            start.is_region_named = true;
        } else {
            start.region = self.layout.regions.iter().position(|region| regions::admits(region, output));
            let needs_room = output.has_members && !output.is_empty && !output.is_tbss();
            if start.region.is_some() {
                return;
            }
            match script {
                // As in GNU ld, a section that names only a load region also runs there.
                Some(&ast::OutputSection { load_region: Some(name), at, .. }) => {
                    start.region = self.region_named(name, at);
                }
                Some(script) if needs_room => {
                    let cause = format!("{} names no memory region, and none admits it", script.name);
                    self.errors.push(script.at.error(cause));
                }
                _ => start.region = previous.region,
            }
        }
    }

    /// As in lld, a section with an address lies in the region that admits it, but only if the address does.
    fn region_around(&self, id: OutputId, script: &ast::OutputSection<'a>) -> Option<usize> {
        let output = &self.layout.outputs[id];
        let index = self.layout.regions.iter().position(|region| regions::admits(region, output))?;
        let used = &self.layout.regions[index];
        let evaluator = Evaluator { dot: self.dot_in(used), ..self.evaluator(script.at) };
        let address = evaluator.value(script.address.as_ref()?).ok()?;
        if regions::is_free(used, address) { Some(index) } else { None }
    }

    /// In the address of a section, as in lld, the location counter is that of the section's region. But a script for
    /// GNU ld may have moved the counter within the region on purpose.
    fn dot_in(&self, region: &RegionUse) -> u64 {
        if regions::is_free(region, self.dot) { self.dot } else { region.next }
    }

    fn address_by_script(&mut self, script: &ast::OutputSection<'a>, region: Option<usize>) -> Option<u64> {
        let address = script.address.as_ref()?;
        if let Some(region) = region {
            self.dot = self.dot_in(&self.layout.regions[region]);
        }
        Some(self.evaluate(address, script.at))
    }

    fn next_free_address(&self, id: OutputId, region: Option<usize>) -> u64 {
        let program = self.inputs.program;
        let output = &self.layout.outputs[id];
        let is_orphan = program.placement.outputs[id].script.is_none();
        if let Some(end) = self.previous.tbss_end
            && output.is_tbss()
        {
            return end;
        }
        if let Some(region) = region {
            return self.layout.regions[region].next;
        }
        let script_breaks_pages = program.scripts.has_layout && !(is_orphan && self.orphans_get_own_pages);
        if self.is_passed_over(output) || script_breaks_pages {
            return self.dot;
        }
        self.after_page_break(output)
    }

    /// After the last of a run of orphans, moves on to a new page if the script's next section is unlike it.
    fn leave_orphans(&mut self) {
        let program = self.inputs.program;
        for step in self.following {
            let Step::Output(id) = *step else { continue };
            let next = &self.layout.outputs[id];
            if !next.is_allocated() || next.is_empty {
                continue;
            }
            let is_alike = next.permissions(program.config) == self.previous.permissions
                && next.is_relro == self.previous.is_relro;
            if program.placement.outputs[id].script.is_some() && !is_alike {
                self.dot = align_up(self.dot, program.max_page_size());
            }
            return;
        }
    }

    /// An empty section starts no segment. But `strip` takes one with contents that touches the end of a
    /// segment's zeros for a part of that segment, and moves it.
    fn is_passed_over(&self, output: &OutputSection) -> bool {
        let follows_zeros = output.is_in_file() && !self.previous.is_in_file;
        output.is_empty && !follows_zeros
    }

    /// A new segment starts on a new page of memory, but need not waste the rest of a page of the file.
    fn after_page_break(&self, output: &OutputSection) -> u64 {
        let program = self.inputs.program;
        let previous = &self.previous;
        let options = &program.config.layout;
        let page = program.max_page_size();
        let permissions = output.permissions(program.config);
        let follows_zeros = output.is_in_file() && !previous.is_in_file;
        let is_break =
            permissions != previous.permissions || output.is_relro != previous.is_relro || follows_zeros;
        let is_separate = match options.separation {
            Separation::None => false,
            Separation::Code => (permissions ^ previous.permissions) & elf::PF_X != 0,
            Separation::All => true,
        };
        let next_page = align_up(self.dot, page.max(self.layout.segment_spacing));
        if !is_break || options.paging != Paging::Demand {
            self.dot
        } else if is_separate {
            next_page
        } else {
            next_page.wrapping_add(previous.file_end.unwrap_or(self.dot) % page)
        }
    }

    pub(super) fn end_output(&mut self, id: OutputId, start: Start) {
        let program = self.inputs.program;
        let output = &self.layout.outputs[id];
        let is_placed_by_us = self.orphans_get_own_pages && program.placement.outputs[id].script.is_none();
        if self.is_passed_over(output) && (is_placed_by_us || !program.scripts.has_layout) {
            return;
        }
        self.previous = Previous {
            permissions: output.permissions(program.config),
            is_relro: output.is_relro,
            is_in_file: output.is_in_file() || output.is_tbss(),
            file_end: if output.is_in_file() { Some(self.dot) } else { self.previous.file_end },
            tbss_end: if output.is_tbss() { Some(self.dot) } else { None },
            address: output.header.address,
            start,
        };
        if output.is_tbss() {
            // A page break or a change of region must stay, since this section may have begun the segment.
            let is_where_it_was = output.header.address.wrapping_sub(start.padding) == start.dot;
            let has_moved = !is_where_it_was
                && (is_placed_by_us || !program.scripts.has_layout || start.region.is_some());
            self.dot = if has_moved { output.header.address } else { start.dot };
        } else {
            self.fill_regions(id, start);
        }
        if is_placed_by_us {
            self.leave_orphans();
        }
    }

    fn fill_regions(&mut self, id: OutputId, start: Start) {
        let output = &self.layout.outputs[id];
        let script = self.inputs.program.placement.outputs[id].script;
        let is_stored = output.is_in_file() || script.is_some_and(|script| script.aligns_with_input);
        let address = output.header.address;
        if let Some(region) = start.region {
            regions::fill_up_to(&mut self.layout.regions[region], self.dot, id);
        }
        if is_stored && let Some(region) = start.load_region {
            let load_end = self.dot.wrapping_add(start.displacement);
            regions::fill_up_to(&mut self.layout.regions[region], load_end, id);
        }
        if let Some(region) = start.region
            && address < self.layout.regions[region].origin
        {
            let region = self.layout.regions[region].region;
            let cause = format!("{} starts below its region, {}", self.name(id), region.name);
            self.errors.push(region.at.error(cause));
        }
    }
}
