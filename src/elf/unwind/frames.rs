//! Splits each `.eh_frame` into its records, and gives each FDE to the function that it describes.

use std::ops::Range;

use index_vec::IndexVec;

use crate::base::diag::Result;
use crate::base::sys::Bytes;
use crate::base::{ids, par};
use crate::elf::arch::Field;
use crate::elf::model::format::{Rela, Relocation, read_u32};
use crate::elf::model::record::RelocationRecord;
use crate::elf::program::Program;
use crate::elf::route::Router;
use crate::elf::section::{Section, SectionFlags, Sections};
use crate::elf::symbol::Symbols;
use crate::passes::graph::{FileId, SectionId};

/// A record starts with its length, which does not count this field itself.
pub(super) const LENGTH_SIZE: u32 = 4;
/// Where an FDE names its function, after its length and its CIE.
const START_FIELD: u64 = 8;
/// Where an FDE has its function's size, if the start takes four bytes.
const SIZE_FIELD: usize = 12;

pub struct EhFrames {
    pub by_file: IndexVec<FileId, FileEhFrames>,
    /// For each function, one more than the index of its first FDE among its file's. Zero if it has none.
    first: IndexVec<SectionId, u32>,
}

/// Both lists go by section, then by offset.
#[derive(Default)]
pub struct FileEhFrames {
    pub cies: Vec<(SectionId, Record)>,
    pub fdes: Vec<Fde>,
    /// Some record names a personality or an exception table.
    pub has_edges: bool,
}

#[derive(Clone)]
pub struct Record {
    pub offset: u32,
    pub size: u32,
    pub relocations: Range<u32>,
}

pub struct Fde {
    pub record: Record,
    pub cie: u32,
    pub function: SectionId,
    /// Where in `function` the code starts.
    pub start: u32,
    /// As [`EhFrames::first`], for the next FDE of the same function.
    next: u32,
}

impl Record {
    pub fn bytes<'a>(&self, section: &Section<'a>) -> Bytes<'a> {
        &section.data[self.offset as usize..][..self.size as usize]
    }

    pub fn relocations<'a>(&self, section: &Section<'a>) -> &'a [Rela] {
        &section.relocations[self.relocations.start as usize..self.relocations.end as usize]
    }
}

impl EhFrames {
    pub fn parse(program: &Program) -> Result<Self> {
        let mut first = ids::zeroed(program.sections.all.len());
        let by_file = par::map_slices(&mut first.raw, program.sections.spans.starts(), |file, first| {
            let file = FileId::new(file);
            let mut frames = FileEhFrames::default();
            for &id in &program.sections.by_file[file].frames {
                if program.placement.is_discarded(id) {
                    continue;
                }
                if frames.add(&program.sections, &program.symbols, &program.router, id).is_none() {
                    return Err(program.files[file].damaged("a record of .eh_frame is unsound"));
                }
            }
            let first_section = program.sections.spans.range(file).start;
            for (index, fde) in frames.fdes.iter_mut().enumerate().rev() {
                let first_fde = &mut first[fde.function.index() - first_section];
                fde.next = *first_fde;
                *first_fde = index as u32 + 1;
            }
            Ok(frames)
        });
        Ok(Self { by_file: by_file.into_iter().collect::<Result<_>>()?, first })
    }

    /// The FDEs of a function of `file`.
    #[inline]
    pub fn of(&self, file: FileId, function: SectionId) -> impl Iterator<Item = &Fde> {
        let fde = move |link: u32| self.by_file[file].fdes.get(link.checked_sub(1)? as usize);
        std::iter::successors(fde(self.first[function]), move |last| fde(last.next))
    }
}

impl FileEhFrames {
    /// Makes one pass over a section's records and their relocations, which are sorted. `None` if it is damaged.
    fn add(&mut self, sections: &Sections, symbols: &Symbols, router: &Router, id: SectionId) -> Option<()> {
        let _span = tracing::trace_span!("frames").entered();
        let section = &sections[id];
        let end = u32::try_from(section.data.len()).ok()?;
        let first_cie = self.cies.len();
        let mut offset = 0;
        let mut next_relocation = 0;
        self.fdes.reserve(section.relocations.len());
        while offset < end {
            let size = read_u32(section.data, offset as usize)?.checked_add(LENGTH_SIZE)?;
            if size > end - offset {
                return None;
            }
            let rest = &section.relocations[next_relocation as usize..];
            let count =
                rest.iter().take_while(|rela| rela.offset() < u64::from(offset + size)).count() as u32;
            let record = Record { offset, size, relocations: next_relocation..next_relocation + count };
            offset += size;
            next_relocation += count;
            // A terminator may stand in the middle, after `ld -r`.
            if size == LENGTH_SIZE {
                continue;
            }
            // The second field is zero in a CIE. In an FDE, it is the distance back to its CIE.
            match read_u32(record.bytes(section), LENGTH_SIZE as usize)? {
                0 => {
                    self.has_edges |= count > 0;
                    self.cies.push((id, record));
                }
                distance => {
                    let cie_offset = (record.offset + LENGTH_SIZE).checked_sub(distance)?;
                    let own_cies = &self.cies[first_cie..];
                    let cie = own_cies.binary_search_by_key(&cie_offset, |(_, cie)| cie.offset).ok()?;
                    self.add_fde(router, sections, symbols, section, record, (first_cie + cie) as u32)?;
                }
            }
        }
        Some(())
    }

    /// Leaves out an FDE whose function is not linked, or is empty and so would hide its neighbour's.
    #[inline]
    fn add_fde(
        &mut self,
        router: &Router,
        sections: &Sections,
        symbols: &Symbols,
        section: &Section,
        record: Record,
        cie: u32,
    ) -> Option<()> {
        let Some(first) = record.relocations(section).first().map(Relocation::from) else { return Some(()) };
        let symbol = symbols.of(section.file).get(first.symbol as usize)?;
        let is_own = |function: &SectionId| sections.spans.range(section.file).contains(&function.index());
        let Some(function) = symbol.section().filter(is_own) else { return Some(()) };
        let is_empty = matches!(router.types.get(first.kind).field, Field::Signed32)
            && read_u32(record.bytes(section), SIZE_FIELD)? == 0;
        if first.offset == u64::from(record.offset) + START_FIELD
            && !is_empty
            && sections[function].has_all(SectionFlags::ALLOCATED)
        {
            self.has_edges |= record.relocations.len() > 1;
            let start = u32::try_from(symbol.value.wrapping_add_signed(first.addend)).ok()?;
            self.fdes.push(Fde { record, cie, function, start, next: 0 });
        }
        Some(())
    }

    /// The section that an FDE is in, and its CIE.
    #[inline]
    pub fn cie_of(&self, fde: &Fde) -> (SectionId, &Record) {
        let (section, cie) = &self.cies[fde.cie as usize];
        (*section, cie)
    }

    /// The FDEs that one of the file's `.eh_frame` sections holds.
    pub fn fdes_in(&self, section: SectionId) -> &[Fde] {
        let start = self.fdes.partition_point(|fde| self.cie_of(fde).0 < section);
        let end = self.fdes.partition_point(|fde| self.cie_of(fde).0 <= section);
        &self.fdes[start..end]
    }

    /// The indices of the CIEs that one of the file's `.eh_frame` sections holds.
    pub fn cies_in(&self, section: SectionId) -> Range<usize> {
        let start = self.cies.partition_point(|&(eh_frame, _)| eh_frame < section);
        let end = self.cies.partition_point(|&(eh_frame, _)| eh_frame <= section);
        start..end
    }
}
