//! `-Map`, in lld's columns, and `--print-memory-usage`.

use super::symbols::{self, Definition};
use crate::base::par;
use crate::elf::debug;
use crate::elf::linked::{Linked, Member, RegionUse};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::Item;
use crate::script::ast::Content;

/// The column in which a row has its name.
#[derive(Clone, Copy)]
enum Column {
    Output,
    Input,
    Symbol,
}

/// Formats the rows of one output section.
struct Rows<'a> {
    linked: Linked<'a>,
    definitions: &'a [Definition],
    /// The load address less the address.
    displacement: u64,
}

impl Rows<'_> {
    fn row(&self, address: u64, size: u64, alignment: u64, column: Column, name: &str) -> String {
        let load_address = address.wrapping_add(self.displacement);
        let indent = 8 * column as usize;
        format!("{address:16x} {load_address:16x} {size:8x} {alignment:5} {:indent$}{name}\n", "")
    }

    /// An input section, with its own symbols and those of the sections that were folded into it.
    fn of_member(&self, member: &Member) -> String {
        let linked = self.linked;
        let Linked { program, layout, selection, .. } = linked;
        let size = match SyntheticSection::of(member.id) {
            Some(synthetic) => layout.synthetic_size(synthetic),
            None => member.size,
        };
        let address = linked.address(member.id).start();
        let mut text =
            self.row(address, size, 1 << member.alignment_log2, Column::Input, &program.label(member.id));
        let twins = selection.folding.twins_of(member.id).iter().map(|fold| fold.section);
        for section in [member.id].into_iter().chain(twins) {
            for id in symbols::in_section(self.definitions, section) {
                let symbol = &program.symbols[id];
                if let Some(address) = linked.location(symbol, 0) {
                    let name = program.spell(symbol.definition);
                    text += &self.row(address, linked.size_of(symbol), 1, Column::Symbol, &name);
                }
            }
        }
        text
    }
}

pub fn map(linked: Linked) -> String {
    let Linked { program, layout, .. } = linked;
    let definitions = symbols::by_section(&program.symbols);
    let mut text =
        format!("{:>16} {:>16} {:>8} {:>5} Out     In      Symbol\n", "VMA", "LMA", "Size", "Align");
    for (id, output) in layout.written() {
        let header = &output.header;
        let placed = &program.placement.outputs[id];
        if debug::is_replaced(&program.config.output, placed.name) {
            continue;
        }
        let rows = Rows { linked, definitions: &definitions, displacement: output.displacement() };
        let name = String::from_utf8_lossy(placed.name);
        text += &rows.row(header.address, header.size, header.alignment, Column::Output, &name);
        for item in &placed.items {
            match *item {
                Item::Description(description) => {
                    text.extend(par::map(&layout.members[description].list, |member| rows.of_member(member)));
                }
                Item::Script(Content::Assign(assignment)) => {
                    if let Some(&index) = program.symbols.assigned.get(assignment.symbol) {
                        let value = layout.computed[index].value;
                        text += &rows.row(value, 0, 1, Column::Symbol, &assignment.symbol.to_string());
                    }
                }
                Item::Script(_) => {}
            }
        }
    }
    text
}

/// Uses the largest unit that divides the size.
fn spell_size(bytes: u64) -> String {
    for (shift, unit) in [(30, "GB"), (20, "MB"), (10, "KB")] {
        if bytes != 0 && bytes.trailing_zeros() >= shift {
            return format!("{} {unit}", bytes >> shift);
        }
    }
    format!("{bytes} B")
}

pub fn memory_usage(regions: &[RegionUse]) -> String {
    let mut text = "Memory region         Used Size  Region Size  %age Used\n".to_owned();
    for used in regions {
        let share = 100.0 * used.used() as f64 / used.length.max(1) as f64;
        text += &format!(
            "{:>16}: {:>13} {:>12} {share:9.2}%\n",
            used.region.name,
            spell_size(used.used()),
            spell_size(used.length)
        );
    }
    text
}
