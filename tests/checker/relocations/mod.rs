//! Follows each relocation of an input into the output, and compares all the bytes between them.

pub mod a64;
mod aarch64;
mod aarch64_rewrites;
mod aarch64_types;
pub mod restated;
mod site;
mod stretched;
pub mod stubs;
mod tls;
mod x86_64;
mod x86_64_rewrites;

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use object::elf::*;

use self::site::Site;
use crate::link::Link;
use crate::placement::SectionId;
use crate::rela::Rela;
use crate::resolution::{Definition, Target};

/// A range of an input section, and where it went.
pub struct Piece {
    pub id: SectionId,
    pub range: Range<usize>,
    /// The index of an output section.
    pub output: usize,
    pub address: u64,
}

pub struct Relocations<'a> {
    pub link: &'a Link,
    pub restated: restated::Restated,
    /// The places whose dynamic relocations an input asked for.
    explained: HashSet<u64>,
    /// For each object, what its local-dynamic code takes for the start of the TLS block.
    module_bases: HashMap<usize, u64>,
    /// The offsets that branches lead to, for each object that has been asked about.
    branch_targets: HashMap<usize, HashSet<(usize, u64)>>,
    pub count: usize,
}

impl<'a> Relocations<'a> {
    pub fn new(link: &'a Link) -> Self {
        Self {
            link,
            restated: restated::Restated::new(link),
            explained: HashSet::default(),
            module_bases: HashMap::default(),
            branch_targets: HashMap::default(),
            count: 0,
        }
    }

    pub fn check(&mut self, piece: &Piece) {
        let link = self.link;
        let input = &link.section(piece.id).data[piece.range.clone()];
        let section = &link.output.sections[piece.output];
        let start = piece.address.wrapping_sub(section.address) as usize;
        let Some(output) = section.data.get(start..start.saturating_add(input.len())) else {
            complain!("{} does not fit in {}", link.label(piece.id), section.name);
            return;
        };
        let relocations = relocations_of(link, piece);
        self.count += relocations.len();
        self.restated.check(link, piece, &relocations);
        let mut site = Site {
            link,
            id: piece.id,
            input,
            output: Cow::Borrowed(output),
            expected: Cow::Borrowed(input),
            address: piece.address,
            is_loaded: section.has(SHF_ALLOC),
            relocations: &relocations,
            rewritten_to: 0,
            tls_forms: Vec::new(),
            all: self,
        };
        if !link.is_relocatable() {
            apply(&mut site, piece);
        }
        stretched::expect(link, piece, &mut site.expected);
        if site.expected != site.output {
            let at = site.expected.iter().zip(site.output.iter()).position(|(a, b)| a != b).unwrap_or(0);
            complain!(
                "{}+{:#x}: the byte {:#04x} has become {:#04x}",
                link.label(piece.id),
                piece.range.start + at,
                site.expected[at],
                site.output[at]
            );
        }
    }

    /// A dynamic relocation that nothing asked for overwrites something.
    pub fn check_strays(&self) {
        let link = self.link;
        let lto_rows: Vec<_> = link.map.inputs.iter().filter(|row| row.label.starts_with("<lto")).collect();
        let mut places: Vec<u64> = link.image.relocated.keys().copied().collect();
        places.sort_unstable();
        for place in places {
            let is_explained = self.explained.contains(&place) || link.image.got.contains_key(&place);
            let is_from_lto = || lto_rows.iter().any(|row| place.wrapping_sub(row.address) < row.size);
            require!(is_explained || is_from_lto(), "no input asks for the dynamic relocation at {place:#x}");
        }
    }
}

/// With offsets from the start of the piece.
fn relocations_of(link: &Link, piece: &Piece) -> Vec<Rela> {
    let all = &link.inputs.objects[piece.id.0].relocations[piece.id.1];
    let first = all.partition_point(|rela| rela.offset < piece.range.start as u64);
    let end = all.partition_point(|rela| rela.offset < piece.range.end as u64);
    all[first..end]
        .iter()
        .map(|rela| Rela { offset: rela.offset - piece.range.start as u64, ..*rela })
        .collect()
}

fn apply(site: &mut Site, piece: &Piece) {
    let link = site.link;
    let is_x86_64 = link.output.is_x86_64();
    if !is_x86_64 && link.section(piece.id).has(SHF_EXECINSTR) {
        aarch64_rewrites::undo_patches(site);
    }
    for (number, rela) in site.relocations.iter().enumerate() {
        if rela.kind == 0 || (rela.offset as usize) < site.rewritten_to {
            continue;
        }
        let target = link.target(piece.id.0, rela.symbol);
        let result = if is_x86_64 {
            x86_64::check(site, number, &target)
        } else {
            aarch64::check(site, number, &target)
        };
        // GCC shares one exception table among functions, so it outlives those that lose their groups.
        let is_stale =
            || link.section(piece.id).name == ".gcc_except_table" && cause(link, &target).is_some();
        if let Err(fault) = result
            && !is_stale()
        {
            let offset = piece.range.start as u64 + rela.offset;
            let fault = cause(link, &target).unwrap_or(fault);
            let symbol = describe(link, &target);
            let addend = rela.addend as i64;
            complain!(
                "{}+{offset:#x}: type {} against {symbol}{addend:+}: {fault}",
                link.label(piece.id),
                rela.kind
            );
        }
    }
    if let Err(fault) = site.check_tls_forms() {
        complain!("{}: {fault}", link.label(piece.id));
    }
}

/// Why no value at all could be right.
fn cause(link: &Link, target: &Target) -> Option<String> {
    match target.definition {
        Definition::Section(id, _) if link.row(id).is_none() => {
            Some(format!("live code refers to {}, which the output lacks", link.label(id)))
        }
        _ => None,
    }
}

fn describe(link: &Link, target: &Target) -> String {
    match target.definition {
        Definition::Section(id, _) if target.symbol.kind == STT_SECTION => link.section(id).name.to_owned(),
        _ if target.is_preemptible => format!("preemptible {}", target.symbol.name),
        _ => target.symbol.name.to_owned(),
    }
}
