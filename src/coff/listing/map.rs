//! `-Map` and `/lldmap`, in lld's columns: each input section with its symbols. Addresses are RVAs.

use crate::base::par;
use crate::coff::linked::{Linked, in_section};

fn row(address: u32, size: u32, alignment: u32, depth: usize, text: &str) -> String {
    format!("{address:08x} {size:08x} {alignment:5} {:indent$}{text}\n", "", indent = 8 * depth)
}

pub fn map(linked: &Linked) -> String {
    let Linked { program, selection, layout, .. } = linked;
    let symbols = linked.symbols();
    let mut text = "Address  Size     Align Out     In      Symbol\n".to_owned();
    for output in &layout.outputs {
        text += &row(
            output.address,
            output.size,
            program.config.image.section_alignment,
            0,
            &output.name.to_string(),
        );
        text.extend(par::map(&output.members, |&id| {
            let section = &program.sections[id];
            let mut rows =
                row(layout.addresses[id], section.size, 1 << section.alignment_log2, 1, &program.label(id));
            for symbol in
                [id].into_iter().chain(selection.twins_of(id)).flat_map(|id| in_section(&symbols, id))
            {
                rows += &row(
                    layout.address(symbol.location).unwrap_or(0),
                    0,
                    0,
                    2,
                    &program.config.spell(symbol.name),
                );
            }
            rows
        }));
    }
    text
}
