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
    for synthetic in SyntheticSection::ALL {
        let is_left_out = layout.output_holding(&program.placement, synthetic).is_none();
        if is_left_out && synthetic != SyntheticSection::RelroPadding {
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

/// A marker's value, and its section. `None` if it falls back to the start of the image.
fn locate(program: &Program, layout: &Layout, marker: Marker) -> Option<(u64, Option<OutputId>)> {
    let end_of_last = |is_wanted: &dyn Fn(&OutputSection) -> bool| {
        let wanted = layout.written().filter(|(_, output)| output.takes_memory() && is_wanted(output));
        wanted.max_by_key(|(_, output)| output.end()).map(|(id, output)| (output.end(), Some(id)))
    };
    let is_small = |output: &OutputSection| !output.has(SHF_X86_64_LARGE as u32);
    match marker {
        Marker::FileHeader => None,
        // A section that is not written has no bounds.
        Marker::Start(id) | Marker::Stop(id) if layout.outputs[id].index == 0 => None,
        Marker::Start(id) => Some((layout.outputs[id].header.address, Some(id))),
        Marker::Stop(id) => Some((layout.outputs[id].end(), Some(id))),
        Marker::SyntheticStart(synthetic) => Some((layout.starts[synthetic.section()], None)),
        Marker::SyntheticEnd(synthetic) => {
            Some((layout.address(synthetic.section()).at(layout.synthetic_size(synthetic)), None))
        }
        Marker::TextEnd => end_of_last(&|output| output.has(elf::SHF_EXECINSTR) && is_small(output)),
        Marker::DataEnd => end_of_last(&|output| output.is_in_file() && is_small(output)),
        Marker::End => end_of_last(&|_| true),
        Marker::BssStart => {
            let bss = program.placement.by_name.get(&b".bss"[..]);
            let bss_start = bss.and_then(|&id| locate(program, layout, Marker::Start(id)));
            let (start, section) = bss_start.or_else(|| locate(program, layout, Marker::DataEnd))?;
            // An empty `.bss` may lie past every segment, and code clears from here up to `_end`.
            match locate(program, layout, Marker::End) {
                Some((end, last_section)) if end < start => Some((end, last_section)),
                _ => Some((start, section)),
            }
        }
        Marker::TlsModuleBase => {
            // Relaxation has turned offsets from this symbol into offsets from the thread pointer.
            let is_relaxed = !program.config.kind.is_shared() && program.arch.info().relaxes_local_dynamic;
            let base = if is_relaxed { layout.tls.pointer } else { layout.tls.start };
            Some((base, None))
        }
    }
}
