//! Sections that several files have a say in: the space of common symbols, and kept copies of groups.

use object::elf;

use super::build::checked_alignment;
use super::{Class, Flags, NO_SECTION, Section, Sections};
use crate::base::diag::Result;
use crate::base::ids::{Column, Id};
use crate::elf::file::{FileId, FileList, Home};
use crate::elf::model::format::{LE, SHN_X86_64_LCOMMON};
use crate::elf::resolve::{Resolution, Strength, Survey};
use crate::passes::graph::SectionId;

impl Sections {
    pub(super) fn add_commons(&mut self, files: &FileList, resolution: &Resolution) -> Result<()> {
        for (&slot, &(size, alignment)) in &resolution.claims.commons {
            let claim = resolution.claims.best(slot).filter(|claim| claim.strength == Strength::Common);
            let Some(claim) = claim.filter(|claim| files[claim.file].home(claim.symbol) == Home::Common)
            else {
                continue;
            };
            let (file, symbol) = (&files[claim.file], &files[claim.file].symbols[claim.symbol]);
            let (class, extra) = match symbol.st_shndx.get(LE) {
                _ if symbol.st_type() == elf::STT_TLS => (Class::ThreadZero, Flags::THREAD_LOCAL),
                SHN_X86_64_LCOMMON => (Class::LargeZero, Flags::LARGE),
                _ => (Class::Zero, Flags::empty()),
            };
            let id = self.all.push(Section {
                size,
                file: claim.file,
                next_in_group: SectionId::new(self.all.len()),
                flags: Flags::ALLOCATED | Flags::WRITABLE | Flags::ZERO | extra,
                class,
                alignment_log2: checked_alignment(file, file.symbol_name(claim.symbol), size, alignment)?,
                ..Section::default()
            });
            self.commons.insert(slot, id);
            let total = &mut self.by_file[claim.file].allocated_size;
            *total = total.saturating_add(size);
        }
        Ok(())
    }

    /// `.debug_macro` refers into groups by local symbols, and means whichever copy was kept.
    pub(super) fn adopt_stand_ins(
        &mut self,
        files: &FileList,
        surveys: &Column<FileId, Survey>,
    ) -> Result<()> {
        let stand_ins = surveys.try_par_map(|id, survey| {
            let find = |&(index, winner, group): &(u32, FileId, u32)| {
                let (own, other) = (&files[id].headers[index as usize], &files[winner]);
                let members: &[object::U32<LE>] = other.array(other.header(group)?)?;
                let kept = members[1..].iter().map(|member| member.get(LE) as usize).find(|&member| {
                    let theirs = &other.headers[member];
                    theirs.sh_size == own.sh_size && other.section_name(theirs) == files[id].section_name(own)
                });
                Ok((index as usize, kept.map_or(NO_SECTION, |member| self.by_file[winner].ids[member])))
            };
            survey.stand_ins.iter().map(find).collect::<Result<Vec<_>>>()
        })?;
        for (own, stand_ins) in self.by_file.iter_mut().zip(stand_ins) {
            stand_ins.into_iter().for_each(|(index, kept)| own.ids[index] = kept);
        }
        Ok(())
    }
}
