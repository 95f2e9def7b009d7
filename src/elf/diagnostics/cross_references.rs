//! `NOCROSSREFS`: output sections that are never in memory together, such as overlays, must not use each other.

use super::place::Places;
use crate::base::diag::{Error, Result};
use crate::base::text::ByteSlice;
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::placement::OutputId;
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

/// A relocation that a rule forbids.
struct Offence {
    section: SectionId,
    offset: u64,
    symbol: SymbolId,
    from: OutputId,
    to: OutputId,
}

pub fn check(linked: Linked) -> Result<()> {
    let Linked { program, layout, .. } = linked;
    let name_of = |output: OutputId| program.placement.outputs[output].name.as_bstr();
    let mut offences = Vec::new();
    for rule in &program.scripts.no_cross_references {
        let targets = if rule.guards_first_only { &rule.sections[..1] } else { &rule.sections[..] };
        for (output, _) in layout.written().filter(|&(output, _)| rule.sections.contains(&name_of(output))) {
            let descriptions = program.placement.outputs[output].descriptions();
            for member in descriptions.flat_map(|description| &layout.members[description].list) {
                let section = &program.sections[member.id];
                let symbols = program.symbols.of(section.file);
                for relocation in section.relocations.iter().map(Relocation::from) {
                    if let Some(symbol) = symbols.get(relocation.symbol as usize)
                        && let Some(target) = output_holding(linked, symbol)
                        && name_of(target) != name_of(output)
                        && targets.contains(&name_of(target))
                    {
                        offences.push(Offence {
                            section: member.id,
                            offset: relocation.offset,
                            symbol: symbol.definition,
                            from: output,
                            to: target,
                        });
                    }
                }
            }
        }
    }
    let mut places = Places::new(program);
    program.config.common.reports.style.fail_on(&offences, |offence| {
        let from = name_of(offence.from);
        let to = name_of(offence.to);
        let symbol = program.spell(offence.symbol);
        Error::Relocation {
            cause: format!("NOCROSSREFS forbids the reference from {from} to {symbol} in {to}"),
            place: Box::new(places.of_offset(offence.section, offence.offset)),
            hint: String::new(),
        }
    })
}

fn output_holding(Linked { program, layout, .. }: Linked, symbol: &Symbol) -> Option<OutputId> {
    if symbol.has_any(SymbolFlags::COMPUTED) && !symbol.has_any(SymbolFlags::ABSOLUTE) {
        return layout.computed[symbol.computed_index()].output;
    }
    Some(program.placement.output_of(symbol.section()?))
}
