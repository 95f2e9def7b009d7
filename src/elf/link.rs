//! The phases of a link. Each borrows the results of those before it, and returns a new one.

use tracing::info_span;

use super::graph::{self, Selection};
use super::synth::Tables;
use super::unwind::{Frames, KeptFrames};
use super::{Linked, Program, layout, lto, relocatable, report};
use crate::config::Config;
use crate::diag::{Error, Reporter, Result};
use crate::input::{self, Files};

/// Decides every byte of the output, and writes none.
pub fn link(config: &'static Config, door: &mut Files, reporter: &Reporter) -> Result<Linked<'static>> {
    let inputs = forever(info_span!("load").in_scope(|| input::load(config, door))?);
    let mut program = Program::resolve(config, &inputs.list, &inputs.commands, door);
    if lto::is_wanted(config, &program) {
        let compiled = info_span!("lto").in_scope(|| lto::compile(config, inputs, door, reporter))?;
        program = Program::resolve(config, &compiled, &inputs.commands, door);
    }
    let program = forever(program?);
    lto::check_none_is_left(program)?;
    info_span!("check").in_scope(|| report::check_resolution(program, reporter))?;
    let selection = forever(select(program, door, reporter)?);
    let tables = forever(info_span!("tables").in_scope(|| Tables::plan(program, selection, door, reporter))?);
    let mut layout = info_span!("layout").in_scope(|| layout::lay_out(program, selection, tables))?;
    Error::any(std::mem::take(&mut layout.errors))?;
    let layout = forever(layout);
    let linked = Linked { program, selection, tables, layout };
    report::check_layout(linked, reporter)?;
    Ok(linked)
}

/// Decides which sections, pieces and unwind records are in the output, and which come first.
fn select(program: &Program, door: &mut Files, reporter: &Reporter) -> Result<Selection> {
    let frames = info_span!("frames").in_scope(|| Frames::parse(program))?;
    let (live, mut needs) = info_span!("gc").in_scope(|| graph::mark(program, &frames));
    if program.config.output.relocatable {
        relocatable::excuse_references(&mut needs);
    }
    report::check_references(program, &needs, reporter)?;
    let merged = info_span!("merge").in_scope(|| graph::merge(program, &live, &needs))?;
    let mut folding =
        info_span!("icf").in_scope(|| graph::fold(program, &frames, &live, &merged, reporter))?;
    if program.config.keeps_relocations() {
        relocatable::trim(program, &mut folding.present);
    }
    let order = info_span!("order").in_scope(|| graph::order(program, &folding, door, reporter))?;
    let kept_frames =
        info_span!("unwind").in_scope(|| KeptFrames::choose(program, &frames, &folding.present));
    Ok(Selection { frames, live, needs, merged, folding, order, kept_frames })
}

/// The process ends soon after the link, and the kernel frees all at once.
fn forever<T>(result: T) -> &'static T {
    Box::leak(Box::new(result))
}
