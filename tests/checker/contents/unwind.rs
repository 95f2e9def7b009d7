//! The code that stays keeps its FDEs and their CIEs, and no other FDE stays.

use foldhash::{HashMap, HashSet};

use super::{fate, sections};
use crate::frames::{self, Record};
use crate::link::Link;
use crate::placement::{Fate, SectionId};
use crate::relocations::restated::address_of;
use crate::relocations::{Piece, Relocations};
use crate::resolution::Definition;

/// An FDE of the output.
#[derive(Clone, Copy)]
struct Fde {
    output: usize,
    address: u64,
    length: usize,
    cie: u64,
}

/// An address. In an object, it also takes an output section to tell one from another.
type Location = (Option<usize>, u64);

pub fn check(relocations: &mut Relocations) {
    let link = relocations.link;
    let fdes = output_fdes(relocations);
    let mut claimed = HashSet::default();
    let mut checked_cies = HashSet::default();
    for id in sections(link).filter(|&id| link.section(id).name == ".eh_frame") {
        if link.row(id).is_none() && is_discarded(link, id) {
            continue;
        }
        let data = link.section(id).data;
        let (records, _) = frames::records(data);
        let cies: HashMap<usize, &Record> =
            records.iter().map(|record| (record.range.start, record)).collect();
        for record in &records {
            let Some(cie) = record.cie else { continue };
            let Some((code, location)) = described(link, id, record) else { continue };
            let found = fdes.get(&location).map_or(&[][..], Vec::as_slice);
            // A function with no instructions needs no FDE, and has the address of the next one.
            if frames::is_empty(data, record) && !found.iter().any(|fde| is_alike(link, id, record, fde)) {
                continue;
            }
            if let Fate::Folded(_) = fate(link, code) {
                // Its handlers may lie elsewhere, but its frames are now unwound by the other's program.
                require!(
                    found.iter().any(|fde| is_alike(link, id, record, fde)),
                    "{} was folded with code that unwinds otherwise",
                    link.label(code)
                );

                continue;
            }

            let free = found.iter().rev().filter(|fde| !claimed.contains(&(fde.output, fde.address)));
            let Some(fde) = free.max_by_key(|fde| found.len() == 1 || is_alike(link, id, record, fde)) else {
                complain!("{} has lost its FDE", link.label(code));
                continue;
            };
            claimed.insert((fde.output, fde.address));
            // The length may grow by padding, and the pointer to the CIE changes.
            let body = |record: &Record| record.range.start + 8..record.range.end;
            relocations.check(&Piece {
                id,
                range: body(record),
                output: fde.output,
                address: fde.address + 8,
            });
            if checked_cies.insert((id, cie, fde.cie)) {
                relocations.check(&Piece {
                    id,
                    range: body(cies[&cie]),
                    output: fde.output,
                    address: fde.cie + 8,
                });
            }
        }
    }
    let is_made = |fde: &Fde| {
        let mut made = link.map.inputs.iter().filter(|row| row.label.starts_with('<'));
        made.any(|row| {
            link.placement.header(row) == fde.output && fde.address.wrapping_sub(row.address) < row.size
        })
    };
    for fde in fdes.values().flatten().filter(|fde| !claimed.contains(&(fde.output, fde.address))) {
        require!(is_made(fde), "the FDE at {:#x} describes no code of the inputs", fde.address);
    }
}

fn is_discarded(link: &Link, id: SectionId) -> bool {
    link.scripts.discards(link.inputs.objects[id.0].name, ".eh_frame")
        || link.arguments.value("orphan-handling") == Some("discard")
}

/// The section that an input's FDE describes, and where that code now lies.
fn described(link: &Link, id: SectionId, fde: &Record) -> Option<(SectionId, Location)> {
    let object = &link.inputs.objects[id.0];
    let all = &object.relocations[id.1];
    let rela = &all[all.binary_search_by_key(&(fde.range.start as u64 + 8), |rela| rela.offset).ok()?];
    let symbol = object.symbols[rela.symbol];
    let code = (id.0, symbol.section?);
    // The name may now stand for another definition, and the FDE is not about that one.
    if link.target(id.0, rela.symbol).definition != Definition::Section(code, symbol.value) {
        return None;
    }
    let row = link.row(code)?;
    let output = link.is_relocatable().then(|| link.placement.header(row));
    Some((code, (output, row.address.wrapping_add(symbol.value).wrapping_add(rela.addend))))
}

fn output_fdes(relocations: &Relocations) -> HashMap<Location, Vec<Fde>> {
    let link = relocations.link;
    let mut fdes: HashMap<Location, Vec<Fde>> = HashMap::default();
    for row in link.map.inputs.iter().filter(|row| row.label.ends_with(":(.eh_frame)")) {
        let output = link.placement.header(row);
        let section = &link.output.sections[output];
        let start = (row.address - section.address) as usize;
        for record in frames::records(link.placement.bytes(row, &link.output)).0 {
            let Some(cie) = record.cie.map(|cie| cie.wrapping_add(start)) else { continue };
            let record =
                Record { range: start + record.range.start..start + record.range.end, cie: Some(cie) };
            let address = section.address + record.range.start as u64;
            let location = if link.is_relocatable() {
                // An FDE whose relocation was dropped with its code is dead, and the next link removes it.
                let restated = relocations.restated.at.get(&(output, address + 8));
                let Some(rela) =
                    restated.and_then(|all| all.iter().find(|rela| rela.kind != 0 && rela.symbol != 0))
                else {
                    continue;
                };
                (link.output.symbols[rela.symbol].section, address_of(link, rela))
            } else {
                (None, frames::initial_location(section.data, section.address, &record))
            };
            let fde = Fde { output, address, length: record.range.len(), cie: section.address + cie as u64 };
            fdes.entry(location).or_default().push(fde);
        }
    }
    fdes
}

/// Whether the two are equal outside their pointers.
fn is_alike(link: &Link, id: SectionId, record: &Record, fde: &Fde) -> bool {
    let section = &link.output.sections[fde.output];
    let mut theirs = section.data[(fde.address - section.address) as usize..][..fde.length].to_vec();
    let mut ours = link.section(id).data[record.range.clone()].to_vec();
    ours.resize(ours.len().max(theirs.len()), 0);
    theirs.resize(ours.len(), 0);
    let all = &link.inputs.objects[id.0].relocations[id.1];
    let first = all.partition_point(|rela| rela.offset < record.range.start as u64);
    for rela in all[first..].iter().take_while(|rela| rela.offset < record.range.end as u64) {
        use object::elf::{R_AARCH64_ABS64, R_AARCH64_PREL64, R_X86_64_64, R_X86_64_PC64};
        let width = if matches!(rela.kind, R_X86_64_64 | R_X86_64_PC64 | R_AARCH64_ABS64 | R_AARCH64_PREL64) {
            8
        } else {
            4
        };
        let at = rela.offset as usize - record.range.start;
        theirs[at..at + width].copy_from_slice(&ours[at..at + width]);
    }
    ours[8..] == theirs[8..]
}
