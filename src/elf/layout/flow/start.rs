//! Where an output section starts, both in memory and where it is loaded.

use object::elf;

use super::Flow;
use crate::elf::layout::{outputs, regions, sequence};
use crate::elf::linked::OutputSection;
use crate::elf::model::format::align_up;
use crate::elf::options::{Config, Paging, Separation};
use crate::elf::placement::OutputId;
use crate::elf::script::ast::{self, Location, Name, SectionKind};

/// What a section inherits from the allocated one before it.
#[derive(Clone, Copy)]
pub(super) struct Previous {
    permissions: u32,
    is_relro: bool,
    is_in_file: bool,
    /// The address after the last byte that is in the file.
    file_end: Option<u64>,
    /// The end of `.tbss`, if it was that.
    tbss_end: Option<u64>,
    start: Start,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    /// Where the location counter stood.
    dot: u64,
    region: Option<usize>,
    load_region: Option<usize>,
    /// The load address less the address.
    displacement: u64,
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
            start: Start::default(),
        }
    }
}

impl<'a> Flow<'_, 'a> {
    pub(super) fn start_output(&mut self, id: OutputId) -> Start {
        let program = self.inputs.program;
        let script = program.placement.outputs[id].script;
        let by_script = script.and_then(|script| Some(self.evaluate(script.address.as_ref()?, script.at)));
        let explicit = sequence::start_by_flag(program.config, &program.placement, id).or(by_script);
        if let Some(script) = script {
            self.apply_attributes(id, script);
        }

        let mut start = Start { dot: self.dot, ..Start::default() };
        if self.layout.outputs[id].is_allocated() && !program.config.kind.is_relocatable() {
            start.region = self.region_of(id, script, explicit.is_some());
            self.dot = explicit.unwrap_or_else(|| self.natural_address(id, start.region));
            if let Some(alignment) =
                script.and_then(|script| Some(self.evaluate(script.align.as_ref()?, script.at)))
            {
                self.dot = align_up(self.dot, alignment.max(1));
            }
            self.choose_load_address(id, script, explicit.is_some(), &mut start);
        } else {
            self.dot = 0;
        }
        let output = &mut self.layout.outputs[id];
        output.header.address = self.dot;
        output.load_address = self.dot.wrapping_add(start.displacement);
        start
    }

    fn apply_attributes(&mut self, id: OutputId, script: &ast::OutputSection<'a>) {
        for expression in [&script.align, &script.subalign].into_iter().flatten() {
            let alignment = self.evaluate(expression, script.at).max(1);
            let header = &mut self.layout.outputs[id].header;
            if alignment.is_power_of_two() {
                header.alignment = header.alignment.max(alignment)
            } else {
                self.errors
                    .push(script.at.error(format_args!("the alignment {alignment} is not a power of two")))
            }
        }
        if matches!(script.kind, Some(SectionKind::Type(kind)) if outputs::section_kind(kind).is_none()) {
            self.errors.push(script.at.error("unknown section TYPE"));
        }
    }

    fn region_named(&mut self, name: Name<'a>, at: Location<'a>) -> Option<usize> {
        let found = regions::find(self.inputs.program, &self.layout.regions, name);
        if found.is_none() {
            self.errors.push(at.error(format_args!("there is no memory region {name}")));
        }
        found
    }

    fn region_of(
        &mut self,
        id: OutputId,
        script: Option<&ast::OutputSection<'a>>,
        has_address: bool,
    ) -> Option<usize> {
        let admitting = || {
            self.layout.regions.iter().position(|region| regions::admits(region, &self.layout.outputs[id]))
        };
        match script {
            Some(&ast::OutputSection { region: Some(name), at, .. }) => self.region_named(name, at),
            _ if has_address => None,
            Some(_) if self.layout.outputs[id].has_members => admitting().or(self.previous.start.region),
            _ => self.previous.start.region.or_else(admitting),
        }
    }

    fn natural_address(&self, id: OutputId, region: Option<usize>) -> u64 {
        let program = self.inputs.program;
        let output = &self.layout.outputs[id];
        let next = match (self.previous.tbss_end, region) {
            (Some(end), _) if output.is_tbss() => end,
            (_, Some(region)) => self.layout.regions[region].next,
            _ if program.scripts.has_layout || self.is_passed_over(output) => self.dot,
            _ => self.after_page_break(output),
        };
        align_up(next, output.start_alignment())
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
            (permissions, output.is_relro) != (previous.permissions, previous.is_relro) || follows_zeros;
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

    /// As in GNU ld, a section that says nothing is loaded after the one before it.
    fn choose_load_address(
        &mut self,
        id: OutputId,
        script: Option<&ast::OutputSection<'a>>,
        has_address: bool,
        start: &mut Start,
    ) {
        let previous = self.previous.start;
        match script {
            Some(ast::OutputSection { load_address: Some(address), at, .. }) => {
                start.displacement = self.evaluate(address, *at).wrapping_sub(self.dot);
            }
            Some(&ast::OutputSection { load_region: Some(name), at, .. }) => {
                start.load_region = self.region_named(name, at)
            }
            _ if has_address || start.region != previous.region => {}
            _ => {
                start.load_region = previous.load_region;
                start.displacement = previous.displacement;
            }
        }
        if let Some(region) = start.load_region.filter(|&region| Some(region) != start.region) {
            let address =
                align_up(self.layout.regions[region].next, self.layout.outputs[id].header.alignment);
            start.displacement = address.wrapping_sub(self.dot);
        }
    }

    pub(super) fn end_output(&mut self, id: OutputId, start: Start) {
        let program = self.inputs.program;
        let output = &self.layout.outputs[id];
        if self.is_passed_over(output) && !program.scripts.has_layout {
            return;
        }
        self.previous = Previous {
            permissions: output.permissions(program.config),
            is_relro: output.is_relro,
            is_in_file: output.is_in_file() || output.is_tbss(),
            file_end: output.is_in_file().then_some(self.dot).or(self.previous.file_end),
            tbss_end: output.is_tbss().then_some(self.dot),
            start,
        };
        if output.is_tbss() {
            // Without a script the break must stay, since this section may have begun the segment.
            self.dot = if program.scripts.has_layout { start.dot } else { output.header.address };
            return;
        }
        let load_end = start
            .load_region
            .filter(|_| output.is_in_file())
            .map(|region| (region, self.dot.wrapping_add(start.displacement)));
        for (region, end) in start.region.map(|region| (region, self.dot)).into_iter().chain(load_end) {
            let used = &mut self.layout.regions[region];
            used.next = used.next.max(end);
            used.first_to_overflow = used.first_to_overflow.or((used.used() > used.length).then_some(id));
        }
        if let Some(used) = start
            .region
            .map(|region| &self.layout.regions[region])
            .filter(|used| output.header.address < used.origin)
        {
            self.errors.push(used.region.at.error(format_args!(
                "{} starts below its region, {}",
                self.name(id),
                used.region.name
            )));
        }
    }
}
