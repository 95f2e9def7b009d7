//! The phases of a link. Each borrows the results of those before it, and returns a new one.

use tracing::info_span;

use super::layout::{self, Layout};
use super::load;
use super::options::Config;
use super::program::Program;
use super::select::{self, Cause, Selection};
use super::symbol::SymbolLists;
use super::synthetic::SyntheticSections;
use super::unwind::{EhFrames, KeptEhFrames, SFrame};
use super::{Linked, diagnostics, lto, relax, relocatable};
use crate::base::diag::{Error, Result};
use crate::base::reporter::{Reporter, Style};
use crate::input::Files;

pub struct Failure {
    pub error: Box<Error>,
    /// If the link got as far as a layout, which a map can show.
    pub linked: Option<Linked<'static>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error: Box::new(error), linked: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}

/// Decides every byte of the output, and writes none.
pub fn link(
    config: &'static Config,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Linked<'static>, Failure> {
    let inputs = forever(info_span!("load").in_scope(|| load::load(config, input_files))?);
    let mut lists = SymbolLists::read(config, input_files)?;
    let mut program = Program::resolve(config, &inputs.list, &inputs.commands, &lists);
    if lto::is_wanted(config, &program) {
        let compiled =
            info_span!("lto").in_scope(|| lto::compile(config, inputs, &mut lists, input_files, reporter))?;
        program = Program::resolve(config, &compiled, &inputs.commands, &lists);
    }
    let program = forever(program?);
    lto::check_none_is_left(program)?;
    info_span!("check").in_scope(|| diagnostics::check_resolution(program, reporter))?;
    let mut errors = Vec::new();
    let mut selection = select(program, input_files, reporter, &mut errors)?;
    let (tables, mut layout) = lay_out(program, &mut selection, input_files, reporter)?;
    errors.append(&mut layout.errors);
    let linked =
        Linked { program, selection: forever(selection), tables: forever(tables), layout: forever(layout) };
    match Error::any(errors).and_then(|()| diagnostics::check_layout(linked, reporter)) {
        Ok(()) => Ok(linked),
        Err(error) => Err(Failure { error: Box::new(error), linked: Some(linked) }),
    }
}

/// Starts over whenever a symbol turns out too far away for a relaxed instruction, and needs a GOT slot.
fn lay_out(
    program: &Program,
    selection: &mut Selection,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<(SyntheticSections, Layout)> {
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
fn select(
    program: &Program,
    input_files: &mut Files,
    reporter: &Reporter,
    errors: &mut Vec<Error>,
) -> Result<Selection> {
    relax::keep_split_loads(program);
    let frames = info_span!("frames").in_scope(|| EhFrames::parse(program))?;
    let (live, mut needs) = info_span!("gc").in_scope(|| select::mark(program, &frames));
    if program.config.output.relocatable {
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

/// The process ends soon after the link, and the kernel frees all at once.
fn forever<T>(result: T) -> &'static T {
    Box::leak(Box::new(result))
}
