//! Sections that several files have a say in: the space of common symbols, and kept copies of groups.

use index_vec::IndexVec;
use object::elf;

use super::{Class, NO_SECTION, Section, SectionFlags, Sections, checked_alignment};
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::model::format::{LE, SHN_X86_64_LCOMMON};
use crate::elf::model::record::SymbolRecord;
use crate::elf::resolve::{Resolution, SectionRoles, Strength};
use crate::passes::graph::{FileId, SectionId};

impl<'a> Sections<'a> {
    pub(super) fn add_commons(&mut self, files: &FileList<'a>, resolution: &Resolution<'a>) -> Result<()> {
        for (&key_id, &(size, alignment)) in &resolution.definitions.commons {
            let winner =
                resolution.definitions.best(key_id).filter(|winner| winner.strength == Strength::Common);
            let Some(winner) =
                winner.filter(|winner| files[winner.file].symbol_place(winner.symbol) == SymbolPlace::Common)
            else {
                continue;
            };
            let file = &files[winner.file];
            let symbol = &files[winner.file].symbols[winner.symbol];
            let (class, extra) = match symbol.section_index() {
                _ if symbol.st_type() == elf::STT_TLS => (Class::Tbss, SectionFlags::THREAD_LOCAL),
                SHN_X86_64_LCOMMON => (Class::LargeBss, SectionFlags::LARGE),
                _ => (Class::Bss, SectionFlags::empty()),
            };
            let id = self.all.push(Section {
                size,
                file: winner.file,
                next_in_group: SectionId::new(self.all.len()),
                flags: SectionFlags::ALLOCATED | SectionFlags::WRITABLE | SectionFlags::NOBITS | extra,
                class,
                alignment_log2: checked_alignment(file, file.symbol_name(winner.symbol), size, alignment)?,
                ..Section::default()
            });
            self.commons.insert(key_id, id);
            let total = &mut self.by_file[winner.file].allocated_size;
            *total = total.saturating_add(size);
        }
        Ok(())
    }

    /// `.debug_macro` refers into groups by local symbols, and means whichever copy was kept.
    pub(super) fn point_at_kept_copies(
        &mut self,
        files: &FileList<'a>,
        roles_by_file: &IndexVec<FileId, SectionRoles<'a>>,
    ) -> Result<()> {
        let kept_copies = roles_by_file.try_par_map(|id, section_roles| {
            let find = |&(index, winner, group): &(u32, FileId, u32)| {
                let discarded = &files[id].headers[index as usize];
                let other = &files[winner];
                let members: &[object::U32<LE>] = other.array(other.header(group)?)?;
                let kept = members[1..].iter().map(|member| member.get(LE) as usize).find(|&member| {
                    let theirs = &other.headers[member];
                    theirs.sh_size == discarded.sh_size
                        && other.section_name(theirs) == files[id].section_name(discarded)
                });
                Ok((index as usize, kept.map_or(NO_SECTION, |member| self.by_file[winner].ids[member])))
            };
            section_roles.kept_copies.iter().map(find).collect::<Result<Vec<_>>>()
        })?;
        for (file_sections, kept_copies) in self.by_file.iter_mut().zip(kept_copies) {
            for (index, kept) in kept_copies {
                file_sections.ids[index] = kept;
            }
        }
        Ok(())
    }
}
