//! `-Map` and `/lldmap`, in lld's columns: each input section with its symbols. Addresses are RVAs.

use crate::base::par;
use crate::coff::linked::{Linked, NamedSymbol, in_section};
use crate::passes::graph::SectionId;

// These are the depths at which the three kinds of row are indented.
const OUTPUT: usize = 0;
const INPUT: usize = 1;
const SYMBOL: usize = 2;

fn row(address: u32, size: u32, alignment: u32, depth: usize, text: &str) -> String {
    format!("{address:08x} {size:08x} {alignment:5} {:indent$}{text}\n", "", indent = 8 * depth)
}

pub fn map(linked: &Linked) -> String {
    let Linked { program, layout, .. } = linked;
    let symbols = linked.symbols();
    let mut text = "Address  Size     Align Out     In      Symbol\n".to_owned();
    for output in &layout.outputs {
        let alignment = program.config.image.section_alignment;
        text += &row(output.address, output.size, alignment, OUTPUT, &output.name.to_string());
        text.extend(par::map(&output.members, |&id| section_rows(linked, &symbols, id)));
    }
    text
}

/// An input section, its symbols, and those of the sections that were folded into it.
fn section_rows(
    Linked { program, selection, layout, .. }: &Linked,
    symbols: &[NamedSymbol],
    id: SectionId,
) -> String {
    let section = &program.sections[id];
    let mut rows =
        row(layout.addresses[id], section.size, 1 << section.alignment_log2, INPUT, &program.label(id));
    for owner in std::iter::once(id).chain(selection.twins_of(id)) {
        for symbol in in_section(symbols, owner) {
            let address = layout.address(symbol.location).unwrap_or(0);
            rows += &row(address, 0, 0, SYMBOL, &program.config.spell(symbol.name));
        }
    }
    rows
}
