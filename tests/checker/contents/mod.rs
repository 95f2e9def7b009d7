//! Nothing is lost: each input section is in the output with its bytes, or has a reason not to be.

mod folding;
mod libraries;
mod omissions;
mod properties;
mod symbols;
mod unwind;

use object::elf::*;

use crate::link::Link;
use crate::map::InputRow;
use crate::placement::{Fate, SectionId, is_mergeable, pieces_of};
use crate::relocations::{Piece, Relocations};
use crate::report;

pub fn check(link: &Link) {
    report::part("contents");
    rows(link);
    omissions::check(link);
    folding::check(link);
    for id in sections(link) {
        if let Some(row) = link.row(id) {
            placement(link, id, row);
        }
    }
    report::part("relocations");
    let mut relocations = Relocations::new(link);
    let mut count = 0;
    for id in sections(link) {
        if let Some(row) = link.row(id) {
            bytes(&mut relocations, id, row);
            count += 1;
        }
    }
    unwind::check(&mut relocations);
    relocations.check_strays();
    report::note(&format!("followed {count} sections and {} relocations", relocations.count));
    report::part("symbols");
    symbols::check(link);
    libraries::check(link);
    properties::check(link);
}

fn sections(link: &Link) -> impl Iterator<Item = SectionId> {
    let objects = link.inputs.objects.iter().enumerate();
    objects.flat_map(|(number, object)| (1..object.sections.len()).map(move |index| (number, index)))
}

fn fate(link: &Link, (object, index): SectionId) -> Fate {
    link.placement.fates[object][index]
}

fn rows(link: &Link) {
    let mut rows: Vec<&InputRow> = link.map.inputs.iter().filter(|row| row.size != 0).collect();
    rows.sort_by_key(|row| (row.output, row.address));
    for pair in rows.windows(2).filter(|pair| pair[0].output == pair[1].output) {
        require!(
            pair[0].address + pair[0].size <= pair[1].address,
            "{} and {} overlap",
            pair[0].label,
            pair[1].label
        );
    }
    for row in rows {
        let section = link.output_section(row);
        let is_inside =
            row.address >= section.address && row.address - section.address + row.size <= section.size;
        require!(is_inside || section.has(SHF_COMPRESSED), "{} lies outside {}", row.label, section.name);
    }
}

fn placement(link: &Link, id: SectionId, row: &InputRow) {
    let input = link.section(id);
    let output = link.output_section(row);
    let label = || link.label(id);
    let is_rebuilt =
        is_mergeable(&link.inputs.objects[id.0], id.1) || matches!(input.name, ".eh_frame" | ".sframe");
    if !is_rebuilt {
        require!(
            row.size == input.size,
            "{} has {} bytes in the output, not {}",
            label(),
            row.size,
            input.size
        );
        let is_aligned = row.address.is_multiple_of(input.align.max(1));
        let stays_aligned = !link.is_relocatable() || output.align >= input.align;
        require!((is_aligned && stays_aligned) || link.scripts.has("SUBALIGN"), "{} is not aligned", label());
    }
    let is_retyped = ["READONLY", "COPY", "INFO", "DSECT"].iter().any(|word| link.scripts.has(word));
    let flags = input.flags & u64::from(SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR | SHF_TLS);
    // Unwind tables are written once, by the linker.
    let is_kept = output.flags & flags == flags || input.size == 0 || is_retyped || input.name == ".eh_frame";
    require!(is_kept, "{} has lost flags in {}", label(), output.name);
}

fn bytes(relocations: &mut Relocations, id: SectionId, row: &InputRow) {
    let link = relocations.link;
    let input = link.section(id);
    let output = link.placement.header(row);
    let length = input.data.len();
    if input.name == ".eh_frame" || input.name == ".sframe" {
        // Their records are followed one by one.
    } else if link.output_section(row).kind == SHT_NOBITS {
        let is_zero = input.data.iter().all(|&byte| byte == 0)
            && link.inputs.objects[id.0].relocations[id.1].is_empty();
        require!(is_zero || link.scripts.has("NOLOAD"), "{} has lost its bytes", link.label(id));
    } else if input.kind == SHT_NOBITS {
        require!(
            link.placement.bytes(row, &link.output).iter().all(|&byte| byte == 0),
            "{} is not zero",
            link.label(id)
        );
    } else if is_mergeable(&link.inputs.objects[id.0], id.1) {
        pieces(link, id, row);
    } else if link.is_reversed(id) {
        for start in (0..length).step_by(8) {
            let address = row.address + (length - 8 - start) as u64;
            relocations.check(&Piece { id, range: start..start + 8, output, address });
        }
    } else {
        relocations.check(&Piece { id, range: 0..length, output, address: row.address });
    }
}

fn pieces(link: &Link, id: SectionId, row: &InputRow) {
    let input = link.section(id);
    // A piece that live code refers to is missed where the reference is followed.
    let may_be_collected = input.has(SHF_ALLOC) && link.arguments.is_on("gc-sections", "no-gc-sections");
    for (offset, piece) in pieces_of(input, input.data) {
        let copies = link.placement.copies(row, piece);
        let align = 1 << (input.align.max(1) | offset as u64).trailing_zeros();
        let is_padding = input.has(SHF_STRINGS) && piece.iter().all(|&byte| byte == 0);
        let is_there = copies.iter().any(|copy| copy.is_multiple_of(align) || is_padding);
        require!(
            is_there || may_be_collected,
            "{}+{offset:#x} is not in the output, aligned to {align}",
            link.label(id)
        );
    }
}
