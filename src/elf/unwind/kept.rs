//! What is left of each `.eh_frame`: the CIEs that no earlier one has, then the FDEs of the code that
//! is in the output. So the sections only shrink, and are laid out like any others.

use index_vec::IndexVec;

use super::frames::{FileEhFrames, LENGTH_SIZE};
use super::{EhFrames, Record};
use crate::base::ids::ParMap;
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::elf::model::format::{Relocation, read_u32};
use crate::elf::placement::{DescriptionId, Placement};
use crate::elf::program::Program;
use crate::elf::section::Sections;
use crate::elf::symbol::{SymbolId, Symbols};
use crate::passes::graph::{FileId, SectionId, SectionSet};

const TERMINATOR_SIZE: u64 = 4;

#[derive(Default)]
pub struct KeptEhFrames {
    /// For each CIE that is in use, the section and the offset of the copy that is kept.
    cie_places: IndexVec<FileId, Vec<Option<(SectionId, u32)>>>,
    sizes: Map<SectionId, u64>,
    pub fde_count: usize,
    pub first_section: Option<SectionId>,
}

/// A record as it is written.
pub struct KeptRecord<'a> {
    pub record: &'a Record,
    pub offset: u32,
    /// For an FDE: its function with the start in that, and its CIE's section with the offset in that.
    pub fde: Option<((SectionId, u32), (SectionId, u32))>,
}

/// CIEs are shared if they have equal bytes that name the same personality, on their way to the same place.
#[derive(PartialEq, Eq, Hash)]
struct CieKey<'a> {
    description: DescriptionId,
    bytes: Bytes<'a>,
    targets: Vec<CieTarget>,
}

/// A relocation of a CIE, in terms that hold across files.
#[derive(PartialEq, Eq, Hash)]
struct CieTarget {
    offset: u64,
    kind: u32,
    definition: Option<SymbolId>,
    addend: i64,
}

/// A CIE that FDEs in the output point to.
struct UsedCie<'a> {
    key: CieKey<'a>,
    fdes: FdeTotals,
}

#[derive(Clone, Copy, Default)]
struct FdeTotals {
    count: usize,
    size: u64,
}

impl KeptEhFrames {
    pub fn choose(program: &Program, frames: &EhFrames, present: &SectionSet) -> Self {
        let uses = frames.by_file.par_map(|_, file_frames| used_cies(program, file_frames, present));
        let mut kept = Self::default();
        let mut firsts = Map::default();
        let mut last_in_description = Map::default();
        for ((file, file_frames), mut uses) in frames.by_file.iter_enumerated().zip(uses) {
            let mut cie_places = vec![None; file_frames.cies.len()];
            for &section in program.sections.by_file[file].frames.iter().filter(|&&id| present.contains(id)) {
                kept.first_section.get_or_insert(section);
                let mut cie_size = 0;
                let mut fde_size = 0;
                for index in file_frames.cies_in(section) {
                    let Some(UsedCie { key, fdes }) = uses[index].take() else { continue };
                    let place = firsts.entry(key).or_insert_with(|| {
                        let (_, cie) = &file_frames.cies[index];
                        let offset = cie_size;
                        cie_size += cie.size;
                        (section, offset)
                    });
                    cie_places[index] = Some(*place);
                    kept.fde_count += fdes.count;
                    fde_size += fdes.size;
                }
                kept.sizes.insert(section, u64::from(cie_size) + fde_size);
                last_in_description.insert(program.placement.description_of[section], section);
            }
            kept.cie_places.push(cie_places);
        }
        if program.config.duties().finishes_unwind_tables {
            for last in last_in_description.values() {
                kept.sizes[last] += TERMINATOR_SIZE;
            }
        }
        kept
    }

    pub fn size(&self, section: SectionId) -> u64 {
        self.sizes[&section]
    }

    /// What one section keeps, in order. Any bytes after these are zero.
    pub fn records<'a>(
        &'a self,
        frames: &'a EhFrames,
        present: &'a SectionSet,
        file: FileId,
        section: SectionId,
    ) -> impl Iterator<Item = KeptRecord<'a>> {
        let file_frames = &frames.by_file[file];
        let cie_places = &self.cie_places[file];
        let mut end = 0;
        let cies = file_frames
            .cies_in(section)
            .map(move |index| (&file_frames.cies[index].1, cie_places[index], None));
        let fdes = file_frames.fdes_in(section).iter().filter(|fde| present.contains(fde.function));
        let fdes =
            fdes.map(move |fde| (&fde.record, cie_places[fde.cie as usize], Some((fde.function, fde.start))));
        cies.chain(fdes).filter_map(move |(record, cie_place, function)| {
            let cie_place = cie_place?;
            let offset = end;
            let is_cie = function.is_none();
            // An equal CIE that came earlier stands for this one.
            if is_cie && cie_place != (section, offset) {
                return None;
            }
            end += record.size;
            Some(KeptRecord { record, offset, fde: function.map(|function| (function, cie_place)) })
        })
    }
}

/// Start-up code registers the records from some point of a section on. They have been rearranged, so
/// it gets the section's start instead. This returns the part of `offset` that is the instruction's bias.
pub fn offset_from_record(section: &[u8], offset: i64) -> i64 {
    let mut start = 0;
    while start < offset {
        let Some(length) = read_u32(section, start as usize) else { return 0 };
        start += i64::from(LENGTH_SIZE) + i64::from(length);
    }
    offset - start
}

/// For each CIE of a file, what uses it, or `None` if nothing in the output does.
fn used_cies<'a>(
    program: &Program<'a>,
    frames: &FileEhFrames,
    present: &SectionSet,
) -> Vec<Option<UsedCie<'a>>> {
    let mut totals = vec![FdeTotals::default(); frames.cies.len()];
    for fde in frames.fdes.iter().filter(|fde| present.contains(fde.function)) {
        let total = &mut totals[fde.cie as usize];
        total.count += 1;
        total.size += u64::from(fde.record.size);
    }
    let mut uses = Vec::with_capacity(totals.len());
    for ((section, cie), fdes) in frames.cies.iter().zip(totals) {
        if fdes.count == 0 {
            uses.push(None);
        } else {
            let key = key_of(&program.sections, &program.symbols, &program.placement, *section, cie);
            uses.push(Some(UsedCie { key, fdes }));
        }
    }
    uses
}

fn key_of<'a>(
    sections: &Sections<'a>,
    symbols: &Symbols<'a>,
    placement: &Placement<'a>,
    id: SectionId,
    cie: &Record,
) -> CieKey<'a> {
    let section = &sections[id];
    let file_symbols = symbols.of(section.file);
    let target = |Relocation { offset, kind, symbol, addend }| CieTarget {
        offset: offset - u64::from(cie.offset),
        kind,
        definition: file_symbols.get(symbol as usize).map(|symbol| symbol.definition),
        addend,
    };
    let targets = cie.relocations(section).iter().map(Relocation::from).map(target).collect();
    CieKey { description: placement.description_of[id], bytes: cie.bytes(section), targets }
}
