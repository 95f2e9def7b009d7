//! The values of the symbols that the linker defines.

use object::elf;

use crate::elf::linked::{ComputedValue, Layout, OutputSection};
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::OutputId;
use crate::elf::program::Program;
use crate::elf::symbol::Marker;

pub(super) fn place<'a>(program: &Program<'a>, layout: &mut Layout<'a>) {
    let first = layout
        .written()
        .find(|(_, output)| output.takes_memory())
        .map_or(0, |(_, output)| output.header.address);
    let base = layout.header_address.unwrap_or(first);
    // Code may count from a synthetic section that has turned out empty.
    for synthetic in
        SyntheticSection::ALL.into_iter().filter(|&synthetic| synthetic != SyntheticSection::RelroPadding)
    {
        if layout.output_holding(&program.placement, synthetic).is_none() {
            layout.starts[synthetic.section()] = base;
        }
    }
    for (index, computed) in program.symbols.computed.iter().enumerate() {
        if let Some(marker) = computed.marker {
            let (value, output) = locate(program, layout, marker).unwrap_or((base, None));
            layout.computed[index] = ComputedValue { value, output, is_assigned: true, is_number: false };
        }
        if computed.kind == elf::STT_TLS {
            layout.computed[index].output = thread_local_output(layout, layout.computed[index].value);
        }
    }
}

/// The address alone would name another section: `.tbss` shares its addresses with what follows it.
fn thread_local_output(layout: &Layout, address: u64) -> Option<OutputId> {
    let mut outputs = layout.written().filter(|(_, output)| output.has(elf::SHF_TLS));
    let holder = outputs.clone().rfind(|(_, output)| output.header.address <= address);
    holder.or(outputs.next()).map(|(id, _)| id)
}

fn locate(program: &Program, layout: &Layout, marker: Marker) -> Option<(u64, Option<OutputId>)> {
    let written = |id: OutputId| Some(&layout.outputs[id]).filter(|output| output.index != 0);
    let end_of_last = |is_wanted: &dyn Fn(&OutputSection) -> bool| {
        let wanted = layout.written().filter(|(_, output)| output.takes_memory() && is_wanted(output));
        wanted.max_by_key(|(_, output)| output.end()).map(|(id, output)| (output.end(), Some(id)))
    };
    let is_small = |output: &OutputSection| !output.has(SHF_X86_64_LARGE as u32);
    match marker {
        Marker::FileHeader => None,
        Marker::Start(id) => written(id).map(|output| (output.header.address, Some(id))),
        Marker::Stop(id) => written(id).map(|output| (output.end(), Some(id))),
        Marker::SyntheticStart(synthetic) => Some((layout.starts[synthetic.section()], None)),
        Marker::SyntheticEnd(synthetic) => {
            Some((layout.address(synthetic.section()).at(layout.synthetic_size(synthetic)), None))
        }
        Marker::TextEnd => end_of_last(&|output| output.has(elf::SHF_EXECINSTR) && is_small(output)),
        Marker::DataEnd => end_of_last(&|output| output.is_in_file() && is_small(output)),
        Marker::End => end_of_last(&|_| true),
        Marker::ZeroStart => {
            let zeros = program
                .placement
                .by_name
                .get(&b".bss"[..])
                .and_then(|&id| locate(program, layout, Marker::Start(id)));
            let start = zeros.or_else(|| locate(program, layout, Marker::DataEnd))?;
            // An empty `.bss` may lie past every segment, and code clears from here up to `_end`.
            let end = locate(program, layout, Marker::End).filter(|end| end.0 < start.0);
            Some(end.unwrap_or(start))
        }
        // Offsets from it have been turned into offsets from the thread pointer.
        Marker::ThreadBase
            if !program.config.kind.is_shared() && program.arch.info().relaxes_local_dynamic =>
        {
            Some((layout.thread.pointer, None))
        }
        Marker::ThreadBase => Some((layout.thread.start, None)),
    }
}
