//! The phases of a link. Each borrows the results of those before it, and returns a new one.

use tracing::info_span;

use super::layout::{self, Layout};
use super::linked::Linked;
use super::load::{self, Inputs};
use super::options::Config;
use super::program::Program;
use super::select::{self, Cause, Selection};
use super::symbol::SymbolLists;
use super::synthetic::SyntheticSections;
use super::unwind::{EhFrames, KeptEhFrames, SFrame};
use super::{diagnostics, lto, relax, relocatable};
use crate::base::diag::{Error, Result};
use crate::base::reporter::{Reporter, Style};
use crate::input::Files;
use crate::output::{Destination, Outputs};

/// What a link starts from, and goes on borrowing.
pub struct Job<'a> {
    pub config: Config<'a>,
    inputs: Inputs<'a>,
}

impl<'a> Job<'a> {
    pub fn new(config: Config<'a>) -> Self {
        Self { config, inputs: Inputs::default() }
    }
}

/// The results of all phases.
pub struct Link<'a> {
    program: Program<'a>,
    selection: Selection<'a>,
    tables: SyntheticSections<'a>,
    layout: Layout<'a>,
    /// With one, the layout can be shown in a map, but must not be written.
    pub error: Option<Error>,
}

impl Link<'_> {
    pub fn linked(&self) -> Linked<'_> {
        Linked {
            program: &self.program,
            selection: &self.selection,
            tables: &self.tables,
            layout: &self.layout,
        }
    }
}

/// Decides every byte of the output, and writes none.
pub fn link<'j, 'a>(job: &'j mut Job<'a>, files: &mut Files<'a>, reporter: &Reporter) -> Result<Link<'j>> {
    job.inputs = info_span!("load").in_scope(|| load::load(&job.config, files))?;
    let Job { config, inputs } = &*job;
    let mut lists = SymbolLists::read(config, files)?;
    let mut program = Program::resolve(files.arena, config, &inputs.list, &inputs.commands, &lists);
    if lto::is_wanted(config, &program) {
        let compiled = info_span!("lto")
            .in_scope(|| lto::compile(files.arena, config, inputs, &mut lists, files, reporter))?;
        program = Program::resolve(files.arena, config, &compiled, &inputs.commands, &lists);
    }
    let program = program?;
    lto::check_none_is_left(&program)?;
    info_span!("check").in_scope(|| diagnostics::check_resolution(&program, reporter))?;
    let mut errors = Vec::new();
    let mut selection = select(&program, files, reporter, &mut errors)?;
    let (tables, mut layout) = lay_out(&program, &mut selection, files, reporter)?;
    errors.append(&mut layout.errors);
    let mut link = Link { program, selection, tables, layout, error: None };
    link.error = Error::any(errors).and_then(|()| diagnostics::check_layout(link.linked(), reporter)).err();
    Ok(link)
}

pub fn write(link: &Link, destination: Destination) -> Result<Outputs> {
    info_span!("write").in_scope(|| super::write::write(link.linked(), destination))
}

/// Starts over whenever a symbol turns out too far away for a relaxed instruction, and needs a GOT slot.
fn lay_out<'a>(
    program: &Program<'a>,
    selection: &mut Selection<'a>,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<(SyntheticSections<'a>, Layout<'a>)> {
    let silent = Reporter::new(Style { silence_warnings: true, ..Style::default() });
    let mut reporter = reporter;
    loop {
        let tables = info_span!("tables")
            .in_scope(|| SyntheticSections::plan(program, selection, input_files, reporter))?;
        let layout = info_span!("layout").in_scope(|| layout::lay_out(program, selection, &tables))?;
        let mut far = relax::out_of_reach(Linked { program, selection, tables: &tables, layout: &layout });
        far.retain(|&symbol| program.router.keep_in_got(symbol));
        if far.is_empty() {
            return Ok((tables, layout));
        }
        selection.needs.add_got_slots(&far);
        reporter = &silent;
    }
}

/// Decides which sections, pieces and unwind records are in the output, and which come first. `errors`
/// gets those that need not stop the link before it has a map.
fn select<'a>(
    program: &Program<'a>,
    input_files: &mut Files,
    reporter: &Reporter,
    errors: &mut Vec<Error>,
) -> Result<Selection<'a>> {
    relax::keep_split_loads(program);
    let frames = info_span!("frames").in_scope(|| EhFrames::parse(program))?;
    let (live, mut needs) = info_span!("gc").in_scope(|| select::mark(program, &frames));
    if program.config.kind.is_relocatable() {
        relocatable::excuse_references(&mut needs);
    }
    diagnostics::warn_of_uses(program, &live, &needs, reporter);
    if let Err(error) = diagnostics::check_references(program, &needs, reporter) {
        let are_all_undefined =
            needs.results.bad_relocations.iter().all(|problem| problem.cause == Cause::Undefined);
        if program.config.reports.map.is_none() || !are_all_undefined {
            return Err(error);
        }
        errors.push(error);
    }
    let merged = info_span!("merge").in_scope(|| select::merge(program, &live, &needs))?;
    let mut folding =
        info_span!("icf").in_scope(|| select::fold(program, &frames, &live, &merged, reporter))?;
    if program.config.keeps_relocations() {
        relocatable::trim(program, &mut folding.present);
    }
    let order = info_span!("order").in_scope(|| select::order(program, &folding, input_files, reporter))?;
    let kept_frames =
        info_span!("unwind").in_scope(|| KeptEhFrames::choose(program, &frames, &folding.present));
    let sframe = SFrame::merge(program, &folding.present, reporter)?;
    Ok(Selection { frames, live, needs, merged, folding, order, kept_frames, sframe })
}
