//! With `-r` and `--emit-relocs`, each relocation of an input is stated again in the output's terms.

use foldhash::HashMap;
use object::elf::*;

use super::Piece;
use crate::link::Link;
use crate::rela::{self, Rela};
use crate::resolution::{Definition, Target};
use crate::versions;

pub struct Restated {
    is_wanted: bool,
    /// By output section and by address.
    pub at: HashMap<(usize, u64), Vec<Rela>>,
}

impl Restated {
    pub fn new(link: &Link) -> Self {
        let output = &link.output;
        let mut at: HashMap<(usize, u64), Vec<Rela>> = HashMap::default();
        for table in output.sections.iter().filter(|table| rela::is_table(table) && !table.has(SHF_ALLOC)) {
            let base = if link.is_relocatable() { output.sections[table.info].address } else { 0 };
            for rela in rela::read(output, table) {
                at.entry((table.info, base + rela.offset)).or_default().push(rela);
            }
        }
        Self { is_wanted: link.is_relocatable() || link.arguments.has("q emit-relocs"), at }
    }

    pub fn check(&self, link: &Link, piece: &Piece, relocations: &[Rela]) {
        if !self.is_wanted {
            return;
        }
        for rela in relocations.iter().filter(|rela| rela.kind != 0) {
            let target = link.target(piece.id.0, rela.symbol);
            let found = self.at.get(&(piece.output, piece.address + rela.offset));
            let is_same =
                |new: &Rela| new.kind == rela.kind && names_the_same(link, new, &target, rela.addend);
            let is_gone = match target.definition {
                Definition::Section(id, _) => {
                    link.row(id).is_none() || link.locations(&target, rela.addend).is_empty()
                }
                _ => false,
            };
            require!(
                found.is_some_and(|found| found.iter().any(is_same)) || (is_gone && may_dangle(link, piece)),
                "{}+{:#x}: the relocation against {} is {}",
                link.label(piece.id),
                piece.range.start as u64 + rela.offset,
                super::describe(link, &target),
                if found.is_some() { "restated wrongly" } else { "not restated" }
            );
        }
    }
}

/// These sections describe code, and outlive it.
fn may_dangle(link: &Link, piece: &Piece) -> bool {
    let section = link.section(piece.id);
    !section.has(SHF_ALLOC) || matches!(section.name, ".eh_frame" | ".sframe" | ".gcc_except_table")
}

fn names_the_same(link: &Link, new: &Rela, target: &Target, addend: u64) -> bool {
    let Some(symbol) = link.output.symbols.get(new.symbol) else { return false };
    let is_global = target.symbol.binding != STB_LOCAL;
    if is_global && link.is_relocatable() {
        return symbol.name.replace("@@", "@") == target.symbol.name.replace("@@", "@")
            && new.addend == addend;
    }
    if is_global && versions::split(symbol.name).0 == versions::split(target.symbol.name).0 {
        return new.addend == addend;
    }
    if let Definition::Section(id, _) = target.definition
        && link.row(id).map(|row| link.placement.header(row)) != symbol.section
    {
        return false;
    }
    link.locations(target, addend).contains(&address_of(link, new))
}

/// S + A of a relocation in the output.
pub fn address_of(link: &Link, rela: &Rela) -> u64 {
    let symbol = &link.output.symbols[rela.symbol];
    let base = match symbol.section {
        Some(section) if link.is_relocatable() => link.output.sections[section].address,
        Some(_) if symbol.kind == STT_TLS => link.image.tls_start,
        _ => 0,
    };
    base.wrapping_add(symbol.value).wrapping_add(rela.addend)
}
