//! What is left of each `.eh_frame`: the CIEs that no earlier one has, then the FDEs of the code that
//! is in the output. So the sections only shrink, and are laid out like any others.

use index_vec::IndexVec;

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

/// Equal bytes that name the same personality, on their way to the same place.
type CieKey<'a> = (DescriptionId, Bytes<'a>, Vec<(u64, u32, Option<SymbolId>, i64)>);

impl KeptEhFrames {
    pub fn choose(program: &Program, frames: &EhFrames, present: &SectionSet) -> Self {
        let uses = frames.by_file.par_map(|_, file_frames| {
            let mut uses = vec![(0, 0); file_frames.cies.len()];
            for fde in file_frames.fdes.iter().filter(|fde| present.contains(fde.function)) {
                let (count, size) = &mut uses[fde.cie as usize];
                *count += 1;
                *size += u64::from(fde.record.size);
            }
            let key = |(section, cie): &(SectionId, Record)| {
                key_of(&program.sections, &program.symbols, &program.placement, *section, cie)
            };
            file_frames
                .cies
                .iter()
                .zip(uses)
                .map(|(cie, (count, size))| (count > 0).then(|| (key(cie), count, size)))
                .collect::<Vec<_>>()
        });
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
                    let Some((key, count, size)) = uses[index].take() else { continue };
                    cie_places[index] = Some(*firsts.entry(key).or_insert_with(|| {
                        cie_size += file_frames.cies[index].1.size;
                        (section, cie_size - file_frames.cies[index].1.size)
                    }));
                    kept.fde_count += count;
                    fde_size += size;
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
            let cie_place =
                cie_place.filter(|&cie_place| function.is_some() || cie_place == (section, end))?;
            end += record.size;
            Some(KeptRecord {
                record,
                offset: end - record.size,
                fde: function.map(|function| (function, cie_place)),
            })
        })
    }
}

/// Start-up code registers the records from some point of a section on. They have been rearranged, so
/// it gets the section's start instead. This gives the part of `offset` that is the instruction's bias.
pub fn offset_from_record(section: &[u8], offset: i64) -> i64 {
    let next = |&start: &i64| Some(start + 4 + i64::from(read_u32(section, start as usize)?));
    std::iter::successors(Some(0), next).find(|&start| start >= offset).map_or(0, |start| offset - start)
}

fn key_of<'a>(
    sections: &Sections<'a>,
    symbols: &Symbols<'a>,
    placement: &Placement<'a>,
    id: SectionId,
    cie: &Record,
) -> CieKey<'a> {
    let section = &sections[id];
    let file_symbols = symbols.of(sections[id].file);
    let target = |Relocation { offset, kind, symbol, addend }| {
        (
            offset - u64::from(cie.offset),
            kind,
            file_symbols.get(symbol as usize).map(|symbol| symbol.definition),
            addend,
        )
    };
    let targets = cie.relocations(section).iter().map(Relocation::from).map(target).collect();
    (placement.description_of[id], cie.bytes(section), targets)
}
