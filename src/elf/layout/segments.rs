//! The program headers: those that the sections call for, unless a script lists its own.

use object::elf::*;

use super::extents::{loaded, of_headers, spanning};
use super::{LayoutInputs, listed, loads};
use crate::base::diag::Result;
use crate::elf::linked::{Layout, OutputSection, Segment, TlsBlock};
use crate::elf::model::format::align_up;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Config;
use crate::elf::placement::{Placement, Step};
use crate::elf::program::Program;
use crate::elf::scripts::Scripts;

/// Seldom too low, so that one pass is enough. A script's addresses may depend on the exact count.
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
    let outputs = steps
        .iter()
        .filter_map(|step| if let Step::Output(id) = *step { Some(&layout.outputs[id]) } else { None });
    let outputs: Vec<&OutputSection> =
        outputs.filter(|output| output.is_allocated() && !output.is_empty).collect();
    let runs_of = |key: &dyn Fn(&OutputSection) -> Option<u64>| {
        outputs.chunk_by(|a, b| key(a) == key(b)).filter(|run| key(run[0]).is_some()).count()
    };
    let of_synthetic_sections = SYNTHETIC_SEGMENTS
        .iter()
        .filter(|(_, synthetic)| layout.output_holding(placement, *synthetic).is_some())
        .count();
    let loads =
        runs_of(&|output| Some(u64::from(output.permissions(config)) << 1 | u64::from(output.is_relro)));
    let notes = runs_of(&|output| (output.header.kind == SHT_NOTE).then_some(output.header.alignment));
    // PT_PHDR and PT_GNU_STACK are always there.
    2 + of_synthetic_sections
        + loads
        + notes
        + runs_of(&|output| output.has(SHF_TLS).then_some(0))
        + runs_of(&|output| output.is_relro.then_some(0))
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
        return loads::assign_offsets(program, layout, &mut []);
    }
    if let Some(block) =
        spanning(PT_TLS, layout.written().map(|(_, output)| output).filter(|output| output.has(SHF_TLS)))
    {
        let pointer = program
            .arch
            .thread_pointer(block.address..block.address.wrapping_add(block.memory_size), block.alignment);
        layout.thread = TlsBlock { start: block.address, pointer };
    }
    if program.is_flat_binary() {
        return loads::assign_flat_offsets(&program.placement, layout);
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
    loads::assign_offsets(program, layout, &mut loads)?;
    let mut loads: Vec<Segment> = loads.iter().map(|load| loaded(layout, load)).collect();
    loads.sort_by_key(|load| load.address);
    let relro = relro(program, layout, &loads);

    let allocated = || layout.written().map(|(_, output)| output).filter(|output| output.is_allocated());
    let [interpreter, others @ ..] =
        SYNTHETIC_SEGMENTS.map(|(kind, synthetic)| of_synthetic(&program.placement, layout, kind, synthetic));
    // A library that can also be run, as libc.so.6 can, brings its own interpreter.
    let interpreter = interpreter.or_else(|| {
        let (_, output) =
            layout.written().find(|&(id, _)| program.placement.outputs[id].name == b".interp")?;
        spanning(PT_INTERP, [output].into_iter())
            .filter(|segment| output.is_allocated() && segment.file_size > 0)
    });
    let mut segments: Vec<Segment> = layout
        .header_address
        .map(|_| of_headers(layout))
        .into_iter()
        .chain(interpreter)
        .chain(loads)
        .collect();
    segments.extend(
        spanning(PT_TLS, allocated().filter(|output| output.has(SHF_TLS)))
            .map(|block| Segment { flags: PF_R, ..block }),
    );
    segments.extend(others.into_iter().flatten().chain(relro));
    let options = &program.config.layout;
    let flags = PF_R | PF_W | if program.has_executable_stack() { PF_X } else { 0 };
    segments.push(Segment {
        kind: PT_GNU_STACK,
        flags,
        memory_size: options.stack_size,
        ..Segment::default()
    });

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
    // It protects only whole pages, which are as large as the kernel likes. But it fails on pages that are not mapped.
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
