//! The program headers: those that the sections call for, unless a script lists its own.

use object::elf::*;

use super::extents::{loaded, of_headers, spanning};
use super::{LayoutInputs, listed, loads, offsets};
use crate::base::diag::Result;
use crate::elf::linked::{Layout, OutputSection, Segment, TlsBlock};
use crate::elf::model::format::align_up;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{Placement, Step};
use crate::elf::program::Program;
use crate::elf::scripts::Scripts;

/// How many program headers to keep room for. The estimate is seldom too low, so that one pass is enough. A script's
/// addresses may depend on the exact count, so under a script the room starts at zero.
pub(super) fn estimate_count(
    config: &Config,
    placement: &Placement,
    scripts: &Scripts,
    layout: &Layout,
    steps: &[Step],
) -> usize {
    if scripts.has_layout || !config.duties().makes_image {
        return 0;
    }
    let mut outputs: Vec<&OutputSection> = Vec::new();
    for step in steps {
        if let Step::Output(id) = *step {
            outputs.push(&layout.outputs[id]);
        }
    }
    outputs.retain(|output| output.is_allocated() && !output.is_empty);
    let count_runs = |is_wanted: fn(&OutputSection) -> bool| {
        outputs.chunk_by(|a, b| is_wanted(a) == is_wanted(b)).filter(|run| is_wanted(run[0])).count()
    };
    let is_note = |output: &OutputSection| output.header.kind == SHT_NOTE;
    let is_present = |synthetic| layout.output_holding(placement, synthetic).is_some();

    let synthetic = SYNTHETIC_SEGMENTS.iter().filter(|&&(_, synthetic)| is_present(synthetic)).count();
    let loads = outputs
        .chunk_by(|a, b| a.permissions(config) == b.permissions(config) && a.is_relro == b.is_relro)
        .count();
    let notes = outputs
        .chunk_by(|a, b| is_note(a) == is_note(b) && a.header.alignment == b.header.alignment)
        .filter(|run| is_note(run[0]))
        .count();
    let thread_local = count_runs(|output| output.has(SHF_TLS));
    let relro = count_runs(|output| output.is_relro);
    // PT_PHDR and PT_GNU_STACK are always there.
    2 + synthetic + loads + notes + thread_local + relro
}

const SYNTHETIC_SEGMENTS: [(u32, SyntheticSection); 5] = [
    (PT_INTERP, SyntheticSection::Interpreter),
    (PT_DYNAMIC, SyntheticSection::Dynamic),
    (PT_GNU_EH_FRAME, SyntheticSection::EhFrameHdr),
    (PT_GNU_PROPERTY, SyntheticSection::Properties),
    (PT_GNU_SFRAME, SyntheticSection::SFrame),
];

pub(super) fn build<'a>(inputs: LayoutInputs<'_, 'a>, layout: &mut Layout<'a>) -> Result<()> {
    let program = inputs.program;
    if !program.config.duties().makes_image {
        return offsets::assign(program, layout, &mut []);
    }
    let thread_locals = layout.written().map(|(_, output)| output).filter(|output| output.has(SHF_TLS));
    if let Some(block) = spanning(PT_TLS, thread_locals) {
        let end = block.address.wrapping_add(block.memory_size);
        let pointer = program.arch.thread_pointer(block.address..end, block.alignment);
        layout.tls = TlsBlock { start: block.address, pointer };
    }
    if program.is_flat_binary() {
        return offsets::assign_flat(&program.placement, layout);
    }
    layout.segments = match program.scripts.program_headers {
        Some(headers) => listed::segments(inputs, layout, headers)?,
        None => as_needed(program, layout)?,
    };
    Ok(())
}

