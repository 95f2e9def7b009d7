//! `-Map`, in lld's columns, and `--print-memory-usage`.

use super::symbols;
use crate::base::par;
use crate::elf::debug;
use crate::elf::linked::{Linked, Member, RegionUse};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::Item;
use crate::script::ast::Content;

fn row(address: u64, load_address: u64, size: u64, alignment: u64, depth: usize, text: &str) -> String {
    format!(
        "{address:16x} {load_address:16x} {size:8x} {alignment:5} {:indent$}{text}\n",
        "",
        indent = 8 * depth
    )
}

pub fn map(linked: Linked) -> String {
    let Linked { program, layout, selection, .. } = linked;
    let defined = symbols::by_section(&program.symbols);
    let mut text =
        format!("{:>16} {:>16} {:>8} {:>5} Out     In      Symbol\n", "VMA", "LMA", "Size", "Align");
    for (id, output) in layout.written() {
        let header = &output.header;
        let placed = &program.placement.outputs[id];
        if debug::is_replaced(&program.config.output, placed.name) {
            continue;
        }
        let displacement = output.load_address.wrapping_sub(header.address);
        let row = |address: u64, size, alignment, depth, text: &str| {
            row(address, address.wrapping_add(displacement), size, alignment, depth, text)
        };
        let rows_of = |member: &Member| {
            let size = SyntheticSection::of(member.id)
                .map_or(member.size, |synthetic| layout.synthetic_size(synthetic));
            let mut rows = row(
                linked.address(member.id).start(),
                size,
                1 << member.alignment_log2,
                1,
                &program.label(member.id),
            );
            let sections = [member.id]
                .into_iter()
                .chain(selection.folding.twins_of(member.id).iter().map(|fold| fold.section));
            for symbol in sections
                .flat_map(|section| symbols::in_section(&defined, section))
                .map(|id| &program.symbols[id])
            {
                rows.extend(linked.location(symbol, 0).map(|address| {
                    row(address, linked.size_of(symbol), 1, 2, &program.spell(symbol.definition))
                }));
            }
            rows
        };
        text += &row(header.address, header.size, header.alignment, 0, &String::from_utf8_lossy(placed.name));
        for item in &placed.items {
            match *item {
                Item::Description(description) => {
                    text.extend(par::map(&layout.members[description].list, rows_of))
                }
                Item::Script(Content::Assign(assignment)) => {
                    let value = program
                        .symbols
                        .assigned
                        .get(assignment.symbol)
                        .map(|&index| layout.computed[index].value);
                    text.extend(value.map(|value| row(value, 0, 1, 2, &assignment.symbol.to_string())));
                }
                Item::Script(_) => {}
            }
        }
    }
    text
}

pub fn memory_usage(regions: &[RegionUse]) -> String {
    let size = |bytes: u64| {
        let units = [(30, "GB"), (20, "MB"), (10, "KB")];
        let (shift, unit) = units
            .into_iter()
            .find(|&(shift, _)| bytes != 0 && bytes.trailing_zeros() >= shift)
            .unwrap_or((0, "B"));
        format!("{} {unit}", bytes >> shift)
    };
    let mut text = "Memory region         Used Size  Region Size  %age Used\n".to_owned();
    for used in regions {
        let share = 100.0 * used.used() as f64 / used.length.max(1) as f64;
        text += &format!(
            "{:>16}: {:>13} {:>12} {share:9.2}%\n",
            used.region.name,
            size(used.used()),
            size(used.length)
        );
    }
    text
}
