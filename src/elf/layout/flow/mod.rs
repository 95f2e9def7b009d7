//! One pass of the location counter over all output sections.

mod contents;
mod load_address;
mod start;

use super::LayoutInputs;
use super::evaluate::Evaluator;
use crate::base::diag::Error;
use crate::elf::linked::{ComputedValue, Layout, RegionUse, RunContents};
use crate::elf::placement::{OutputId, Step};
use crate::elf::scan::Need;
use crate::elf::symbol::{Nature, SymbolFlags, nature_of};
use crate::script::ast::{Assertion, Assignment, Expr, Location};

struct Flow<'b, 'a> {
    inputs: LayoutInputs<'b, 'a>,
    layout: &'b mut Layout<'a>,
    dot: u64,
    /// The location counter has passed the highest address, in this output section.
    has_wrapped: bool,
    /// The output section that `dot` is in.
    inside: Option<OutputId>,
    fill: &'a [u8],
    following: &'b [Step<'a>],
    previous: start::Previous,
    /// The kernel or the loader maps the output by pages, so an orphan must not share one with other permissions.
    orphans_get_own_pages: bool,
    errors: Vec<Error>,
}

/// Carries on past the errors that it meets, and gives them all.
pub(super) fn assign_addresses<'a>(
    inputs: LayoutInputs<'_, 'a>,
    steps: &[Step<'a>],
    layout: &mut Layout<'a>,
) -> Vec<Error> {
    let program = inputs.program;
    layout.order.clear();
    layout.regions.clear();
    for placed in &mut layout.computed {
        placed.is_assigned = false;
    }
    let dot = if program.scripts.has_layout {
        program.config.layout.image_base.unwrap_or(0)
    } else {
        super::loads::image_base(program).wrapping_add(layout.headers_size())
    };
    let previous = start::Previous::at_start(program.config);
    let mut flow = Flow {
        inputs,
        layout,
        dot,
        has_wrapped: false,
        inside: None,
        fill: &[0],
        following: steps,
        previous,
        orphans_get_own_pages: super::orphans::get_own_pages(program),
        errors: Vec::new(),
    };
    for &region in &program.scripts.regions {
        let origin = flow.evaluate(&region.origin, region.at);
        let length = flow.evaluate(&region.length, region.at);
        flow.layout.regions.push(RegionUse { region, origin, length, next: origin, first_to_overflow: None });
    }
    for (index, &step) in steps.iter().enumerate() {
        flow.following = &steps[index + 1..];
        match step {
            Step::Assign(assignment) => flow.assign(assignment),
            Step::Assert(assertion) => flow.check(assertion),
            Step::Output(id) => flow.place_output(id),
        }
    }
    flow.finish()
}

impl<'a> Flow<'_, 'a> {
    fn evaluator(&self, at: Location<'a>) -> Evaluator<'_> {
        Evaluator { linked: self.inputs.with(self.layout), dot: self.dot, following: self.following, at }
    }

    /// After an error, which is recorded, the value is zero.
    fn evaluate(&mut self, expression: &Expr<'a>, at: Location<'a>) -> u64 {
        match self.evaluator(at).value(expression) {
            Ok(value) => value,
            Err(error) => {
                self.errors.push(error);
                0
            }
        }
    }

    fn check(&mut self, assertion: &Assertion<'a>) {
        if let Err(error) = self.evaluator(assertion.at).check(assertion) {
            self.errors.push(error);
        }
    }

    fn assign(&mut self, assignment: &Assignment<'a>) {
        let symbols = &self.inputs.program.symbols;
        if assignment.symbol == "." {
            return self.move_dot(assignment);
        }
        let is_active = !assignment.provide || symbols.provided.contains(assignment.symbol);
        if is_active && let Some(&index) = symbols.assigned.get(assignment.symbol) {
            let value = self.evaluate(&assignment.value, assignment.at);
            let is_number = nature_of(&assignment.value, &self.evaluator(assignment.at)) == Nature::Number;
            self.layout.computed[index] =
                ComputedValue { value, output: self.inside, is_assigned: true, is_number };
        }
    }

    /// Scanning treated as an address every value that might be one. If such a value has turned out to be a number, the
    /// loader would wrongly move it.
    fn check_natures(&mut self) {
        let LayoutInputs { program, selection, .. } = self.inputs;
        if !self.layout.is_relocated_at_start(program) || !program.config.kind.is_position_independent() {
            return;
        }
        for (name, &index) in &program.symbols.assigned {
            let computed = &program.symbols.computed[index];
            let is_used = selection.needs.of(computed.symbol).contains(Need::USED)
                && program.symbols[computed.symbol].has_any(SymbolFlags::REQUIRED | SymbolFlags::EXPORTED);
            if computed.nature == Nature::Either && self.layout.computed[index].is_number && is_used {
                self.errors.push(Error::Unlinkable(format!(
                    "whether {name} is a number or an address depends on the layout, and a position-independent \
                     output must know it before\n>>> put ABSOLUTE() around its value, or make every branch an address"
                )));
            }
        }
    }

    fn move_dot(&mut self, Assignment { value, at, .. }: &Assignment<'a>) {
        let mut address = self.evaluate(value, *at);
        let Some(output) = self.inside else {
            self.dot = address;
            return;
        };
        if self.evaluator(*at).is_number(value) {
            address = address.wrapping_add(self.layout.outputs[output].header.address);
        }
        match address.checked_sub(self.dot) {
            Some(gap) => self.add_run(gap, RunContents::Gap),
            None => self.errors.push(at.error(format_args!(
                "the location counter moves backward, from {:#x} to {address:#x}",
                self.dot
            ))),
        }
    }

    fn place_output(&mut self, id: OutputId) {
        let outer_dot = self.dot;
        let start = self.start_output(id);
        self.inside = Some(id);
        self.place_contents(id);
        self.inside = None;
        let output = &mut self.layout.outputs[id];
        output.header.size = self.dot.wrapping_sub(output.header.address);
        if std::mem::take(&mut self.has_wrapped) || !self.layout.class.reaches(self.dot) {
            let message = format!("{} runs past the end of the address space", self.name(id));
            self.errors.push(Error::Unlinkable(message));
        }
        let output = &mut self.layout.outputs[id];
        let is_written = output.has_members || output.header.size > 0;
        output.index = 0;
        if is_written {
            self.layout.order.push(id);
            output.index = self.layout.order.len() as u32;
        }
        // As in GNU ld, a section with nothing in it moves the counter only if it defines symbols.
        if !output.is_allocated() || (!is_written && output.is_empty) {
            self.dot = outer_dot;
        } else {
            self.end_output(id, start);
        }
    }

    fn name(&self, output: OutputId) -> String {
        String::from_utf8_lossy(self.inputs.program.placement.outputs[output].name).into_owned()
    }

    fn finish(mut self) -> Vec<Error> {
        self.check_natures();
        let folded = &self.inputs.selection.folding.folded;
        for fold in folded.iter() {
            self.layout.starts[fold.section] = self.layout.starts[fold.survivor];
        }
        for used in self.layout.regions.iter().filter(|used| used.used() > used.length) {
            let name = used.region.name;
            let excess = used.used() - used.length;
            let section = used.first_to_overflow.map(|id| self.name(id)).unwrap_or_default();
            self.errors.push(used.region.at.error(format_args!(
                "{section} does not fit in region {name}, which overflows by {excess} bytes"
            )));
        }
        self.errors
    }
}