fn as_needed<'a>(program: &Program<'a>, layout: &mut Layout<'a>) -> Result<Vec<Segment>> {
    layout.header_address = loads::header_address(program, layout, layout.is_relocated_at_start(program));
    let mut loads = loads::infer(program, layout);
    offsets::assign(program, layout, &mut loads)?;
    let mut loads: Vec<Segment> = loads.iter().map(|load| loaded(layout, load)).collect();
    loads.sort_by_key(|load| load.address);
    let relro = relro(program, layout, &loads);

    let allocated = || layout.written().map(|(_, output)| output).filter(|output| output.is_allocated());
    let [interpreter, others @ ..] =
        SYNTHETIC_SEGMENTS.map(|(kind, synthetic)| of_synthetic(&program.placement, layout, kind, synthetic));
    let mut segments = Vec::new();
    if layout.header_address.is_some() {
        segments.push(of_headers(layout));
    }
    if let Some(interpreter) = interpreter.or_else(|| own_interpreter(&program.placement, layout)) {
        segments.push(interpreter);
    }
    segments.extend(loads);
    if let Some(block) = spanning(PT_TLS, allocated().filter(|output| output.has(SHF_TLS))) {
        segments.push(Segment { flags: PF_R, ..block });
    }
    segments.extend(others.into_iter().flatten());
    if let Some(relro) = relro {
        segments.push(relro);
    }
    segments.push(stack(program));

    // A reader steps from note to note, by the segment's alignment.
    let notes: Vec<&OutputSection> =
        allocated().filter(|output| output.header.kind == SHT_NOTE && output.header.size > 0).collect();
    let runs = notes.chunk_by(|a, b| {
        a.header.alignment == b.header.alignment && align_up(a.end(), b.header.alignment) == b.header.address
    });
    segments.extend(runs.filter_map(|run| spanning(PT_NOTE, run.iter().copied())));

    // There may be room for more headers than there are.
    let size = segments.len() as u64 * layout.class.program_header_size();
    if let Some(phdr) = segments.first_mut().filter(|first| first.kind == PT_PHDR) {
        phdr.file_size = size;
        phdr.memory_size = size;
    }
    Ok(segments)
}

/// A library that can also be run, as libc.so.6 can, brings its own `.interp`.
fn own_interpreter(placement: &Placement, layout: &Layout) -> Option<Segment> {
    let (_, output) = layout.written().find(|&(id, _)| placement.outputs[id].name == b".interp")?;
    if !output.is_allocated() {
        return None;
    }
    spanning(PT_INTERP, [output].into_iter()).filter(|segment| segment.file_size > 0)
}

fn stack(program: &Program) -> Segment {
    let mut flags = PF_R | PF_W;
    if program.has_executable_stack() {
        flags |= PF_X;
    }
    Segment { kind: PT_GNU_STACK, flags, memory_size: program.config.layout.stack_size, ..Segment::default() }
}

/// A segment that covers just one synthetic section, even if that shares its output section.
fn of_synthetic(
    placement: &Placement,
    layout: &Layout,
    kind: u32,
    synthetic: SyntheticSection,
) -> Option<Segment> {
    let whole = spanning(kind, layout.output_holding(placement, synthetic).into_iter())?;
    let address = layout.starts[synthetic.section()];
    let size = layout.synthetic_size(synthetic);
    let within = address.wrapping_sub(whole.address);
    let offset = whole.offset.wrapping_add(within);
    let load_address = whole.load_address.wrapping_add(within);
    Some(Segment { offset, address, load_address, file_size: size, memory_size: size, ..whole })
}

/// The loader protects one range, and rounds both of its ends down to pages. So where a script scatters the
/// sections, this is their largest run, less a first page that it shares with code or variables.
fn relro(program: &Program, layout: &Layout, loads: &[Segment]) -> Option<Segment> {
    let outputs: Vec<&OutputSection> =
        layout.written().map(|(_, output)| output).filter(|output| output.takes_memory()).collect();
    let page = program.max_page_size();
    let runs = outputs.chunk_by(|a, b| {
        a.is_relro
            && b.is_relro
            && b.header.address.wrapping_sub(align_up(a.end(), b.header.alignment)) < page
    });
    let candidates =
        runs.filter(|run| run[0].is_relro).filter_map(|run| spanning(PT_GNU_RELRO, run.iter().copied()));
    let mut segment = candidates.max_by_key(|candidate| candidate.memory_size)?;

    let others = || outputs.iter().filter(|output| !output.is_relro);
    let meets =
        |output: &OutputSection, start: u64, end: u64| output.header.address < end && start < output.end();
    let end = segment.address.wrapping_add(segment.memory_size);
    let first_page = segment.address & !(page - 1);
    if others().any(|other| other.has(SHF_WRITE | SHF_EXECINSTR) && meets(other, first_page, segment.address))
    {
        let skipped = page - segment.address % page;
        if skipped >= segment.file_size {
            return None;
        }
        segment.address += skipped;
        segment.load_address = segment.load_address.wrapping_add(skipped);
        segment.offset += skipped;
        segment.file_size -= skipped;
        segment.memory_size -= skipped;
    }
    // The loader protects only whole pages, which are as large as the kernel likes. But it fails on pages that are not
    // mapped.
    let mut rounded = align_up(end, page);
    let is_mapped =
        loads.iter().any(|load| load.address < end && rounded.wrapping_sub(load.address) <= load.memory_size);
    if !is_mapped || others().any(|other| meets(other, end, rounded)) {
        rounded = align_up(end, program.common_page_size());
    }
    if !others().any(|other| meets(other, end, rounded)) {
        segment.memory_size = rounded.wrapping_sub(segment.address);
    }
    Some(Segment { flags: PF_R, alignment: 1, ..segment })
}
