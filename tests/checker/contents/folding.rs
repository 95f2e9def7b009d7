//! Folding may not make two addresses equal that a program can compare. That the folded sections are equal
//! is shown by following each one's bytes and relocations into the copy that stays.

use foldhash::{HashMap, HashSet};
use object::elf::*;

use super::{fate, sections};
use crate::bytes::{Cursor, signed_at, u32_at};
use crate::elf::{SHT_LLVM_ADDRSIG, Section};
use crate::link::Link;
use crate::placement::{Fate, SectionId};
use crate::rela::Rela;
use crate::relocations::a64;
use crate::resolution::Definition;

pub fn check(link: &Link) {
    if link.map.folded.is_empty() {
        return;
    }
    let mode = link.arguments.value("icf").unwrap_or("none");
    require!(mode != "none", "sections were folded unasked");
    let significant = significant(link);
    let mut first_in_row: HashMap<usize, SectionId> = HashMap::default();
    for id in sections(link) {
        let section = link.section(id);
        let Some(row) = fate(link, id).row() else { continue };
        if let Fate::Folded(_) = fate(link, id) {
            let is_variable = section.has(SHF_WRITE) && !section.name.starts_with(".data.rel.ro");
            require!(!is_variable, "{} was folded, though it can be written", link.label(id));
        }
        let is_free = if section.has(SHF_EXECINSTR) {
            mode == "all"
        } else {
            link.arguments.has("ignore-data-address-equality")
        };
        if !is_free
            && section.size != 0
            && significant.contains(&id)
            && let Some(other) = first_in_row.insert(row, id)
        {
            complain!(
                "{} and {} were folded, though both addresses are taken",
                link.label(other),
                link.label(id)
            );
        }
    }
}

/// The sections whose addresses a program may look at.
fn significant(link: &Link) -> HashSet<SectionId> {
    let mut significant = HashSet::default();
    let mut add = |object: usize, symbol: usize| {
        if let Definition::Section(id, _) = link.target(object, symbol).definition {
            significant.insert(id);
        }
    };
    let mut self_addressing = Vec::new();
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for (index, symbol) in object.symbols.iter().enumerate() {
            if symbol.binding != STB_LOCAL
                && symbol.is_defined()
                && link.target(number, index).dynamic.is_some()
            {
                add(number, index);
            }
        }
        // A tool that renumbers symbols without knowing this table clears its link.
        if let Some(table) =
            object.sections.iter().find(|section| section.kind == SHT_LLVM_ADDRSIG && section.link != 0)
        {
            let mut cursor = Cursor { bytes: table.data, at: 0 };
            while cursor.at < table.data.len() {
                add(number, cursor.uleb() as usize);
            }
            continue;
        }
        for (index, section) in object.sections.iter().enumerate() {
            let is_table = matches!(section.name, ".eh_frame" | ".sframe")
                || section.name.starts_with(".gcc_except_table");
            if !section.has(SHF_ALLOC) || is_table || link.row((number, index)).is_none() {
                continue;
            }
            // A program cannot get at the addresses of the functions in a vtable.
            let is_vtable = !section.has(SHF_EXECINSTR)
                && ["._ZTV", "._ZTC"].iter().any(|mark| section.name.contains(mark));
            let is_virtual = |rela: &Rela| {
                let target = link.target(number, rela.symbol).definition;
                is_vtable
                    && matches!(target, Definition::Section(id, _) if link.section(id).has(SHF_EXECINSTR))
            };
            for rela in object.relocations[index]
                .iter()
                .filter(|rela| rela.kind != 0 && !is_call(link, section, rela) && !is_virtual(rela))
            {
                add(number, rela.symbol);
            }
            if section.has(SHF_EXECINSTR) && takes_own_address(link, section, &object.relocations[index]) {
                self_addressing.push((number, index));
            }
        }
    }
    significant.extend(self_addressing);
    significant
}

fn is_call(link: &Link, section: &Section, rela: &Rela) -> bool {
    if !link.output.is_x86_64() {
        return (R_AARCH64_TSTBR14..=R_AARCH64_CALL26).contains(&rela.kind);
    }
    let before = &section.data[..rela.offset as usize];
    let is_branch = match rela.kind {
        R_X86_64_PLT32 | R_X86_64_PC32 => matches!(before, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX => matches!(before, [.., 0xff, 0x15 | 0x25]),
        _ => false,
    };
    is_branch && section.has(SHF_EXECINSTR)
}

/// An assembler resolves a reference to the section's own start, and leaves no relocation.
fn takes_own_address(link: &Link, section: &Section, relocations: &[Rela]) -> bool {
    let code = section.data;
    let is_relocated = |at: usize| relocations.iter().any(|rela| rela.offset == at as u64);
    if link.output.is_x86_64() {
        let is_lea = |at: usize| code[at - 2] == 0x8d && code[at - 1] & 0xc7 == 5;
        (2..code.len().saturating_sub(3))
            .any(|at| is_lea(at) && signed_at(code, at, 4).wrapping_add(at as u64 + 4) == 0)
    } else {
        let is_adr =
            |at: usize| a64::is_adr(u32_at(code, at)) && a64::adr_target(u32_at(code, at), at as u64) == 0;
        (0..code.len().saturating_sub(3)).step_by(4).any(|at| is_adr(at) && !is_relocated(at))
    }
}
